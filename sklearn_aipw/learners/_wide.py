"""Columns too many to enter the basis one by one: thousands of features, or of levels."""

from typing import Any

import numpy as np
from scipy import sparse

N_FOLDS = 5
MAX_STEPS = 10


def indicators(codes: np.ndarray, n_levels: np.ndarray) -> sparse.csr_array:
    """Return one column for each level of each category."""
    known = codes >= 0
    columns = (codes + (n_levels.cumsum() - n_levels))[known]
    row_starts = np.concatenate([[0], known.sum(axis=1).cumsum()])
    shape = len(codes), n_levels.sum()
    return sparse.csr_array((np.ones(len(columns)), columns, row_starts), shape=shape)


def draw_folds(people: np.ndarray | None, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Return an inner fold for each row, the same for all rows of a person."""
    if people is None:
        return rng.permutation(n_rows) % N_FOLDS
    return (rng.permutation(people.max() + 1) % N_FOLDS)[people]


class WideColumns:
    """A dense or sparse matrix that acts as if centred and scaled by its columns' ranges."""

    def __init__(self, matrix: Any, weight: np.ndarray) -> None:
        self.matrix, self.weight = matrix, weight
        self.mean = weight @ matrix / weight.sum()
        width = _sparse_ranges(matrix) if sparse.issparse(matrix) else np.ptp(matrix, axis=0)
        self.scale = np.divide(1, width, out=np.zeros(len(width)), where=width > 0)
        if sparse.issparse(matrix):
            squares = (matrix.data * self.scale[matrix.indices]) ** 2
            self.squares = sparse.csr_array((squares, matrix.indices, matrix.indptr), matrix.shape)
        else:
            self.squares = ((matrix - self.mean) * self.scale) ** 2

    def standouts(self, residual: np.ndarray, limit: int) -> np.ndarray:
        """Return the columns whose link to the residual beats the best of as many idle ones."""
        residual = self.weight * residual
        spread = (residual**2 + self.weight * (residual @ residual) / self.weight.sum()) / 2
        strength = self._scores(residual[:, None])[:, 0] ** 2 / (self._sizes(spread) + 1e-12)
        strong = np.flatnonzero(strength > 2 * np.log(len(strength)))
        return strong[(-strength[strong]).argsort(kind="stable")[:limit]]

    def ridge(self, residual: np.ndarray, fold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return ridge coefficients, all zero if they predict nothing, and held-out predictions.

        The penalty is a moment estimate of the noise over the variance of the effects.
        """
        residual = residual - np.average(residual, weights=self.weight)
        sizes, noise = self._sizes(self.weight), self.weight @ residual**2 / len(residual)
        scores = self._scores((self.weight * residual)[:, None])[:, 0]
        excess = (scores**2 / (sizes + 1e-12) - noise)[sizes > 0].sum()
        if excess <= 0:
            return np.zeros(len(sizes)), np.zeros(len(residual))
        by_fold, held_out = self._solve(residual, fold, sizes, noise * sizes.sum() / excess)
        coef = by_fold.mean(axis=1) * self.scale
        return coef, held_out + self.mean @ coef

    def _solve(
        self, residual: np.ndarray, fold: np.ndarray, sizes: np.ndarray, penalty: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Run conjugate gradients on all folds at once, while the held-out error falls."""
        training = self.weight[:, None] * (fold[:, None] != np.arange(N_FOLDS))
        diagonal = sizes[:, None] * (1 - 1 / N_FOLDS) + penalty
        gradient = self._scores(training * residual[:, None])
        coef, direction = np.zeros((2, *gradient.shape))
        held_out, previous = np.zeros(len(residual)), np.ones(N_FOLDS)
        error, rows = self.weight @ residual**2, np.arange(len(residual))
        for _ in range(MAX_STEPS):
            norm = (gradient**2 / diagonal).sum(axis=0) + 1e-100
            direction = gradient / diagonal + norm / previous * direction
            change = self._times(direction)
            curved = self._scores(training * change) + penalty * direction
            step = norm / ((direction * curved).sum(axis=0) + 1e-100)
            trial = held_out + step[fold] * change[rows, fold]
            # A fold's mean prediction mirrors its own mean residual, which would be a leak.
            trial -= (np.bincount(fold, trial) / np.maximum(np.bincount(fold), 1))[fold]
            trial_error = self.weight @ (residual - trial) ** 2
            if trial_error > 0.999 * error:
                break
            coef += step * direction
            gradient -= step * curved
            held_out, error, previous = trial, trial_error, norm
        return coef, held_out

    def _times(self, coef: np.ndarray) -> np.ndarray:
        coef = coef * self.scale[:, None]
        return self.matrix @ coef - self.mean @ coef

    def _scores(self, residuals: np.ndarray) -> np.ndarray:
        totals = self.matrix.T @ residuals - np.outer(self.mean, np.einsum("ij->j", residuals))
        return totals * self.scale[:, None]

    def _sizes(self, weight: np.ndarray) -> np.ndarray:
        """Return each column's weighted sum of squares."""
        total = weight @ self.squares
        if sparse.issparse(self.matrix):
            centre, sums = self.mean * self.scale, (weight @ self.matrix) * self.scale
            total += centre * (centre * weight.sum() - 2 * sums)
        return np.maximum(total, 0)


def _sparse_ranges(matrix: sparse.csr_array) -> np.ndarray:
    by_column = matrix.tocsc()
    return (by_column.max(axis=0).toarray() - by_column.min(axis=0).toarray()).ravel()
