"""Labels of people, clusters, strata and subgroups, numbered without merging any two."""

from dataclasses import dataclass
from functools import reduce
from numbers import Number
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import is_into_series, is_pandas_series

from sklearn_aipw._data.columns import factorize, is_missing, named_columns, one_column
from sklearn_aipw._data.messages import listed

MOST_SUBGROUPS = 10_000


@dataclass(frozen=True)
class Labels:
    codes: np.ndarray  # by row: a position in `names`
    names: np.ndarray

    def __len__(self) -> int:
        return len(self.names)

    def reordered(self, order: np.ndarray) -> "Labels":
        position = np.empty_like(order)
        position[order] = np.arange(len(order))
        return Labels(position[self.codes], self.names[order])

    def crossed_with(self, other: "Labels") -> "Labels":
        """One label for each pair that occurs: a tuple of the two."""
        pairs, codes = np.unique(self.codes * len(other) + other.codes, return_inverse=True)
        left, right = self.names[pairs // len(other)], other.names[pairs % len(other)]
        names = (
            (*(a if isinstance(a, tuple) else [a]), b)
            for a, b in zip(left.tolist(), right.tolist(), strict=True)
        )
        return Labels(codes, np.fromiter(names, object, len(pairs)))


def read_ids(values: Any, name: str, n_rows: int) -> Labels:
    """Ids in sorted order. Shorter text comes first, so "9" and "10" sort as 9 and 10 do."""
    if is_pandas_series(values) and values.dtype == "string" and len(values) == n_rows:
        codes, distinct = values.factorize(sort=True)  # without making a Python string for each row
        if codes.min() >= 0:
            return _in_order(codes, distinct.tolist(), name, by_length=True)
    return _read(values, name, n_rows, by_length=True)


def read_subgroups(by: Any, n_rows: int) -> Labels:
    """Subgroups in sorted or category order."""
    if isinstance(by, str):
        raise TypeError(f"by needs a label for each row, such as X[{by!r}], not a column's name.")
    labels = _read(by, "by", n_rows, by_length=False)
    if len(labels) > MOST_SUBGROUPS:
        raise ValueError(
            f"by has {len(labels):,} different labels; the limit is {MOST_SUBGROUPS:,} subgroups. "
            "Cut a continuous variable into bands first."
        )
    return _in_category_order(labels, by)


def _read(values: Any, name: str, n_rows: int, by_length: bool) -> Labels:
    """Several columns, in a table or a list, give a label for each combination."""
    if isinstance(values, list) and values and all(map(is_into_series, values)):
        columns = [one_column(column, name, n_rows) for column in values]
    else:
        columns = [column for _, column in named_columns(values, name, n_rows)]
    return reduce(Labels.crossed_with, (_number(column, name, by_length) for column in columns))


def _number(column: np.ndarray, name: str, by_length: bool) -> Labels:
    if column.dtype.kind not in "biufmM":
        return _in_order(*factorize(column.tolist()), name, by_length)
    names, codes = np.unique(column, return_inverse=True)
    _check_names(names, codes, name)
    return Labels(codes, names.astype("M8[us]") if names.dtype == "M8[ns]" else names)


def _in_order(codes: np.ndarray, distinct: list, name: str, by_length: bool) -> Labels:
    names, is_text = np.fromiter(distinct, object, len(distinct)), set(map(type, distinct)) == {str}
    if is_text:
        _check_text(distinct, name)
    else:
        _check_names(names, codes, name)
    order = np.array(sorted(range(len(names)), key=distinct.__getitem__))
    if by_length and isinstance(distinct[0], str):
        order = order[np.argsort(np.fromiter(map(len, distinct), int)[order], kind="stable")]
    return Labels(codes, names).reordered(order)


def _check_text(names: list[str], name: str) -> None:
    """A blank or padded cell of a spreadsheet would pass for someone else."""
    stripped = set(map(str.strip, names))
    if "" in stripped:
        raise ValueError(f"{name} has missing labels: some are blank. Give every row a label.")
    if len(stripped) < len(names):
        raise ValueError(
            f"{name} has labels that differ only in the spaces around them: "
            f"{listed([n for n in names if n != n.strip()])}. Strip the spaces."
        )


def _check_names(names: np.ndarray, codes: np.ndarray, name: str) -> None:
    if is_missing(names).any():
        rows = np.flatnonzero(is_missing(names)[codes])
        raise ValueError(
            f"{name} has missing labels in {len(rows):,} rows (positions {listed(rows)}). "
            "Give every row a label, a new one if need be: no row is dropped."
        )
    floats = names if names.dtype.kind == "f" else np.empty(0)
    if names.dtype.kind == "O":
        examples = dict(zip(map(type, names), names, strict=True)).values()
        kinds = {(isinstance(n, Number | np.bool_), isinstance(n, str)): n for n in examples}
        if len(kinds) > 1:
            raise ValueError(
                f"{name} mixes labels of different types, such as {listed([*kinds.values()])}, "
                "so it is unclear which are the same. Convert them all to one type."
            )
        floats = np.array([n for n in names if isinstance(n, float)])
    digits = np.finfo(floats.dtype).nmant + 1
    if len(rounded := floats[np.abs(floats) >= 2.0**digits]):
        raise ValueError(
            f"{name} holds floats above 2**{digits} ({listed(rounded)}), where different ids "
            "round to the same number. Read the ids as integers or text from their source."
        )


def _in_category_order(labels: Labels, by: Any) -> Labels:
    if not is_into_series(by):
        return labels
    dtype = nw.from_native(by, series_only=True).dtype
    if not isinstance(dtype, nw.Enum):
        return labels
    rank = {category: position for position, category in enumerate(dtype.categories)}
    order = np.argsort([rank[name] for name in labels.names.tolist()])
    return labels.reordered(order)
