"""The mean if the unobserved outcomes differ from observed ones with the same covariates."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._data.columns import as_array, as_numbers
from sklearn_aipw._data.outcomes import Outcomes
from sklearn_aipw._data.parameters import check_choice
from sklearn_aipw._stats.contributions import change_under_log_odds_shift
from sklearn_aipw._stats.influence import Axis, Influence
from sklearn_aipw._stats.on_demand import OnDemand
from sklearn_aipw._targets.averaging import average
from sklearn_aipw._targets.nuisances import Nuisances
from sklearn_aipw._targets.subgroups import Subgroups
from sklearn_aipw._targets.target import Target

MOST_SHIFTS = 10_000
# At this odds ratio, 5e21, every risk is 0 or 1 to the last digit.
LARGEST_LOG_ODDS = 50


@dataclass(frozen=True)
class ShiftedMeans(Target):
    """The mean under each of several shifts of the unobserved outcomes.

    In the outcome's units, a shift ``d`` turns the contribution ``D`` into ``D + d (1 - R)``. For
    log-odds, see `change_under_log_odds_shift`.

    References
    ----------
    National Research Council (2010). The Prevention and Treatment of Missing Data in Clinical
    Trials, chapter 5. National Academies Press.
    """

    shifts: np.ndarray
    scale: str

    def influence(self, crossfit: CrossFit, subgroups: Subgroups) -> Influence:
        axis = Axis("shift", self.shifts.tolist())
        if self.scale == "log-odds":
            n_columns = len(crossfit.sample.outcomes) * len(self.shifts)
            each_shift = OnDemand(partial(self._column, crossfit), n_columns)
            return average(each_shift, crossfit, subgroups, axis)

        columns = []
        for nuisances in Nuisances.of_each(crossfit):
            columns.append(nuisances.contributions())
            columns.append(np.broadcast_to(1.0 - nuisances.observed, nuisances.prediction.shape))
        mixing = np.column_stack([np.ones(len(self.shifts)), self.shifts])
        unshifted = self.shifts == 0
        return average(
            columns, crossfit, subgroups, axis, mixing=mixing, stays_proportion=unshifted
        )

    def _column(self, crossfit: CrossFit, position: int) -> np.ndarray:
        outcome, k = divmod(position, len(self.shifts))
        return shifted_contributions(crossfit, outcome, self.shifts[k], self.scale)


@dataclass(frozen=True)
class MeansAtOwnShifts(Target):
    """Each outcome's mean in each subgroup, under a shift of its own."""

    shifts: np.ndarray  # outcome, subgroup
    scale: str

    def influence(self, crossfit: CrossFit, subgroups: Subgroups) -> Influence:
        columns = [
            shifted_contributions(crossfit, outcome, shifts[subgroups.cells.subgroup], self.scale)
            for outcome, shifts in enumerate(self.shifts)
        ]
        return average(columns, crossfit, subgroups, stays_proportion=self.scale == "log-odds")


def shifted_contributions(
    crossfit: CrossFit, outcome: int, shift: float | np.ndarray, scale: str
) -> np.ndarray:
    """By repeat and row, under one shift or under a shift for each row."""
    nuisances = Nuisances.of(crossfit, outcome)
    if scale == "outcome":
        return nuisances.contributions() + shift * ~nuisances.observed

    low, high = crossfit.sample.outcomes.two_values[outcome]
    event = (nuisances.y - low) / (high - low)
    risk = (nuisances.prediction - low) / (high - low)
    correction = nuisances.correction / (high - low)
    change = change_under_log_odds_shift(
        event, nuisances.observed, risk, nuisances.inverse, shift, correction
    )
    return nuisances.contributions() + (high - low) * change


def check_scale(scale: str, outcomes: Outcomes) -> None:
    check_choice(scale, "scale", "outcome", "log-odds")
    if scale == "log-odds" and not outcomes.is_two_valued.all():
        first = int(np.argmin(outcomes.is_two_valued))
        raise ValueError(
            f"scale='log-odds' needs a two-valued outcome, and {outcomes.describe(first)} is not "
            "one. Use scale='outcome'."
        )


def read_shifts(shifts: Any, scale: str) -> np.ndarray:
    shifts = np.atleast_1d(as_array(shifts))
    if shifts.ndim != 1 or not 1 <= len(shifts) <= MOST_SHIFTS:
        raise ValueError(
            f"shifts must be a flat list of numbers, from one to the limit of {MOST_SHIFTS:,}; got "
            f"shape {shifts.shape}."
        )
    shifts = as_numbers(shifts, "shifts")
    if np.isnan(shifts).any():
        raise ValueError("shifts must be finite numbers; got NaN.")
    if scale == "log-odds" and np.abs(shifts).max() > LARGEST_LOG_ODDS:
        raise ValueError(
            f"shifts in log-odds must lie within the limit of {LARGEST_LOG_ODDS} either way. For "
            "the extremes, use worst_case_bounds."
        )
    return shifts
