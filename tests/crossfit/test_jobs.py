"""What surrounds the fit of one learner in one fold."""

import time
import warnings

import numpy as np
import pytest
import sklearn
from helpers import linear, study
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_aipw import AdaptiveRegressor
from sklearn_aipw.exceptions import LearnerError

S = study()


def grumble(X):
    warnings.warn("from a step", FutureWarning, stacklevel=1)
    return X


def with_step(function):
    return linear(outcome_model=make_pipeline(FunctionTransformer(function), LinearRegression()))


def test_a_learner_still_refuses_missing_covariates():
    X = S.X.copy()
    X[::7, 0] = np.nan
    with pytest.raises(LearnerError, match=r"_model \(LogisticRegression\) .* contains NaN"):
        linear().fit(X, S.y)


def test_a_learner_still_refuses_missing_values_that_an_earlier_step_makes():
    with pytest.raises(LearnerError, match="failed in fold 0: Input X contains NaN"):
        with_step(lambda X: np.where(X > 1, np.nan, X)).fit(S.X, S.y)


def test_a_learners_warning_keeps_its_words_and_its_category():
    with pytest.warns(FutureWarning, match="^from a step$"):
        with_step(grumble).fit(S.X, S.y)


@pytest.mark.filterwarnings("error")
def test_a_warning_made_an_error_is_not_taken_for_the_learners_failure():
    with pytest.raises(FutureWarning, match="from a step"):
        with_step(grumble).fit(S.X, S.y)


def test_learners_are_fitted_without_the_callers_metadata_routing():
    routing = set()

    def look(X):
        routing.add(sklearn.get_config()["enable_metadata_routing"])
        return X

    with sklearn.config_context(enable_metadata_routing=True):
        with_step(look).fit(S.X, S.y)
    assert routing == {False}


def test_the_folds_times_add_up_to_less_than_the_whole_fit():
    start = time.perf_counter()
    folds = linear().fit(S.X, S.y).fold_results_
    assert 0 < folds["outcome_time"].sum() < time.perf_counter() - start


def test_a_default_learner_gets_no_groups_for_independent_rows(monkeypatch):
    given = []

    def fit(self, X, y, groups=None, original=AdaptiveRegressor.fit):
        given.append(groups)
        return original(self, X, y, groups=groups)

    monkeypatch.setattr(AdaptiveRegressor, "fit", fit)
    linear(outcome_model=None, cv=2).fit(S.X, S.y)
    assert [groups is None for groups in given] == [True, True]


def test_a_default_learner_runs_in_one_thread(monkeypatch):
    threads = set()

    def fit(self, X, y, groups=None, original=AdaptiveRegressor.fit):
        pools = threadpool_info()
        threads.update(pool["num_threads"] for pool in pools if pool["user_api"] == "blas")
        return original(self, X, y, groups=groups)

    monkeypatch.setattr(AdaptiveRegressor, "fit", fit)
    with threadpool_limits(2):
        linear(outcome_model=None, cv=2).fit(S.X, S.y)
    assert threads == {1}
