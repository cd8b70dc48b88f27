"""Held-out losses: squared error for the outcome, log loss for its observation."""

from typing import NamedTuple

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._targets.nuisances import Nuisances, observation_task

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


def relative_loss(crossfit: CrossFit) -> float:
    """The outcome models' mean relative loss, plus the observation models'."""
    outcomes = crossfit.sample.outcomes
    of_outcomes = [outcome_loss(crossfit, j).relative for j in range(len(outcomes))]
    of_patterns = [observation_loss(crossfit, p).relative for p in range(outcomes.n_patterns)]
    return float(np.mean(of_outcomes) + np.mean(of_patterns))
