"""From any table of covariates to numbers and category codes."""

import datetime
import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import repeat
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

#: How None, NaN, pandas.NA and NaT print. Together they are one level of a category.
MISSING_LABELS = ("None", "nan", "<NA>", "NaT")
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


@dataclass(frozen=True)
class Table:
    """Covariates as numbers (dense or CSR, NaN if missing) and codes (-1 if rare or unseen)."""

    numbers: Any
    codes: np.ndarray

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | np.ndarray) -> "Table":
        return Table(self.numbers[rows], self.codes[rows])


def as_rectangle(X: Any) -> Any:
    """Return `X` as a data frame, a CSR matrix or a 2-D array, with its values untouched."""
    if nw.dependencies.is_into_dataframe(X):
        if 0 in X.shape:
            raise ValueError(f"X needs at least one row and one column; its shape is {X.shape}.")
        return X
    if isinstance(X, list | tuple):
        array = np.asarray(X)
        X = np.asarray(X, dtype=object) if array.dtype.kind == "U" else array
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.nan if X.dtype.kind in "biuf" else None, X.data)  # type: ignore[arg-type]
    return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)


class Encoder:
    """Remembers which columns are categories, their levels, and which text spells quantities."""

    def fit_transform(self, X: Any) -> Table:
        if _is_numeric_matrix(X):
            self.levels: dict[int, dict[str, int]] = {}
            self.spelled: set[int] = set()
            return self.transform(X)
        columns, declared = _columns(X)
        labels = {j: _labels(c) for j, c in enumerate(columns) if j in declared or _is_text(c)}
        self.spelled = {j for j in labels.keys() - declared if _spells_quantities(labels[j])}
        self.levels = {}
        for j, values in labels.items():
            if j in self.spelled:  # whole numbers may be codes, so they stay levels as well
                values = [v for v in values if v.isdigit() or _is_word(v)]
            if values:
                self.levels[j] = _repeated_levels(values)
        labels = {j: labels[j] for j in self.levels}
        return self._encode(X, columns, labels)

    def transform(self, X: Any) -> Table:
        if _is_numeric_matrix(X) and not self.levels:
            numbers = sparse.csr_array(X, dtype=float) if sparse.issparse(X) else X
            _refuse_infinity(numbers, range(X.shape[1]))
            return Table(numbers, np.empty((X.shape[0], 0), dtype=np.int32))
        columns, _ = _columns(X)
        return self._encode(X, columns, {j: _labels(columns[j]) for j in self.levels})

    @property
    def n_levels(self) -> np.ndarray:
        """The number of levels of each category."""
        return np.array([max(v.values(), default=-1) + 1 for v in self.levels.values()], dtype=int)

    def _encode(self, X: Any, columns: list[np.ndarray], labels: dict[int, list[str]]) -> Table:
        n_rows = len(columns[0])
        numeric = [j for j in range(len(columns)) if j not in labels or j in self.spelled]
        numbers = np.empty((n_rows, len(numeric)), order="F")
        for position, j in enumerate(numeric):
            numbers[:, position] = _to_numbers(columns[j])
        names = list(getattr(X, "columns", range(len(columns))))
        _refuse_infinity(numbers, [names[j] for j in numeric])
        codes = np.empty((n_rows, len(labels)), dtype=np.int32, order="F")
        for position, (j, values) in enumerate(labels.items()):
            codes[:, position] = np.fromiter(map(self.levels[j].get, values, repeat(-1)), np.int32)
        return Table(numbers, codes)


def _is_numeric_matrix(X: Any) -> bool:
    return sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf")


def _columns(X: Any) -> tuple[list[np.ndarray], set[int]]:
    """Return the columns, and the positions of those whose dtype declares them categories."""
    if isinstance(X, np.ndarray):
        return list(X.T), set()
    series = list(nw.from_native(X, eager_only=True).iter_columns())
    declared = {j for j, s in enumerate(series) if s.dtype in (nw.Categorical, nw.Enum)}
    return [
        np.array(s.to_list(), dtype=object) if j in declared else s.to_numpy()
        for j, s in enumerate(series)
    ], declared


def _is_text(column: np.ndarray) -> bool:
    """Say whether any value is neither missing, a number nor a time."""
    if column.dtype.kind != "O":
        return column.dtype.kind in "US"
    quantity = (Real, Decimal, np.bool_, datetime.date, datetime.timedelta, np.datetime64)
    return any(not isinstance(v, quantity) and str(v) not in MISSING_LABELS for v in column)


def _spells_quantities(labels: list[str]) -> bool:
    """Say whether text is mostly numbers or ISO dates, as in a file that was read untyped."""
    sample = [v for v in labels[:: len(labels) // 50 + 1] if v not in MISSING_LABELS]
    return 2 * sum(map(_is_word, sample)) < len(sample)


def _is_word(label: str) -> bool:
    return label not in MISSING_LABELS and math.isnan(_read_quantity(label))


def _read_quantity(text: str) -> float:
    with suppress(ValueError):
        return float(text)
    with suppress(ValueError):
        return _to_number(datetime.datetime.fromisoformat(text.strip()))
    return np.nan


def _labels(column: np.ndarray) -> list[str]:
    return list(map(str, column.tolist()))


def _repeated_levels(labels: list[str]) -> dict[str, int]:
    """Number the labels that occur more than once; a lone row says nothing about its level."""
    counts = Counter(labels)
    n_missing = sum(counts.pop(label, 0) for label in MISSING_LABELS)
    repeated = sorted(label for label, count in counts.items() if count > 1)
    levels = {label: code for code, label in enumerate(repeated)}
    return levels | dict.fromkeys(MISSING_LABELS, len(levels)) if n_missing > 1 else levels


def _to_numbers(column: np.ndarray) -> np.ndarray:
    """Return floats, with dates and durations in seconds."""
    if column.dtype.kind == "M":
        column = column - np.datetime64(0, "s")
    if column.dtype.kind == "m":
        return column / np.timedelta64(1, "s")
    if column.dtype.kind in "OUS":
        return np.fromiter(map(_to_number, column), float)
    return column


def _to_number(value: Any) -> float:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(_to_numbers(np.array([value]))[0])
    if isinstance(value, Real | Decimal | np.bool_):
        return float(value)
    if str(value) in MISSING_LABELS:
        return np.nan
    if isinstance(value, str):
        return _read_quantity(value)
    if isinstance(value, datetime.datetime):
        value = value.replace(tzinfo=value.tzinfo or datetime.UTC) - EPOCH
    elif isinstance(value, datetime.date):
        value = value - EPOCH.date()
    return value.total_seconds() if isinstance(value, datetime.timedelta) else np.nan


def _refuse_infinity(numbers: Any, names: Any) -> None:
    infinite = np.isinf(numbers.data if sparse.issparse(numbers) else numbers)
    if infinite.any():
        columns = numbers.indices[infinite] if sparse.issparse(numbers) else infinite.nonzero()[1]
        raise ValueError(
            f"X contains infinity in {len(columns)} cell(s), first in column "
            f"{names[columns.min()]!r}. Replace it with NaN or a finite value."
        )
