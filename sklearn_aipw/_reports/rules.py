"""Say in a condition or two on the covariates what marks a set of rows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sklearn_aipw._data.covariates import Covariate, sampled_covariates
from sklearn_aipw._data.labels import Labels
from sklearn_aipw._data.messages import listed
from sklearn_aipw._data.values import number_of

# A description needs no more of a table than this.
_MOST_ROWS = 20_000
_MOST_COLUMNS = 500

_MOST_CONDITIONS = 2
_LEAST_GAIN = 0.05  # in agreement, for a condition to be worth reading
_LEAST_AGREEMENT = 0.5  # below which a rule would mislead
_SHARE_OF_LEVEL = 0.25  # a level is named if more than this share of its rows is marked
_TRIMS = (50, 10)  # a range may leave out one marked value in so many at each end
_FEWEST_PEOPLE_PER_LEVEL = 2  # on average; with fewer, the levels are names or ids


class _Condition(NamedTuple):
    text: str
    holds: np.ndarray  # by row


def describe_rows(X: Any, marked: np.ndarray, people: Labels) -> str | None:
    """The conditions that best pick out the marked rows, chosen in turn, or None if none do."""
    if not marked.any():
        return None
    rows = np.arange(0, len(marked), len(marked) // _MOST_ROWS + 1)
    marked = marked[rows]
    conditions: list[_Condition] = []
    for column in sampled_covariates(X, rows, _MOST_COLUMNS):
        if not _identifies(column, people, rows):
            conditions.extend(_conditions(column, marked))
    if not conditions:
        return None

    chosen = []
    picked = np.ones_like(marked)
    agreement = 0.0
    for _ in range(_MOST_CONDITIONS):
        with_each = [_agreement(picked & condition.holds, marked) for condition in conditions]
        best = int(np.argmax(with_each))
        if with_each[best] > agreement + _LEAST_GAIN:
            chosen.append(conditions[best].text)
            picked &= conditions[best].holds
            agreement = with_each[best]
    if agreement < _LEAST_AGREEMENT:
        return None
    return " and ".join(chosen)


def _identifies(column: Covariate, people: Labels, rows: np.ndarray) -> bool:
    """Whether a column holds ids. A rule is quoted in the summary, which must name nobody."""
    present = ~column.missing
    values = column.values[present]
    rows = rows[present]
    if column.levels is not None:
        n_pairs = len(np.unique(values * len(people) + people.codes[rows]))
        return n_pairs < _FEWEST_PEOPLE_PER_LEVEL * len(column.levels)
    if values.dtype.kind != "f" or not len(values):
        return False
    ids = people.names[people.codes[rows]]
    pairs = zip(map(number_of, ids), values, strict=True)
    return all(id_number == value for id_number, value in pairs)


def _agreement(picked: np.ndarray, marked: np.ndarray) -> float:
    """Dice's coefficient: the rows in both sets, over the sets' mean size."""
    return 2 * np.sum(picked & marked) / max(picked.sum() + marked.sum(), 1)


def _conditions(column: Covariate, marked: np.ndarray) -> Iterator[_Condition]:
    if column.missing[marked].any():
        yield _Condition(f"{column.name} is missing", column.missing)
    of_marked = column.values[marked & ~column.missing]
    if not len(of_marked):
        return
    if column.levels is None:
        yield from _ranges(column, np.sort(of_marked))
        return
    n_marked = np.bincount(of_marked, minlength=len(column.levels))
    n_all = np.bincount(column.values[~column.missing])
    codes = np.flatnonzero(n_marked > _SHARE_OF_LEVEL * n_all)
    text = f"{column.name} in ({listed(column.levels[codes])})"
    yield _Condition(text, np.isin(column.values, codes))


def _ranges(column: Covariate, ordered: np.ndarray) -> Iterator[_Condition]:
    style = ".4g" if column.values.dtype.kind == "f" else ""
    for n_trimmed in [0, *(len(ordered) // one_in for one_in in _TRIMS)]:
        low = ordered[n_trimmed]
        high = ordered[-1 - n_trimmed]
        text = f"{column.name} = {high:{style}}"
        if low < high:
            text = f"{low:{style}} <= {column.name} <= {high:{style}}"
        yield _Condition(text, (low <= column.values) & (column.values <= high))
