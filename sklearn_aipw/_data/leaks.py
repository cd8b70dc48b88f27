"""Find a covariate that gives away which outcomes are missing.

No observed row resembles the unobserved ones in such a column, so any estimate would be a guess.
A few rows rule out nearly every column; only the rest are read in full.
"""

import math
from typing import Any

import numpy as np
from scipy import sparse

from sklearn_aipw._data.covariates import column_names, take_rows
from sklearn_aipw._data.messages import located
from sklearn_aipw._data.outcomes import Outcomes
from sklearn_aipw._data.reader import TableReader

# Rows in the first look. An innocent column that passes it costs only the time to read it.
_PROBE_ROWS = 8

# A match is refused only if chance would give it less often than this.
_COINCIDENCE = 1e-6

# Ways to choose this many rows already put a match far beyond chance, and more are slow to count.
_MOST_ROWS_CHOSEN = 20

# So few people with no outcome may just be blank records, in which every column is missing.
_MOST_BLANK_RECORDS = 2

# How far a copy may stray, as a share of the outcome's range. It allows for rounding to float32.
_COPY_TOLERANCE = 1e-5


def check_no_leak(X: Any, outcomes: Outcomes, person: np.ndarray) -> None:
    """Refuse a column that is missing along with an outcome, or is one with its gaps filled."""
    if len(X.shape) != 2:
        return  # documents and images have no columns
    for pattern, observed in enumerate(outcomes.observed):
        column = _find_missing_alike(X, observed, person)
        if column is not None:
            _check_not_all_blank(X, observed, outcomes.describe_pattern(pattern))
            outcome = outcomes.with_pattern(pattern)[0]
            raise ValueError(
                f"X column {column_names(X)[column]!r} is missing in exactly the rows where "
                f"{outcomes.describe(outcome)} is: it is the outcome "
                "itself, or was measured along with it. Covariates must be known whether or not "
                "the outcome is. Remove the column from X."
            )
    if outcomes.known_probability is not None:
        return  # a design may well verify every row on which a perfect proxy is positive
    for outcome, y in enumerate(outcomes.values):
        observed = outcomes.observed[outcomes.pattern[outcome]]
        column = _find_filled_copy(X, y, observed)
        if column is not None:
            raise ValueError(
                f"X column {column_names(X)[column]!r} copies {outcomes.describe(outcome)} where "
                "that is observed, and holds one constant elsewhere: it is the outcome with its "
                "gaps filled in. Remove the column from X."
            )


def _check_not_all_blank(X: Any, observed: np.ndarray, outcome: str) -> None:
    """Where every column is missing along with the outcome, removing columns mends nothing."""
    rows = np.flatnonzero(~observed)
    if sparse.issparse(X) or X.shape[1] == 1:
        return
    if TableReader(take_rows(X, rows)).missing().all():
        raise ValueError(
            f"Every column of X is missing in exactly the rows where {outcome} is: "
            f"{located(rows)}. If they are blank rows, drop them. If they are people, X needs "
            "covariates that are known whether or not the outcome is."
        )


def _find_missing_alike(X: Any, observed: np.ndarray, person: np.ndarray) -> int | None:
    """The first column that is missing in exactly the unobserved rows, beyond coincidence."""
    unobserved = ~observed
    n_rows = len(observed)
    n_unobserved = int(np.count_nonzero(unobserved))

    # A column with as many gaps, placed at random, matches in one of this many ways.
    n_chosen = min(n_unobserved, n_rows - n_unobserved, _MOST_ROWS_CHOSEN)
    n_placements = math.comb(n_rows, n_chosen)
    if X.shape[1] / n_placements > _COINCIDENCE:
        return None

    columns, probe = _probe(X, _spread(np.flatnonzero(unobserved)))
    suspects = columns[probe.missing().all(axis=0)].tolist()
    if not suspects or len(np.unique(person[unobserved])) <= _MOST_BLANK_RECORDS:
        return None
    for column in suspects:
        if np.array_equal(TableReader(X).column(column).missing, unobserved):
            return column
    return None


def _find_filled_copy(X: Any, y: np.ndarray, observed: np.ndarray) -> int | None:
    """The first column that is y in any units, as after an imputer and a scaler."""
    if observed.all():
        return None
    observed_rows = np.flatnonzero(observed)
    observed_y = y[observed_rows]
    extreme_rows = observed_rows[[observed_y.argmin(), observed_y.argmax()]]
    probe_rows = np.append(extreme_rows, _spread(observed_rows))

    columns, probe = _probe(X, probe_rows)
    cells = probe.numbers(np.arange(len(columns)))
    suspects = columns[_is_linear_in(cells, y[probe_rows])].tolist()
    for column in suspects:
        numbers = TableReader(X).column(column).numbers
        is_copy = _is_linear_in(numbers[observed_rows, None], observed_y).item()
        if is_copy and _is_filled(numbers, observed):
            return column
    return None


def _is_linear_in(cells: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each column of `cells`, whether it is a linear function of y, and not a constant.

    Both are rescaled to be 0 where y is lowest and 1 where it is highest, and must then agree.
    """
    lowest = y.argmin()
    highest = y.argmax()
    with np.errstate(all="ignore"):  # a constant gives NaN, which agrees with nothing
        scaled_cells = (cells - cells[lowest]) / (cells[highest] - cells[lowest])
        scaled_y = (y - y[lowest]) / (y[highest] - y[lowest])
        return np.all(np.abs(scaled_cells - scaled_y[:, None]) < _COPY_TOLERANCE, axis=0)


def _is_filled(numbers: np.ndarray, observed: np.ndarray) -> bool:
    """Whether the unobserved rows hold one value, beyond coincidence.

    A true proxy of a rare event is also 0 in most rows, so the value's share of the observed rows
    is taken as the chance that each further row repeats it.
    """
    gaps = numbers[~observed]
    fill = gaps[0]
    if not np.all(gaps == fill):
        return False
    # Adding one keeps the chance above zero for a value that no observed row holds.
    chance = (np.sum(numbers[observed] == fill) + 1) / (np.sum(observed) + 1)
    return bool(chance ** (len(gaps) - 1) < _COINCIDENCE)


def _spread(rows: np.ndarray) -> np.ndarray:
    """A few of the rows, evenly spaced, since neighbours in a sorted table are alike."""
    step = len(rows) // _PROBE_ROWS + 1
    return rows[::step]


def _probe(X: Any, rows: np.ndarray) -> tuple[np.ndarray, TableReader]:
    """The positions of the columns that hold anything in these rows, and a reader of them."""
    table = take_rows(X, rows)
    if not sparse.issparse(table):
        return np.arange(table.shape[1]), TableReader(table)
    columns = np.unique(table.indices)
    return columns, TableReader(table[:, columns].toarray())
