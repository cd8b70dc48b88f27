"""Which columns of a table enter the model singly, and ridge summaries of the others."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ._encoding import Table
from ._wide import WideColumns, indicators

MAX_NUMBERS = 128
MAX_LEVELS = 32  # of one category
MAX_INDICATORS = 64  # of all categories together
MAX_STANDOUTS = 24  # in one screening
N_SCREENINGS = 3


class Columns:
    """Extracts the model's raw columns from a table.

    The numbers, the levels, or both may be "wide": too many to enter one by one.
    """

    def __init__(self, table: Table, n_levels: np.ndarray) -> None:
        n_numbers = table.numbers.shape[1]
        order = n_levels.argsort(kind="stable")
        narrow = (n_levels[order] <= MAX_LEVELS) & (n_levels[order].cumsum() <= MAX_INDICATORS)
        self.numbers = np.arange(n_numbers if n_numbers <= MAX_NUMBERS else 0)
        self.levels = [
            (j, level)
            for j in np.sort(order[narrow])
            for level in range(int(n_levels[j] == 2), n_levels[j])
        ]
        self.wide = ["numbers"] * (n_numbers > MAX_NUMBERS) + ["levels"] * (not narrow.all())
        self.wide_categories, self.n_wide_levels = order[~narrow], n_levels[order[~narrow]]
        self.fill: np.ndarray | float = 0.0
        self.ridge_coef: dict[str, np.ndarray] = {}

    def extract(self, table: Table, summaries: np.ndarray | None = None) -> np.ndarray:
        """Return raw columns shaped (column, sample). Training rows bring held-out summaries."""
        numbers = table.numbers[:, self.numbers] if "numbers" in self.wide else table.numbers
        parts = [(numbers.toarray() if sparse.issparse(numbers) else numbers).T]
        parts += [table.codes[None, :, j] == level for j, level in self.levels]
        if summaries is None:
            parts += [(self._matrix(table, k) @ coef)[None] for k, coef in self.ridge_coef.items()]
        else:
            parts.append(summaries)
        return np.concatenate(parts, out=np.empty((sum(map(len, parts)), len(table))))

    def fit_wide(
        self,
        table: Table,
        residuals: Callable[[np.ndarray], np.ndarray],
        weight: np.ndarray,
        fold: np.ndarray,
    ) -> np.ndarray:
        """Promote the wide numbers that stand out, and return held-out summaries of the rest.

        `residuals` fits lines to the columns chosen so far and to the summaries given, and returns
        what the columns alone leave unexplained.
        """
        if "numbers" in self.wide and not sparse.issparse(table.numbers):
            present = ~np.isnan(table.numbers)
            totals = table.numbers.sum(axis=0, where=present, dtype=float)
            self.fill = totals / np.maximum(present.sum(axis=0), 1)
        wide = {kind: WideColumns(self._matrix(table, kind), weight) for kind in self.wide}
        no_summaries = np.empty((0, len(table)))
        residual = residuals(no_summaries)
        for _ in range(N_SCREENINGS if "numbers" in wide else 0):
            new = np.setdiff1d(wide["numbers"].standouts(residual, MAX_STANDOUTS), self.numbers)
            if not len(new):
                break
            self.numbers = np.union1d(self.numbers, new)
            residual = residuals(no_summaries)
        summaries = self._summarise(wide, residual, fold)
        # The first slopes were confounded with the wide columns; the second hardly are.
        return self._summarise(wide, residuals(summaries), fold) if len(summaries) else summaries

    def _summarise(
        self, wide: dict[str, WideColumns], residual: np.ndarray, fold: np.ndarray
    ) -> np.ndarray:
        self.ridge_coef = {}
        summaries = []
        for kind, columns in wide.items():
            coef, held_out = columns.ridge(residual, fold)
            if coef.any():
                self.ridge_coef[kind] = coef
                summaries.append(held_out)
        return np.reshape(summaries, (-1, len(residual)))

    def _matrix(self, table: Table, kind: str) -> Any:
        numbers = table.numbers
        if kind == "levels":
            return indicators(table.codes[:, self.wide_categories], self.n_wide_levels)
        if sparse.issparse(numbers):
            filled = np.nan_to_num(numbers.data)
            return sparse.csr_array((filled, numbers.indices, numbers.indptr), numbers.shape)
        return np.where(np.isnan(numbers), self.fill, numbers)
