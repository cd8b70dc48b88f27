"""The values that an outcome can take: declared by the caller, or evident from the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_aipw._data.outcomes import Outcomes

_WHOLE_ANYWAY = 2.0**53  # from here on every float is a whole number


@dataclass(frozen=True)
class OutcomeRange:
    ends: np.ndarray  # outcome; low or high. An end may be infinite
    is_declared: bool


def read_outcome_range(outcome_range: Any, outcomes: Outcomes) -> OutcomeRange:
    """None stands for the evident range."""
    if outcome_range is None:
        ends = np.array([_evident(outcomes, outcome) for outcome in range(len(outcomes))], float)
        return OutcomeRange(ends, is_declared=False)

    ends = _read_ends(outcome_range, len(outcomes))
    for outcome, (low, high) in enumerate(ends):
        y = outcomes.observed_values(outcome)
        n_outside = np.count_nonzero((y < low) | (y > high))
        if n_outside:
            raise ValueError(
                f"outcome_range is ({low:g}, {high:g}), but {outcomes.describe(outcome)} was "
                f"observed from {y.min():g} to {y.max():g}, and lies outside it in {n_outside:,} "
                "rows. If those values are codes for a missing outcome, replace them with NaN. If "
                "they are real, give a range wide enough for every possible outcome."
            )
    return OutcomeRange(ends, is_declared=True)


def _evident(outcomes: Outcomes, outcome: int) -> tuple[float, float]:
    """A two-valued outcome lies between its values, and a count is never negative."""
    if outcomes.is_two_valued[outcome]:
        low, high = outcomes.two_values[outcome]
        return low, high
    y = outcomes.observed_values(outcome)
    if y.min() >= 0 and y.max() < _WHOLE_ANYWAY and np.all(y == np.floor(y)):
        return 0, np.inf
    return -np.inf, np.inf


def _read_ends(outcome_range: Any, n_outcomes: int) -> np.ndarray:
    problem = (
        "outcome_range must be (lowest, highest), or one such pair for each outcome, with the "
        f"lowest below the highest and -np.inf or np.inf for an open end; got {outcome_range!r}."
    )
    try:
        ends = np.array(outcome_range, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(problem) from None
    if ends.shape not in ((2,), (n_outcomes, 2)) or not np.all(ends[..., 0] < ends[..., 1]):
        raise ValueError(problem)
    return np.broadcast_to(ends, (n_outcomes, 2))
