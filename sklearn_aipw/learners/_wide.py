"""Columns too many to enter the basis one by one: thousands of features, or of levels."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import min_max_axis

from ._costs import best_by_chance

#: Avoids 0 / 0 for a constant column.
CONSTANT_COLUMN_GUARD = 1e-12


class WideColumns:
    """A dense or CSR matrix, shaped (row, column), that acts as if centred and scaled.

    It stands for ``Z = (matrix - mean) / range``, which is never formed, since centring would fill
    a sparse matrix. Scaling by the range, not the deviation, keeps a rare word or level from being
    expected to have a huge effect.
    """

    def __init__(self, matrix: Any, weight: np.ndarray) -> None:
        self.matrix = matrix
        self.weight = weight  # (row,)
        self.mean = weight @ matrix / weight.sum()  # (column,)
        ranges = _ranges(matrix)
        # One over the range, or zero to switch a constant column off.
        self.scale = np.divide(1, ranges, out=np.zeros(len(ranges)), where=ranges > 0)
        if sparse.issparse(matrix):  # not centred: `sums_of_squares` makes up for that
            squares = (matrix.data * self.scale[matrix.indices]) ** 2
            self._squares = sparse.csr_array((squares, matrix.indices, matrix.indptr), matrix.shape)
        else:
            self._squares = matrix - self.mean
            self._squares *= self.scale
            self._squares **= 2

    def times(self, coef: np.ndarray) -> np.ndarray:
        """Return ``Z coef``: from (column, fit) to (row, fit)."""
        raw_coef = coef * self.scale[:, None]
        return self.matrix @ raw_coef - self.mean @ raw_coef

    def scores(self, residuals: np.ndarray) -> np.ndarray:
        """Return ``Z' residuals``: from (row, fit) to (column, fit)."""
        totals = np.einsum("ij->j", residuals)  # quicker than `sum` down a few long columns
        centred = self.matrix.T @ residuals - np.outer(self.mean, totals)
        return centred * self.scale[:, None]

    def sums_of_squares(self, weight: np.ndarray) -> np.ndarray:
        """Return ``sum weight Z^2`` for each column."""
        total = weight @ self._squares
        if sparse.issparse(self.matrix):
            # sum w (x - m)^2 = sum w x^2 + m (m sum w - 2 sum w x)
            centre = self.mean * self.scale
            sums = (weight @ self.matrix) * self.scale
            total += centre * (centre * weight.sum() - 2 * sums)
        return np.maximum(total, 0)  # rounding can take a zero below it

    def standouts(self, residual: np.ndarray, limit: int) -> np.ndarray:
        """Return the columns whose link to the residual beats the best of as many idle ones.

        This is marginal screening, by the statistic of `Fit.strength`. The strongest come first.

        References
        ----------
        Fan and Lv (2008). Sure independence screening for ultrahigh dimensional feature space.
        Journal of the Royal Statistical Society B 70, 849-911.
        """
        residual = self.weight * residual
        model_variance = self.weight * (residual @ residual) / self.weight.sum()
        spread = (residual**2 + model_variance) / 2  # as in `Fit.scores`
        score = self.scores(residual[:, None])[:, 0]
        strength = score**2 / (self.sums_of_squares(spread) + CONSTANT_COLUMN_GUARD)

        strong = np.flatnonzero(strength > best_by_chance(len(strength)))
        strongest_first = (-strength[strong]).argsort(kind="stable")
        return strong[strongest_first[:limit]]


def _ranges(matrix: Any) -> np.ndarray:
    """Return each column's maximum less its minimum."""
    if sparse.issparse(matrix):
        low, high = min_max_axis(matrix, axis=0)
        return high - low
    return np.ptp(matrix, axis=0)
