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
from sklearn_aipw._targets.baseline import Baseline
from sklearn_aipw._targets.subgroups import Subgroups
from sklearn_aipw._targets.target import Target

MOST_SHIFTS = 10_000
# At this odds ratio, 5e21, every risk is 0 or 1 to the last digit.
LARGEST_LOG_ODDS = 50


@dataclass(frozen=True)
class ShiftedMeans(Target):
    """The mean under each of several shifts of the unobserved outcomes.

    In the outcome's units, a shift ``d`` turns the contribution ``D`` into ``D + d (1 - R)``. For
    log-odds, see `change_under_log_odds_shift`. Either stops at the worst-case bounds.

    References
    ----------
    National Research Council (2010). The Prevention and Treatment of Missing Data in Clinical
    Trials, chapter 5. National Academies Press.
    """

    shifts: np.ndarray
    scale: str

    def influence(self, crossfit: CrossFit, subgroups: Subgroups) -> Influence:
        baseline = Baseline.of(crossfit, subgroups)
        axis = Axis("shift", self.shifts.tolist())
        column = partial(self._column, baseline)
        if self.scale == "log-odds":
            each_shift = OnDemand(column, len(baseline.nuisances) * len(self.shifts))
            stays = _stays_proportion(baseline, self.scale)
            free = average(each_shift, crossfit, subgroups, axis, stays_proportion=stays)
            return baseline.within_bounds(free, column)

        columns = []
        for nuisances, unshifted in zip(baseline.nuisances, baseline.contributions, strict=True):
            columns.append(unshifted)
            columns.append(np.broadcast_to(1.0 - nuisances.observed, nuisances.prediction.shape))
        mixing = np.column_stack([np.ones(len(self.shifts)), self.shifts])
        free = average(columns, crossfit, subgroups, axis, mixing=mixing, stays_proportion=False)
        return baseline.within_bounds(free, column)

    def _column(self, baseline: Baseline, position: int) -> np.ndarray:
        outcome, k = divmod(position, len(self.shifts))
        return _shifted_contributions(baseline, outcome, self.shifts[k], self.scale)


def means_at_own_shifts(baseline: Baseline, shifts: np.ndarray, scale: str) -> Influence:
    """Each outcome's mean in each subgroup, with `shifts` by outcome and subgroup."""
    subgroups = baseline.subgroups
    columns = [
        _shifted_contributions(baseline, outcome, subgroups.cells.by_row(by_subgroup), scale)
        for outcome, by_subgroup in enumerate(shifts)
    ]
    stays = _stays_proportion(baseline, scale)
    free = average(columns, baseline.crossfit, subgroups, stays_proportion=stays)
    return baseline.within_bounds(free, columns.__getitem__)


def _stays_proportion(baseline: Baseline, scale: str) -> np.ndarray:
    """By outcome, as a column: whether a shift that nothing stops still gives a proportion."""
    is_proportion = baseline.means.rule.is_proportion.reshape(len(baseline.nuisances), -1)
    return is_proportion[:, :1] & (scale == "log-odds")


def _shifted_contributions(
    baseline: Baseline, outcome: int, shift: float | np.ndarray, scale: str
) -> np.ndarray:
    """By repeat and row, under one shift or under a shift for each row."""
    nuisances = baseline.nuisances[outcome]
    if scale == "outcome":
        return baseline.contributions[outcome] + shift * ~nuisances.observed

    low, high = baseline.crossfit.sample.outcomes.two_values[outcome]
    prediction = nuisances.targeted_or(nuisances.prediction)
    corrected = nuisances.targeted_or(nuisances.prediction + nuisances.correction)
    event = (nuisances.y - low) / (high - low)
    risk = (prediction - low) / (high - low)
    correction = (corrected - prediction) / (high - low)
    change = change_under_log_odds_shift(
        event, nuisances.observed, risk, nuisances.inverse, shift, correction
    )
    return baseline.contributions[outcome] + (high - low) * change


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
