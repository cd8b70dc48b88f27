"""Factors, which are simple functions of one variable, and the products made of them.

`variables` is always shaped (variable, row).
"""

import math
from typing import NamedTuple

import numpy as np

# The kinds of factor. They are numbers so that the factors of a product can be sorted.
LINE = 0  # x itself
BUMP = 1  # cos(x), centred: like a parabola near zero, but bounded
SWING = 2  # sin(1.5 x): like a line near zero, but bounded
ABOVE = 3  # the step 1{x > cut}
BELOW = 4  # the step 1{x <= cut}

#: The mean of cos(x) for a standard normal x.
BUMP_MEAN = math.exp(-0.5)
#: The swing turns at pi / 3, about one standard deviation from the mean.
SWING_FREQUENCY = 1.5


class Factor(NamedTuple):
    """A function of one variable: itself, a bounded bump or swing, or a side of a cut-off."""

    variable: int
    kind: int
    cut: float = 0.0  # used by steps only; zero parts the two values of a centred flag

    @property
    def is_step(self) -> bool:
        return self.kind in (ABOVE, BELOW)

    def sides(self) -> list["Factor"]:
        """Return a step and its complement. Any other factor has one side: itself."""
        if not self.is_step:
            return [self]
        return [Factor(self.variable, ABOVE, self.cut), Factor(self.variable, BELOW, self.cut)]

    def __call__(self, variables: np.ndarray) -> np.ndarray:
        """Return the factor's values, shaped (row,)."""
        x = variables[self.variable]
        if self.kind == ABOVE:
            return x > self.cut
        if self.kind == BELOW:
            return x <= self.cut
        if self.kind == BUMP:
            return np.cos(x) - BUMP_MEAN
        if self.kind == SWING:
            return np.sin(SWING_FREQUENCY * x)
        return x


Product = tuple[Factor, ...]


def multiply(products: list[Product], variables: np.ndarray) -> np.ndarray:
    """Return the products' values, shaped (product, row). A product of no factors is one."""
    n_rows = variables.shape[1]
    values = np.ones((len(products), n_rows), dtype=np.float32)
    for product_values, product in zip(values, products, strict=True):
        for factor in product:
            product_values *= factor(variables)
    return values


def without(product: Product, position: int) -> Product:
    """Return a product less one of its factors."""
    return product[:position] + product[position + 1 :]


def steps_of(products: list[Product]) -> set[Factor]:
    """Return the steps that occur in any of the products."""
    return {factor for product in products for factor in product if factor.is_step}
