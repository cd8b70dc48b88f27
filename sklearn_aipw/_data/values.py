"""What a value means: whether it is missing, which number it is, and which label it bears.

A *quantity* is a number, a date, a time of day or a duration. All but numbers count in seconds.
A pandas period counts as its start, and a pandas interval as its middle.
"""

import datetime
import math
import re
import sys
from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from decimal import Decimal
from itertools import count
from numbers import Real
from typing import Any

import numpy as np
from narwhals.stable.v2.dependencies import is_into_dataframe

# NumPy's letters for the kinds of dtype.
NUMBER_KINDS = "biuf"  # booleans, signed and unsigned integers, floats
TIME_KINDS = "mM"  # durations, dates

# How NaN, pandas' NA and NaT print, and so what `astype(str)` leaves of a missing value. "None"
# is not among them: it is as often an answer, as to a question about drugs.
MISSING_TEXTS = frozenset({"nan", "<NA>", "NaT"})

# From here on, a float no longer tells one whole number from the next.
LARGEST_EXACT = 2**53

# An ISO month, which `fromisoformat` does not read.
ISO_MONTH = re.compile(r"(1[89]|20)\d\d-(0[1-9]|1[0-2])")

# `Real` covers float and int, but naming them first spares most cells its slow check.
_NUMBER_TYPES = (float, int, Real, Decimal, np.bool_)
_NUMPY_TIME_TYPES = (np.datetime64, np.timedelta64)
_TIME_TYPES = (datetime.date, datetime.time, datetime.timedelta, *_NUMPY_TIME_TYPES)
_QUANTITY_TYPES = _NUMBER_TYPES + _TIME_TYPES

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def is_frame(values: Any) -> bool:
    """Whether it is a data frame. Asking narwhals about an array would slow a small fit."""
    return not isinstance(values, np.ndarray) and is_into_dataframe(values)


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
    if isinstance(value, _QUANTITY_TYPES):
        return True
    return _is_pandas(value, "Period") or _is_pandas(value, "Interval")


def _is_pandas(value: object, type_name: str) -> bool:
    """Whether a value has this pandas type. If pandas was never imported, it cannot have."""
    return isinstance(value, getattr(sys.modules.get("pandas"), type_name, ()))


def label_of(value: object) -> str | None:
    """The text by which a value is known as a level of a category, or None if it is missing.

    >>> [label_of(value) for value in (1, 1.0, 1.5, b"north", math.nan)]
    ['1', '1', '1.5', 'north', None]
    """
    if is_missing_value(value):
        return None
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))  # one gap turns a column of integers into floats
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
    if isinstance(value, str):
        return _quantity_spelled(value.strip())
    if isinstance(value, _TIME_TYPES):
        return _seconds_of(value)
    if isinstance(value, _NUMBER_TYPES):
        return number_of(value)
    if isinstance(value, bytes):
        return quantity_of(label_of(value))
    if _is_pandas(value, "Period"):
        return float(value.asfreq("s", how="start").ordinal)
    if _is_pandas(value, "Interval"):
        return _middle_of(value)
    return math.nan


def _quantity_spelled(text: str) -> float:
    """The finite number or the ISO date that text spells, or NaN."""
    if "_" in text:
        return math.nan  # `float` would read the code "1_2" as twelve
    if not text.lstrip("+-.")[:1].isdigit():
        return math.nan  # failing to parse is slow, and `float` would read the word "INF"
    with suppress(ValueError):
        number = float(text)
        return number if math.isfinite(number) else math.nan
    if ISO_MONTH.fullmatch(text):
        text += "-01"
    with suppress(ValueError):
        return _seconds_of(datetime.datetime.fromisoformat(text))
    return math.nan


def _middle_of(interval: Any) -> float:
    """An interval with no end on one side, such as the top band of ages, counts as its other."""
    ends = [quantity_of(interval.left), quantity_of(interval.right)]
    finite = list(filter(math.isfinite, ends))
    if not finite:
        return math.nan
    return sum(finite) / len(finite)


def quantities_of(values: np.ndarray) -> np.ndarray:
    """`quantity_of` for a whole column, as float64."""
    if values.dtype.kind == "O":
        return np.fromiter(map(quantity_of, values), float, len(values))
    if values.dtype.kind == "c":
        return np.full(len(values), np.nan)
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
    if isinstance(time, datetime.time):  # by the clock, from midnight
        return _seconds_of(datetime.datetime.combine(_EPOCH.date(), time, datetime.UTC))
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
