"""The shift of the unobserved outcomes at which a result, or its interval, reaches a value."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize.elementwise import find_root

from sklearn_aipw._results.means import Means
from sklearn_aipw._targets.analysis import Analysis, Subgroups
from sklearn_aipw._targets.sensitivity import change_under_shift, check_scale


class TippingPoint(NamedTuple):
    """The shifts at which the estimate, and each end of its interval, reach a value."""

    estimate: Any
    low: Any
    high: Any


def tipping_point(
    analysis: Analysis,
    value: float,
    scale: str,
    subgroups: Subgroups,
    contrast: Mapping[Any, float] | None,
    confidence_level: float,
) -> np.ndarray:
    """By estimate, low end and high end, and by result: the shift nearest zero, or NaN."""
    check_scale(analysis, scale)
    if not isinstance(value, Real) or not np.isfinite(float(value)):
        raise ValueError(f"value must be a finite number; got {value!r}.")
    n_outcomes, subgroup = len(analysis.outcomes), subgroups.cells.subgroup
    changes = [change_under_shift(analysis, outcome, scale) for outcome in range(n_outcomes)]

    def shifted(shifts: np.ndarray) -> Means:
        """Each result at a shift of its own. A contrast has one for all of its terms."""
        table = np.resize(shifts, (n_outcomes, len(subgroups)))
        columns = (
            contributions + change(row[subgroup] if np.ptp(row) else row[0])
            for contributions, change, row in zip(
                analysis.contributions, changes, table, strict=True
            )
        )
        means = analysis.means_of(columns, subgroups, in_range=scale == "log-odds")
        return means if contrast is None else means.contrast(contrast)

    def gaps(shifts: np.ndarray) -> np.ndarray:
        means = shifted(shifts)
        return np.array([means.estimate, *means.confidence_interval(confidence_level)]) - float(
            value
        )

    unshifted = gaps(np.zeros(1))
    if scale == "log-odds":
        steps = np.outer(2.0 ** np.arange(-1, 6), np.ones(unshifted.shape[1]))
    else:
        steps = np.outer(4.0 ** np.arange(-1, 12), np.nan_to_num(np.fmax.reduce(np.abs(unshifted))))
    brackets = _brackets(gaps, unshifted, steps)
    roots = np.array(
        [[_refine(gaps, curve, *side[:, curve]) for curve in range(3)] for side in brackets]
    )
    nearest = np.where(
        np.isnan(roots[0]) | (np.abs(roots[1]) < np.abs(roots[0])), roots[1], roots[0]
    )
    return np.where(unshifted == 0, 0, nearest)


def _brackets(gaps: Callable, unshifted: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Walk out from zero both ways until each gap changes sign: (side, end, curve, result)."""
    brackets = np.full((2, 2, *unshifted.shape), np.nan)
    sought, inner = np.abs(unshifted) > 0, np.zeros_like(steps[0])
    for outer in steps:
        if not sought.any():
            break
        crossed = [sought & (gaps(sign * outer) * np.sign(unshifted) <= 0) for sign in (-1, 1)]
        for side, ends in enumerate([(-outer, -inner), (inner, outer)]):
            np.copyto(brackets[side], np.array(ends)[:, None], where=crossed[side])
        sought, inner = sought & ~crossed[0] & ~crossed[1], outer
    return brackets


def _refine(gaps: Callable, curve: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    roots, found = np.full(len(left), np.nan), np.flatnonzero(~np.isnan(left))

    def gap(shift: np.ndarray, results: np.ndarray) -> np.ndarray:
        shifts, results = np.zeros(len(left)), results.astype(int)
        shifts[results] = shift
        return gaps(shifts)[curve, results]

    if len(found):
        bracket = left[found], right[found]
        roots[found] = find_root(gap, bracket, args=(found,), tolerances={"xrtol": 1e-10}).x
    return roots
