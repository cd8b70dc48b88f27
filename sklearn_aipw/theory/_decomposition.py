"""The exact split of a fit's error into a sampling term and two remainders."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sklearn_aipw._data.labels import read_ids
from sklearn_aipw._estimators.mean import AIPWMeanEstimator
from sklearn_aipw._stats.contributions import contributions, inverse_probability
from sklearn_aipw._targets.analysis import Analysis
from sklearn_aipw.datasets import Study


@dataclass(frozen=True)
class ErrorDecomposition:
    """``error == sampling + empirical_remainder + bias_remainder``, to rounding.

    Attributes
    ----------
    error : float
        The estimate minus the true mean.
    sampling : float
        The error that the true functions would have made on this sample.
    empirical_remainder : float
        How far the learners' effect on the held-out rows is from their effect on the population.
        Cross-fitting makes it small.
    bias_remainder : float
        ``E[(pi_hat - pi) (m_hat - m) / pi_hat]``, averaged over folds. Only better learners make
        it small.
    outcome_l2_error, observation_l2_error : ndarray
        The population L2 error of each fold's learner, the probabilities after the floor.
    bias_bound : float
        The Cauchy-Schwarz bound on the bias remainder: the product of the two L2 errors over the
        smallest fitted probability, averaged over folds.

    Examples
    --------
    >>> from sklearn_aipw import AIPWMeanEstimator
    >>> from sklearn_aipw.datasets import make_quadratic
    >>> from sklearn_aipw.theory import decompose_error
    >>> study, population = make_quadratic(random_state=0), make_quadratic(20_000, random_state=1)
    >>> aipw = AIPWMeanEstimator(random_state=0).fit(study.X, study.y)
    >>> parts = decompose_error(aipw, study, population)
    >>> abs(parts.bias_remainder) <= parts.bias_bound
    True
    """

    error: float
    sampling: float
    empirical_remainder: float
    bias_remainder: float
    outcome_l2_error: np.ndarray
    observation_l2_error: np.ndarray
    bias_bound: float


def decompose_error(
    estimator: AIPWMeanEstimator, study: Study, population: Study
) -> ErrorDecomposition:
    """Split the error of a fit to a simulated study into its three sources.

    Parameters
    ----------
    estimator : AIPWMeanEstimator
        Fitted to `study`, with one outcome, an observation model and no ``sample_weight``.
    study : Study
        The sample with its truth, such as one from `sklearn_aipw.datasets`.
    population : Study
        A large fresh draw of the same kind, over which expectations are taken. Its outcomes are
        not used. Its Monte Carlo error moves a little between the two remainders, not their sum.

    Returns
    -------
    ErrorDecomposition
        The three terms, each learner's L2 error and the bound on the bias.

    Examples
    --------
    >>> from sklearn_aipw import AIPWMeanEstimator
    >>> from sklearn_aipw.datasets import make_quadratic
    >>> from sklearn_aipw.theory import decompose_error
    >>> study, population = make_quadratic(random_state=0), make_quadratic(20_000, random_state=1)
    >>> aipw = AIPWMeanEstimator(random_state=0).fit(study.X, study.y)
    >>> parts = decompose_error(aipw, study, population)
    >>> terms = parts.sampling + parts.empirical_remainder + parts.bias_remainder
    >>> abs(terms - parts.error) < 1e-12
    True
    """
    check_is_fitted(estimator)
    analysis = estimator._analysis
    _check_supported(analysis, study)
    y, weight = analysis.outcomes.values[0], analysis.sample.design.weight
    inverse = inverse_probability(~np.isnan(y), study.observation_probability, 0)
    oracle = contributions(y, study.outcome_mean, inverse)
    effect = np.average(analysis.contributions[0].mean(axis=0) - oracle, weights=weight)

    by_fold = [_on_population(analysis, k, population) for k in range(len(analysis.folds))]
    bias, outcome_error, observation_error, bound = np.array(by_fold).T
    fold_weight = estimator.fold_results_["weight"]
    bias_remainder = float(np.average(bias, weights=fold_weight))
    return ErrorDecomposition(
        error=float(analysis.overall.estimate[0] - study.mean),
        sampling=float(np.average(oracle, weights=weight) - study.mean),
        empirical_remainder=float(effect - bias_remainder),
        bias_remainder=bias_remainder,
        outcome_l2_error=outcome_error,
        observation_l2_error=observation_error,
        bias_bound=float(np.average(bound, weights=fold_weight)),
    )


def _on_population(analysis: Analysis, fold: int, population: Study) -> list[float]:
    """One fold's bias, its two L2 errors and its bound."""
    weight = np.ones(len(population.y))
    if analysis.sample.average == "person" and population.groups is not None:
        person = read_ids(population.groups, "groups", len(weight)).codes
        weight /= np.bincount(person)[person]
    fitted_probability = analysis.observation.fits[0][fold].predict(population.X, weight)
    fitted_probability = np.maximum(fitted_probability, analysis.floor[0])
    errors = (
        analysis.outcome.fits[0][fold].predict(population.X, weight) - population.outcome_mean,
        fitted_probability - population.observation_probability,
    )
    bias = np.average(errors[0] * errors[1] / fitted_probability, weights=weight)
    norms = [np.sqrt(np.average(error**2, weights=weight)) for error in errors]
    return [bias, *norms, norms[0] * norms[1] / fitted_probability.min()]


def _check_supported(analysis: Analysis, study: Study) -> None:
    outcomes = analysis.outcomes
    if len(outcomes) > 1 or analysis.sample.weighted or outcomes.known_probability is not None:
        raise ValueError(
            "estimator must be fitted to one outcome, without sample_weight or "
            "observation_probability: those are unknown in the population."
        )
    if not np.array_equal(outcomes.values[0], study.y, equal_nan=True):
        raise ValueError(
            "estimator was not fitted to study.y. Pass the study that it was fitted to."
        )
