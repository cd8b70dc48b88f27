"""Labels of people, clusters, strata and subgroups, numbered without merging any two."""

from dataclasses import dataclass, replace
from functools import reduce
from numbers import Number
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import is_pandas_series, is_polars_series

from sklearn_aipw._data.columns import named_columns, one_column
from sklearn_aipw._data.messages import listed, located
from sklearn_aipw._data.values import (
    NUMBER_KINDS,
    TIME_KINDS,
    factorize,
    is_frame,
    is_missing,
    object_array,
)

# Far more than anyone reads. Beyond it, `by` is surely an id or a continuous variable.
MOST_SUBGROUPS = 10_000

# A list of lists may hold rows or columns. No row of labels is longer than this.
_MOST_CELLS_IN_ROW = 10

PARTLY_KNOWN_SUBGROUPS = (
    "Filling the gaps with one label leaves the other subgroups only their complete cases, which "
    "biases their means. To estimate a subgroup's mean, fit the two outcomes member * y and "
    "member, where member is 1 inside it, 0 outside and NaN if unknown, and divide the first "
    "estimate by the second. Put y in X as well if it is fully observed."
)

# What to do about rows with no label, by argument.
_IF_MISSING = {
    "by": (
        f"The variable is only partly observed. {PARTLY_KNOWN_SUBGROUPS} Only where a gap means "
        "'does not apply' is it a subgroup of its own."
    ),
    "strata": "Drop them if they are blank rows. Otherwise look up their strata in the design.",
}
_IF_ID_MISSING = (
    "Drop them if they are blank rows. Otherwise recover their ids, or give each a new id of its "
    "own if they are unrelated: one id for all would make them count as one."
)


@dataclass(frozen=True)
class Labels:
    """A label for each row, held as a position among the distinct labels."""

    codes: np.ndarray  # by row: a position in `names`
    names: np.ndarray
    parts: tuple["Labels", ...] = ()  # the labels of each column, if there were several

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
    return _read_labels(values, name, n_rows, as_ids=True)


def read_subgroups(by: Any, n_rows: int) -> Labels:
    """Subgroups in sorted or category order."""
    if isinstance(by, str):
        raise TypeError(f"by needs a label for each row, such as X[{by!r}], not a column's name.")
    labels = _read_labels(by, "by", n_rows, as_ids=False)
    if len(labels) > MOST_SUBGROUPS:
        raise ValueError(
            f"by has {len(labels):,} different labels; the limit is {MOST_SUBGROUPS:,} subgroups. "
            "Cut a continuous variable into bands first."
        )
    return labels


def _read_labels(values: Any, name: str, n_rows: int, *, as_ids: bool) -> Labels:
    """Several columns, in a table or a list, give a label for each combination."""
    by_column = []
    for source in _separate_columns(values, name, n_rows):
        labels = _label_column(one_column(source, name, n_rows), name, shorter_first=as_ids)
        if not as_ids:  # the order of ids decides the folds, so their dtype must not change it
            labels = _in_category_order(labels, source)
        by_column.append(labels)
    if len(by_column) == 1:
        return by_column[0]
    return replace(reduce(Labels.crossed_with, by_column), parts=tuple(by_column))


def _separate_columns(values: Any, name: str, n_rows: int) -> list[Any]:
    """Each column, in its own container where that may declare categories."""
    if isinstance(values, list | tuple) and values and all(_is_column(v, n_rows) for v in values):
        return list(values)
    if getattr(values, "ndim", None) == 1 or is_polars_series(values):
        return [values]
    arrays = [column for _, column in named_columns(values, name, n_rows)]
    if is_frame(values):
        frame = nw.from_native(values, eager_only=True)
        return [series.to_native() for series in frame.iter_columns()]
    return arrays


def _is_column(value: Any, n_rows: int) -> bool:
    """Whether an item of a list is a whole column, and no row or cell."""
    if isinstance(value, list):
        return len(value) == n_rows > _MOST_CELLS_IN_ROW
    if isinstance(value, np.ndarray):
        return value.shape == (n_rows,) and n_rows > _MOST_CELLS_IN_ROW
    return len(getattr(value, "shape", ())) == 1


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
    if names.dtype == "timedelta64[ns]":
        names = names.astype("timedelta64[us]")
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
        remedy = _IF_MISSING.get(name, _IF_ID_MISSING)
        raise ValueError(f"{name} has missing labels: some are blank. {remedy}")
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
        remedy = _IF_MISSING.get(name, _IF_ID_MISSING)
        raise ValueError(f"{name} has missing labels in {located(rows)}. {remedy}")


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


def _in_category_order(labels: Labels, column: Any) -> Labels:
    """The labels in the order of the column's categories, if its dtype lists them."""
    category_codes = _category_codes(column)
    if category_codes is None:
        return labels
    rank = np.empty(len(labels), dtype=np.intp)
    rank[labels.codes] = category_codes
    return labels.reordered(np.argsort(rank))


def _category_codes(column: Any) -> np.ndarray | None:
    """By row, for a pandas categorical or a polars Enum. A polars Categorical declares no order."""
    if is_polars_series(column):
        if isinstance(nw.from_native(column, series_only=True).dtype, nw.Enum):
            return column.to_physical().to_numpy()
        return None
    categorical = getattr(column, "array", column)  # of a series or an index
    if hasattr(categorical, "categories"):
        return np.asarray(categorical.codes)
    return None
