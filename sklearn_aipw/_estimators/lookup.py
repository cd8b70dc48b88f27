"""Find one outcome's part of a fitted estimator, by the outcome's label."""

from collections.abc import Hashable
from copy import deepcopy

from sklearn.utils.validation import check_is_fitted

from sklearn_aipw._data.messages import listed
from sklearn_aipw._estimators.mean import AIPWMeanEstimator
from sklearn_aipw._reports.diagnostics import Diagnostics
from sklearn_aipw._targets.nuisances import Nuisances


def find_outcome(estimator: AIPWMeanEstimator, outcome: Hashable) -> int:
    """Its position. None stands for an only outcome."""
    check_is_fitted(estimator)
    names = estimator.crossfit_.sample.outcomes.names
    if outcome in names:
        return names.index(outcome)
    if outcome is None and len(names) == 1:
        return 0
    raise ValueError(f"outcome must be one of {listed(names)}; got {outcome!r}.")


def nuisances_of(estimator: AIPWMeanEstimator, outcome: Hashable) -> Nuisances:
    position = find_outcome(estimator, outcome)
    return Nuisances.of(estimator.crossfit_, position)


def diagnostics_of(estimator: AIPWMeanEstimator, outcome: Hashable) -> Diagnostics:
    position = find_outcome(estimator, outcome)
    return deepcopy(estimator._diagnostics[position])
