"""Divide the rows into cells, by one column or by several, coarsely or finely."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_COARSEST = 8  # bins of a numeric column
_REFINEMENT = 4  # each finer cut has this many times the bins
_NEARLY = 1.5  # a column with at most this many values to a bin is cut at every value
_FEWEST_ROWS_IN_BIN = 4
# Cells are numbered through a table if it has at most this many entries a row, and else by sorting.
_TABLE_ENTRIES = 16


@dataclass(frozen=True)
class RankedColumn:
    """A covariate, reduced to the order of its values."""

    name: str
    rank: np.ndarray  # by row: 0 if missing, and else the value's place, counted from 1
    is_ordered: bool  # false for a category, whose places are arbitrary


class Cut(NamedTuple):
    column: int
    fineness: int  # 0 is the coarsest


#: The rows that agree on every one of the cuts form a cell. Cuts are in order of column.
Division = tuple[Cut, ...]


class Grid:
    """The cuts of every column. They are placed by the given rows alone."""

    def __init__(self, columns: Sequence[RankedColumn], rows: np.ndarray) -> None:
        self.columns = columns
        self.rows = rows
        self._ranks = [column.rank[rows] for column in columns]
        self._bins = [_bins(column, own) for column, own in zip(columns, self._ranks, strict=True)]
        self._coarsest = [bins[0][own] for bins, own in zip(self._bins, self._ranks, strict=True)]

    def cuts(self, column: int) -> list[Cut]:
        """From the coarsest to the finest."""
        return [Cut(column, fineness) for fineness in range(len(self._bins[column]))]

    def cells(self, division: Division) -> np.ndarray:
        """The cell of each of the grid's own rows."""
        return _crossed([self._own_bins(cut) for cut in division])

    def cells_of_all(self, division: Division) -> np.ndarray:
        """The cell of every row. The numbering is not that of `cells`."""
        return _crossed([self._bins[j][fineness][self.columns[j].rank] for j, fineness in division])

    def _own_bins(self, cut: Cut) -> np.ndarray:
        if cut.fineness == 0:
            return self._coarsest[cut.column]
        return self._bins[cut.column][cut.fineness][self._ranks[cut.column]]


def _bins(column: RankedColumn, own_ranks: np.ndarray) -> list[np.ndarray]:
    """By fineness and rank: the bin. Bins hold equal numbers of rows, and bin 0 the missing."""
    count = np.bincount(own_ranks, minlength=column.rank.max() + 1)
    every_value = np.arange(len(count), dtype=np.int32)
    if not column.is_ordered:
        return [every_value]

    count[0] = 0
    n_values = np.count_nonzero(count)
    quantile = (np.cumsum(count) - count / 2) / max(int(count.sum()), 1)
    bins: list[np.ndarray] = []
    n_bins = _COARSEST
    while n_values > _NEARLY * n_bins:
        if bins and n_bins * _FEWEST_ROWS_IN_BIN > len(own_ranks):
            break
        by_rank = 1 + (quantile * n_bins).astype(np.int32)
        by_rank[0] = 0
        bins.append(by_rank)
        n_bins *= _REFINEMENT
    # Values that repeat may be codes or dates, each with an effect of its own.
    if not bins or n_values * _NEARLY < count.sum():
        bins.append(every_value)
    return bins


def _crossed(bins: list[np.ndarray]) -> np.ndarray:
    """A number for each combination. The numbers are fewer than the rows, and may have gaps."""
    cell = _with_few_gaps(bins[0].astype(np.intp))
    for other in bins[1:]:
        cell = _with_few_gaps(cell * (other.max() + 1) + other)
    return cell


def _with_few_gaps(cell: np.ndarray) -> np.ndarray:
    n_numbers = cell.max() + 1
    if n_numbers * _FEWEST_ROWS_IN_BIN <= len(cell):
        return cell
    if n_numbers > _TABLE_ENTRIES * len(cell):
        return np.unique(cell, return_inverse=True)[1]
    is_used = np.zeros(n_numbers, dtype=bool)
    is_used[cell] = True
    return (np.cumsum(is_used) - 1)[cell]
