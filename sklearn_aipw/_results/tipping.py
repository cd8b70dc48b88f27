"""The shift of the unobserved outcomes at which a result, or its interval, reaches a value.

Each result has three *curves* in the shift: its estimate and the two ends of its interval. A *gap*
is a curve's height above the value. The search walks out from no shift both ways until each gap
changes sign, and then finds the root in that bracket.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize.elementwise import find_root

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._results.means import Means
from sklearn_aipw._targets.baseline import Baseline
from sklearn_aipw._targets.shifts import check_scale, means_at_own_shifts
from sklearn_aipw._targets.subgroups import Subgroups

# The steps outward. In log-odds they end near the largest shift allowed. In the outcome's units
# they are multiples of the widest gap, and end where one row in four million is unobserved.
_LOG_ODDS_STEPS = 2.0 ** np.arange(-1, 6)
_GAP_MULTIPLES = 4.0 ** np.arange(-1, 12)
_RELATIVE_TOLERANCE = 1e-10
_PAST = 1e-3  # as a share of the gap with no shift; any size gives the same root


class TippingPoint(NamedTuple):
    """The shifts at which the estimate, and each end of its interval, reach a value."""

    estimate: Any
    low: Any
    high: Any


@dataclass(frozen=True)
class _Curves:
    baseline: Baseline
    contrast: Mapping[Any, float] | None
    scale: str
    confidence_level: float
    value: float

    def gaps(self, shifts: np.ndarray) -> np.ndarray:
        """By curve and result, each result at its own shift. A contrast's terms share one."""
        shape = (len(self.baseline.nuisances), len(self.baseline.subgroups))
        means = Means(means_at_own_shifts(self.baseline, np.resize(shifts, shape), self.scale))
        if self.contrast is not None:
            means = means.contrast(self.contrast)
        low, high = means.confidence_interval(self.confidence_level)
        return np.array([means.estimate, low, high]) - self.value


def tipping_point(
    crossfit: CrossFit,
    subgroups: Subgroups,
    value: float,
    scale: str,
    contrast: Mapping[Any, float] | None,
    confidence_level: float,
) -> np.ndarray:
    """By curve and result: the shift nearest zero that reaches the value, or NaN if none does."""
    check_scale(scale, crossfit.sample.outcomes)
    if not isinstance(value, Real) or not np.isfinite(float(value)):
        raise ValueError(f"value must be a finite number; got {value!r}.")
    baseline = Baseline.of(crossfit, subgroups)
    curves = _Curves(baseline, contrast, scale, confidence_level, float(value))

    unshifted = curves.gaps(np.zeros(1))
    inner, outer = _brackets(curves, unshifted)
    below = _roots(curves, unshifted, -outer[0], -inner[0])
    above = _roots(curves, unshifted, inner[1], outer[1])
    above_is_nearer = np.isnan(below) | (np.abs(above) < np.abs(below))
    nearest = np.where(above_is_nearer, above, below)
    return np.where(unshifted == 0, 0, nearest)


def _steps(scale: str, unshifted: np.ndarray) -> np.ndarray:
    """By step and result: how far out to look."""
    if scale == "log-odds":
        return np.outer(_LOG_ODDS_STEPS, np.ones(unshifted.shape[1]))
    widest_gap = np.nan_to_num(np.fmax.reduce(np.abs(unshifted)))
    return np.outer(_GAP_MULTIPLES, widest_gap)


def _brackets(curves: _Curves, unshifted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distances from zero between which each gap first changes sign, or NaN.

    Both are by side (below zero, above it), curve and result.
    """
    inner = np.full((2, *unshifted.shape), np.nan)
    outer = inner.copy()
    sought = np.abs(unshifted) > 0
    previous = np.zeros(unshifted.shape[1])
    for step in _steps(curves.scale, unshifted):
        if not sought.any():
            break
        gaps = np.array([curves.gaps(-step), curves.gaps(step)])
        crossed = sought & (gaps * np.sign(unshifted) <= 0)
        inner = np.where(crossed, previous, inner)
        outer = np.where(crossed, step, outer)
        sought &= ~crossed.any(axis=0)
        previous = step
    return inner, outer


def _roots(
    curves: _Curves, unshifted: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """By curve and result: the root in each bracket, or NaN where there is no bracket."""
    n_curves, n_results = left.shape
    roots = np.full(left.shape, np.nan)

    def gap(shift: np.ndarray, results: np.ndarray, curve: int) -> np.ndarray:
        results = results.astype(int)
        shifts = np.zeros(n_results)
        shifts[results] = shift
        gaps = curves.gaps(shifts)[curve, results]
        # A curve can stop on the value, at a bound. Count that as past it, to find its arrival.
        return np.where(gaps == 0, -_PAST * unshifted[curve, results], gaps)

    for curve in range(n_curves):
        results = np.flatnonzero(~np.isnan(left[curve]))
        if not len(results):
            continue
        found = find_root(
            lambda shift, results, curve=curve: gap(shift, results, curve),
            (left[curve, results], right[curve, results]),
            args=(results,),
            tolerances={"xrtol": _RELATIVE_TOLERANCE},
        )
        roots[curve, results] = found.x
    return roots
