"""The fit as the reports see it: the mean of each outcome over everyone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._data.outcome_range import OutcomeRange
from sklearn_aipw._stats.influence import Influence
from sklearn_aipw._stats.scaling import unit_of
from sklearn_aipw._targets.mean import MeansInRange
from sklearn_aipw._targets.subgroups import Subgroups, divide


@dataclass(frozen=True)
class Overall:
    crossfit: CrossFit
    everyone: Subgroups
    influence: Influence  # by outcome

    @classmethod
    def of(cls, crossfit: CrossFit, outcome_range: OutcomeRange | None = None) -> Self:
        everyone = divide(crossfit, outcome_range=outcome_range)
        means = MeansInRange.of(crossfit, everyone)
        return cls(means.kept_in(crossfit), everyone, means.influence)

    @property
    def targeted(self) -> np.ndarray:
        """By outcome: whether plain AIPW was out of range."""
        return np.full(len(self.influence.estimate), self.influence.targeted)

    def variance_shares(self, outcome: int) -> np.ndarray:
        """By unit: its share in the variance of an outcome's mean."""
        scores = self.influence.estimates.unit_scores(outcome)
        squares = (scores / unit_of(scores)) ** 2
        # The scores of a constant outcome are rounding errors.
        if self.everyone.one_valued[outcome, 0] or not squares.any():
            return np.zeros_like(squares)
        return squares / squares.sum()
