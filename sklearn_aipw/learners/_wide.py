"""Columns too many to enter the basis one by one: thousands of features, or of levels."""

from typing import Any

import numpy as np
from scipy import sparse

N_FOLDS = 5
MAX_STEPS = 10


class WideColumns:
    """A dense or sparse matrix, centred and scaled by its ranges without being copied."""

    def __init__(self, matrix: Any, weight: np.ndarray) -> None:
        self.matrix, self.weight = matrix, weight
        self.mean = weight @ matrix / weight.sum()
        width = matrix.max(axis=0) - matrix.min(axis=0)
        width = width.toarray() if sparse.issparse(width) else width
        self.scale = np.divide(1, width, out=np.zeros(len(width)), where=width > 0)
        self.squares = matrix * matrix if sparse.issparse(matrix) else (matrix - self.mean) ** 2
        self.size = self._sum_of_squares(weight) * self.scale**2

    def _sum_of_squares(self, weight: np.ndarray) -> np.ndarray:
        total = weight @ self.squares
        if sparse.issparse(self.matrix):
            total += self.mean * (self.mean * weight.sum() - 2 * (weight @ self.matrix))
        return np.maximum(total, 0)

    def times(self, coef: np.ndarray) -> np.ndarray:
        coef = coef * self.scale[:, None]
        return self.matrix @ coef - self.mean @ coef

    def scores(self, residual: np.ndarray) -> np.ndarray:
        totals = self.matrix.T @ residual - np.outer(self.mean, residual.sum(axis=0))
        return totals * self.scale[:, None]

    def standouts(self, residual: np.ndarray, limit: int) -> np.ndarray:
        """Return the columns whose link to the residual beats the best of as many idle ones."""
        residual = self.weight * residual
        spread = (residual**2 + self.weight * (residual @ residual) / self.weight.sum()) / 2
        information = self._sum_of_squares(spread) * self.scale**2 + 1e-12
        strength = self.scores(residual[:, None])[:, 0] ** 2 / information
        best = (-strength).argsort(kind="stable")[:limit]
        return best[strength[best] > 2 * np.log(len(strength) + 1)]

    def ridge(self, residual: np.ndarray, fold: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Return ridge coefficients and held-out predictions, or None if they predict nothing.

        The penalty is a moment estimate. Conjugate gradients solve all folds at once, and stop
        when the held-out error no longer falls.
        """
        noise = self.weight @ residual**2 / len(residual)
        scores = self.scores((self.weight * residual)[:, None])[:, 0]
        excess = (scores**2 / (self.size + 1e-12) - noise)[self.size > 0].sum()
        if excess <= 0:
            return None
        penalty = noise * self.size.sum() / excess
        training = self.weight[:, None] * (fold[:, None] != np.arange(N_FOLDS))
        diagonal = self.size[:, None] * (1 - 1 / N_FOLDS) + penalty
        gradient = self.scores(training * residual[:, None])
        coef, direction = np.zeros((2, *gradient.shape))
        held_out, previous = np.zeros(len(residual)), np.ones(N_FOLDS)
        error, rows = self.weight @ residual**2, np.arange(len(residual))
        for _ in range(MAX_STEPS):
            norm = (gradient**2 / diagonal).sum(axis=0) + 1e-300
            direction = gradient / diagonal + norm / previous * direction
            change = self.times(direction)
            curved = self.scores(training * change) + penalty * direction
            step = norm / ((direction * curved).sum(axis=0) + 1e-300)
            trial = held_out + step[fold] * change[rows, fold]
            trial_error = self.weight @ (residual - trial) ** 2
            if trial_error > 0.999 * error:
                break
            coef += step * direction
            gradient -= step * curved
            held_out, error, previous = trial, trial_error, norm
        if not coef.any():
            return None
        return coef.mean(axis=1) * self.scale, held_out + self.mean @ (
            coef.mean(axis=1) * self.scale
        )


def indicators(codes: np.ndarray, n_levels: np.ndarray) -> sparse.csr_array:
    """Return one column for each level of each category."""
    known = codes >= 0
    columns = (codes + (n_levels.cumsum() - n_levels))[known]
    row_starts = np.concatenate([[0], known.sum(axis=1).cumsum()])
    shape = len(codes), n_levels.sum()
    return sparse.csr_array((np.ones(len(columns)), columns, row_starts), shape=shape)
