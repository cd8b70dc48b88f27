"""Wild values: slips of the keyboard and codes such as 9999, far beyond the rest of a column.

Left in place, one of them sets the column's scale, and all other rows look alike. A value is wild
if a wide gap parts it from the rest. How wide depends on the tail, so that the large values of a
skewed column stay. With `d` a distance from the median, the next may be as large as::

    d * max(MIN_JUMP, d / usual)

where `usual` is the upper quartile of the distances that are not zero. That is 14 standard
deviations for 2,000 normal values, and 40 times the largest of as many lognormal ones.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

#: However light the tail, a value may be this many times as far out as the one before it.
MIN_JUMP = 4
#: The nearest three quarters of the values are never wild.
USUAL_SHARE = 0.75
#: Fewer values off the median say too little about a tail.
MIN_VALUES = 20

#: Wide columns are first judged by about this many rows, and most need no closer look.
N_GLANCED_ROWS = 48
#: A sparse column is judged if this share of it is stored. Its dense copy is then of bounded size.
MIN_STORED_SHARE = 0.1


class Fences(NamedTuple):
    """Beyond which values each column is wild."""

    median: np.ndarray  # (column,)
    edge: np.ndarray  # (column,): the distance from the median of the farthest tame value
    reach: np.ndarray  # (column,): the distance beyond which a value is wild
    crossed: np.ndarray  # the columns that had wild values

    @classmethod
    def around(cls, columns: np.ndarray, median: np.ndarray, min_values: int = MIN_VALUES) -> Self:
        """Find the fences of columns shaped (column, row)."""
        n_columns, n_rows = columns.shape
        distances = columns - median[:, None]
        np.abs(distances, out=distances)
        np.fmax(distances, 0, out=distances)  # a gap counts as the median
        distances.sort(axis=1)

        n_values = np.count_nonzero(distances, axis=1)
        n_beyond_usual = ((1 - USUAL_SHARE) * n_values).astype(int)
        usual = distances[np.arange(n_columns), n_rows - 1 - n_beyond_usual]
        edge = distances[:, -1].copy()
        is_judged = n_values >= min_values

        crossed = np.flatnonzero(is_judged & (edge / MIN_JUMP > usual))  # so far, only suspects
        if len(crossed):
            tails = distances[crossed, n_rows - 1 - n_beyond_usual.max() :]
            farthest = edge[crossed]
            edge[crossed] = _before_first_gap(tails, usual[crossed, None])
            crossed = crossed[edge[crossed] < farthest]
        reach = np.where(is_judged, _farthest_after(edge, usual), np.inf)
        return cls(median, edge, reach, crossed)

    def split(self, columns: np.ndarray) -> np.ndarray:
        """Put the median in place of wild values, and append what that took from crossed columns.

        The two parts add up to the column, so nothing is lost if its wild values are real.
        """
        median = self.median[:, None]
        offsets = columns - median
        is_wild = np.abs(offsets) > self.reach[:, None]
        if not len(self.crossed) and not is_wild.any():
            return columns
        tame = np.where(is_wild, median, columns)
        wild = np.where(is_wild[self.crossed], offsets[self.crossed], 0)
        return np.concatenate([tame, wild])


def _farthest_after(distance: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Return how far out the next value may lie."""
    with np.errstate(over="ignore", invalid="ignore"):  # a constant column gives 0 / 0
        return distance * np.fmax(MIN_JUMP, distance / usual)


def _before_first_gap(tails: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Return the last distance before a wide gap, in ascending tails shaped (column, row)."""
    is_last = np.ones(tails.shape, dtype=bool)
    is_last[:, :-1] = tails[:, 1:] > _farthest_after(tails[:, :-1], usual)
    is_last &= tails >= usual
    return tails[np.arange(len(tails)), is_last.argmax(axis=1)]


def wide_bounds(matrix: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return where to clip each column of a dense or CSR matrix, shaped (row, column).

    A column with wild values is clipped at its farthest tame one, and any other at its fences.
    """
    if sparse.issparse(matrix):
        return _sparse_bounds(matrix)
    step = max(len(matrix) // N_GLANCED_ROWS, 1)
    glance = _fences_of(matrix[::step], min_values=0)
    low = glance.median - glance.reach
    high = glance.median + glance.reach
    is_within = (np.fmin.reduce(matrix) >= low) & (np.fmax.reduce(matrix) <= high)

    suspects = np.union1d(np.flatnonzero(~is_within), glance.crossed)
    if len(suspects):
        fences = _fences_of(matrix[:, suspects], MIN_VALUES)
        distance = fences.reach.copy()
        distance[fences.crossed] = fences.edge[fences.crossed]
        median = np.nan_to_num(fences.median)  # an empty column has none
        low[suspects] = median - distance
        high[suspects] = median + distance
    return low, high


def _fences_of(matrix: np.ndarray, min_values: int) -> Fences:
    """Find the fences of a dense matrix, shaped (row, column)."""
    columns = np.array(matrix.T, dtype=float, order="C")
    columns.sort(axis=1)  # with NaN last
    n_present = np.count_nonzero(~np.isnan(columns), axis=1)
    median = columns[np.arange(len(columns)), n_present // 2]
    return Fences.around(columns, median, min_values)


def _sparse_bounds(matrix: Any) -> tuple[np.ndarray, np.ndarray]:
    n_rows, n_columns = matrix.shape
    n_stored = np.bincount(matrix.indices, minlength=n_columns)
    judged = np.flatnonzero(n_stored >= MIN_STORED_SHARE * n_rows)
    low = np.full(n_columns, -np.inf)
    high = np.full(n_columns, np.inf)
    if len(judged):
        low[judged], high[judged] = wide_bounds(matrix[:, judged].toarray())
    return low, high


def clip_wide(matrix: Any, low: np.ndarray, high: np.ndarray) -> Any:
    """Return a float copy of a dense or CSR matrix, with each column clipped. Gaps stay."""
    if sparse.issparse(matrix):
        clipped = matrix.data.clip(low[matrix.indices], high[matrix.indices])
        return sparse.csr_array((clipped, matrix.indices, matrix.indptr), matrix.shape)
    clipped = np.maximum(matrix, low)
    return np.minimum(clipped, high, out=clipped)
