"""The same numbers on every backend, with progress, warnings and interruptions intact."""

import os
import threading
import warnings
from pathlib import Path

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from helpers import linear, result, study
from lightgbm import LGBMRegressor
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_aipw import AIPWMeanEstimator, AIPWWarning

S = study()


def random_learners(**params):
    search = GridSearchCV(RandomForestRegressor(2), {"max_depth": [1, 3]}, cv=2)
    return AIPWMeanEstimator(search, cv=3, n_repeats=2, random_state=0, **params)


def with_step(function, **params):
    return linear(
        outcome_model=make_pipeline(FunctionTransformer(function), LinearRegression()), **params
    )


@pytest.mark.parametrize("backend", ["sequential", "threading", "loky"])
def test_backends_agree_and_show_progress(backend, capsys):
    serial = random_learners().fit(S.X, S.y, groups=S.person)
    assert capsys.readouterr().err == ""
    with joblib.parallel_config(backend):
        parallel = random_learners(n_jobs=2, verbose=True).fit(S.X, S.y, groups=S.person)
    assert_array_equal(parallel.contributions_, serial.contributions_)
    assert "12/12" in capsys.readouterr().err


def test_default_fits_agree_in_threads():
    s = study(5_000, most_rows=1)
    serial = AIPWMeanEstimator(cv=2, random_state=0).fit(s.X, s.y)
    with joblib.parallel_config(backend="threading"):
        threaded = AIPWMeanEstimator(cv=2, n_jobs=2, random_state=0).fit(s.X, s.y)
    assert_array_equal(threaded.contributions_, serial.contributions_)


def test_warnings_reach_the_caller_once():
    def grumble(X):
        warnings.warn("from a worker", stacklevel=1)
        return X

    aipw = with_step(
        grumble, n_jobs=2, observation_model=LogisticRegression(class_weight="balanced")
    )
    with pytest.warns((UserWarning, AIPWWarning)) as caught:
        aipw.fit(S.X, S.y)
    assert [w.category for w in caught] == [UserWarning, AIPWWarning]


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_jobs_share_the_cores():
    threads, n_jobs = [], max(joblib.cpu_count(), 2)

    def count(X):
        threads.extend(
            pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"
        )
        return X

    with threadpool_limits(2), joblib.parallel_config("threading"):
        before = threadpool_info()
        with_step(count, n_jobs=n_jobs).fit(S.X, S.y)
        assert threadpool_info() == before
        boosted = linear(outcome_model=LGBMRegressor(n_estimators=1, verbose=-1), n_jobs=n_jobs)
        assert boosted.fit(S.X, S.y).outcome_models_[0].n_jobs == 1
    assert set(threads) == {1}


def test_an_interrupt_stops_at_once_and_leaves_nothing_fitted():
    calls = []

    def interrupt(X):
        calls.append(1)
        raise KeyboardInterrupt

    aipw = with_step(interrupt)
    with pytest.raises(KeyboardInterrupt):
        aipw.fit(S.X, S.y)
    assert len(calls) == 1
    assert not hasattr(aipw, "estimate_")


@pytest.fixture(scope="module")
def cluster():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        client.amm.stop()  # on a timer it frees an idle worker's copy, which is then sent again
        yield client


def test_dask_gives_the_serial_numbers_and_sends_the_data_once_per_worker(
    cluster, tmp_path, capsys
):
    class Tracer:
        """Sits in X, and leaves a file in each process that receives it."""

        def __reduce__(self):
            return arrive, ()

    def arrive():
        (tmp_path / f"{os.getpid()}-{os.urandom(4).hex()}").touch()
        return Tracer()

    serial = random_learners().fit(S.X, S.y, groups=S.person)
    X = np.column_stack([S.X, np.full(len(S.y), Tracer())])
    with joblib.parallel_config(backend="dask"):
        clustered = random_learners(verbose=True).fit(S.X, S.y, groups=S.person)
        drop = FunctionTransformer(lambda X: X[:, :3].astype(float))
        AIPWMeanEstimator.from_pipeline(make_pipeline(drop, linear(n_repeats=4))).fit(X, S.y)
    assert_array_equal(clustered.contributions_, serial.contributions_)
    assert "12/12" in capsys.readouterr().err
    processes = [file.name.split("-")[0] for file in tmp_path.iterdir()]
    assert 1 <= len(processes) == len(set(processes)) <= 2


@pytest.mark.parametrize("fatal_call", [0, 7])
def test_dask_survives_the_death_of_a_worker(cluster, tmp_path, fatal_call):
    def die_once(X):
        (tmp_path / os.urandom(4).hex()).touch()
        if len(os.listdir(tmp_path)) > fatal_call and not Path(tmp_path, "died").exists():
            Path(tmp_path, "died").touch()
            os._exit(1)
        return X

    cluster.wait_for_workers(2)
    step = FunctionTransformer(die_once)
    with joblib.parallel_config(backend="dask"):
        aipw = AIPWMeanEstimator.from_pipeline(make_pipeline(step, linear())).fit(S.X, S.y)
    assert (tmp_path / "died").exists()
    assert_array_equal(result(aipw), result(linear().fit(S.X, S.y)))


@pytest.mark.parametrize("n_people", [200, 12_000])
def test_the_job_count_may_come_from_joblibs_configuration(n_people):
    s = study(n_people, most_rows=1)
    threads = set()

    def note(X):
        threads.add(threading.current_thread())
        return X

    with joblib.parallel_config(backend="threading", n_jobs=2):
        with_step(note).fit(s.X, s.y)
    assert threads
    assert threading.current_thread() not in threads
