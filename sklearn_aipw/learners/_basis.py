"""The terms of the model, and the columns that they expand to."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

LINE, WAVE, ABOVE, BELOW = range(4)


class Factor(NamedTuple):
    """A function of one variable: itself, one of its waves, or a side of a cut-off."""

    variable: int
    kind: int
    value: float = 0  # the wave's number, or the cut-off


Product = tuple[Factor, ...]


class Waves:
    """Sine waves over each variable's range, less their linear trends.

    With amplitudes that fall as the square of the frequency they make a cubic smoothing spline,
    and they leave the range in a straight line as it does.
    """

    def fit_transform(self, variables: np.ndarray, smooth: np.ndarray, count: int) -> np.ndarray:
        """Return the waves of the smooth variables, shaped (variable, wave, sample)."""
        low, width = variables.min(axis=1), np.ptp(variables, axis=1)
        self.start = (low - 0.05 * width)[:, None]
        self.frequency = (np.pi * np.arange(1, count + 1) / (1.1 * width[:, None])).astype("f4")
        self.level, self.slope = np.zeros((2, *self.frequency.shape), dtype="f4")
        chosen = variables[smooth]
        waves = np.sin(self.frequency[smooth, :, None] * (chosen - self.start[smooth])[:, None])
        self.level[smooth] = waves.mean(axis=2)
        self.slope[smooth] = (waves @ chosen[..., None])[..., 0] / chosen.shape[1]
        waves -= self.level[smooth, :, None]
        waves -= self.slope[smooth, :, None] * chosen[:, None]
        return waves

    def transform(self, variables: np.ndarray, j: int, which: int | slice) -> np.ndarray:
        at, x = (j, which, None), variables[j]
        waves = np.sin(self.frequency[at] * (x - self.start[j]))
        waves -= self.level[at]
        waves -= self.slope[at] * x
        return waves


@dataclass(frozen=True)
class Basis:
    """An intercept, a line in each of the first variables, curves, and products of factors.

    Each of these terms has one prior variance. A curve has a column for each wave; every other
    term has one column.
    """

    n_lines: int
    waves: Waves = Waves()  # noqa: RUF009
    curves: tuple[int, ...] = ()
    products: tuple[Product, ...] = ()

    @property
    def n_waves(self) -> int:
        return self.waves.frequency.shape[1] if self.curves else 0

    @property
    def first_curve(self) -> int:
        """The position of the first curve among the terms."""
        return 1 + self.n_lines

    @property
    def first_product(self) -> int:
        """The position of the first product among the terms."""
        return self.first_curve + len(self.curves)

    def layout(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each column's term, and its share of that term's prior variance."""
        sizes = np.ones(self.first_product + len(self.products), dtype=int)
        sizes[self.first_curve : self.first_product] = self.n_waves
        term = np.arange(len(sizes)).repeat(sizes)
        wave_number = np.arange(1.0, len(term) + 1) - (sizes.cumsum() - sizes)[term]
        return term, wave_number**-4

    def select(self, keep: np.ndarray) -> "Basis":
        """Return the basis without the curves and products whose `keep` is false."""
        curves = zip(self.curves, keep[self.first_curve :], strict=False)
        products = zip(self.products, keep[self.first_product :], strict=True)
        return replace(
            self,
            curves=tuple(term for term, kept in curves if kept),
            products=tuple(term for term, kept in products if kept),
        )

    def expand(self, variables: np.ndarray) -> np.ndarray:
        """Return the design matrix, shaped (column, sample)."""
        parts = [np.ones((1, variables.shape[1])), variables[: self.n_lines]]
        parts += [self.waves.transform(variables, j, slice(None)) for j in self.curves]
        parts += [self.evaluate(product, variables)[None] for product in self.products]
        return np.concatenate(parts)

    def evaluate(self, product: Product, variables: np.ndarray) -> np.ndarray:
        values = np.ones(variables.shape[1], dtype="f4")
        for j, kind, value in product:
            if kind == LINE:
                values *= variables[j]
            elif kind == WAVE:
                values *= self.waves.transform(variables, j, int(value))
            else:
                values *= variables[j] > value if kind == ABOVE else variables[j] <= value
        return values
