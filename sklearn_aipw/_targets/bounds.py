"""The range of means that the observed outcomes allow, with no assumption about the others."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._data.columns import as_array, as_numbers
from sklearn_aipw._data.outcomes import Outcomes
from sklearn_aipw._stats.influence import Axis, Influence
from sklearn_aipw._targets.averaging import average
from sklearn_aipw._targets.subgroups import Subgroups
from sklearn_aipw._targets.target import Target


@dataclass(frozen=True)
class WorstCaseBounds(Target):
    """``E[R Y + (1 - R) end]``, for each end of the outcome's range.

    References
    ----------
    Manski (1989). Anatomy of the selection problem. Journal of Human Resources 24, 343-360.
    """

    ends: np.ndarray  # outcome; low or high

    def influence(self, crossfit: CrossFit, subgroups: Subgroups) -> Influence:
        outcomes = crossfit.sample.outcomes
        columns = []
        for outcome, y in enumerate(outcomes.values):
            for end in self.ends[outcome]:
                filled = np.where(outcomes.is_observed(outcome), y, end)
                columns.append(filled[None])  # the same in every repeat
        return average(
            columns,
            crossfit,
            subgroups,
            Axis("bound", ["low", "high"]),
            stays_proportion=self.ends == outcomes.two_values,
            needs_outcomes=False,
            shares_bias=False,
        )


def read_range(outcome_range: Any, outcomes: Outcomes) -> np.ndarray:
    """By outcome: its lowest and its highest possible value."""
    ends = as_array(outcome_range)
    if ends.shape not in ((2,), (len(outcomes), 2)):
        raise ValueError(
            f"outcome_range must be (lowest, highest), or one such pair for each outcome; got "
            f"{outcome_range!r}."
        )
    ends = as_numbers(ends.ravel(), "outcome_range").reshape(-1, 2)
    ends = np.broadcast_to(ends, (len(outcomes), 2))
    for outcome, (low, high) in enumerate(ends):
        y = outcomes.observed_values(outcome)
        if not (low <= y.min() and y.max() <= high):
            raise ValueError(
                f"outcome_range is ({low:g}, {high:g}), but {outcomes.describe(outcome)} was "
                f"observed from {y.min():g} to {y.max():g}. Give (lowest, highest) wide enough for "
                "every possible outcome."
            )
    return ends
