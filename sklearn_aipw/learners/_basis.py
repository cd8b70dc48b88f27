"""The terms of the model, and the columns that they expand to."""

from dataclasses import dataclass, field

import numpy as np

from ._blocks import Block, Curve
from ._factors import Product, multiply

#: The position of the intercept, among the terms and among the columns.
INTERCEPT = 0


@dataclass
class Basis:
    """An intercept, a line in each variable, blocks and products, in that order.

    Each of these terms has one prior variance. A block has several columns; the rest have one.
    """

    n_lines: int
    blocks: list[Block] = field(default_factory=list)
    products: list[Product] = field(default_factory=list)

    @property
    def line_terms(self) -> slice:
        """The lines' positions among the terms, which are also those among the columns."""
        return slice(1, 1 + self.n_lines)

    @property
    def block_terms(self) -> slice:
        """The blocks' positions among the terms."""
        first = 1 + self.n_lines
        return slice(first, first + len(self.blocks))

    def product_columns(self, n_columns: int) -> slice:
        """Return the products' positions among the columns: they are the last."""
        return slice(n_columns - len(self.products), n_columns)

    @property
    def curved(self) -> list[int]:
        """The variables that have a curve."""
        return [block.variable for block in self.blocks if isinstance(block, Curve)]

    def layout(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each column's term, and its share of that term's prior variance."""
        intercept_and_lines = [1] * (1 + self.n_lines)
        products = [1] * len(self.products)
        block_shares = [block.shares for block in self.blocks]
        block_widths = [len(shares) for shares in block_shares]

        columns_per_term = intercept_and_lines + block_widths + products
        term = np.arange(len(columns_per_term)).repeat(columns_per_term)
        share = np.concatenate([intercept_and_lines, *block_shares, products])
        return term, share

    def expand(self, variables: np.ndarray) -> np.ndarray:
        """Return the design matrix, shaped (column, row), of variables shaped (variable, row)."""
        intercept = np.ones((1, variables.shape[1]))
        blocks = [block(variables) for block in self.blocks]
        products = multiply(self.products, variables)
        return np.concatenate([intercept, variables, *blocks, products])
