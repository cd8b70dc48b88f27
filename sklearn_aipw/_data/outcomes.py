"""The outcomes, and the probabilities of observing them where those are known."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sklearn_aipw._data.columns import as_numbers, named_columns
from sklearn_aipw._data.messages import counted

_ADVICE = (
    "Use NaN for an outcome that was not observed, and 0 and 1 for no and yes, as from "
    "y.map({'no': 0, 'yes': 1}); a comparison such as y == 'yes' would turn the gaps into no. A "
    "value below a detection limit is not missing at random: give it a number."
)


@dataclass(frozen=True)
class Outcomes:
    """The outcomes, and which were observed.

    Outcomes that are observed in the same rows, by the same design, share a *pattern*, and with it
    one observation model. `observed` alone says what was observed: nothing else looks for NaN.
    """

    names: list[Hashable]
    values: np.ndarray  # outcome, row; NaN where not observed
    pattern: np.ndarray  # by outcome
    observed: np.ndarray  # pattern, row
    known_probability: np.ndarray | None  # pattern, row

    def __len__(self) -> int:
        return len(self.names)

    @property
    def n_patterns(self) -> int:
        return len(self.observed)

    def is_observed(self, outcome: int) -> np.ndarray:
        """By row."""
        return self.observed[self.pattern[outcome]]

    def observed_values(self, outcome: int) -> np.ndarray:
        return self.values[outcome, self.is_observed(outcome)]

    def with_pattern(self, pattern: int) -> np.ndarray:
        """The outcomes that share a pattern."""
        return np.flatnonzero(self.pattern == pattern)

    def describe(self, outcome: int) -> str:
        """What a message calls an outcome."""
        return _describe(self.names, outcome)

    def describe_pattern(self, pattern: int) -> str:
        return self.describe(self.with_pattern(pattern)[0])

    @cached_property
    def two_values(self) -> np.ndarray:
        """For each outcome its lower and higher value, or NaN twice if it is not two-valued."""
        return np.array([two_values(self.observed_values(j)) for j in range(len(self))])

    @property
    def is_two_valued(self) -> np.ndarray:
        """By outcome."""
        return ~np.isnan(self.two_values[:, 0])


def two_values(y: np.ndarray) -> tuple[float, float]:
    """The two values of a yes-or-no outcome, or NaN twice. All 0 or all 1 counts as 0 and 1."""
    low = y.min()
    high = y.max()
    if low == high and low in (0, 1):
        return 0, 1
    if low == high or np.any((low < y) & (y < high)):
        return np.nan, np.nan
    return low, high


def read_outcomes(y: Any, probability: Any, n_rows: int) -> Outcomes:
    if y is None:
        raise ValueError("AIPWMeanEstimator requires y to be passed, but the target y is None.")
    columns = named_columns(y, "y", n_rows)
    names = [name for name, _ in columns]
    values = np.empty((len(columns), n_rows))
    for outcome, (_, column) in enumerate(columns):
        values[outcome] = as_numbers(column, _describe(names, outcome), _ADVICE)
    observed = ~np.isnan(values)

    known = None
    if probability is not None:
        known = _read_probability(probability, names, n_rows)
    pattern = _number_patterns(observed, known)
    _, first_outcome = np.unique(pattern, return_index=True)
    if known is not None:
        known = np.broadcast_to(known, values.shape)[first_outcome]
    return Outcomes(names, values, pattern, observed[first_outcome], known)


def _describe(names: list[Hashable], outcome: int) -> str:
    if len(names) == 1:
        return "y"
    return f"y column {names[outcome]!r}"


def _number_patterns(observed: np.ndarray, known: np.ndarray | None) -> np.ndarray:
    """By outcome: the number of its pattern, in order of first appearance."""
    numbers: dict[bytes, int] = {}
    pattern = []
    for outcome, flags in enumerate(observed):
        key = np.packbits(flags).tobytes()
        if known is not None and len(known) > 1:
            key += known[outcome].tobytes()
        pattern.append(numbers.setdefault(key, len(numbers)))
    return np.array(pattern)


def _read_probability(probability: Any, outcomes: list[Hashable], n_rows: int) -> np.ndarray:
    """One row of probabilities for all the outcomes, or one for each."""
    name = "observation_probability"
    if np.isscalar(probability):
        probability = np.full(n_rows, probability)
    columns = dict(named_columns(probability, name, n_rows))
    if len(columns) not in (1, len(outcomes)):
        raise ValueError(
            f"{name} has {len(columns)} columns. Give one, or one for each of the "
            f"{len(outcomes)} outcomes."
        )
    if set(columns) == set(outcomes):  # they are matched by name if they can be
        columns = {outcome: columns[outcome] for outcome in outcomes}
    values = np.array([as_numbers(column, name) for column in columns.values()])
    wrong = ~((values > 0) & (values <= 1))
    if wrong.any():
        raise ValueError(
            f"{name} must lie in (0, 1] on every row, observed or not, but fails to in "
            f"{counted(wrong.any(axis=0).sum(), 'row')}, with values such as {values[wrong][0]}. "
            "Give the chance that the row had of being observed, whether or not it was."
        )
    return values
