"""Arguments with a value for each row, from lists, arrays, masked arrays, pandas or polars."""

from collections.abc import Hashable, Mapping
from itertools import combinations
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import is_into_dataframe, is_pandas_dataframe, is_pandas_series

from sklearn_aipw._data.messages import listed
from sklearn_aipw._data.values import NUMBER_KINDS, TIME_KINDS, is_missing, number_of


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
    columns = _split_into_columns(values, name)
    if not columns:
        raise ValueError(f"{name} has no columns.")
    _, first_column = columns[0]
    if len(first_column) != n_rows:
        raise ValueError(
            f"{name} has {len(first_column):,} rows but X has {n_rows:,}. "
            "Give one value for every row, observed or not."
        )
    return columns


def _split_into_columns(values: Any, name: str) -> list[tuple[Hashable, np.ndarray]]:
    if is_into_dataframe(values):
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
        raise ValueError(
            f"{name} has {wrong.sum():,} values that are text, dates or infinite rather than "
            f"numbers: {listed(distinct)}. {advice}".strip()
        )
    return numbers


def _numbers_or_nan(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in TIME_KINDS:
        return np.full(values.shape, np.nan)
    cells = values.ravel().tolist()
    return np.fromiter(map(number_of, cells), float, len(cells)).reshape(values.shape)


def pandas_indexes(**arguments: Any) -> dict[str, Any]:
    """The index of each pandas argument, and of each series in a list of them."""
    candidates = dict(arguments)
    for name, value in arguments.items():
        if isinstance(value, list) and value and is_pandas_series(value[0]):
            for position, series in enumerate(value):
                candidates[f"{name}[{position}]"] = series
    return {
        name: value.index
        for name, value in candidates.items()
        if is_pandas_series(value) or is_pandas_dataframe(value)
    }


def check_aligned(indexes: Mapping[str, Any]) -> None:
    """Rows are matched by position, so the same labels in another order must be a mistake."""
    for first, second in combinations(indexes, 2):
        if _is_reordering(indexes[first], indexes[second]):
            raise ValueError(
                f"The indexes of {first} and {second} hold the same labels in another order, and "
                f"rows are matched by position. Align them with {second}.loc[{first}.index], or "
                f"pass {second}.to_numpy() if the positions are already right."
            )


def _is_reordering(index: Any, other: Any) -> bool:
    """Whether two pandas indexes hold the same labels in another order."""
    if len(index) != len(other) or index.nlevels != other.nlevels:
        return False
    if index.equals(other):
        return False
    return bool(index.isin(other).all() and other.isin(index).all())
