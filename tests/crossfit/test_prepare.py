"""Learners as they usually come: their kind, their scoring and their seeds."""

from functools import partial

import numpy as np
import pytest
from helpers import linear, quiet, result, study
from numpy.testing import assert_array_equal
from scipy.special import expit
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFECV, SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_aipw._crossfit.scoring import neg_log_loss

S = study()
RNG = np.random.default_rng(0)
X = RNG.normal(size=(1500, 3))
CHANCE = expit(-2.5 + 0.8 * X[:, 2])  # never near a half, so accuracy cannot beat a constant
RARE = RNG.random(1500) < CHANCE
TREE = DecisionTreeClassifier(max_depth=2, min_samples_leaf=100)
CONSTANT_FIRST = {"min_impurity_decrease": [1.0, 0.0]}


@quiet
@pytest.mark.filterwarnings("ignore::FutureWarning")  # LogisticRegressionCV's changing defaults
@pytest.mark.parametrize("groups", [None, np.arange(1500) // 2])
@pytest.mark.parametrize("role", ["observation_model", "outcome_model"])
@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(TREE, CONSTANT_FIRST, cv=2),
        make_pipeline(StandardScaler(), RandomizedSearchCV(TREE, CONSTANT_FIRST, n_iter=2, cv=2)),
        LogisticRegressionCV(cv=2),
    ],
)
def test_a_search_over_classifiers_does_not_pick_a_constant(model, role, groups):
    aipw = linear(cv=2, **{role: model})
    if role == "observation_model":
        aipw.fit(X, np.where(RARE, X[:, 0], np.nan), groups=groups)
        probability = aipw.observation_probabilities_
    else:
        aipw.fit(X, np.where(np.arange(1500) % 11, RARE, np.nan), groups=groups)
        probability = aipw.outcome_predictions_
    assert np.std(probability) > np.std(CHANCE) / 2


@quiet
@pytest.mark.parametrize(
    ("model", "scoring"),
    [
        (GridSearchCV(TREE, CONSTANT_FIRST, cv=2, scoring="accuracy"), "accuracy"),
        (RFECV(LogisticRegression(), cv=2), neg_log_loss),
        (CalibratedClassifierCV(GridSearchCV(RidgeClassifier(), {"alpha": [1]}), cv=2), "roc_auc"),
    ],
)
def test_only_an_unset_scoring_is_replaced(model, scoring):
    fitted = linear(observation_model=model, cv=2).fit(S.X, S.y).observation_models_[0]
    if isinstance(fitted, CalibratedClassifierCV):
        fitted = fitted.estimator
    assert fitted.scoring == scoring


def test_the_log_loss_needs_no_row_of_a_rare_class():
    model = LogisticRegression().fit(X, RARE)
    common = ~RARE
    expected = log_loss(RARE[common], model.predict_proba(X[common]), labels=[False, True])
    assert neg_log_loss(model, X[common], RARE[common]) == pytest.approx(-expected)


class UntaggedSearch(BaseEstimator):
    """Like Optuna's: it has no kind in its tags, and `predict_proba` whatever it tunes."""

    def __init__(self, estimator, scoring=None):
        self.estimator = estimator
        self.scoring = scoring

    def fit(self, X, y):
        self.best_estimator_ = clone(self.estimator).fit(X, y)
        return self

    def predict(self, X):
        return self.best_estimator_.predict(X)

    def predict_proba(self, X):
        return self.best_estimator_.predict_proba(X)


@pytest.mark.parametrize("wrap", [clone, make_pipeline])
def test_a_search_is_of_the_kind_that_it_tunes(wrap):
    searched = linear(outcome_model=wrap(UntaggedSearch(Ridge()))).fit(S.X, S.y)
    assert_array_equal(result(searched), result(linear(outcome_model=Ridge()).fit(S.X, S.y)))
    with pytest.raises(TypeError, match="swapped"):
        linear(observation_model=wrap(UntaggedSearch(Ridge()))).fit(S.X, S.y)


@quiet
@pytest.mark.parametrize("in_grid", [False, True])
@pytest.mark.parametrize(
    "function", [mutual_info_classif, partial(mutual_info_classif, n_neighbors=2)]
)
def test_the_seed_reaches_a_function_that_draws_at_random(function, in_grid):
    model = make_pipeline(SelectKBest(function, k=1), LogisticRegression())
    if in_grid:
        model = GridSearchCV(model, {"selectkbest__score_func": [function]}, cv=2)
    tied = np.random.default_rng(0).integers(2, size=(len(S.y), 8)).astype(float)
    fits = [linear(observation_model=model, cv=3).fit(tied, S.y) for _ in range(2)]
    assert_array_equal(fits[0].contributions_, fits[1].contributions_)
