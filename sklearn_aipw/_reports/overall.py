"""The fit as the reports see it: the mean of each outcome over everyone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._stats.influence import Influence
from sklearn_aipw._targets.mean import Mean
from sklearn_aipw._targets.subgroups import Subgroups, divide


@dataclass(frozen=True)
class Overall:
    crossfit: CrossFit
    everyone: Subgroups
    influence: Influence  # by outcome

    @classmethod
    def of(cls, crossfit: CrossFit) -> Self:
        everyone = divide(crossfit)
        return cls(crossfit, everyone, Mean().influence(crossfit, everyone))

    def variance_shares(self, outcome: int) -> np.ndarray:
        """By unit: its share in the variance of an outcome's mean."""
        squares = self.influence.estimates.unit_scores(outcome) ** 2
        # The scores of a constant outcome are rounding errors.
        if self.everyone.one_valued[outcome, 0] or not squares.any():
            return np.zeros_like(squares)
        return squares / squares.sum()
