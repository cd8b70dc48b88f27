"""Held-out losses: squared error for the outcome, log loss for its observation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn import config_context

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._crossfit.given_rows import GivenRows
from sklearn_aipw._crossfit.listening import listening
from sklearn_aipw._crossfit.task import TaskName
from sklearn_aipw._targets.nuisances import Nuisances, observation_task, outcome_task

# Keeps the loss of a confident mistake finite.
_LEAST_PROBABILITY = 1e-15


class Loss(NamedTuple):
    """A learner's mean loss, and that of the best constant prediction."""

    learner: float
    constant: float

    @property
    def relative(self) -> float:
        """The first over the second, which is free of the outcome's units."""
        if self.constant > 0:
            return self.learner / self.constant
        return 0.0


def log_losses(observed: np.ndarray, probability: np.ndarray | float) -> np.ndarray:
    """``-log`` of the probability given to what happened."""
    of_what_happened = np.where(observed, probability, 1 - probability)
    return -np.log(np.maximum(of_what_happened, _LEAST_PROBABILITY))


def outcome_loss(crossfit: CrossFit, outcome: int, reweighted: bool = False) -> Loss:
    """On the observed rows, or on those reweighted by ``1 / pi`` to stand for everyone."""
    design = crossfit.sample.design
    nuisances = Nuisances.of(crossfit, outcome)
    counts = nuisances.observed
    if reweighted:
        counts = nuisances.inverse.mean(axis=0)

    # Measured from an observed value, a constant outcome has a loss of exactly zero.
    y = np.where(nuisances.observed, nuisances.y - np.nanmin(nuisances.y), 0)
    of_constant = (y - design.mean(y, times=counts)) ** 2
    of_learner = np.mean(nuisances.residuals() ** 2, axis=0)
    return Loss(design.mean(of_learner, times=counts), design.mean(of_constant, times=counts))


def observation_loss(crossfit: CrossFit, pattern: int) -> Loss:
    design = crossfit.sample.design
    observed = crossfit.sample.outcomes.observed[pattern]
    probability = crossfit[observation_task(pattern)].values
    of_learner = log_losses(observed, probability).mean(axis=0)
    of_constant = log_losses(observed, design.mean(observed))
    return Loss(design.mean(of_learner), design.mean(of_constant))


def relative_loss(crossfit: CrossFit, given: GivenRows) -> float:
    """On the given rows: the outcome models' mean relative loss, plus the observation models'."""
    pattern = crossfit.sample.outcomes.pattern
    _, first_outcome = np.unique(pattern, return_index=True)
    # The learners' own warnings were passed on when they were fitted.
    with listening(), config_context(enable_metadata_routing=False):
        of_outcomes = [_given_outcome_loss(crossfit, given, j) for j in range(len(pattern))]
        of_patterns = [_given_observation_loss(crossfit, given, j) for j in first_outcome.tolist()]
    outcome_part = np.mean([loss.relative for loss in of_outcomes])
    return float(outcome_part + np.mean([loss.relative for loss in of_patterns]))


def _given_outcome_loss(crossfit: CrossFit, given: GivenRows, outcome: int) -> Loss:
    y = given.outcomes.values[outcome]
    weight = given.design.weight * given.outcomes.is_observed(outcome)
    if not weight.any():
        raise ValueError(
            f"{given.outcomes.describe(outcome)} is observed in none of the rows to be scored. "
            "Score more rows, as by using fewer folds."
        )
    y = np.where(weight > 0, y, np.nanmin(y))
    of_learner = _by_unseen_folds(
        crossfit, outcome_task(outcome), given, lambda rows, predicted: (y[rows] - predicted) ** 2
    )
    y = y - y.min()  # so that a constant outcome has a loss of exactly zero
    of_constant = (y - np.average(y, weights=weight)) ** 2
    return Loss(np.average(of_learner, weights=weight), np.average(of_constant, weights=weight))


def _given_observation_loss(crossfit: CrossFit, given: GivenRows, outcome: int) -> Loss:
    weight = given.design.weight
    observed = given.outcomes.is_observed(outcome)
    task = observation_task(crossfit.sample.outcomes.pattern[outcome])
    of_constant = log_losses(observed, np.average(observed, weights=weight))
    if crossfit[task].fits:
        of_learner = _by_unseen_folds(
            crossfit, task, given, lambda rows, predicted: log_losses(observed[rows], predicted)
        )
    elif given.outcomes.known_probability is not None:
        known = given.outcomes.known_probability[given.outcomes.pattern[outcome]]
        of_learner = log_losses(observed, known)
    else:
        of_learner = of_constant  # there is no learner to score
    return Loss(np.average(of_learner, weights=weight), np.average(of_constant, weights=weight))


def _by_unseen_folds(
    crossfit: CrossFit,
    task: TaskName,
    given: GivenRows,
    loss: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """By row: ``loss(rows, predictions)``, averaged over the folds that never saw its person."""
    total = np.zeros(len(given.design))
    n_folds = np.zeros(len(given.design))
    for fold, fit in zip(crossfit.folds, crossfit[task].fits, strict=True):
        rows = given.unseen_in(fold)
        if len(rows):
            total[rows] += loss(rows, fit.predict_rows(given.X, given.design, rows))
            n_folds[rows] += 1
    return total / n_folds
