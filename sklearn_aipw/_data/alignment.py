"""Rows are matched by position, so pandas indexes that disagree are a sign of a mistake."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
from narwhals.stable.v2.dependencies import is_pandas_dataframe, is_pandas_series

from sklearn_aipw._data.messages import warn

# Row numbers and unrelated ids have a few values in common by chance.
_LEAST_SHARED = 0.1


def pandas_indexes(**arguments: Any) -> dict[str, Any]:
    """The index of each pandas argument, and of each series in a list of them."""
    candidates = dict(arguments)
    for name, value in arguments.items():
        # A list of columns is told from a list of cells by its first item.
        if isinstance(value, list | tuple) and value and hasattr(value[0], "dtype"):
            if np.ndim(value[0]) == 0:
                continue
            for position, series in enumerate(value):
                candidates[f"{name}[{position}]"] = series
    return {
        name: value.index
        for name, value in candidates.items()
        if is_pandas_series(value) or is_pandas_dataframe(value)
    }


def check_aligned(indexes: Mapping[str, Any]) -> None:
    """Refuse indexes that hold the same labels in another order."""
    for first, second in combinations(indexes, 2):
        if _is_reordering(indexes[first], indexes[second]):
            raise ValueError(
                f"The indexes of {first} and {second} hold the same labels in another order, and "
                f"rows are matched by position. {_remedy(indexes, first, second)}"
            )


def check_aligned_with(fitted: Mapping[str, Any], **argument: Any) -> None:
    """Compare an argument that comes after `fit` with the indexes that `fit` saw."""
    for name, index in pandas_indexes(**argument).items():
        for fitted_name, fitted_index in fitted.items():
            pair = {fitted_name: fitted_index, name: index}
            check_aligned(pair)
            messages = list(partial_overlaps(pair))
            if messages:
                warn(messages)
                break


def partial_overlaps(indexes: Mapping[str, Any]) -> Iterator[str]:
    """A warning for each pair of indexes that have only some labels in common."""
    for first, second in combinations(indexes, 2):
        n_shared = _count_misplaced(indexes[first], indexes[second])
        if n_shared:
            yield (
                f"The indexes of {first} and {second} differ, but {n_shared:,} of their "
                f"{len(indexes[first]):,} labels are in both. Rows were matched by position, which "
                f"may pair different people. {_remedy(indexes, first, second)}"
            )


def _remedy(indexes: Mapping[str, Any], first: str, second: str) -> str:
    by_label = f"align them with {second}.loc[{first}.index]"
    if indexes[second].has_duplicates:  # `loc` would multiply the rows
        by_label = "take both from one table, since labels that repeat cannot align them"
    elif not indexes[first].isin(indexes[second]).all():
        by_label = f"give both labels of one type, and join them into one table on {first}'s index"
    return (
        f"If a label means the same row in both, {by_label}. If the positions are already right, "
        f"as when one index was reset, pass {second}.to_numpy()."
    )


def _differ(index: Any, other: Any) -> bool:
    """Whether two indexes can be compared, and are not the same."""
    if len(index) != len(other) or index.nlevels != other.nlevels:
        return False
    return not index.equals(other)


def _is_reordering(index: Any, other: Any) -> bool:
    if not _differ(index, other):
        return False
    return bool(index.isin(other).all() and other.isin(index).all())


def _count_misplaced(index: Any, other: Any) -> int:
    """The number of labels in both, or 0 if the indexes give no cause for doubt."""
    if not _differ(index, other):
        return 0
    if _is_renumbering(index, other) or _is_renumbering(other, index):
        return 0
    if index.nlevels == 1 and (index.dtype.kind == "O") != (other.dtype.kind == "O"):
        # One file's ids were read as numbers, and the other's as text.
        index = index.astype(str)
        other = other.astype(str)
        if index.equals(other):
            return 0
    n_shared = int(index.isin(other).sum())
    if n_shared < _LEAST_SHARED * len(index):
        return 0
    return n_shared


def _is_renumbering(index: Any, other: Any) -> bool:
    """Whether `index` is 0, 1, 2, ... and `other` is what filtering or stacking rows leaves."""
    if index.dtype.kind != "i" or not np.array_equal(index, np.arange(len(index))):
        return False
    return bool(other.is_monotonic_increasing or other.has_duplicates)
