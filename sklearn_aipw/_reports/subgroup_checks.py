"""The warnings that come with a division into subgroups."""

from collections.abc import Iterator

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._data.messages import listed
from sklearn_aipw._reports.weights import mean_weight
from sklearn_aipw._targets.subgroups import Subgroups

_FEWEST_OUTCOMES = 5  # below which a variance is too rough to rely on
_MERGE = "Merge it with a similar subgroup."


def subgroup_warnings(crossfit: CrossFit, subgroups: Subgroups) -> Iterator[str]:
    """One message for each kind of trouble, however many subgroups have it."""
    if subgroups.labels is None:
        return
    labels = np.fromiter(subgroups.labels, object)
    n_observed = subgroups.n_observed.min(axis=0)

    empty = n_observed == 0
    if empty.any():
        yield (
            f"No outcome is observed in subgroup {listed(labels[empty])}, so its mean is NaN. "
            f"{_MERGE}"
        )

    alone = ~empty & (subgroups.cells.n_units == 1)
    if alone.any():
        yield (
            f"There is only one {crossfit.sample.unit_noun} in subgroup {listed(labels[alone])}, "
            f"so its standard error is NaN. {_MERGE}"
        )

    thin = ~empty & ~alone & (n_observed < _FEWEST_OUTCOMES)
    if thin.any():
        yield (
            f"Fewer than {_FEWEST_OUTCOMES} outcomes are observed in subgroup "
            f"{listed(labels[thin])}, so its interval may be too narrow. {_MERGE}"
        )

    weights = mean_weight(crossfit, subgroups.cells)
    unfit = ~empty & weights.misfits.any(axis=0)
    if unfit.any():
        mean = np.fmax.reduce(np.where(weights.misfits, weights.mean, np.nan))
        yield (
            f"The observation model does not fit subgroup {listed(labels[unfit])}: the mean of "
            f"R / pi is {listed(mean[unfit].round(2))} where it should be 1, so the mean may be "
            f"biased. Add {subgroups.name} to X as a column and fit again; if it is there, use a "
            "more flexible observation_model."
        )
