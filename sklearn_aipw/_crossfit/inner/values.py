"""Compare data value for value, whatever holds them: a wrapper may turn a frame into an array."""

from typing import Any

import numpy as np
from scipy import sparse

from sklearn_aipw._data.covariates import count_rows


def equal_sets(given: Any, recorded: Any, row_sets: list[np.ndarray]) -> list[np.ndarray]:
    """The sets of rows in which `recorded` holds exactly the `given` values."""
    if given is None or recorded is None:
        return []
    row_sets = [rows for rows in row_sets if len(rows) == count_rows(given)]
    if not row_sets:
        return []
    given = _as_table(given)
    recorded = _as_table(recorded)
    return [rows for rows in row_sets if _are_equal(given, recorded[rows])]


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


def _are_equal(first: Any, second: Any) -> bool:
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
        return np.array_equal(first, second, equal_nan=True)
    return _as_text(first) == _as_text(second)


def _as_text(cells: np.ndarray) -> list[str]:
    """Text can be compared and sorted whatever the cells hold, which ``pandas.NA`` cannot."""
    return [str(cell) for cell in cells.flat]
