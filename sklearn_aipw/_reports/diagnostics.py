"""What an analyst should inspect before trusting an estimate."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sklearn_aipw._reports.checks import effective_sample_size, inverse_probability_check
from sklearn_aipw._reports.losses import observation_loss, outcome_loss
from sklearn_aipw._reports.support import unsupported_rows
from sklearn_aipw._stats.design import Cells, Design
from sklearn_aipw._stats.variance import weighted_means
from sklearn_aipw._targets.analysis import Analysis

_N_LISTED, _N_BINS = 5, 10


@dataclass(frozen=True)
class Diagnostics:
    """Signs of whether one outcome's estimate can be trusted, from held-out predictions.

    None of them verifies that outcomes are missing at random. With repeats, probabilities and
    losses are averaged over them. Read it from `AIPWMeanEstimator.diagnostics_`.

    Attributes
    ----------
    n_observed : int
        Rows with an outcome.
    probability_range_observed, probability_range_missing : tuple of float
        The lowest and highest observation probability among those rows, before the floor.
    unsupported : ndarray of bool
        The rows of a part of the population that is almost never observed, if there is one.
    unsupported_rule : str or None
        The covariate values that mark those rows, if one or two conditions do.
    largest_weights : dict
        From row position to ``1 / pi``, for the five largest.
    effective_sample_size : float
        Kish's number of observed people, under their weights divided by ``pi``.
    floor : float
        The lower bound on the probabilities.
    n_clipped, n_clipped_observed : int
        Rows below the floor, and the observed ones among them, whose weight it lowered.
    calibration : dict of ndarray
        For up to ten bins of probability: the ``predicted`` and ``observed`` shares, the latter's
        ``standard_error``, and ``n_rows``.
    mean_inverse_probability, mean_inverse_probability_z : float
        The mean of ``R / pi``, which should be 1, and its distance from 1 in standard errors.
    outcome_loss, outcome_loss_constant : float
        Mean squared error on the observed rows, of the outcome model and of a constant.
    reweighted_outcome_loss, reweighted_outcome_loss_constant : float
        The same, reweighted by ``1 / pi`` to the whole population, where the method needs it.
    observation_loss, observation_loss_constant : float
        Log loss of the observation model and of a constant.
    most_influential : dict
        From id to share of the variance, for five people (or clusters, or row positions).
    fold_estimates, repeat_estimates : ndarray
        The estimate from each fold, and from each repeat.
    estimates : dict
        ``complete_case``, ``regression_only``, ``weighting_only`` (normalised) and ``aipw``.

    Examples
    --------
    >>> from sklearn_aipw import AIPWMeanEstimator
    >>> from sklearn_aipw.datasets import load_nhefs
    >>> study = load_nhefs()
    >>> diagnostics = AIPWMeanEstimator(random_state=0).fit(study.data, study.target).diagnostics_
    >>> diagnostics.n_observed, round(diagnostics.estimates["complete_case"], 2)
    (1566, 2.64)
    """

    n_observed: int
    probability_range_observed: tuple[float, float]
    probability_range_missing: tuple[float, float]
    unsupported: np.ndarray = field(repr=False)
    unsupported_rule: str | None
    largest_weights: dict[int, float]
    effective_sample_size: float
    floor: float
    n_clipped: int
    n_clipped_observed: int
    calibration: dict[str, np.ndarray] = field(repr=False)
    mean_inverse_probability: float
    mean_inverse_probability_z: float
    outcome_loss: float
    outcome_loss_constant: float
    reweighted_outcome_loss: float
    reweighted_outcome_loss_constant: float
    observation_loss: float
    observation_loss_constant: float
    most_influential: dict[Any, float]
    fold_estimates: np.ndarray
    repeat_estimates: np.ndarray
    estimates: dict[str, float]


def diagnose(
    analysis: Analysis, fold_estimates: np.ndarray, rules: list[str | None]
) -> list[Diagnostics]:
    """One for each outcome. Outcomes with the same pattern share its part of the work."""
    mean, z, _ = inverse_probability_check(analysis, analysis.everyone)
    by_pattern = [
        _of_pattern(analysis, p)
        | {"mean_inverse_probability": mean[p].item(), "mean_inverse_probability_z": z[p].item()}
        for p in range(len(mean))
    ]
    by_fold = fold_estimates.reshape(len(analysis.folds), -1).T
    return [
        Diagnostics(
            **by_pattern[p],
            **_of_outcome(analysis, j),
            fold_estimates=by_fold[j],
            unsupported_rule=rules[p],
        )
        for j, p in enumerate(analysis.outcomes.pattern)
    ]


def _of_pattern(analysis: Analysis, pattern: int) -> dict[str, Any]:
    observed, clipped = analysis.outcomes.observed[pattern], analysis.clipped[pattern]
    probability = analysis.observation.predictions[pattern].mean(axis=0)
    inverse = analysis.inverse[pattern].mean(axis=0)
    loss, constant = observation_loss(analysis, pattern)
    return {
        "n_observed": int(observed.sum()),
        "probability_range_observed": _range(probability[observed]),
        "probability_range_missing": _range(probability[~observed]),
        "unsupported": unsupported_rows(analysis, pattern),
        "largest_weights": _largest(np.arange(len(inverse)), inverse),
        "effective_sample_size": effective_sample_size(analysis, pattern)[0],
        "floor": float(analysis.floor[pattern]),
        "n_clipped": int(clipped.sum()),
        "n_clipped_observed": int(np.sum(clipped & observed)),
        "calibration": _calibration(probability, observed, analysis.sample.design),
        "observation_loss": loss,
        "observation_loss_constant": constant,
    }


def _of_outcome(analysis: Analysis, outcome: int) -> dict[str, Any]:
    (y, prediction, inverse), weight = analysis.parts(outcome), analysis.sample.design.weight
    plain, reweighted = outcome_loss(analysis, outcome), outcome_loss(analysis, outcome, True)
    filled = np.nan_to_num(y)
    return {
        "outcome_loss": plain[0],
        "outcome_loss_constant": plain[1],
        "reweighted_outcome_loss": reweighted[0],
        "reweighted_outcome_loss_constant": reweighted[1],
        "most_influential": _largest(
            analysis.sample.units.names, analysis.variance_shares(outcome)
        ),
        "repeat_estimates": np.average(analysis.contributions[outcome], axis=1, weights=weight),
        "estimates": {
            "complete_case": float(np.average(filled, weights=weight * ~np.isnan(y))),
            "regression_only": float(np.average(prediction.mean(axis=0), weights=weight)),
            "weighting_only": float(np.average(filled, weights=weight * inverse.mean(axis=0))),
            "aipw": float(analysis.overall.estimate[outcome]),
        },
    }


def _range(values: np.ndarray) -> tuple[float, float]:
    return (float(values.min()), float(values.max())) if len(values) else (np.nan, np.nan)


def _largest(names: np.ndarray, values: np.ndarray) -> dict[Any, float]:
    top = np.argpartition(-values, min(_N_LISTED, len(values)) - 1)[:_N_LISTED]
    top = top[np.argsort(-values[top], kind="stable")]
    return dict(zip(names[top].tolist(), values[top].tolist(), strict=True))


def _calibration(
    probability: np.ndarray, observed: np.ndarray, design: Design
) -> dict[str, np.ndarray]:
    edges = np.quantile(probability, np.arange(1, _N_BINS) / _N_BINS)
    bins = np.searchsorted(edges, probability)
    bins = np.cumsum(np.bincount(bins) > 0)[bins] - 1  # ties leave some empty
    cells = Cells(design, bins)
    shares = weighted_means([1.0 * observed[None]], cells)
    columns = {
        "predicted": cells.mean(probability),
        "observed": shares.estimate,
        "standard_error": np.sqrt(shares.variance),
        "n_rows": np.bincount(bins),
    }
    return {name: values[cells.n_units > 0] for name, values in columns.items()}
