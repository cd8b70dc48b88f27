"""A table as ranked columns, by which its rows can be divided into cells."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sklearn_aipw._data.table import CodeColumn, read_table
from sklearn_aipw._stats.remainder.grid import RankedColumn

# Cells cannot map a table much wider than this, so the rest is not read.
_MOST_COLUMNS = 128  # of numbers, and as many of categories
_MOST_READ = 1_024  # of a dense table, which may hold hundreds of indicators
_MOST_READ_SPARSE = 20_000


class _Indicator(NamedTuple):
    name: str
    rows: np.ndarray  # where it is 1


def rank_columns(X: Any) -> list[RankedColumn]:
    """Neighbouring 0/1 columns that exclude each other become the category that they encode."""
    columns = _of_sparse(X) if sparse.issparse(X) else _of_dense(X)
    return list(_bundled(columns, X.shape[0]))


def rank_numbers(name: str, values: np.ndarray) -> RankedColumn:
    _, place = np.unique(values, return_inverse=True)
    rank = np.where(np.isnan(values), 0, place + 1)
    return RankedColumn(name, rank.astype(np.int32), is_ordered=True)


def _of_dense(X: Any) -> Iterator[RankedColumn | _Indicator]:
    if len(X.shape) != 2:  # documents or images
        return
    n_numbers = 0
    n_categories = 0
    for column in read_table(X, range(min(X.shape[1], _MOST_READ))):
        name = _shown(column.name)
        if isinstance(column, CodeColumn):
            n_categories += 1
            if n_categories <= _MOST_COLUMNS:
                yield RankedColumn(name, column.codes.astype(np.int32) + 1, is_ordered=False)
        elif _is_indicator(column.values):
            yield _Indicator(name, np.flatnonzero(column.values))
        elif n_numbers < _MOST_COLUMNS:
            n_numbers += 1
            yield rank_numbers(name, column.values)


def _of_sparse(X: Any) -> Iterator[RankedColumn | _Indicator]:
    by_column = sparse.csc_array(X[:, :_MOST_READ_SPARSE])
    by_column.sum_duplicates()
    by_column.eliminate_zeros()
    n_numbers = 0
    for position in range(by_column.shape[1]):
        stored = slice(by_column.indptr[position], by_column.indptr[position + 1])
        rows = by_column.indices[stored]
        if np.all(by_column.data[stored] == 1):
            yield _Indicator(_shown(position), rows)
        elif n_numbers < _MOST_COLUMNS:
            n_numbers += 1
            values = np.zeros(X.shape[0])
            values[rows] = by_column.data[stored]
            yield rank_numbers(_shown(position), values)


def _is_indicator(values: np.ndarray) -> bool:
    return values[0] in (0, 1) and bool(np.all((values == 0) | (values == 1)))


def _shown(name: Hashable) -> str:
    return repr(name) if isinstance(name, str) else f"X[:, {name}]"


def _bundled(columns: Iterable[RankedColumn | _Indicator], n_rows: int) -> Iterator[RankedColumn]:
    names: list[list[str]] = []  # by bundle
    levels: list[np.ndarray] = []  # by bundle and row
    for column in columns:
        if isinstance(column, RankedColumn):
            yield column
            continue
        if not levels or levels[-1][column.rows].any():
            if len(levels) == _MOST_COLUMNS:
                continue
            names.append([])
            levels.append(np.zeros(n_rows, dtype=np.int32))
        names[-1].append(column.name)
        levels[-1][column.rows] = len(names[-1])

    for members, level in zip(names, levels, strict=True):
        name = members[0] if len(members) == 1 else f"{members[0]} to {members[-1]}"
        yield RankedColumn(name, level, is_ordered=False)
