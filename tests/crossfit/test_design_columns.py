"""The default learners see the weights and the strata, wherever they stand in a model."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import quiet
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import BaggingRegressor, StackingRegressor, VotingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_aipw import AdaptiveClassifier, AdaptiveRegressor, AIPWMeanEstimator, AIPWWarning
from sklearn_aipw._crossfit.design_columns import DesignColumns, RowDesign
from sklearn_aipw._targets.nuisances import outcome_task

N = 600
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 2))
LEVEL = np.repeat(RNG.integers(4, size=N // 2), 2)  # which X does not show
PERSON = np.arange(N) // 2
MEAN = 2 * LEVEL + X[:, 0]
CHANCE = np.array([0.9, 0.7, 0.5, 0.3])[LEVEL]
Y = np.where(RNG.random(N) < CHANCE, MEAN + RNG.normal(0, 0.3, N), np.nan)
DESIGNS = [
    {"sample_weight": np.exp(LEVEL / 3)},
    {"strata": np.array([*"cadb"])[LEVEL], "groups": PERSON},
]


def fit(*learners, X=X, **design):
    return AIPWMeanEstimator(*learners, cv=2, random_state=0).fit(X, Y, **design)


def error(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2))


class Subclass(AdaptiveRegressor):
    pass


class WithoutGroups(AdaptiveRegressor):
    def fit(self, X, y):
        return super().fit(X, y)


def test_the_column_is_relative_to_the_largest_weight_and_missing_at_zero():
    design = RowDesign(np.array([4.0, 1.0, 0.0]))
    ones = np.ones((3, 1))
    added = DesignColumns.of(ones, design).added_to(ones, design)
    assert_allclose(added, [[1, 0], [1, np.log(0.25)], [1, np.nan]], atol=1e-9)


def test_weights_that_differ_by_rounding_add_no_column():
    assert not RowDesign(np.array([0.1 + 0.2, 0.3])).varies


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_strata_reach_both_default_learners(container):
    aipw = fit(X=container(X), strata=LEVEL)
    assert aipw.estimate_ == pytest.approx(MEAN.mean(), abs=0.06)
    assert error(aipw.observation_probabilities_, CHANCE) < CHANCE.std() / 2


@quiet
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    "model",
    [
        None,
        Subclass(),
        WithoutGroups(),
        GridSearchCV(make_pipeline(StandardScaler(), Subclass()), {}, cv=2),
        GridSearchCV(Pipeline([("m", Ridge())]), {"m": [Ridge(), AdaptiveRegressor()]}, cv=2),
        StackingRegressor([("a", AdaptiveRegressor()), ("b", Ridge())], LinearRegression(), cv=2),
        VotingRegressor([("a", AdaptiveRegressor())]),
        TransformedTargetRegressor(AdaptiveRegressor(), transformer=StandardScaler()),
    ],
)
def test_the_design_reaches_a_default_learner_under_any_wrapper(model, design):
    aipw = fit(model, **design)
    assert error(aipw.outcome_predictions_, MEAN) < 0.3  # 2.2 without the design

    # Given X alone, a fitted model averages over the design.
    alone = pickle.loads(pickle.dumps(aipw.outcome_models_[0])).predict(X)
    assert error(alone, X[:, 0] + np.nanmean(Y - X[:, 0])) < 0.4


@quiet
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(AdaptiveClassifier(), {}, cv=2),
        CalibratedClassifierCV(AdaptiveClassifier(), cv=3),
    ],
)
def test_the_design_reaches_a_wrapped_default_classifier(model, design):
    aipw = fit(None, model, **design)
    assert error(aipw.observation_probabilities_, CHANCE) < CHANCE.std() / 2
    # No design is left over from the inner splits, for rows that happen to be as many.
    fitted = aipw.observation_models_[0]
    assert_allclose(fitted.predict_proba(X[:100]), fitted.predict_proba(X)[:100])


def test_a_wrapper_that_resamples_is_named():
    with pytest.warns(AIPWWarning, match="outcome_model__estimator is fitted without the rows' w"):
        fit(BaggingRegressor(AdaptiveRegressor(), 2), **DESIGNS[0])


def test_strata_that_are_among_the_covariates_are_not_added_again():
    frame = pd.DataFrame({"x": X[:, 0], "region": DESIGNS[1]["strata"]})
    aipw = fit(X=frame, strata=frame.region)
    assert error(aipw.outcome_models_[0].predict(frame), MEAN) < 0.2


def test_the_cross_fit_predicts_its_own_held_out_values():
    crossfit = fit(strata=LEVEL, sample_weight=1 + PERSON % 3).crossfit_
    design = RowDesign.of(crossfit.sample.design)
    predicted = crossfit.predict(outcome_task(0), X, design.weight, design.stratum)
    test = crossfit.folds[1].test
    assert_allclose(predicted[1, test], crossfit[outcome_task(0)].values[0, test])
    assert crossfit.predict(outcome_task(0), X, design.weight).std() < MEAN.std() / 2


def test_a_fitted_default_learner_can_be_fitted_again():
    model = fit(**DESIGNS[0]).outcome_models_[0]
    assert_allclose(model.fit(X, MEAN).predict(X), clone(model).fit(X, MEAN).predict(X))
