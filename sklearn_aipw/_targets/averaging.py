"""From a target's contributions to its labelled results, through the one variance routine."""

import math

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._data.outcomes import Outcomes
from sklearn_aipw._stats.cells import Cells
from sklearn_aipw._stats.influence import Axis, Influence
from sklearn_aipw._stats.intervals import IntervalRule
from sklearn_aipw._stats.limits import Limits
from sklearn_aipw._stats.on_demand import Arrays
from sklearn_aipw._stats.variance import weighted_means
from sklearn_aipw._targets.nuisances import Nuisances
from sklearn_aipw._targets.subgroups import Subgroups

MOST_RESULTS = 1_000_000


def average(
    columns: Arrays,
    crossfit: CrossFit,
    subgroups: Subgroups,
    variants: Axis | None = None,
    *,
    mixing: np.ndarray | None = None,
    stays_proportion: np.ndarray | bool = True,
    uses_learners: bool = True,
    shares_bias: np.ndarray | bool = True,
) -> Influence:
    """The weighted mean of each column of contributions in each subgroup.

    Parameters
    ----------
    columns : list of ndarray of shape (n_repeats, n_rows)
        The contributions, for each outcome in turn and within that for each variant.
    crossfit : CrossFit
        The fit that they come from.
    subgroups : Subgroups
        Where to average them.
    variants : Axis, default=None
        Names an outcome's results, if it has several: its shifts, say.
    mixing : ndarray of shape (n_variants, n_base), default=None
        If given, an outcome has `n_base` columns, and its variants are these weighted sums of them.
    stays_proportion : bool or ndarray of shape (n_outcomes, n_variants), default=True
        Whether a result still lies in its outcome's range, as a proportion if that is two-valued.
    uses_learners : bool, default=True
        If not, the columns are outcomes known for every row. A subgroup then needs no observed
        outcome, and the intervals owe nothing to the observation model.
    shares_bias : bool or ndarray of shape (n_variants,), default=True
        Whether a result has the bias that is likely left in its outcome's mean.

    Returns
    -------
    Influence
        By outcome, variant and subgroup.
    """
    outcomes = crossfit.sample.outcomes
    n_variants = 1 if variants is None else len(variants)
    shape = (len(outcomes), n_variants, len(subgroups))
    if math.prod(shape) > MOST_RESULTS:
        raise ValueError(f"That is {math.prod(shape):,} means; the limit is {MOST_RESULTS:,}.")

    def for_each_variant(by_outcome_and_subgroup: np.ndarray) -> np.ndarray:
        return np.broadcast_to(by_outcome_and_subgroup[:, None, :], shape).ravel()

    cells = subgroups.cells
    if uses_learners:
        unknown = subgroups.n_observed[outcomes.pattern] == 0
        n_effective = subgroups.n_effective[outcomes.pattern]
        least = subgroups.least_observed[:, None]
        greatest = subgroups.greatest_observed[:, None]
    else:
        unknown = cells.n_units[None] == 0
        n_effective = cells.effective_size(np.ones(len(cells.subgroup)))[None]
        least = _extreme(np.fmin, columns, cells).reshape(shape)
        greatest = _extreme(np.fmax, columns, cells).reshape(shape)
    estimates = weighted_means(columns, cells, mixing).without(for_each_variant(unknown))

    # These are by outcome, variant and subgroup, or broadcast to that.
    ends = subgroups.outcome_range.ends
    low = np.where(stays_proportion, ends[:, :1], -np.inf)[:, :, None]
    high = np.where(stays_proportion, ends[:, 1:], np.inf)[:, :, None]
    two_values = outcomes.two_values[:, :, None, None]
    is_proportion = (low == two_values[:, 0]) & (high == two_values[:, 1])
    unseen_event = _unseen_event(outcomes, ends, greatest == low, least == high)

    def by_result(values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(values, shape).ravel()

    rule = IntervalRule(
        n_effective=for_each_variant(n_effective),
        lowest=by_result(np.where(is_proportion, low, np.nan)),
        highest=by_result(np.where(is_proportion, high, np.nan)),
        one_valued=by_result(least == greatest),
    )
    are_declared = subgroups.outcome_range.is_declared
    limits = Limits(by_result(low), by_result(high), by_result(unseen_event), are_declared)
    of_means = np.array([each.bias_left(cells) for each in Nuisances.of_each(crossfit)])
    bias_left = by_result(np.reshape(shares_bias, (-1, 1)) * of_means[:, None])
    return Influence(estimates, result_axes(crossfit, subgroups, variants), rule, bias_left, limits)


def _extreme(operation: np.ufunc, columns: Arrays, cells: Cells) -> np.ndarray:
    """By column and subgroup: the least or the greatest value of the rows that count."""
    counts = cells.design.weight > 0
    counted = (np.where(counts, column[0], np.nan) for column in columns)
    return np.array([cells.reduce(operation, values, start=np.nan) for values in counted])


def _unseen_event(
    outcomes: Outcomes, ends: np.ndarray, all_low: np.ndarray, all_high: np.ndarray
) -> np.ndarray:
    """For `Limits`. The flags say where all outcomes lie on an end, and are by outcome first."""
    event = np.zeros(all_low.shape)
    for outcome in np.flatnonzero(np.any(all_low | all_high, axis=(1, 2))).tolist():
        y = outcomes.observed_values(outcome)
        low, high = ends[outcome]
        if all_low[outcome].any():
            event[outcome, all_low[outcome]] = _event_size(y - low, high - low)
        if all_high[outcome].any():
            event[outcome, all_high[outcome]] = -_event_size(high - y, high - low)
    return event


def _event_size(distance: np.ndarray, width: float) -> float:
    """``E[d**2] / E[d]``, a rare outcome's variance over its mean, from everyone's distances."""
    if distance.any():
        return float(np.average(distance, weights=distance / distance.max()))
    return width if np.isfinite(width) else 1.0  # the least that a count can be


def result_axes(
    crossfit: CrossFit, subgroups: Subgroups, variants: Axis | None = None
) -> tuple[Axis, ...]:
    """Outcome, variant and subgroup. An only outcome is named only if nothing else is."""
    axes = []
    if variants is not None:
        axes.append(variants)
    if subgroups.labels is not None:
        axes.append(Axis("subgroup", subgroups.labels, subgroups.variables))
    names = crossfit.sample.outcomes.names
    if len(names) > 1 or not axes:
        axes.insert(0, Axis("outcome", names))
    return tuple(axes)
