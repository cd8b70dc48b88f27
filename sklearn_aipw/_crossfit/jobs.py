"""One task in one fold: the piece of work that is handed to a worker."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn import config_context

from sklearn_aipw._crossfit.design_columns import RowDesign
from sklearn_aipw._crossfit.fitted import Fitted, fit_learner
from sklearn_aipw._crossfit.folds import Folds
from sklearn_aipw._crossfit.listening import listening
from sklearn_aipw._crossfit.nesting import final_step
from sklearn_aipw._crossfit.parallel import limit_threads
from sklearn_aipw._crossfit.prepare import Learner
from sklearn_aipw._crossfit.task import Task, TaskName
from sklearn_aipw._data.sample import Sample
from sklearn_aipw.exceptions import LearnerError

# Dask sends an argument to each worker once, and not with every job, if it is larger than this.
_SHARED_BY_DASK = 2**10  # bytes


@dataclass(frozen=True)
class Shared:
    """What every job needs. It is one object so that a cluster sends it to each worker once."""

    X: Any
    is_finite: bool  # checked once here, which spares a plain learner its own check in every fold
    design: RowDesign
    unit: np.ndarray | None  # None if the rows are independent
    folds: Folds
    tasks: dict[TaskName, Task]
    threads: int | None

    @classmethod
    def of(cls, sample: Sample, folds: Folds, tasks: Sequence[Task], threads: int | None) -> Self:
        X = sample.covariates
        is_float_array = isinstance(X, np.ndarray) and X.dtype.kind == "f"
        return cls(
            X=X,
            is_finite=is_float_array and bool(np.isfinite(X).all()),
            design=RowDesign.of(sample.design),
            unit=None if sample.unit_noun == "row" else sample.design.unit,
            folds=folds,
            tasks={task.name: task for task in tasks},
            threads=threads,
        )

    def __sizeof__(self) -> int:
        n_cells = self.X.shape[0] * self.X.shape[-1]
        return max(n_cells * np.dtype(float).itemsize, _SHARED_BY_DASK)


@dataclass(frozen=True)
class Job:
    task: TaskName
    fold: int
    awaited: list[Fitted]  # this fold's learners of the tasks that the task waits for


def run_job(shared: Shared, job: Job) -> tuple[Fitted, np.ndarray]:
    """The fitted learner, with its time and its warnings, and its predictions for the test rows."""
    task = shared.tasks[job.task]
    learner = task.learner
    assert isinstance(learner, Learner)

    # A step inside a nested learner may itself make values that are not finite.
    skips_check = shared.is_finite and not learner.is_nested
    # One thread gives the default learners the same digits for any n_jobs.
    threads = 1 if learner.is_adaptive else shared.threads

    start = time.perf_counter()
    with (
        listening() as heard,
        config_context(enable_metadata_routing=False, assume_finite=skips_check or None),
        limit_threads(threads),
    ):
        try:
            fitted, prediction = _fit_and_predict(shared, job, learner)
        except Exception as error:
            raise LearnerError(f"{_describe(shared, job, learner)}: {error}") from error
    fitted.seconds = time.perf_counter() - start
    fitted.warnings = list(dict.fromkeys(heard))
    return fitted, prediction


def _fit_and_predict(shared: Shared, job: Job, learner: Learner) -> tuple[Fitted, np.ndarray]:
    task = shared.tasks[job.task]
    fold = shared.folds[job.fold]
    in_training = fold.in_training(len(shared.design))
    if task.eligible is not None:
        in_training &= task.eligible

    X = visible_columns(shared.X, task)
    rows = np.flatnonzero(in_training)
    design = shared.design
    target = _target(shared, job)
    fitted = fit_learner(learner, X, target, rows, design.weight, shared.unit, design.stratum)
    return fitted, fitted.predict_rows(X, design, fold.test)


def _target(shared: Shared, job: Job) -> np.ndarray:
    task = shared.tasks[job.task]
    if isinstance(task.target, np.ndarray):
        return task.target
    every_row = np.arange(len(shared.design))
    predictions = []
    for name, fitted in zip(task.waits_for, job.awaited, strict=True):
        X = visible_columns(shared.X, shared.tasks[name])
        predictions.append(fitted.predict_rows(X, shared.design, every_row))
    return task.target(*predictions)


def visible_columns(X: Any, task: Task) -> Any:
    """The covariates that a task's learner sees."""
    if task.columns is None:
        return X
    return getattr(X, "iloc", X)[:, list(task.columns)]


def _describe(shared: Shared, job: Job, learner: Learner) -> str:
    kind = type(final_step(learner.template)).__name__
    text = f"{learner.name} ({kind}) failed in {shared.folds[job.fold]}"
    subject = shared.tasks[job.task].subject
    if subject is not None:
        text += f" for {subject}"
    return text
