"""Run the jobs through joblib, on whichever backend the caller has chosen."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any
from warnings import catch_warnings

from joblib import cpu_count, effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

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
    limits = {pool.prefix: min(pool.num_threads, threads) for pool in _pools().lib_controllers}
    return _pools().limit(limits=limits)


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()  # finding the libraries takes milliseconds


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
    # In threads, the jobs' changes to BLAS limits and warning filters interleave: restore both.
    with limit_threads(blas_threads), catch_warnings():
        while True:
            parallel = _ParallelWithBar(n_jobs)
            parallel.bar = bar
            parallel.n_done_before = n_done_before
            try:
                results = parallel(delayed(function)(shared, job) for job in jobs)
            except CancelledError:
                attempts_left -= 1
                if not attempts_left:
                    raise
            else:
                parallel.show(len(jobs))  # the last callback may come after the bar has closed
                return results
