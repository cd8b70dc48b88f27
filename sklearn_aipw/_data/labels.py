"""Labels of people, clusters, strata and subgroups, numbered without merging any two."""

from dataclasses import dataclass
from functools import reduce
from numbers import Number
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import is_into_series, is_pandas_series

from sklearn_aipw._data.columns import named_columns, one_column
from sklearn_aipw._data.messages import listed
from sklearn_aipw._data.values import NUMBER_KINDS, TIME_KINDS, factorize, is_missing, object_array

# Far more than anyone reads. Beyond it, `by` is surely an id or a continuous variable.
MOST_SUBGROUPS = 10_000


@dataclass(frozen=True)
class Labels:
    """A label for each row, held as a position among the distinct labels."""

    codes: np.ndarray  # by row: a position in `names`
    names: np.ndarray

    def __len__(self) -> int:
        return len(self.names)

    def reordered(self, order: np.ndarray) -> "Labels":
        """The same label for each row, with `names[order]` as the names."""
        new_code = np.empty_like(order)
        new_code[order] = np.arange(len(order))
        return Labels(new_code[self.codes], self.names[order])

    def crossed_with(self, other: "Labels") -> "Labels":
        """One label for each pair that occurs: a tuple of the two."""
        pairs, codes = np.unique(self.codes * len(other) + other.codes, return_inverse=True)
        own_codes, other_codes = np.divmod(pairs, len(other))
        own_names = self.names[own_codes].tolist()
        other_names = other.names[other_codes].tolist()
        return Labels(codes, object_array(list(map(_joined, own_names, other_names))))


def _joined(first: Any, second: Any) -> tuple:
    """A flat tuple, so that three crossed columns give (a, b, c) and not ((a, b), c)."""
    if isinstance(first, tuple):
        return (*first, second)
    return (first, second)


def read_ids(values: Any, name: str, n_rows: int) -> Labels:
    """Ids in sorted order. Shorter text comes first, so "9" and "10" sort as 9 and 10 do."""
    if is_pandas_series(values) and values.dtype == "string" and len(values) == n_rows:
        codes, distinct = values.factorize(sort=True)  # without making a Python string for each row
        if codes.min() >= 0:  # missing ids go on to the general path, which refuses them
            return _sorted_labels(codes, distinct.tolist(), name, shorter_first=True)
    return _read_labels(values, name, n_rows, shorter_first=True)


def read_subgroups(by: Any, n_rows: int) -> Labels:
    """Subgroups in sorted or category order."""
    if isinstance(by, str):
        raise TypeError(f"by needs a label for each row, such as X[{by!r}], not a column's name.")
    labels = _read_labels(by, "by", n_rows, shorter_first=False)
    if len(labels) > MOST_SUBGROUPS:
        raise ValueError(
            f"by has {len(labels):,} different labels; the limit is {MOST_SUBGROUPS:,} subgroups. "
            "Cut a continuous variable into bands first."
        )
    return _in_category_order(labels, by)


def _read_labels(values: Any, name: str, n_rows: int, *, shorter_first: bool) -> Labels:
    """Several columns, in a table or a list, give a label for each combination."""
    if isinstance(values, list) and values and all(map(is_into_series, values)):
        columns = [one_column(series, name, n_rows) for series in values]
    else:
        columns = [column for _, column in named_columns(values, name, n_rows)]
    by_column = [_label_column(column, name, shorter_first=shorter_first) for column in columns]
    return reduce(Labels.crossed_with, by_column)


def _label_column(column: np.ndarray, name: str, *, shorter_first: bool) -> Labels:
    """The checked labels of one column, in sorted order."""
    if column.dtype.kind not in NUMBER_KINDS + TIME_KINDS:
        codes, distinct = factorize(column.tolist())
        return _sorted_labels(codes, distinct, name, shorter_first=shorter_first)

    # A person's rows mostly lie together, and then only the first of each run need be sorted.
    run_starts = np.flatnonzero(np.append(True, column[1:] != column[:-1]))
    run_lengths = np.diff(run_starts, append=len(column))
    names, run_codes = np.unique(column[run_starts], return_inverse=True)
    if names.dtype == "datetime64[ns]":
        names = names.astype("datetime64[us]")  # nanoseconds would reach Python as integers
    labels = Labels(run_codes.repeat(run_lengths), names)
    _check_none_missing(labels, name)
    if names.dtype.kind == "f":
        _check_exact(names, name)
    return labels


def _sorted_labels(codes: np.ndarray, distinct: list, name: str, *, shorter_first: bool) -> Labels:
    """Check labels that are Python objects, and put them in order."""
    labels = Labels(codes, object_array(distinct))
    if set(map(type, distinct)) == {str}:
        _check_text(distinct, name)
    else:
        _check_none_missing(labels, name)
        _check_one_kind(distinct, name)
        _check_exact(np.array([label for label in distinct if isinstance(label, float)]), name)

    order = np.array(sorted(range(len(distinct)), key=distinct.__getitem__))
    if shorter_first and isinstance(distinct[0], str):
        lengths = np.fromiter(map(len, distinct), int)
        order = order[np.argsort(lengths[order], kind="stable")]
    return labels.reordered(order)


def _check_text(names: list[str], name: str) -> None:
    """A blank or padded cell of a spreadsheet would pass for someone else."""
    stripped = set(map(str.strip, names))
    if "" in stripped:
        raise ValueError(f"{name} has missing labels: some are blank. Give every row a label.")
    if len(stripped) < len(names):
        padded = [label for label in names if label != label.strip()]
        raise ValueError(
            f"{name} has labels that differ only in the spaces around them: "
            f"{listed(padded)}. Strip the spaces."
        )


def _check_none_missing(labels: Labels, name: str) -> None:
    """The rows with no label would pass for one person, or for a person each."""
    missing = is_missing(labels.names)
    if missing.any():
        rows = np.flatnonzero(missing[labels.codes])
        raise ValueError(
            f"{name} has missing labels in {len(rows):,} rows (positions {listed(rows)}). "
            "Give every row a label, a new one if need be: no row is dropped."
        )


def _check_one_kind(names: list, name: str) -> None:
    """Numbers, text and other labels may not mix: 7 and "7" could be one person or two."""
    example_by_type = dict(zip(map(type, names), names, strict=True))
    example_by_kind = {}
    for example in example_by_type.values():
        is_number = isinstance(example, Number | np.bool_)
        is_text = isinstance(example, str)
        example_by_kind[is_number, is_text] = example
    if len(example_by_kind) > 1:
        examples = list(example_by_kind.values())
        raise ValueError(
            f"{name} mixes labels of different types, such as {listed(examples)}, "
            "so it is unclear which are the same. Convert them all to one type."
        )


def _check_exact(floats: np.ndarray, name: str) -> None:
    """Beyond its binary digits a float skips whole numbers, so ids may already have merged."""
    digits = np.finfo(floats.dtype).nmant + 1
    rounded = floats[np.abs(floats) >= 2.0**digits]
    if len(rounded):
        raise ValueError(
            f"{name} holds floats above 2**{digits} ({listed(rounded)}), where different ids "
            "round to the same number. Read the ids as integers or text from their source."
        )


def _in_category_order(labels: Labels, by: Any) -> Labels:
    """The labels in the order that an ordered categorical declares, if `by` is one."""
    if not is_into_series(by):
        return labels
    dtype = nw.from_native(by, series_only=True).dtype
    if not isinstance(dtype, nw.Enum):
        return labels
    rank = {category: position for position, category in enumerate(dtype.categories)}
    order = np.argsort([rank[name] for name in labels.names.tolist()])
    return labels.reordered(order)
