"""Find a covariate that gives away which outcomes are missing.

No observed row resembles the unobserved ones in such a column, so any estimate would be a guess.
A few rows rule out nearly every column; only the rest are read in full.
"""

import math
from typing import Any

import numpy as np
from scipy import sparse

from sklearn_aipw._data.columns import is_missing, numbers_or_nan
from sklearn_aipw._data.covariates import column_names, take_column, take_rows
from sklearn_aipw._data.outcomes import Outcomes

_PROBES = 8
_COINCIDENCE = 1e-6


def check_no_leak(X: Any, outcomes: Outcomes, person: np.ndarray) -> None:
    if len(X.shape) != 2:
        return
    for pattern, observed in enumerate(outcomes.observed):
        for column in _missing_alike(X, observed, person):
            raise ValueError(
                f"X column {column_names(X)[column]!r} is missing in exactly the rows where "
                f"{outcomes.describe(outcomes.with_pattern(pattern)[0])} is: it is the outcome "
                "itself, or was measured along with it. Covariates must be known whether or not "
                "the outcome is. Remove the column from X."
            )
    if outcomes.known_probability is not None:
        return  # a design may well verify every row on which a perfect proxy is positive
    for outcome, y in enumerate(outcomes.values):
        for column in _filled_copies(X, y):
            raise ValueError(
                f"X column {column_names(X)[column]!r} copies {outcomes.describe(outcome)} where "
                "that is observed, and holds one constant elsewhere: it is the outcome with its "
                "gaps filled in. Remove the column from X."
            )


def _missing_alike(X: Any, observed: np.ndarray, person: np.ndarray) -> list[int]:
    n_observed = int(np.count_nonzero(observed))
    n_patterns = math.comb(len(observed), min(n_observed, len(observed) - n_observed, 20))
    if n_patterns * _COINCIDENCE < X.shape[1]:
        return []
    columns, cells = _probe(X, _spread(~observed))
    suspects = columns[is_missing(cells).all(axis=0)].tolist()
    if suspects and len(np.unique(person[~observed])) <= 2:
        return []  # one or two blank records prove nothing
    return [c for c in suspects if np.array_equal(is_missing(take_column(X, c)), ~observed)]


def _filled_copies(X: Any, y: np.ndarray) -> list[int]:
    """Columns that are y in any units, as after an imputer and a scaler, and else constant."""
    observed = ~np.isnan(y)
    if observed.all():
        return []
    seen = np.flatnonzero(observed)
    rows = np.append(seen[[y[seen].argmin(), y[seen].argmax()]], _spread(observed))
    columns, cells = _probe(X, rows)
    suspects = columns[_in_step(numbers_or_nan(cells), y[rows])].tolist()
    rows = np.append(rows[:2], seen) if suspects else rows
    return [c for c in suspects if _is_filled_copy(numbers_or_nan(take_column(X, c)), y, rows)]


def _is_filled_copy(column: np.ndarray, y: np.ndarray, observed_rows: np.ndarray) -> bool:
    copy, fill = column[observed_rows], column[np.isnan(y)]
    chance = (np.sum(copy == fill[0]) + 1) / (len(copy) + 1)
    constant = np.all(fill == fill[0]) and chance ** (len(fill) - 1) < _COINCIDENCE
    return bool(constant and _in_step(copy[:, None], y[observed_rows]).item())


def _in_step(cells: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Which columns are a linear function of y, whose first two entries are its extremes."""
    with np.errstate(all="ignore"):
        scaled, target = ((v - v[0]) / (v[1] - v[0]) for v in (cells, y[:, None]))
        return np.all(np.abs(scaled - target) < 1e-5, axis=0)


def _spread(mask: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(mask)
    return rows[:: len(rows) // _PROBES + 1]


def _probe(X: Any, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns that hold anything in these rows, and their cells."""
    table = take_rows(X, rows)
    if sparse.issparse(table):
        columns = np.unique(table.indices)
        return columns, table[:, columns].toarray()
    return np.arange(table.shape[1]), np.asarray(table)
