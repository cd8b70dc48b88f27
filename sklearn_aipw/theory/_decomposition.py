"""The exact split of a fit's error into a sampling term and two remainders."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sklearn_aipw._data.labels import read_ids
from sklearn_aipw._data.sample import Sample
from sklearn_aipw._data.sampling import share_within_people
from sklearn_aipw._estimators.mean import AIPWMeanEstimator
from sklearn_aipw._stats.contributions import contributions, inverse_probability
from sklearn_aipw._targets.nuisances import Nuisances, observation_task, outcome_task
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
        Fitted to `study`, with one outcome, an observation model, and no weights or strata.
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
    crossfit = estimator.crossfit_
    sample = crossfit.sample
    _check_supported(sample, study)

    nuisances = Nuisances.of(crossfit, 0)
    true_inverse = inverse_probability(nuisances.observed, study.observation_probability, floor=0)
    oracle = contributions(nuisances.y, nuisances.observed, study.outcome_mean, true_inverse)
    learners_effect = sample.design.mean(nuisances.contributions().mean(axis=0) - oracle)

    # By fold and population row.
    weight = _weight_in(population, sample)
    prediction = crossfit.predict(outcome_task(0), population.X, weight)
    probability = crossfit.predict(observation_task(0), population.X, weight)
    probability = np.maximum(probability, nuisances.observation_model.task.floor)
    outcome_error = prediction - population.outcome_mean
    observation_error = probability - population.observation_probability

    # By fold.
    bias = np.average(outcome_error * observation_error / probability, axis=1, weights=weight)
    outcome_l2_error = np.sqrt(np.average(outcome_error**2, axis=1, weights=weight))
    observation_l2_error = np.sqrt(np.average(observation_error**2, axis=1, weights=weight))
    bound = outcome_l2_error * observation_l2_error / probability.min(axis=1)

    fold_weight = estimator.fold_results_["weight"]
    bias_remainder = float(np.average(bias, weights=fold_weight))
    return ErrorDecomposition(
        error=float(estimator.means().estimate[0] - study.mean),
        sampling=sample.design.mean(oracle) - study.mean,
        empirical_remainder=learners_effect - bias_remainder,
        bias_remainder=bias_remainder,
        outcome_l2_error=outcome_l2_error,
        observation_l2_error=observation_l2_error,
        bias_bound=float(np.average(bound, weights=fold_weight)),
    )


def _weight_in(population: Study, sample: Sample) -> np.ndarray:
    """By population row: its weight, if it were averaged as the sample was."""
    weight = np.ones(len(population.y))
    if sample.average == "person" and population.groups is not None:
        people = read_ids(population.groups, "groups", len(weight))
        return share_within_people(weight, people.codes)
    return weight


def _check_supported(sample: Sample, study: Study) -> None:
    outcomes = sample.outcomes
    has_design = sample.weighted or sample.design.stratum is not None
    if len(outcomes) > 1 or has_design or outcomes.known_probability is not None:
        raise ValueError(
            "estimator must be fitted to one outcome, without sample_weight, strata or "
            "observation_probability: those are unknown in the population."
        )
    if not np.array_equal(outcomes.values[0], study.y, equal_nan=True):
        raise ValueError(
            "estimator was not fitted to study.y. Pass the study that it was fitted to."
        )
