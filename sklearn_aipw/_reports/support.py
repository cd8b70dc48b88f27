"""Find a part of the population whose outcomes are almost never observed."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._reports.rules import describe_rows
from sklearn_aipw._targets.nuisances import observation_task


@dataclass(frozen=True)
class Unsupported:
    rows: np.ndarray  # by row: whether it lies in that part
    rule: str | None  # the covariate values that mark the part, if one or two conditions do


class _Criterion(NamedTuple):
    cut: float  # the rows' probabilities are below this, and so is their observed share
    least_population: float  # they are at least this share of the population
    least_expected: float  # and at the usual rate, would have had this many outcomes


def find_unsupported(crossfit: CrossFit, pattern: int, X: Any) -> Unsupported:
    rows = _unsupported_rows(crossfit, pattern)
    return Unsupported(rows, describe_rows(X, rows, crossfit.sample.people))


def _unsupported_rows(crossfit: CrossFit, pattern: int) -> np.ndarray:
    """Rows far less likely to be observed than most, by the model and in fact, if they are many."""
    sample = crossfit.sample
    observed = sample.outcomes.observed[pattern]
    nobody = np.zeros_like(observed)
    if sample.outcomes.known_probability is not None:
        return nobody

    weight = sample.design.weight
    probability = crossfit[observation_task(pattern)].values.mean(axis=0)
    usual_rate = observed.mean()
    least_among_observed = probability[np.flatnonzero(observed)].min()
    # The thin tail of an ordinary logistic model meets none of these. The last is for a rigid
    # model, which may rank such rows lowest and still give them fair probabilities.
    criteria = [
        _Criterion(cut=usual_rate / 10, least_population=0.04, least_expected=8),
        _Criterion(cut=usual_rate / 100, least_population=0.005, least_expected=8),
        _Criterion(cut=least_among_observed, least_population=0.05, least_expected=25),
    ]
    for cut, least_population, least_expected in criteria:
        below = probability < cut
        if np.count_nonzero(below) * usual_rate < least_expected:
            continue
        if weight @ below >= least_population * weight.sum() and observed[below].mean() < cut:
            return below
    return nobody
