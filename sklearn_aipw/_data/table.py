"""A whole table at once, as named columns of numbers or of category codes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_aipw._data.covariates import column_names
from sklearn_aipw._data.reader import Category, TableReader


@dataclass(frozen=True)
class NumberColumn:
    """Numbers and booleans as they are, and dates and durations in seconds."""

    name: Hashable
    values: np.ndarray  # by row, float64; NaN where missing. It may share its memory with X.


@dataclass(frozen=True)
class CodeColumn:
    """The levels of a category, numbered in order of first appearance."""

    name: Hashable
    codes: np.ndarray  # by row: a position in `labels`, or -1 where missing
    labels: list[str]


def read_table(X: Any, positions: Sequence[int] | None = None) -> list[NumberColumn | CodeColumn]:
    """The columns of `X` in order, each read as the default learners read it.

    `X` is as `read_covariates` returns it. Documents and images have no columns. The result is
    dense, so choose `positions` in a wide sparse matrix; by default every column is read.

    A category that spells quantities gives their numbers. If some of its levels may say more, a
    column of their codes follows under the same name.

    >>> rows = [[1.5, "b"], [None, "a"], [3, None]]
    >>> number, category = read_table(np.array(rows, dtype=object))
    >>> number
    NumberColumn(name=0, values=array([1.5, nan, 3. ]))
    >>> category
    CodeColumn(name=1, codes=array([ 0,  1, -1]), labels=['b', 'a'])
    """
    if len(X.shape) != 2:
        return []
    reader = TableReader(X)
    names = column_names(X)
    if positions is None:
        positions = range(reader.n_columns)

    categories = reader.categories()
    quantities = [position for position in positions if position not in categories]
    numbers = dict(zip(quantities, reader.numbers(quantities).T, strict=True))

    columns: list[NumberColumn | CodeColumn] = []
    for position in positions:
        if position in categories:
            columns += _columns_of_category(names[position], categories[position])
        else:
            columns.append(NumberColumn(names[position], numbers[position]))
    return columns


def _columns_of_category(name: Hashable, category: Category) -> list[NumberColumn | CodeColumn]:
    if not category.spells_quantities():
        return [CodeColumn(name, category.codes, category.labels)]
    numbers = NumberColumn(name, category.numbers)
    coded = category.possible_codes()
    if not coded.labels:
        return [numbers]
    return [numbers, CodeColumn(name, coded.codes, coded.labels)]
