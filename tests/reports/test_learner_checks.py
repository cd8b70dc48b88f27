"""A learner that spoils the result is named, the advice mends it, and healthy ones pass."""

import numpy as np
import pandas as pd
import pytest
from helpers import linear, study
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestRegressor, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_aipw import AIPWWarning

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

S = study(400, most_rows=1)
OTHERS = study(400, most_rows=1, seed=1)
SEEN = ~np.isnan(S.y)
BALANCED = LogisticRegression(class_weight="balanced")
STUMPS = {"n_estimators": 10, "num_leaves": 2, "verbose": -1, "n_jobs": 1}


class Sampler(BaseEstimator):
    """Has the method by which imbalanced-learn's are known."""

    def fit(self, X, y):
        return self

    def transform(self, X):
        return X

    def fit_resample(self, X, y):
        return X, y


def warnings_of(aipw, X=S.X, y=S.y):
    with pytest.warns(AIPWWarning) as caught:
        aipw.fit(X, y)
    return " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("role", ["observation_model", "outcome_model"])
@pytest.mark.parametrize(
    ("model", "path"),
    [
        (BALANCED, "class_weight"),
        (LogisticRegression(class_weight={1: 3}), "class_weight"),
        (LGBMClassifier(scale_pos_weight=3, **STUMPS), "scale_pos_weight"),
        (LGBMClassifier(is_unbalance=True, **STUMPS), "is_unbalance"),
        (make_pipeline(StandardScaler(), BALANCED), "logisticregression__class_weight"),
        (make_pipeline(Sampler(), LogisticRegression()), "sampler"),
        (VotingClassifier([("a", BALANCED)], voting="soft"), "a__class_weight"),
        (
            GridSearchCV(LogisticRegression(), {"class_weight": ["balanced"]}, cv=2),
            "estimator__class_weight",
        ),
    ],
)
def test_whatever_changes_the_class_shares_is_named(model, path, role):
    assert f"{role}__{path} changes" in warnings_of(linear(cv=2, **{role: model}), y=S.binary)


@pytest.mark.parametrize(
    "model",
    [
        CalibratedClassifierCV(BALANCED, cv=2),
        StackingClassifier([("a", BALANCED)], cv=2),
        GridSearchCV(LogisticRegression(), {"class_weight": [{0: 9}, None]}, cv=2),
        LogisticRegression(class_weight={0: 2, 1: 2}),
        LGBMClassifier(scale_pos_weight=1, **STUMPS),
    ],
)
def test_weights_that_are_even_undone_or_not_chosen_pass(model):
    aipw = linear(observation_model=model, cv=2).fit(S.X, S.y)
    assert aipw.diagnostics_.mean_inverse_probability == pytest.approx(1, abs=0.05)


def test_the_wrapper_in_the_warning_mends_stock_boosting():
    s = study(1000, most_rows=1)
    stock = LGBMClassifier(verbose=-1, n_jobs=1)
    noisy = linear(observation_model=stock, cv=2)
    assert "CalibratedClassifierCV(LGBMClassifier(...))" in warnings_of(noisy, s.X, s.y)
    mended = linear(observation_model=CalibratedClassifierCV(stock), cv=2).fit(s.X, s.y)
    best = linear(cv=2).fit(s.X, s.y)
    assert mended.standard_error_ < 1.1 * best.standard_error_
    assert noisy.standard_error_ > 1.25 * best.standard_error_


@pytest.mark.parametrize("container", [np.array, lambda X: pd.DataFrame(X, columns=[*"abc"])])
@pytest.mark.parametrize(
    "model", [KNeighborsRegressor(1), RandomForestRegressor(30, random_state=0)]
)
def test_a_frozen_model_that_has_seen_these_rows_is_told_from_one_that_has_not(model, container):
    leaked = FrozenEstimator(clone(model).fit(container(S.X[SEEN]), S.y[SEEN]))
    assert "trained on these rows" in warnings_of(linear(outcome_model=leaked), container(S.X))
    honest = FrozenEstimator(clone(model).fit(container(OTHERS.X), OTHERS.full))
    low, high = linear(outcome_model=honest).fit(container(S.X), S.y).confidence_interval()
    assert low < S.full.mean() < high


def test_a_frozen_observation_model_that_has_seen_these_rows_is_named():
    leaked = FrozenEstimator(DecisionTreeClassifier().fit(S.X, SEEN))
    assert "observation_model holds a Frozen" in warnings_of(linear(observation_model=leaked))
