"""Held-out losses: squared error for the outcome, log loss for its observation."""

import numpy as np

from sklearn_aipw._targets.analysis import Analysis


def squared_errors(y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """Zero where the outcome was not observed."""
    return np.where(np.isnan(y), 0, y - prediction) ** 2


def log_losses(observed: np.ndarray, probability: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(np.where(observed, probability, 1 - probability), 1e-15))


def outcome_loss(analysis: Analysis, outcome: int, reweighted: bool = False) -> tuple[float, float]:
    """The learner's loss and the best constant's, on the observed rows or reweighted to all."""
    y, prediction, inverse = analysis.parts(outcome)
    weight = analysis.sample.design.weight * (inverse.mean(axis=0) if reweighted else ~np.isnan(y))
    centred = np.nan_to_num(y - np.nanmin(y))
    constant = (centred - np.average(centred, weights=weight)) ** 2
    learner = squared_errors(y, prediction).mean(axis=0)
    return float(np.average(learner, weights=weight)), float(np.average(constant, weights=weight))


def observation_loss(analysis: Analysis, pattern: int) -> tuple[float, float]:
    """The learner's loss and the best constant's."""
    observed, weight = analysis.outcomes.observed[pattern], analysis.sample.design.weight
    learner = log_losses(observed, analysis.observation.predictions[pattern]).mean(axis=0)
    constant = log_losses(observed, np.average(observed, weights=weight))
    return float(np.average(learner, weights=weight)), float(np.average(constant, weights=weight))


def relative_loss(analysis: Analysis) -> float:
    """Each learner's loss over a constant's, so that the outcome's units do not matter, summed."""
    outcomes = analysis.outcomes
    by_learner = (
        [outcome_loss(analysis, j) for j in range(len(outcomes))],
        [observation_loss(analysis, p) for p in range(len(outcomes.observed))],
    )
    ratios = ([loss / base if base > 0 else 0 for loss, base in pairs] for pairs in by_learner)
    return float(sum(map(np.mean, ratios)))
