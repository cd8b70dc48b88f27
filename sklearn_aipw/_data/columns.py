"""Columns from any container: lists, arrays, masked arrays, pandas and polars."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from itertools import combinations, count
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import is_into_dataframe, is_pandas_dataframe, is_pandas_series

from sklearn_aipw._data.messages import listed


def as_array(values: Any) -> np.ndarray:
    """The values as they are: masks become missing values, and 7 beside "7" stays a number."""
    if isinstance(values, np.ma.MaskedArray):
        if not np.ma.is_masked(values):
            return np.asarray(values)
        if values.dtype.kind == "f":
            return np.asarray(values.filled(np.nan))
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def named_columns(values: Any, name: str, n_rows: int) -> list[tuple[Hashable, np.ndarray]]:
    """Each column of a table with its name or position, or else the one column given."""
    if is_into_dataframe(values):
        frame = nw.from_native(values, eager_only=True)
        columns = [(c.name, as_array(c.to_native())) for c in frame.iter_columns()]
    else:
        array = as_array(values)
        if array.ndim not in (1, 2):
            raise ValueError(f"{name} needs a value for each row of X; got {values!r:.80}.")
        if array.ndim == 2 and array.shape[1] != 1:
            columns = list(enumerate(array.T))
        else:
            columns = [(getattr(values, "name", None) or name, array.reshape(-1))]
    if not columns:
        raise ValueError(f"{name} has no columns.")
    if len(columns[0][1]) != n_rows:
        raise ValueError(
            f"{name} has {len(columns[0][1]):,} rows but X has {n_rows:,}. "
            "Give one value for every row, observed or not."
        )
    return columns


def one_column(values: Any, name: str, n_rows: int) -> np.ndarray:
    columns = named_columns(values, name, n_rows)
    if len(columns) > 1:
        raise ValueError(f"{name} must be one column; got {len(columns)}.")
    return columns[0][1]


def is_missing(values: np.ndarray) -> np.ndarray:
    """Where an array holds NaN, NaT, None or pandas' NA."""
    if values.dtype.kind == "O":
        return np.fromiter(map(_is_missing_value, values.flat), bool).reshape(values.shape)
    return np.isnan(values) if values.dtype.kind in "fmM" else np.zeros(values.shape, bool)


def _is_missing_value(value: object) -> bool:
    equal = value == value
    return value is None or (equal is not True and equal is not np.True_)


def as_numbers(values: np.ndarray, name: str, advice: str = "") -> np.ndarray:
    """A float64 copy, with NaN for every kind of missing value. All else must be finite."""
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    numbers = numbers_or_nan(values)
    wrong = np.isinf(numbers)
    if values.dtype.kind not in "biuf":
        wrong[np.isnan(numbers)] = ~is_missing(values[np.isnan(numbers)])
    if wrong.any():
        raise ValueError(
            f"{name} has {wrong.sum():,} values that are text, dates or infinite rather than "
            f"numbers: {listed(list(dict.fromkeys(map(str, values[wrong]))))}. {advice}".strip()
        )
    return numbers


def numbers_or_nan(values: np.ndarray) -> np.ndarray:
    """Floats, with NaN for whatever is not a number."""
    if values.dtype.kind in "biuf":
        return values.astype(float)
    items = values.ravel() if values.dtype.kind in "mM" else values.ravel().tolist()
    return np.fromiter(map(_as_number, items), float, values.size).reshape(values.shape)


def _as_number(value: Any) -> float:
    try:
        return np.nan if isinstance(value, np.datetime64 | np.timedelta64) else float(value)
    except (TypeError, ValueError):
        return np.nan


def factorize(items: list) -> tuple[np.ndarray, list]:
    """Each item's position among the distinct ones, and those. Hashing is quicker than sorting."""
    position: dict[Hashable, int] = defaultdict(count().__next__)
    return np.fromiter(map(position.__getitem__, items), np.intp, len(items)), list(position)


def pandas_indexes(**arguments: Any) -> dict[str, Any]:
    """The index of each pandas argument, and of each series in a list of them."""
    for name, value in list(arguments.items()):
        if isinstance(value, list) and value and is_pandas_series(value[0]):
            arguments |= {f"{name}[{i}]": series for i, series in enumerate(value)}
    return {
        k: v.index for k, v in arguments.items() if is_pandas_series(v) or is_pandas_dataframe(v)
    }


def check_aligned(indexes: Mapping[str, Any]) -> None:
    """Rows are matched by position, so the same labels in another order must be a mistake."""
    for (first, a), (second, b) in combinations(indexes.items(), 2):
        comparable = len(a) == len(b) and a.nlevels == b.nlevels
        if comparable and not a.equals(b) and a.isin(b).all() and b.isin(a).all():
            raise ValueError(
                f"The indexes of {first} and {second} hold the same labels in another order, and "
                f"rows are matched by position. Align them with {second}.loc[{first}.index], or "
                f"pass {second}.to_numpy() if the positions are already right."
            )
