"""Arguments with a value for each row, from lists, arrays, masked arrays, pandas or polars."""

from collections.abc import Hashable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import is_pandas_dataframe

from sklearn_aipw._data.messages import counted, listed
from sklearn_aipw._data.values import NUMBER_KINDS, TIME_KINDS, is_frame, is_missing, number_of

# A longer list of text is a column of the wrong length, and no list of names.
_MOST_NAMES = 10


def as_array(values: Any) -> np.ndarray:
    """The values as they are: masks become missing values, and 7 beside "7" stays a number."""
    if isinstance(values, list | tuple):
        return np.asarray(values, dtype=object)
    if not (isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values)):
        return np.asarray(values)
    if values.dtype.kind == "f":
        return np.asarray(values.filled(np.nan))
    # Other dtypes have no NaN, and floats would round long integer ids.
    cells = np.array(values.data, dtype=object)
    cells[np.ma.getmaskarray(values)] = None
    return cells


def named_columns(values: Any, name: str, n_rows: int) -> list[tuple[Hashable, np.ndarray]]:
    """Each column of a table with its name or position, or else the one column given."""
    _check_not_names(values, name, n_rows)
    columns = _split_into_columns(values, name)
    if not columns:
        raise ValueError(f"{name} has no columns.")
    _, first_column = columns[0]
    if len(first_column) != n_rows:
        raise ValueError(
            f"{name} has {counted(len(first_column), 'row')} but X has {n_rows:,}. Give one value "
            "for every row, observed or not: keep the rows that have no outcome, with NaN in y."
        )
    return columns


def _check_not_names(values: Any, name: str, n_rows: int) -> None:
    """Other libraries take the names of columns where we take the columns."""
    if isinstance(values, str):
        raise ValueError(
            f"{name} needs a value for each row, such as table[{values!r}], not a column's name."
        )
    if not isinstance(values, list | tuple) or len(values) in (0, n_rows):
        return
    if len(values) <= _MOST_NAMES and all(isinstance(value, str) for value in values):
        raise ValueError(
            f"{name} needs a value for each of the {n_rows:,} rows, such as "
            f"table[{list(values)!r}], not the names of columns."
        )


def _split_into_columns(values: Any, name: str) -> list[tuple[Hashable, np.ndarray]]:
    if is_pandas_dataframe(values) and values.columns.has_duplicates:
        repeated = values.columns[values.columns.duplicated()].unique().tolist()
        raise ValueError(f"{name} has several columns named {listed(repeated)}. Rename them.")
    if is_frame(values):
        frame = nw.from_native(values, eager_only=True)
        return [(series.name, as_array(series.to_native())) for series in frame.iter_columns()]
    array = as_array(values)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} needs a value for each row of X; got {values!r:.80}.")
    if array.ndim == 2 and array.shape[1] != 1:
        return list(enumerate(array.T))
    series_name = getattr(values, "name", None)
    return [(series_name or name, array.reshape(-1))]


def one_column(values: Any, name: str, n_rows: int) -> np.ndarray:
    """The values of an argument that must be a single column, in whatever container."""
    columns = named_columns(values, name, n_rows)
    if len(columns) > 1:
        raise ValueError(f"{name} must be one column; got {len(columns)}.")
    _, column = columns[0]
    return column


def as_numbers(values: np.ndarray, name: str, advice: str = "") -> np.ndarray:
    """A float64 copy, with NaN for every kind of missing value.

    All else must be a finite number, or text that spells one. `advice` ends the error if not.
    """
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    if values.dtype.kind in NUMBER_KINDS:
        numbers = values.astype(float)
        wrong = np.isinf(numbers)
    else:
        numbers = _numbers_or_nan(values)
        wrong = np.isinf(numbers)
        unread = np.isnan(numbers)
        wrong[unread] = ~is_missing(values[unread])
    if wrong.any():
        distinct = list(dict.fromkeys(map(str, values[wrong])))
        what = f"{wrong.sum():,} values that are text, dates or infinite rather than numbers"
        if wrong.sum() == 1:
            what = "1 value that is text, a date or infinite rather than a number"
        raise ValueError(f"{name} has {what}: {listed(distinct)}. {advice}".strip())
    return numbers


def _numbers_or_nan(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in TIME_KINDS:
        return np.full(values.shape, np.nan)
    cells = values.ravel().tolist()
    return np.fromiter(map(number_of, cells), float, len(cells)).reshape(values.shape)
