"""Cross-fitting: every row is predicted by learners that were trained outside its fold."""

import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context

from sklearn_aipw._crossfit.fitted import Fitted, fit_learner
from sklearn_aipw._crossfit.folds import Fold
from sklearn_aipw._crossfit.nesting import final_step
from sklearn_aipw._crossfit.parallel import limit_threads, run, suits_threads, threads_per_job
from sklearn_aipw._crossfit.prepare import Learner
from sklearn_aipw._data.covariates import take_rows
from sklearn_aipw._data.messages import warn
from sklearn_aipw._data.outcomes import Outcomes
from sklearn_aipw._data.sample import Sample
from sklearn_aipw.exceptions import LearnerError


@dataclass(frozen=True)
class HeldOut:
    """One learner's work on each of its targets: the outcomes, or their patterns of observation."""

    predictions: np.ndarray  # target, repeat, row
    fits: list[list[Fitted]]  # target, fold


@dataclass(frozen=True)
class _Data:
    """What every task needs. It is one object so that a cluster sends it to each worker once."""

    X: Any
    finite: bool  # checked once here, which spares a plain learner its own check in every fold
    outcomes: Outcomes
    weight: np.ndarray
    unit: np.ndarray | None
    folds: list[Fold]
    learners: dict[str, Learner]
    threads: int | None

    def __sizeof__(self) -> int:
        return max(8 * self.X.shape[0] * self.X.shape[-1], 2**10)  # Dask shares what exceeds 1 kB


def cross_fit(
    X: Any,
    sample: Sample,
    folds: list[Fold],
    learners: list[Learner],
    *,
    n_jobs: int | None,
    verbose: bool,
) -> tuple[HeldOut, HeldOut]:
    """The held-out outcome predictions and observation probabilities."""
    outcomes, n_repeats = sample.outcomes, folds[-1].repeat + 1
    named = {learner.name: learner for learner in learners}
    n_targets = {"observation_model": len(outcomes.observed), "outcome_model": len(outcomes)}
    tasks = [
        (name, t, k) for name in named for t in range(n_targets[name]) for k in range(len(folds))
    ]
    unit = None if sample.unit_noun == "row" else sample.design.unit
    finite = isinstance(X, np.ndarray) and X.dtype.kind == "f" and bool(np.isfinite(X).all())
    data = _Data(
        X, finite, outcomes, sample.design.weight, unit, folds, named, threads_per_job(n_jobs)
    )
    threaded = all(suits_threads(learner.template, X) for learner in learners)
    results = run(_fit_and_predict, data, tasks, n_jobs, verbose, threaded)
    for category, message in dict.fromkeys(w for fitted, _ in results for w in fitted.warnings):
        warn([message], category)  # those raised in a worker process would otherwise be lost

    held_out = {
        name: HeldOut(np.empty((n, n_repeats, sample.n_rows)), [[] for _ in range(n)])
        for name, n in n_targets.items()
    }
    for (name, target, k), (fitted, prediction) in zip(tasks, results, strict=True):
        held_out[name].predictions[target, folds[k].repeat, folds[k].test] = prediction
        held_out[name].fits[target].append(fitted)
    if outcomes.known_probability is not None:
        held_out["observation_model"].predictions[:] = outcomes.known_probability[:, None]
    return held_out["outcome_model"], held_out["observation_model"]


def _fit_and_predict(data: _Data, task: tuple[str, int, int]) -> tuple[Fitted, np.ndarray]:
    name, target, k = task
    learner, fold, outcomes = data.learners[name], data.folds[k], data.outcomes
    in_training = fold.in_training(len(data.weight))
    if name == "outcome_model":
        y = outcomes.values[target]
        in_training &= outcomes.observed[outcomes.pattern[target]]
    else:
        y, target = outcomes.observed[target], outcomes.with_pattern(target)[0]

    start, unchecked = time.perf_counter(), (data.finite and not learner.is_nested) or None
    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        config_context(enable_metadata_routing=False, assume_finite=unchecked),
        limit_threads(1 if learner.is_adaptive else data.threads),  # the same digits for any n_jobs
    ):
        try:
            rows = np.flatnonzero(in_training)
            fitted = fit_learner(learner, data.X, y, rows, data.weight, data.unit)
            prediction = fitted.predict(take_rows(data.X, fold.test), data.weight[fold.test])
        except Exception as error:
            label = type(final_step(learner.template)).__name__
            where = f"{fold} for {outcomes.describe(target)}" if len(outcomes) > 1 else fold
            raise LearnerError(f"{name} ({label}) failed in {where}: {error}") from error
    fitted.seconds = time.perf_counter() - start
    fitted.warnings = list(dict.fromkeys((w.category, str(w.message)) for w in caught))
    return fitted, prediction
