"""The population mean."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit, HeldOut
from sklearn_aipw._stats.cells import Cells
from sklearn_aipw._stats.fluctuation import fluctuate, starting_values
from sklearn_aipw._stats.influence import Influence
from sklearn_aipw._targets.averaging import average
from sklearn_aipw._targets.nuisances import Nuisances, targeted_task
from sklearn_aipw._targets.subgroups import Subgroups
from sklearn_aipw._targets.target import Target


class Mean(Target):
    """``E[Y]``, as the weighted mean of the contributions ``m + R (Y - m) / pi``."""

    def influence(self, crossfit: CrossFit, subgroups: Subgroups) -> Influence:
        return MeansInRange.of(crossfit, subgroups).influence


@dataclass(frozen=True)
class MeansInRange:
    """Plain AIPW where it lies in the outcome's range, and the targeted estimate elsewhere."""

    nuisances: list[Nuisances]  # by outcome, targeted for these subgroups
    influence: Influence

    @classmethod
    def of(cls, crossfit: CrossFit, subgroups: Subgroups) -> Self:
        each = [replace(nuisances, targeted=None) for nuisances in Nuisances.of_each(crossfit)]
        plain = average([nuisances.contributions() for nuisances in each], crossfit, subgroups)
        limits = plain.limits
        outside = (plain.estimate < limits.low) | (plain.estimate > limits.high)
        if not outside.any():
            return cls(each, plain)

        for outcome, chosen in enumerate(outside.reshape(len(each), -1)):
            if chosen.any():
                ends = subgroups.outcome_range.ends[outcome]
                each[outcome] = _targeted(each[outcome], subgroups.cells, chosen, *ends)
        means = average([nuisances.contributions() for nuisances in each], crossfit, subgroups)
        estimate = np.clip(means.estimate, limits.low, limits.high)  # against rounding alone
        estimates = replace(means.estimates, estimate=estimate)
        return cls(each, replace(means, estimates=estimates, targeted=outside))

    def kept_in(self, crossfit: CrossFit) -> CrossFit:
        """The cross-fit, with contributions that average to these means."""
        targeted = {
            targeted_task(outcome): HeldOut(each.outcome_model.task, each.targeted, fits=[])
            for outcome, each in enumerate(self.nuisances)
            if each.targeted is not None
        }
        return replace(crossfit, held_out=crossfit.held_out | targeted)


def _targeted(
    nuisances: Nuisances, cells: Cells, chosen: np.ndarray, low: float, high: float
) -> Nuisances:
    """With a fluctuation in each chosen subgroup, which starts from the corrected predictions."""
    rows = np.flatnonzero(chosen[cells.subgroup])
    corrected = nuisances.prediction + nuisances.correction
    observed_mean = nuisances.y[nuisances.observed].mean()
    start = starting_values(corrected[:, rows], observed_mean, low, high)
    weight = cells.row_share[rows] * (nuisances.inverse[:, rows] - nuisances.observed[rows])

    targeted = np.full_like(corrected, np.nan)
    targeted[:, rows] = fluctuate(start, nuisances.y[rows], weight, cells.subgroup[rows], low, high)
    return replace(nuisances, targeted=targeted)
