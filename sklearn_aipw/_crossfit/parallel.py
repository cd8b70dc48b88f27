"""Run the jobs through joblib, on whichever backend the caller has chosen."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any

from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

from sklearn_aipw._crossfit.listening import shelter

# Dask cancels the jobs if a worker dies holding the only copy of the data. They are sent again.
_ATTEMPTS = 3


def threads_per_job(n_jobs: int | None) -> int | None:
    """Each job's share of the cores, or None for one job, which may have them all."""
    n_workers = effective_n_jobs(n_jobs)
    if n_workers == 1:
        return None
    return max(cpu_count() // n_workers, 1)


def limit_threads(threads: int | None) -> AbstractContextManager:
    """At most this many BLAS and OpenMP threads. A lower limit that is in force stays."""
    if threads is None:
        return nullcontext()
    return _limited(threads)


class _BlasLimits:
    """BLAS has one limit for the whole process, so only the last thread to leave restores it."""

    lock = threading.Lock()
    n_inside = 0
    restore = ExitStack()


@contextmanager
def _limited(threads: int) -> Iterator[None]:
    with _BlasLimits.lock:
        _BlasLimits.restore.enter_context(_limit("blas", threads))
        _BlasLimits.n_inside += 1
    try:
        with _limit("openmp", threads):  # each thread has its own
            yield
    finally:
        with _BlasLimits.lock:
            _BlasLimits.n_inside -= 1
            if not _BlasLimits.n_inside:
                _BlasLimits.restore.close()


def _limit(api: str, threads: int) -> AbstractContextManager:
    pools = _pools(api)
    limits = {pool.prefix: min(pool.num_threads, threads) for pool in pools.lib_controllers}
    return pools.limit(limits=limits)


@cache
def _pools(api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=api)  # finding the libraries takes milliseconds


def progress_bar(n_fits: int, verbose: bool) -> AbstractContextManager:
    """A context that gives a bar, or None."""
    if not verbose:
        return nullcontext()
    from tqdm.auto import tqdm

    return tqdm(total=n_fits, desc="Cross-fitting", unit="fit")


class _ParallelWithBar(Parallel):
    """joblib calls `print_progress` under every backend; not every one can return a generator."""

    bar: Any = None
    n_done_before = 0

    def print_progress(self) -> None:
        self.show(self.n_completed_tasks)

    def show(self, n_done: int) -> None:
        if self.bar is None:
            return
        with self.bar.get_lock():
            self.bar.update(max(self.n_done_before + n_done - self.bar.n, 0))


def run(function: Callable, shared: Any, jobs: Sequence[Any], n_jobs: int | None, bar: Any) -> list:
    """``function(shared, job)`` for each job, in order."""
    n_done_before = 0 if bar is None else bar.n
    blas_threads = None if threads_per_job(n_jobs) is None else 1
    attempts_left = _ATTEMPTS
    # scikit-learn's `delayed` would pass this on too, but it resets the process's warning filters.
    config = get_config()
    with limit_threads(blas_threads), shelter():
        while True:
            parallel = _ParallelWithBar(n_jobs)
            parallel.bar = bar
            parallel.n_done_before = n_done_before
            try:
                results = parallel(delayed(_call)(function, config, shared, job) for job in jobs)
            except CancelledError:
                attempts_left -= 1
                if not attempts_left:
                    raise
            else:
                parallel.show(len(jobs))  # the last callback may come after the bar has closed
                return results


def _call(function: Callable, config: dict[str, Any], shared: Any, job: Any) -> Any:
    with config_context(**config):
        return function(shared, job)
