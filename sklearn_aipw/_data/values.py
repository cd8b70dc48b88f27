"""What a value means: whether it is missing, which number it is, and which label it bears.

A *quantity* is a number, a date or a duration. Dates and durations count in seconds.
"""

import datetime
import math
from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from decimal import Decimal
from itertools import count
from numbers import Real
from typing import Any

import numpy as np

# NumPy's letters for the kinds of dtype.
NUMBER_KINDS = "biuf"  # booleans, signed and unsigned integers, floats
TIME_KINDS = "mM"  # durations, dates

# How None, NaN, pandas' NA and NaT print, and so what `astype(str)` leaves of a missing value.
# They are missing among the covariates only: a subgroup may well be called "None".
MISSING_TEXTS = frozenset({"None", "nan", "<NA>", "NaT"})

# `Real` covers float and int, but naming them first spares most cells its slow check.
_NUMBER_TYPES = (float, int, Real, Decimal, np.bool_)
_NUMPY_TIME_TYPES = (np.datetime64, np.timedelta64)
_TIME_TYPES = (datetime.date, datetime.timedelta, *_NUMPY_TIME_TYPES)
_QUANTITY_TYPES = _NUMBER_TYPES + _TIME_TYPES

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def is_missing(values: np.ndarray) -> np.ndarray:
    """Where a column holds NaN, NaT, None or pandas' NA."""
    if values.dtype.kind == "O":
        return np.fromiter(map(is_missing_value, values), bool, len(values))
    if values.dtype.kind in "f" + TIME_KINDS:
        return np.isnan(values)
    return np.zeros(len(values), dtype=bool)


def is_missing_value(value: object) -> bool:
    """Whether a value is None, or fails to equal itself, as NaN, NaT and pandas' NA all do."""
    equal = value == value
    if equal is True or equal is np.True_:
        return value is None
    # A cell that holds an array is compared element by element, and is not missing.
    return getattr(equal, "ndim", 0) == 0


def is_quantity(value: object) -> bool:
    """Whether a value is a quantity by its type. Text is not, whatever it spells."""
    return isinstance(value, _QUANTITY_TYPES)


def label_of(value: object) -> str | None:
    """The text by which a value is known as a level of a category, or None if it is missing."""
    if is_missing_value(value):
        return None
    return str(value)


def number_of(value: Any) -> float:
    """The number that a value is or spells. Anything else, a date included, gives NaN."""
    if isinstance(value, _NUMPY_TIME_TYPES):
        return math.nan  # `float` would give a count of nanoseconds
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def quantity_of(value: Any) -> float:
    """The quantity that a value is or spells. Anything else gives NaN.

    >>> [quantity_of(value) for value in ("1.5", "1970-01-02", datetime.timedelta(hours=1), "1,5")]
    [1.5, 86400.0, 3600.0, nan]
    """
    if isinstance(value, _TIME_TYPES):
        return _seconds_of(value)
    number = number_of(value)
    if math.isnan(number) and isinstance(value, str):
        with suppress(ValueError):
            return _seconds_of(datetime.datetime.fromisoformat(value.strip()))
    return number


def quantities_of(values: np.ndarray) -> np.ndarray:
    """`quantity_of` for a whole column, as float64."""
    if values.dtype.kind == "O":
        return np.fromiter(map(quantity_of, values), float, len(values))
    if values.dtype.kind == "M":
        values = values - np.datetime64(0, "s")
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    return values.astype(float, copy=False)


def _seconds_of(time: Any) -> float:
    """The length of a duration, or a date's distance from 1970. With no zone, it is in UTC."""
    if is_missing_value(time):
        return math.nan
    if isinstance(time, _NUMPY_TIME_TYPES):
        return quantities_of(np.array([time])).item()
    if isinstance(time, datetime.timedelta):
        return time.total_seconds()
    if not isinstance(time, datetime.datetime):
        return (time - _EPOCH.date()).total_seconds()
    if time.tzinfo is None:
        time = time.replace(tzinfo=datetime.UTC)
    return (time - _EPOCH).total_seconds()


def factorize(items: list) -> tuple[np.ndarray, list]:
    """Each item's position among the distinct ones, and those, in order of first appearance.

    Hashing is quicker than the sorting of `np.unique`, and needs no order among the items.
    """
    # An item that has not been seen takes the next free position.
    positions: dict[Hashable, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(positions.__getitem__, items), np.intp, len(items))
    return codes, list(positions)


def object_array(items: list) -> np.ndarray:
    """One cell for each item, where `np.array` would make a second axis of tuples or lists."""
    return np.fromiter(items, object, len(items))
