"""From a target's contributions to its labelled results, through the one variance routine."""

import math

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._stats.influence import Axis, Influence
from sklearn_aipw._stats.intervals import IntervalRule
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
    needs_outcomes: bool = True,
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
        Whether a two-valued outcome's result still lies between its two values.
    needs_outcomes : bool, default=True
        Whether a result is NaN in a subgroup with no observed outcome.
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

    def limit(by_outcome: np.ndarray) -> np.ndarray:
        by_outcome_and_variant = np.where(stays_proportion, by_outcome[:, None], np.nan)
        return np.broadcast_to(by_outcome_and_variant[:, :, None], shape).ravel()

    if needs_outcomes:
        unknown = subgroups.n_observed[outcomes.pattern] == 0
    else:
        unknown = subgroups.cells.n_units[None] == 0
    estimates = weighted_means(columns, subgroups.cells, mixing).without(for_each_variant(unknown))

    lower_value, higher_value = outcomes.two_values.T
    rule = IntervalRule(
        n_effective=for_each_variant(subgroups.n_effective[outcomes.pattern]),
        lowest=limit(lower_value),
        highest=limit(higher_value),
        one_valued=for_each_variant(subgroups.one_valued),
    )
    of_means = np.array([each.bias_left(subgroups.cells) for each in Nuisances.of_each(crossfit)])
    bias_left = np.reshape(shares_bias, (-1, 1)) * for_each_variant(of_means).reshape(shape)
    return Influence(estimates, result_axes(crossfit, subgroups, variants), rule, bias_left.ravel())


def result_axes(
    crossfit: CrossFit, subgroups: Subgroups, variants: Axis | None = None
) -> tuple[Axis, ...]:
    """Outcome, variant and subgroup. An only outcome is named only if nothing else is."""
    axes = []
    if variants is not None:
        axes.append(variants)
    if subgroups.labels is not None:
        axes.append(Axis("subgroup", subgroups.labels))
    names = crossfit.sample.outcomes.names
    if len(names) > 1 or not axes:
        axes.insert(0, Axis("outcome", names))
    return tuple(axes)
