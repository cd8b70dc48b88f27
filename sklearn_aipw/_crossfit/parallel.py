"""Run the fits through joblib: one flat list, on whichever backend the caller has chosen."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any
from warnings import catch_warnings

import numpy as np
from joblib import cpu_count, effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

_ATTEMPTS = 3
# From these sizes on, two threads are as quick as two processes that are already running.
_ROWS_FOR_THREADS = {
    "Adaptive": 100_000,
    "RandomForest": 10_000,
    "ExtraTrees": 10_000,
    "LGBM": 10_000,
}


def threads_per_job(n_jobs: int | None) -> int | None:
    """Each job's share of the cores, or None for one job, which may have them all."""
    n_workers = effective_n_jobs(n_jobs)
    return None if n_workers == 1 else max(cpu_count() // n_workers, 1)


def limit_threads(threads: int | None) -> AbstractContextManager:
    """At most this many BLAS and OpenMP threads. A lower limit that is in force stays."""
    if threads is None:
        return nullcontext()
    limits = {pool.prefix: min(pool.num_threads, threads) for pool in _pools().lib_controllers}
    return _pools().limit(limits=limits)


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()  # finding the libraries takes milliseconds


class _ParallelWithBar(Parallel):
    """joblib calls `print_progress` under every backend; not every one can return a generator."""

    bar: Any = None

    def print_progress(self) -> None:
        self.show(self.n_completed_tasks)

    def show(self, n_done: int) -> None:
        if self.bar is not None:
            with self.bar.get_lock():
                self.bar.update(max(n_done - self.bar.n, 0))


def suits_threads(model: Any, X: Any) -> bool:
    """Whether a fit is nearly all compiled code, so that no worker process need be started."""
    numeric = isinstance(X, np.ndarray) and X.dtype.kind == "f"
    name = type(model).__name__
    return numeric and any(name.startswith(k) and len(X) >= n for k, n in _ROWS_FOR_THREADS.items())


def run(
    function: Callable,
    shared: Any,
    tasks: Sequence[Any],
    n_jobs: int | None,
    verbose: bool,
    threaded: bool,
) -> list:
    """``function(shared, task)`` for each task, in order. A backend chosen by the caller wins."""
    attempts_left = _ATTEMPTS
    # In threads, the jobs' changes to BLAS limits and warning filters interleave: restore both.
    blas_threads = None if threads_per_job(n_jobs) is None else 1
    with limit_threads(blas_threads), catch_warnings(), _bar(len(tasks), verbose) as bar:
        while True:
            parallel = _ParallelWithBar(n_jobs, prefer="threads" if threaded else None)
            parallel.bar = bar
            try:
                results = parallel(delayed(function)(shared, task) for task in tasks)
                parallel.show(len(tasks))  # the last callback may come after the bar has closed
                return results
            except CancelledError:  # a Dask worker died holding the only copy of the data
                if not (attempts_left := attempts_left - 1):
                    raise


def _bar(n_tasks: int, verbose: bool) -> AbstractContextManager:
    if not verbose:
        return nullcontext()
    from tqdm.auto import tqdm

    return tqdm(total=n_tasks, desc="Cross-fitting", unit="fit")
