"""Cross-fitting: every row is predicted by learners that were trained outside its fold.

References
----------
Chernozhukov and others (2018). Double/debiased machine learning for treatment and structural
parameters. The Econometrics Journal 21, C1-C68.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from sklearn_aipw._crossfit.fingerprints import fingerprints
from sklearn_aipw._crossfit.fitted import Fitted
from sklearn_aipw._crossfit.folds import Folds
from sklearn_aipw._crossfit.jobs import Job, Shared, run_job, visible_columns
from sklearn_aipw._crossfit.listening import pass_on
from sklearn_aipw._crossfit.parallel import progress_bar, run, threads_per_job
from sklearn_aipw._crossfit.task import Task, TaskName, in_stages
from sklearn_aipw._data.sample import Sample
from sklearn_aipw._stats.contributions import inverse_probability


@dataclass(frozen=True)
class HeldOut:
    """One task's held-out predictions, and the learners that made them."""

    task: Task
    values: np.ndarray  # repeat, row
    fits: list[Fitted]  # by fold; none if the values were known

    @cached_property
    def inverse(self) -> np.ndarray:
        """``R / max(pi, floor)`` by repeat and row, for a task that predicts a flag ``R``."""
        flag = np.asarray(self.task.target)
        return inverse_probability(flag, self.values, self.task.floor)

    @cached_property
    def clipped(self) -> np.ndarray:
        """By row: whether its probability fell below the floor in any repeat."""
        return self.values.min(axis=0) < self.task.floor


@dataclass(frozen=True)
class Correction:
    """What is added to a task's held-out values against the product bias."""

    values: np.ndarray  # repeat, row
    bias_left: np.ndarray  # by row: its mean is the bias that is likely left


@dataclass(frozen=True)
class CrossFit:
    """Every task's held-out values and fitted learners. The covariates are not kept."""

    sample: Sample
    folds: Folds
    held_out: dict[TaskName, HeldOut]
    corrections: dict[TaskName, Correction] = field(default_factory=dict)
    fingerprints: np.ndarray | None = None  # by row: of its covariates

    def __getitem__(self, name: TaskName) -> HeldOut:
        return self.held_out[name]

    def predict(
        self, name: TaskName, X: Any, weight: np.ndarray, stratum: np.ndarray | None = None
    ) -> np.ndarray:
        """By fold and row: what a task's learners predict for new rows.

        `X` has the caller's own columns. Those that were added from the design are added again
        here, from `weight` and `stratum` by row, on the scale and in the numbering of the fit.
        """
        held_out = self[name]
        X = visible_columns(X, held_out.task)
        return np.array([fit.predict(X, weight, stratum) for fit in held_out.fits])


def cross_fit(
    tasks: Sequence[Task],
    sample: Sample,
    folds: Folds,
    *,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> CrossFit:
    """Fit every task in every fold, and predict that fold's test rows."""
    held_out = {task.name: _unfitted(task, sample, folds) for task in tasks}
    to_fit = [task for task in tasks if not isinstance(task.learner, np.ndarray)]
    shared = Shared.of(sample, folds, to_fit, threads_per_job(n_jobs))

    with progress_bar(len(to_fit) * len(folds), verbose) as bar:
        for stage in in_stages(to_fit):
            jobs = [
                Job(task.name, k, [held_out[name].fits[k] for name in task.waits_for])
                for task, k in product(stage, range(len(folds)))
            ]
            results = run(run_job, shared, jobs, n_jobs, bar)
            for job, (fitted, prediction) in zip(jobs, results, strict=True):
                fold = folds[job.fold]
                held_out[job.task].values[fold.repeat, fold.test] = prediction
                held_out[job.task].fits.append(fitted)

    # Warnings that were raised in a worker process would otherwise be lost.
    fits = [fit for each in held_out.values() for fit in each.fits]
    pass_on(heard for fit in fits for heard in fit.warnings)
    return CrossFit(
        sample.without_covariates(), folds, held_out, fingerprints=fingerprints(sample.covariates)
    )


def _unfitted(task: Task, sample: Sample, folds: Folds) -> HeldOut:
    values = np.empty((folds.n_repeats, sample.n_rows))
    if isinstance(task.learner, np.ndarray):
        values[:] = task.learner
    return HeldOut(task, values, [])
