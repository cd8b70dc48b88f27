import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import study
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from sklearn_aipw._crossfit.crossfit import cross_fit
from sklearn_aipw._crossfit.cv import make_folds
from sklearn_aipw._crossfit.prepare import prepare
from sklearn_aipw._crossfit.task import Task, TaskName, in_stages
from sklearn_aipw._data.sample import read_sample

S = study()
OBSERVED = ~np.isnan(S.y)
FIRST = TaskName("first", 0)
SECOND = TaskName("second", 0)


def setting(X):
    rng = np.random.RandomState(0)
    sample = read_sample(X, S.y, groups=S.person)
    folds = make_folds(3, 2, sample, rng)
    return sample, folds, lambda model: prepare(model, "outcome_model", sample, rng, None)


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, pl.DataFrame])
def test_a_task_learns_from_its_own_columns_and_eligible_rows(container):
    sample, folds, learner = setting(container(S.X))
    task = Task(FIRST, learner(LinearRegression()), S.y, eligible=OBSERVED, columns=[2, 0])
    crossfit = cross_fit([task], sample, folds)
    for_new_rows = crossfit.predict(FIRST, container(S.X + 1), np.ones(len(S.y)))
    X = S.X[:, [2, 0]]
    for k, fold in enumerate(folds):
        train = OBSERVED & fold.in_training(len(X))
        model = LinearRegression().fit(X[train], S.y[train])
        assert_allclose(crossfit[FIRST].values[fold.repeat, fold.test], model.predict(X[fold.test]))
        assert_allclose(for_new_rows[k], model.predict(X + 1))


def test_a_waiting_task_gets_the_predictions_of_its_own_fold():
    sample, folds, learner = setting(S.X)
    tasks = [
        Task(FIRST, learner(LinearRegression()), S.y, eligible=OBSERVED),
        Task(SECOND, learner(KNeighborsRegressor()), lambda m: S.y - m, OBSERVED, None, (FIRST,)),
    ]
    values = cross_fit(tasks, sample, folds)[SECOND].values
    for fold in folds:
        train = OBSERVED & fold.in_training(len(S.y))
        X = S.X[train]
        residuals = S.y[train] - LinearRegression().fit(X, S.y[train]).predict(X)
        expected = KNeighborsRegressor().fit(X, residuals).predict(S.X[fold.test])
        assert_allclose(values[fold.repeat, fold.test], expected)


def test_a_task_comes_one_stage_after_the_latest_that_it_waits_for():
    waits = {"a": (), "b": ("a",), "c": (), "d": ("b", "c")}
    tasks = [Task(name, S.y, S.y, waits_for=awaited) for name, awaited in waits.items()]
    assert [[task.name for task in stage] for stage in in_stages(tasks)] == [
        ["a", "c"],
        ["b"],
        ["d"],
    ]


def test_known_values_stand_in_every_repeat_and_nothing_is_fitted():
    sample, folds, _ = setting(S.X)
    known = cross_fit([Task(FIRST, S.probability, OBSERVED)], sample, folds)[FIRST]
    assert_allclose(known.values, [S.probability] * 2)
    assert known.fits == []


def test_a_probability_at_the_floor_is_not_clipped():
    sample, folds, _ = setting(S.X)
    lowest, second = np.argsort(S.probability)[:2]
    task = Task(FIRST, S.probability, OBSERVED, floor=S.probability[second])
    assert np.flatnonzero(cross_fit([task], sample, folds)[FIRST].clipped).tolist() == [lowest]
