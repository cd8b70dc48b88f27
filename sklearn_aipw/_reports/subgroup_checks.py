"""The warnings that come with a division into subgroups."""

from collections.abc import Hashable, Iterator

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._data.labels import PARTLY_KNOWN_SUBGROUPS
from sklearn_aipw._data.messages import listed
from sklearn_aipw._data.spellings import PRINTED_GAPS
from sklearn_aipw._reports.weights import MeanWeight, mean_weight
from sklearn_aipw._targets.subgroups import Subgroups

_FEWEST_OUTCOMES = 5  # below which a variance is too rough to rely on
_MERGE = "Merge it with a similar subgroup."


def subgroup_warnings(crossfit: CrossFit, subgroups: Subgroups) -> Iterator[str]:
    """One message for each kind of trouble, however many subgroups have it."""
    if subgroups.labels is None:
        return
    labels = np.fromiter(subgroups.labels, object)
    n_observed = subgroups.n_observed.min(axis=0)

    if any(map(_spells_missing, labels)):
        yield (
            "by has a label such as 'nan', which is what a missing value becomes as text. "
            f"{PARTLY_KNOWN_SUBGROUPS}"
        )

    weights = mean_weight(crossfit, subgroups.cells)
    follows_outcome = _follows_outcome(crossfit, subgroups, weights)
    if follows_outcome:
        yield (
            f"Every missing outcome falls in one subgroup, so {subgroups.name} seems to be derived "
            "from the outcome, or known only along with it. If so, keep it out of X, and do not "
            f"report these means. {PARTLY_KNOWN_SUBGROUPS} If it is known for everyone beforehand, "
            "add it to X and fit again."
        )

    empty = n_observed == 0
    if empty.any() and follows_outcome:
        yield f"No outcome is observed in subgroup {listed(labels[empty])}, so its mean is NaN."
    elif empty.any():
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

    unfit = ~empty & weights.misfits.any(axis=0)
    if unfit.any() and not follows_outcome:
        mean = np.fmax.reduce(np.where(weights.misfits, weights.mean, np.nan))
        yield (
            f"The observation model does not fit subgroup {listed(labels[unfit])}: the mean of "
            f"R / pi is {listed(mean[unfit].round(2))} where it should be 1, so the mean may be "
            f"biased. Add {subgroups.name} to X as a column and fit again, unless it is derived "
            "from the outcome; if it is there, use a more flexible observation_model."
        )


def _spells_missing(label: Hashable) -> bool:
    parts = label if isinstance(label, tuple) else (label,)
    return any(isinstance(part, str) and part in PRINTED_GAPS for part in parts)


def _follows_outcome(crossfit: CrossFit, subgroups: Subgroups, weights: MeanWeight) -> bool:
    """Whether one subgroup holds all the gaps, though the covariates say that others should too."""
    if len(subgroups) == 1:
        return False
    for observed, misfits in zip(crossfit.sample.outcomes.observed, weights.misfits, strict=True):
        if not misfits.any():
            continue
        has_gaps = subgroups.cells.reduce(np.add, ~observed) > 0
        if has_gaps.sum() == 1 and misfits[~has_gaps].any():
            return True
    return False
