"""In each training fold, learn what to add to the outcome model's held-out predictions."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context

from sklearn_aipw._crossfit.crossfit import Correction, CrossFit
from sklearn_aipw._crossfit.design_columns import DesignColumns, RowDesign
from sklearn_aipw._crossfit.fitted import Fitted
from sklearn_aipw._crossfit.folds import Fold
from sklearn_aipw._crossfit.listening import listening
from sklearn_aipw._crossfit.nesting import final_step, preprocessed, preprocessing
from sklearn_aipw._crossfit.parallel import limit_threads, run
from sklearn_aipw._data.covariates import read_covariates, take_rows
from sklearn_aipw._data.ranks import rank_columns
from sklearn_aipw._stats.contributions import bias_removed, inverse_probability
from sklearn_aipw._stats.remainder.allowance import bias_left
from sklearn_aipw._stats.remainder.components import Component, background, fit_components
from sklearn_aipw._stats.remainder.grid import Grid, RankedColumn
from sklearn_aipw._stats.remainder.pairs import Residuals
from sklearn_aipw._stats.remainder.search import Search, rows_to_search
from sklearn_aipw._stats.remainder.smoother import smooth
from sklearn_aipw._targets.nuisances import Nuisances
from sklearn_aipw._targets.remainder.screen import weight_column
from sklearn_aipw.learners import AdaptiveClassifier, AdaptiveRegressor


@dataclass(frozen=True)
class _Shared:
    X: Any
    columns: list[RankedColumn] | None  # None if each fold's preprocessing makes its own
    y: np.ndarray
    observed: np.ndarray
    design: RowDesign
    unit: np.ndarray
    hand: np.ndarray
    floor: float


@dataclass(frozen=True)
class _Job:
    fold: Fold
    outcome_model: Fitted
    observation_model: Fitted
    seed: tuple[int, int]


@dataclass(frozen=True)
class _Result:
    broad: np.ndarray  # by test row: the default learner's part of the correction
    fine: np.ndarray  # by test row: the smoother's part
    bias_by_column: Counter[str]


def seen_by(outcome_model: Fitted, X: Any) -> Any:
    """What a pipeline drops may be anything, even a function of the outcome, and is not used."""
    with listening(), config_context(enable_metadata_routing=False):
        return read_covariates(preprocessed(outcome_model.model, X))


def learn_correction(
    crossfit: CrossFit,
    nuisances: Nuisances,
    X: Any,
    hand: np.ndarray,
    seed: int,
    n_jobs: int | None,
) -> tuple[Correction, Counter[str]]:
    """The correction, and how much of the bias each column carries."""
    folds = crossfit.folds
    outcome_models = nuisances.outcome_model.fits
    observation_models = nuisances.observation_model.fits
    has_preprocessing = any(preprocessing(fit.model) is not None for fit in outcome_models)
    shared = _Shared(
        X=X,
        columns=None if has_preprocessing else rank_columns(X),
        y=nuisances.y,
        observed=nuisances.observed,
        design=RowDesign.of(crossfit.sample.design),
        unit=crossfit.sample.design.unit,
        hand=hand,
        floor=nuisances.observation_model.task.floor,
    )
    jobs = [
        _Job(fold, outcome_models[k], observation_models[k], (seed, k))
        for k, fold in enumerate(folds)
    ]
    results = run(_run_job, shared, jobs, n_jobs, bar=None)

    broad = np.empty_like(nuisances.prediction)
    fine = np.empty_like(broad)
    by_column: Counter[str] = Counter()
    for fold, result in zip(folds, results, strict=True):
        broad[fold.repeat, fold.test] = result.broad
        fine[fold.repeat, fold.test] = result.fine
        by_column += result.bias_by_column

    left = bias_left(
        removed=bias_removed(nuisances.inverse, fine),
        prediction=nuisances.prediction.mean(axis=0),
        probability=nuisances.probability.mean(axis=0),
        design=crossfit.sample.design,
    )
    return Correction(broad + fine, left), by_column


def _run_job(shared: _Shared, job: _Job) -> _Result:
    # The learners' own warnings were passed on when they were fitted.
    with (
        listening(),
        config_context(enable_metadata_routing=False),
        limit_threads(1),
    ):
        return _in_fold(shared, job)


def _in_fold(shared: _Shared, job: _Job) -> _Result:
    """The residuals are those of this fold's learners on their own training rows.

    The other folds' held-out residuals would not do: their learners saw this fold's outcomes.
    """
    rng = np.random.default_rng(job.seed)
    test = job.fold.test
    train = np.flatnonzero(job.fold.in_training(len(shared.y)))
    observed_train = train[shared.observed[train]]
    X = seen_by(job.outcome_model, shared.X)
    columns = rank_columns(X) if shared.columns is None else shared.columns
    searched = rows_to_search(train, rng)
    if not columns or not shared.design.weight[searched].any():
        return _Result(np.zeros(len(test)), np.zeros(len(test)), Counter())

    prediction = _predict(job.outcome_model, shared, observed_train)
    broad = _broad_structure(shared, job, X, shared.y - prediction, observed_train)
    prediction += broad

    grid = Grid(columns + weight_column(shared.design.weight), searched)
    search = Search(grid, _residuals(shared, job, prediction, searched))
    search.refine()
    found = fit_components(search, rng)
    components = found + background(search)
    if not components:
        return _Result(broad[test], np.zeros(len(test)), Counter())

    fine = smooth(grid, components, shared.y - prediction, observed_train, test, rng)
    return _Result(broad[test], fine, bias_by_column(grid, found))


def _broad_structure(
    shared: _Shared, job: _Job, X: Any, residual: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """By row: the curves and products that a user's learner missed, found by the default one.

    The smoother takes what it sees for fine structure that it has shrunk, and would inflate these.
    """
    if isinstance(final_step(job.outcome_model.model), AdaptiveRegressor | AdaptiveClassifier):
        return np.zeros(len(residual))
    weights = RowDesign(shared.design.weight)
    X = DesignColumns.of(X, weights[rows]).added_to(X, weights)
    learner = AdaptiveRegressor(random_state=job.seed[0])
    return learner.fit(take_rows(X, rows), residual[rows], groups=shared.unit[rows]).predict(X)


def _residuals(shared: _Shared, job: _Job, prediction: np.ndarray, rows: np.ndarray) -> Residuals:
    observed = shared.observed[rows]
    # R / pi is 0 on an unobserved row, whatever its probability.
    probability = _predict(job.observation_model, shared, rows[observed])
    return Residuals.of(
        y=shared.y[rows],
        observed=observed,
        prediction=prediction[rows],
        inverse=inverse_probability(observed, probability[rows], shared.floor),
        weight=shared.design.weight[rows],
        hand=shared.hand[rows],
    )


def _predict(fitted: Fitted, shared: _Shared, rows: np.ndarray) -> np.ndarray:
    """By row, and 0 outside the given ones."""
    prediction = np.zeros(len(shared.y))
    if len(rows):
        prediction[rows] = fitted.predict_rows(shared.X, shared.design, rows)
    return prediction


def bias_by_column(grid: Grid, components: list[Component]) -> Counter[str]:
    """By name: the size of the components that a column takes part in."""
    total: Counter[str] = Counter()
    for component in components:
        total.update({grid.columns[j].name: abs(component.bias) for j, _ in component.division})
    return total
