"""The terms of the model, and the columns that they expand to."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

LINE, BUMP, SWING, ABOVE, BELOW = range(5)


class Factor(NamedTuple):
    """A function of one variable: itself, a bounded bump or swing, or a side of a cut-off."""

    variable: int
    kind: int
    cut: float = 0.0

    @property
    def is_step(self) -> bool:
        return self.kind in (ABOVE, BELOW)

    def __call__(self, variables: np.ndarray) -> np.ndarray:
        x = variables[self.variable]
        if self.kind == ABOVE:
            return x > self.cut
        if self.kind == BELOW:
            return x <= self.cut
        if self.kind == BUMP:
            return np.cos(x) - math.exp(-0.5)  # mean zero for a standard normal variable
        return np.sin(1.5 * x) if self.kind == SWING else x


Product = tuple[Factor, ...]


def multiply(products: list[Product], variables: np.ndarray) -> np.ndarray:
    """Return one row of values for each product."""
    values = np.ones((len(products), variables.shape[1]), dtype="f4")
    for row, product in zip(values, products, strict=True):
        for factor in product:
            row *= factor(variables)
    return values


def all_pairs(variables: np.ndarray) -> np.ndarray:
    """Return the product of every two rows, in the order of ``np.tril_indices``."""
    return np.concatenate([x * variables[:i] for i, x in enumerate(variables)])


class Curve(NamedTuple):
    """Sine waves over a variable's range, each less its linear trend.

    With amplitudes that fall as the square of the frequency they make a cubic smoothing spline,
    which leaves the range without bending.
    """

    variable: int
    start: float
    frequency: np.ndarray
    level: np.ndarray
    slope: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        return np.arange(1.0, len(self.frequency) + 1) ** -4

    def __call__(self, variables: np.ndarray) -> np.ndarray:
        x = variables[self.variable]
        waves = np.sin(self.frequency * (x - self.start))
        waves -= self.level
        waves -= self.slope * x
        return waves


def make_curves(variables: np.ndarray, chosen: np.ndarray) -> tuple[list[Curve], np.ndarray]:
    """Return a curve for each chosen variable, and their values by curve, wave and sample."""
    n_rows = variables.shape[1]
    x = variables[chosen, None]
    width = np.ptp(x, axis=2, keepdims=True)
    start = x.min(axis=2, keepdims=True) - 0.05 * width
    wave_numbers = np.arange(1, 3.2 * n_rows**0.2 + 0.5, dtype="f4")[:, None]
    frequency = np.pi * wave_numbers / (1.1 * width)
    waves = np.sin(frequency * (x - start))
    level, slope = waves.mean(axis=2, keepdims=True), waves @ x.mT / n_rows
    waves -= level
    waves -= slope * x
    return list(map(Curve, chosen.tolist(), start.ravel().tolist(), frequency, level, slope)), waves


class Bend(NamedTuple):
    """A curve in a weighted sum of the variables, for effects that saturate or multiply."""

    direction: np.ndarray
    limits: np.ndarray
    curve: Curve

    @property
    def shares(self) -> np.ndarray:
        return self.curve.shares

    def __call__(self, variables: np.ndarray) -> np.ndarray:
        return self.curve((self.direction @ variables).clip(*self.limits).astype("f4")[None])


class Pairs(NamedTuple):
    """The products of every two of some variables, for many weak interactions at once."""

    variables: list[int]

    @property
    def shares(self) -> np.ndarray:
        return np.ones(math.comb(len(self.variables), 2))

    def __call__(self, variables: np.ndarray) -> np.ndarray:
        return all_pairs(variables[self.variables])


#: Several columns under one prior variance; `shares` gives the multiple of it that each gets.
Block = Curve | Bend | Pairs


@dataclass
class Basis:
    """An intercept, a line in each variable, blocks and products, in that order.

    Each of these terms has one prior variance. A block has several columns; the rest have one.
    """

    n_lines: int
    blocks: list[Block] = field(default_factory=list)
    products: list[Product] = field(default_factory=list)

    @property
    def first_block(self) -> int:
        return 1 + self.n_lines

    @property
    def first_product(self) -> int:
        return self.first_block + len(self.blocks)

    @property
    def curved(self) -> list[int]:
        """The variables that have a curve."""
        return [block.variable for block in self.blocks if isinstance(block, Curve)]

    def layout(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each column's term, and its share of that term's prior variance."""
        shares = [block.shares for block in self.blocks]
        before, after = [1] * self.first_block, [1] * len(self.products)
        sizes = [*before, *map(len, shares), *after]
        return np.arange(len(sizes)).repeat(sizes), np.concatenate([before, *shares, after])

    def expand(self, variables: np.ndarray) -> np.ndarray:
        """Return the design matrix, shaped (column, sample)."""
        blocks = [block(variables) for block in self.blocks]
        intercept = np.ones((1, variables.shape[1]))
        return np.concatenate([intercept, variables, *blocks, multiply(self.products, variables)])
