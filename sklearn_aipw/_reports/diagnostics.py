"""What an analyst should inspect before trusting an estimate."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sklearn_aipw._reports.findings import Findings
from sklearn_aipw._reports.fold_results import fold_means
from sklearn_aipw._reports.losses import observation_loss, outcome_loss
from sklearn_aipw._reports.overall import Overall
from sklearn_aipw._reports.weights import MeanWeight, effective_people, mean_weight
from sklearn_aipw._stats.cells import Cells
from sklearn_aipw._stats.design import Design
from sklearn_aipw._stats.variance import weighted_means
from sklearn_aipw._targets.nuisances import Nuisances

_N_LISTED = 5
_N_BINS = 10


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
    remainder : float
        The measured product bias before any correction, in the outcome's units: positive if plain
        AIPW is too high. It is 0 if none showed, and NaN under ``remainder="ignore"``.
    remainder_columns : tuple of str
        The columns that carry it, as the warnings name them.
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
    remainder: float
    remainder_columns: tuple[str, ...]
    most_influential: dict[Any, float]
    fold_estimates: np.ndarray
    repeat_estimates: np.ndarray
    estimates: dict[str, float]


def diagnose(overall: Overall, findings: Findings) -> list[Diagnostics]:
    """By outcome."""
    crossfit = overall.crossfit
    weights = mean_weight(crossfit, overall.everyone.cells)
    outcomes = range(len(crossfit.sample.outcomes))
    return [_of_outcome(overall, findings, weights, outcome) for outcome in outcomes]


def _of_outcome(
    overall: Overall, findings: Findings, weights: MeanWeight, outcome: int
) -> Diagnostics:
    crossfit = overall.crossfit
    sample = crossfit.sample
    design = sample.design
    pattern = sample.outcomes.pattern[outcome]
    nuisances = Nuisances.of(crossfit, outcome)

    observed = nuisances.observed
    clipped = nuisances.observation_model.clipped
    probability = nuisances.probability.mean(axis=0)
    inverse = nuisances.inverse.mean(axis=0)
    contributions = nuisances.contributions()
    y = np.where(observed, nuisances.y, 0)

    plain_loss = outcome_loss(crossfit, outcome)
    reweighted_loss = outcome_loss(crossfit, outcome, reweighted=True)
    log_loss = observation_loss(crossfit, pattern)
    n_effective, _ = effective_people(crossfit, pattern)

    return Diagnostics(
        n_observed=int(observed.sum()),
        probability_range_observed=_range(probability[observed]),
        probability_range_missing=_range(probability[~observed]),
        unsupported=findings.unsupported[pattern].rows,
        unsupported_rule=findings.unsupported[pattern].rule,
        largest_weights=_largest(np.arange(sample.n_rows), inverse),
        effective_sample_size=n_effective,
        floor=nuisances.observation_model.task.floor,
        n_clipped=int(clipped.sum()),
        n_clipped_observed=int(np.sum(clipped & observed)),
        calibration=_calibration(probability, observed, design),
        mean_inverse_probability=weights.mean[pattern].item(),
        mean_inverse_probability_z=weights.z[pattern].item(),
        outcome_loss=plain_loss.learner,
        outcome_loss_constant=plain_loss.constant,
        reweighted_outcome_loss=reweighted_loss.learner,
        reweighted_outcome_loss_constant=reweighted_loss.constant,
        observation_loss=log_loss.learner,
        observation_loss_constant=log_loss.constant,
        remainder=findings.remainders[outcome].bias,
        remainder_columns=findings.remainders[outcome].columns,
        most_influential=_largest(sample.units.names, overall.variance_shares(outcome)),
        fold_estimates=fold_means(contributions, design.weight, crossfit.folds),
        repeat_estimates=np.array([design.mean(repeat) for repeat in contributions]),
        estimates={
            "complete_case": design.mean(y, times=observed),
            "regression_only": design.mean(nuisances.prediction.mean(axis=0)),
            "weighting_only": design.mean(y, times=inverse),
            "aipw": float(overall.influence.estimate[outcome]),
        },
    )


def _range(values: np.ndarray) -> tuple[float, float]:
    if not len(values):
        return np.nan, np.nan
    return float(values.min()), float(values.max())


def _largest(names: np.ndarray, values: np.ndarray) -> dict[Any, float]:
    """From name to value, for the largest few, in order."""
    n_listed = min(_N_LISTED, len(values))
    top = np.argpartition(-values, n_listed - 1)[:n_listed]
    top = top[np.argsort(-values[top], kind="stable")]
    return dict(zip(names[top].tolist(), values[top].tolist(), strict=True))


def _calibration(
    probability: np.ndarray, observed: np.ndarray, design: Design
) -> dict[str, np.ndarray]:
    edges = np.quantile(probability, np.arange(1, _N_BINS) / _N_BINS)
    bins = np.searchsorted(edges, probability)
    # Ties leave some bins empty. The others are numbered again, without gaps.
    new_number = np.cumsum(np.bincount(bins) > 0) - 1
    bins = new_number[bins]

    cells = Cells(design, bins)
    shares = weighted_means([observed[None].astype(float)], cells)
    has_weight = cells.n_units > 0
    return {
        "predicted": cells.mean(probability)[has_weight],
        "observed": shares.estimate[has_weight],
        "standard_error": np.sqrt(shares.variance)[has_weight],
        "n_rows": np.bincount(bins)[has_weight],
    }
