"""Refuse, by name, a column that the default learners would lose by taking it for a category."""

from collections.abc import Collection, Hashable
from itertools import compress
from typing import Any, NoReturn

import numpy as np
from narwhals.stable.v2.dependencies import is_pandas_dataframe, is_polars_dataframe

from sklearn_aipw._data.conversions import conversion
from sklearn_aipw._data.covariates import column_names
from sklearn_aipw._data.local_text import (
    GROUPED_THOUSANDS,
    Spelling,
    commonest_spelling,
    spelling_of,
)
from sklearn_aipw._data.messages import listed
from sklearn_aipw._data.reader import Category, TableReader, evenly_spaced

# A few doses or dates, such as "10 mg" and "20 mg", are learned well enough as levels. That holds
# for as many levels as get an indicator each, if they have some rows to be learned from.
_MOST_LEVELS = 32
_MOST_THIN_LEVELS = 9
_ROWS_TO_LEARN_A_LEVEL = 5

_NOUNS = {"parts": "several numbers"}
_EXAMPLES = 3


def check_readable(X: Any, reader: TableReader | None = None) -> None:
    """Refuse nested or complex cells, and quantities in a spelling that is not read."""
    if reader is None:
        reader = TableReader(X)
    for position, category in reader.categories().items():
        _check_cells(X, position, category)
        spelling = _lost_spelling(category)
        if spelling is not None:
            _refuse_text(X, position, category, spelling)


def check_still_quantities(X: Any, reader: TableReader, had_number_dtype: np.ndarray) -> None:
    """Refuse new rows that spell a column of numbers in a way that would count as missing."""
    for position in np.flatnonzero(had_number_dtype & ~reader.has_number_dtype).tolist():
        column = reader.column(position)
        if not isinstance(column, Category):
            continue
        _check_cells(X, position, column)
        for spelling in filter(None, map(spelling_of, _words_of(column).labels)):
            _refuse_text(X, position, column, spelling)


def _words_of(category: Category) -> Category:
    return category.keeping(np.isnan(category.level_numbers))


def _lost_spelling(category: Category) -> Spelling | None:
    """The kind of quantity that the levels spell, if they are too many to be learned as levels."""
    if len(category.labels) <= _MOST_THIN_LEVELS:
        return None
    words = category
    if category.spells_quantities():
        words = _words_of(category)
        is_measurement = len(category.labels) - len(words.labels) > _MOST_LEVELS
        if is_measurement and any(map(GROUPED_THOUSANDS.fullmatch, words.labels)):
            return "numbers"  # however few, they are the largest values

    judged = evenly_spaced(words.labels)
    found = commonest_spelling(judged)
    if found is None:
        return None
    spelling, alike = found
    n_levels = len(words.labels) * len(alike) / len(judged)
    is_thin = np.median(words.counts()) < _ROWS_TO_LEARN_A_LEVEL
    if n_levels > _MOST_LEVELS or (is_thin and n_levels > _MOST_THIN_LEVELS):
        return spelling
    return None


def _refuse_text(X: Any, position: int, category: Category, spelling: Spelling) -> NoReturn:
    name = column_names(X)[position]
    words = _words_of(category).labels
    labels = list(compress(words, (spelling_of(word) == spelling for word in words)))
    advice = conversion(spelling, labels, name, is_polars_dataframe(X))
    raise ValueError(
        f"X column {name!r} holds {_NOUNS.get(spelling, spelling)} as text that the default "
        f"learners cannot read, such as {listed(labels[:_EXAMPLES])}. {_as_frame(X)}{advice} "
        f"If they are only names, put a word before each: `{_naming(X, name)}`."
    )


def _as_frame(X: Any) -> str:
    """The advice is for frames, so any other table must first become one."""
    if is_pandas_dataframe(X) or is_polars_dataframe(X):
        return ""
    if isinstance(X, np.ndarray):
        return "First make a frame, with `X = pd.DataFrame(X)`. "
    return "First make a pandas frame, with `X = X.to_pandas()`. "


def _naming(X: Any, name: Hashable) -> str:
    if is_polars_dataframe(X):
        return f"X = X.with_columns(('level ' + pl.col({name!r}).cast(pl.String)).alias({name!r}))"
    return f"X[{name!r}] = 'level ' + X[{name!r}].astype(str)"


def _check_cells(X: Any, position: int, category: Category) -> None:
    """Refuse cells that hold more than one value."""
    for kind in set(map(type, category.levels)):
        if issubclass(kind, complex | np.complexfloating):
            name = column_names(X)[position]
            raise ValueError(
                f"Complex data not supported in X column {name!r}. Give its real and imaginary "
                "parts a column each, with np.real and np.imag."
            )
        if issubclass(kind, Collection) and not issubclass(kind, str | bytes):
            name = column_names(X)[position]
            raise ValueError(
                f"X column {name!r} holds a {kind.__name__} in a cell, where the default learners "
                f"need one value. {_as_frame(X)}Give each element a column of its own, with "
                f"`{_unnesting(X, name, kind)}`. For a set of tags, make a 0/1 column for each tag."
            )


def _unnesting(X: Any, name: Hashable, kind: type) -> str:
    if not is_polars_dataframe(X):
        elements = f"X[{name!r}].apply(pd.Series).add_prefix('{name}_')"
        return f"X = pd.concat([X.drop(columns={name!r}), {elements}], axis=1)"
    if issubclass(kind, dict):
        return f"X = X.unnest({name!r})"
    cells = f"pl.col({name!r})"
    if hasattr(X.schema[str(name)], "size"):  # an array, not a list
        cells += ".arr.to_list()"
    element = f"{cells}.list.get(i, null_on_oob=True).alias(f'{name}_{{i}}')"
    width = f"X.select({cells}.list.len().max()).item()"
    return f"X = X.with_columns([{element} for i in range({width})]).drop({name!r})"
