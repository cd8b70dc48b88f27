"""Compare data value for value, whatever holds them: a wrapper may turn a frame into an array."""

from typing import Any

import numpy as np
from scipy import sparse


def equal_sets(
    given: Any, recorded: Any, row_sets: list[np.ndarray], tolerance: float = 0.0
) -> list[np.ndarray]:
    """The sets of rows in which `recorded` holds the `given` values.

    Dense numbers may differ by `tolerance` times the range of their column.
    """
    if not row_sets:
        return []
    given = _as_table(given)
    recorded = _as_table(recorded)
    return [rows for rows in row_sets if _are_equal(given, recorded[rows], tolerance)]


def sets_with_target(given: Any, recorded: Any, row_sets: list[np.ndarray]) -> list[np.ndarray]:
    """The sets of rows with the `given` target, or else with its ranks from either end."""
    if np.ndim(given) == 0 or np.ndim(recorded) == 0:  # there is no target
        return []
    if equal := equal_sets(given, recorded, row_sets):
        return equal
    rising = ranks(given)
    falling = rising.max() - rising
    matches = []
    for rows in row_sets:
        known = ranks(np.asarray(recorded)[rows])
        if np.array_equal(known, rising) or np.array_equal(known, falling):
            matches.append(rows)
    return matches


def ranks(y: Any) -> np.ndarray:
    """Each value's place among the distinct values, which survives rescaling and relabelling.

    >>> ranks([2.5, -1.0, 2.5, 7.0]).tolist()
    [1, 0, 1, 2]
    """
    return np.unique(np.ravel(y), return_inverse=True)[1]


def tells_people_apart(values: Any, person: np.ndarray) -> bool:
    """Whether there is a column in which no two people share a value."""
    if sparse.issparse(values):
        return False  # they share the zeros
    for column in _as_table(values).T:
        if column.dtype == object:
            column = _as_text(column)
        _, first_row, value = np.unique(column, return_index=True, return_inverse=True)
        first_owner = person[first_row]  # by distinct value
        if np.array_equal(first_owner[value], person):
            return True
    return False


def _as_table(values: Any) -> Any:
    if sparse.issparse(values):
        return sparse.csr_array(values).sorted_indices()
    if not hasattr(values, "shape"):
        values = np.array(values, dtype=object)  # a list may be ragged
    return np.asarray(values).reshape(len(values), -1)


def _are_equal(first: Any, second: Any, tolerance: float) -> bool:
    """Whether two tables hold the same values, with the same ones missing."""
    if first.shape != second.shape or sparse.issparse(first) != sparse.issparse(second):
        return False
    if sparse.issparse(first):
        return (
            np.array_equal(first.indptr, second.indptr)
            and np.array_equal(first.indices, second.indices)
            and np.array_equal(first.data, second.data, equal_nan=True)
        )
    if first.dtype.kind in "biuf" and second.dtype.kind in "biuf":
        if not tolerance:
            return np.array_equal(first, second, equal_nan=True)
        column_range = np.ptp(np.where(np.isfinite(second), second, 0.0), axis=0)
        return np.allclose(first, second, rtol=0, atol=tolerance * column_range, equal_nan=True)
    return _as_text(first) == _as_text(second)


def _as_text(cells: np.ndarray) -> list[str]:
    """Text can be compared and sorted whatever the cells hold, which ``pandas.NA`` cannot."""
    return [str(cell) for cell in cells.flat]
