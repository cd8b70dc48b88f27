"""Which columns of a table enter the model singly, and ridge summaries of the others."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.impute import SimpleImputer

from ._encoding import Table
from ._ridge import cross_fit_ridge
from ._wide import WideColumns
from ._wild import clip_wide, wide_bounds

# Every refit builds and factorises a Gram matrix, whose cost grows as the square and the cube of
# the number of columns. These limits keep that number in the low hundreds.
MAX_NUMBERS = 128
MAX_LEVELS = 32  # of one category
MAX_INDICATORS = 64  # of all categories together
MAX_STANDOUTS = 24  # wide numbers promoted in one screening
#: Strong columns mask weaker ones, so the screening is repeated on what they leave unexplained.
N_SCREENINGS = 3

Kind = Literal["numbers", "levels"]


class Columns:
    """Extracts the model's raw columns from a table: numbers, then indicators, then summaries.

    Attributes
    ----------
    numbers : ndarray of int
        The numeric columns that enter singly.
    levels : list of (category, level)
        The indicators that enter singly.
    wide : list of {"numbers", "levels"}
        The kinds of column that are too many to enter one by one.
    ridge_coef : dict
        The coefficients of each wide kind's summary, if it predicts anything.
    """

    def __init__(self, table: Table, n_levels: np.ndarray) -> None:
        self.wide: list[Kind] = []
        self.ridge_coef: dict[Kind, np.ndarray] = {}
        self.fill = np.empty(0)  # for missing values among dense, wide numbers

        n_numbers = table.numbers.shape[1]
        if n_numbers <= MAX_NUMBERS:
            self.numbers = np.arange(n_numbers)
        else:
            self.numbers = np.empty(0, dtype=int)  # until `fit_wide` promotes some
            self.wide.append("numbers")

        narrow_categories, self.wide_categories = _split_categories(n_levels)
        self.n_wide_levels = n_levels[self.wide_categories]
        if len(self.wide_categories):
            self.wide.append("levels")
        self.levels: list[tuple[int, int]] = []
        for category in narrow_categories:
            levels = range(n_levels[category])
            if len(levels) == 2:
                levels = levels[1:]  # one indicator says it all
            self.levels += [(category, level) for level in levels]

    def extract(self, table: Table, summaries: np.ndarray | None = None) -> np.ndarray:
        """Return the raw columns, shaped (column, row).

        Training rows bring their held-out `summaries`, shaped (summary, row). Those of new rows
        are predicted.
        """
        numbers = table.numbers  # (row, number)
        if "numbers" in self.wide:
            numbers = numbers[:, self.numbers]
        if sparse.issparse(numbers):
            numbers = numbers.toarray()

        parts = [numbers.T]
        for category, level in self.levels:
            indicator = table.codes[:, category] == level
            parts.append(indicator[None])
        if summaries is None:
            for kind, coef in self.ridge_coef.items():
                summary = self._wide_matrix(table, kind) @ coef
                parts.append(summary[None])
        else:
            parts.append(summaries)

        # `out` makes the result floats, with each column contiguous, whatever the parts are.
        n_columns = sum(map(len, parts))
        return np.concatenate(parts, out=np.empty((n_columns, len(table))))

    def fit_wide(
        self,
        table: Table,
        residuals: Callable[[np.ndarray], np.ndarray],
        weight: np.ndarray,
        fold: np.ndarray,
    ) -> np.ndarray:
        """Promote the wide numbers that stand out, and return held-out summaries of the rest.

        `residuals` fits lines to the columns chosen so far and to the summaries given, and returns
        what the columns alone leave unexplained. Summaries are shaped (summary, row).
        """
        wide = {}
        for kind in self.wide:
            if kind == "numbers":
                matrix = self._fit_wide_numbers(table.numbers)
            else:
                matrix = self._wide_matrix(table, kind)
            wide[kind] = WideColumns(matrix, weight)

        no_summaries = np.empty((0, len(table)))
        residual = residuals(no_summaries)
        if "numbers" in wide:
            for _ in range(N_SCREENINGS):
                standouts = wide["numbers"].standouts(residual, MAX_STANDOUTS)
                if np.isin(standouts, self.numbers).all():
                    break
                self.numbers = np.union1d(self.numbers, standouts)
                residual = residuals(no_summaries)

        summaries = self._summarise(wide, residual, fold)
        if len(summaries):
            # The first slopes were confounded with the wide columns; the second hardly are.
            summaries = self._summarise(wide, residuals(summaries), fold)
        return summaries

    def _summarise(
        self, wide: dict[Kind, WideColumns], residual: np.ndarray, fold: np.ndarray
    ) -> np.ndarray:
        """Fit a ridge regression to each wide kind, and return their held-out predictions."""
        self.ridge_coef = {}
        summaries = []
        for kind, columns in wide.items():
            ridge = cross_fit_ridge(columns, residual, fold)
            if ridge is not None:
                self.ridge_coef[kind] = ridge.coef
                summaries.append(ridge.held_out)
        return np.reshape(summaries, (len(summaries), len(residual)))

    def _wide_matrix(self, table: Table, kind: Kind) -> Any:
        """Return the wide columns of one kind, shaped (row, column), with nothing missing."""
        if kind == "levels":
            return _indicators(table.codes[:, self.wide_categories], self.n_wide_levels)
        return self._filled(clip_wide(table.numbers, *self.bounds))

    def _fit_wide_numbers(self, numbers: Any) -> Any:
        """Learn the bounds and the means of the wide numbers, and return their `_wide_matrix`."""
        self.bounds = wide_bounds(numbers)
        clipped = clip_wide(numbers, *self.bounds)
        if not sparse.issparse(clipped):
            imputer = SimpleImputer(strategy="mean", keep_empty_features=True)
            self.fill = clipped.mean(axis=0)
            has_gaps = np.isnan(self.fill)
            if has_gaps.any():
                self.fill[has_gaps] = imputer.fit(clipped[:, has_gaps]).statistics_
        return self._filled(clipped)

    def _filled(self, numbers: Any) -> Any:
        """Fill the gaps of wide numbers, in place."""
        if sparse.issparse(numbers):
            np.nan_to_num(numbers.data, copy=False)  # with zero, a sparse column's usual value
        else:
            np.copyto(numbers, self.fill, where=np.isnan(numbers))
        return numbers


def _split_categories(n_levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the categories that get indicators, and the wide ones. The smallest are let in."""
    smallest_first = n_levels.argsort(kind="stable")
    sizes = n_levels[smallest_first]
    is_narrow = (sizes <= MAX_LEVELS) & (sizes.cumsum() <= MAX_INDICATORS)
    return np.sort(smallest_first[is_narrow]), smallest_first[~is_narrow]


def _indicators(codes: np.ndarray, n_levels: np.ndarray) -> sparse.csr_array:
    """Return a column for each level of codes shaped (row, category). A code of -1 sets none.

    `OneHotEncoder` would look the codes up again, which adds a third to the learner's time.
    """
    known = codes >= 0
    first_column = n_levels.cumsum() - n_levels  # (category,)
    columns = (codes + first_column)[known]
    row_starts = np.concatenate([[0], known.sum(axis=1).cumsum()])
    shape = (len(codes), n_levels.sum())
    return sparse.csr_array((np.ones(len(columns)), columns, row_starts), shape=shape)
