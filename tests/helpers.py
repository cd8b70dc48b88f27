"""Small studies and simple learners for the tests."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression

from sklearn_aipw import AIPWMeanEstimator

quiet = pytest.mark.filterwarnings("ignore::sklearn_aipw.AIPWWarning")
complete = pytest.mark.filterwarnings("ignore:No outcome is missing")


def study(n_people=120, most_rows=4, seed=0):
    """People with repeated rows, shuffled. `person` is 0, 1, ... and `site` nests people."""
    rng = np.random.default_rng(seed)
    person = rng.permutation(
        np.repeat(np.arange(n_people), rng.integers(1, most_rows + 1, n_people))
    )
    X = rng.normal(size=(len(person), 3))
    full = 5 + X @ [1, 0.5, 0] + rng.normal(size=n_people)[person] + rng.normal(size=len(person))
    probability = expit(0.8 + 0.6 * X[:, 0])
    y = np.where(rng.random(len(person)) < probability, full, np.nan)
    return SimpleNamespace(
        X=X,
        y=y,
        full=full,
        binary=np.where(np.isnan(y), np.nan, full > 5),
        probability=probability,
        person=person,
        site=person % 12,
        sex=np.where(person % 3 == 0, "m", "f"),
        weight=rng.uniform(1, 3, n_people)[person],
    )


def exact_logistic():
    model = LogisticRegression(solver="newton-cholesky", tol=1e-12, max_iter=1000)
    return model.set_params(**{"alpha": 1e-12} if "alpha" in model.get_params() else {"C": 1e12})


def linear(**params):
    learners = {"outcome_model": LinearRegression(), "observation_model": exact_logistic()}
    return AIPWMeanEstimator(**(learners | {"random_state": 0} | params))


def pairs(fold):
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def result(aipw):
    return np.array([aipw.estimate_, aipw.standard_error_, aipw.degrees_of_freedom_])


def numbers(means):
    return np.array([means.estimate, means.standard_error, means.degrees_of_freedom])


class ColumnRegressor(RegressorMixin, BaseEstimator):
    """Predicts a column of X, so that a test can supply any outcome model."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, self.column]


class ColumnClassifier(ClassifierMixin, BaseEstimator):
    """Gives a column of X as the probability."""

    def __init__(self, column=1):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, self.column], X[:, self.column]])
