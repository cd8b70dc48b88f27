"""The range of means that the observed outcomes allow, with no assumption about the others."""

from dataclasses import dataclass, replace

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._data.outcome_range import OutcomeRange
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

    outcome_range: OutcomeRange

    def influence(self, crossfit: CrossFit, subgroups: Subgroups) -> Influence:
        return average(
            self.columns(crossfit.sample.outcomes),
            crossfit,
            replace(subgroups, outcome_range=self.outcome_range),
            Axis("bound", ["low", "high"]),
            uses_learners=False,
            shares_bias=False,
        )

    def columns(self, outcomes: Outcomes) -> list[np.ndarray]:
        """For each outcome and end. An infinite end gives no bound, and a column to be ignored."""
        columns = []
        for outcome, y in enumerate(outcomes.values):
            for end in self.outcome_range.ends[outcome]:
                filled = np.where(outcomes.is_observed(outcome), y, end if np.isfinite(end) else 0)
                columns.append(filled[None])  # the same in every repeat
        return columns


def check_finite(outcome_range: OutcomeRange, outcomes: Outcomes) -> None:
    for outcome, (low, high) in enumerate(outcome_range.ends):
        if np.isinf(low) or np.isinf(high):
            raise ValueError(
                f"Worst-case bounds need a finite outcome_range, and that of "
                f"{outcomes.describe(outcome)} is ({low:g}, {high:g}). Pass the lowest and the "
                "highest possible outcome, as in worst_case_bounds((0, 100))."
            )
