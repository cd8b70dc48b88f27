"""What the means become if the unobserved outcomes differ from what the covariates predict."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sklearn_aipw._data.columns import as_array, as_numbers
from sklearn_aipw._data.parameters import check_choice
from sklearn_aipw._results.means import Means
from sklearn_aipw._stats.contributions import LogOddsShift, spanning_shifts
from sklearn_aipw._targets.analysis import Analysis, Subgroups

MOST_SHIFTS = 10_000
LARGEST_LOG_ODDS = 50


def sensitivity(analysis: Analysis, shifts: Any, scale: str, subgroups: Subgroups) -> Means:
    check_scale(analysis, scale)
    shifts = _read_shifts(shifts, scale)
    basis, mixing = spanning_shifts(shifts) if scale == "log-odds" else ([1.0], shifts[:, None])

    def columns() -> Iterator[np.ndarray]:
        for outcome, contributions in enumerate(analysis.contributions):
            yield contributions
            yield from map(change_under_shift(analysis, outcome, scale), basis)

    return analysis.means_of(
        columns(),
        subgroups,
        ("shift", shifts.tolist()),
        np.column_stack([np.ones(len(shifts)), mixing]),
        in_range=(shifts == 0) | (scale == "log-odds"),
    )


def change_under_shift(analysis: Analysis, outcome: int, scale: str) -> Callable[[Any], np.ndarray]:
    """From a shift, or a shift for each row, to the change in contributions by repeat and row."""
    y, prediction, inverse = analysis.parts(outcome)
    if scale == "outcome":
        return lambda shift: np.broadcast_to(shift * np.isnan(y), prediction.shape)
    low, high = analysis.outcomes.two_values[outcome]
    change = LogOddsShift((y - low) / (high - low), (prediction - low) / (high - low), inverse)
    return change if high - low == 1 else lambda shift: (high - low) * change(shift)


def worst_case_bounds(analysis: Analysis, outcome_range: Any, subgroups: Subgroups) -> Means:
    ends, outcomes = _read_range(analysis, outcome_range), analysis.outcomes
    columns = (
        np.where(np.isnan(y), end, y)[None]
        for y, pair in zip(outcomes.values, ends, strict=True)
        for end in pair
    )
    variants, in_range = ("bound", ["low", "high"]), ends == outcomes.two_values
    return analysis.means_of(
        columns, subgroups, variants, np.eye(2), in_range=in_range, modelled=False
    )


def check_scale(analysis: Analysis, scale: str) -> None:
    check_choice(scale, "scale", "outcome", "log-odds")
    others = np.flatnonzero(np.isnan(analysis.outcomes.two_values[:, 0])).tolist()
    if scale == "log-odds" and others:
        raise ValueError(
            "scale='log-odds' needs a two-valued outcome, and "
            f"{analysis.outcomes.describe(others[0])} is not one. Use scale='outcome'."
        )


def _read_shifts(shifts: Any, scale: str) -> np.ndarray:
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


def _read_range(analysis: Analysis, outcome_range: Any) -> np.ndarray:
    outcomes, ends = analysis.outcomes, as_array(outcome_range)
    if ends.shape not in ((2,), (len(outcomes), 2)):
        raise ValueError(
            f"outcome_range must be (lowest, highest), or one such pair for each outcome; got "
            f"{outcome_range!r}."
        )
    ends = np.broadcast_to(
        as_numbers(ends.ravel(), "outcome_range").reshape(-1, 2), (len(outcomes), 2)
    )
    for outcome, (y, (low, high)) in enumerate(zip(outcomes.values, ends, strict=True)):
        if not (low <= np.nanmin(y) and np.nanmax(y) <= high):
            raise ValueError(
                f"outcome_range is ({low:g}, {high:g}), but {outcomes.describe(outcome)} was "
                f"observed from {np.nanmin(y):g} to {np.nanmax(y):g}. Give (lowest, highest) wide "
                "enough for every possible outcome."
            )
    return ends
