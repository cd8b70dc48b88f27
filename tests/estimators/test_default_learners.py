"""What the default learners are told, beyond the covariates."""

import numpy as np
import pytest
from helpers import quiet, study
from numpy.testing import assert_allclose

from sklearn_aipw import AdaptiveClassifier, AdaptiveRegressor, AIPWMeanEstimator

S = study()


@pytest.fixture
def calls(monkeypatch):
    """For each fit of a default learner: the rows, the last column and the groups."""
    calls = []
    for learner in (AdaptiveRegressor, AdaptiveClassifier):

        def fit(self, X, y, groups=None, original=learner.fit):
            calls.append((X[:, 0].astype(int), X[:, -1], groups))
            return original(self, X, y, groups=groups)

        monkeypatch.setattr(learner, "fit", fit)
    X = np.column_stack([np.arange(len(S.y)), S.X])
    aipw = AIPWMeanEstimator(random_state=0, average="row")
    aipw.fit(X, S.y, groups=S.person, sample_weight=S.weight)
    assert len(calls) == 10
    return calls


@quiet
def test_they_get_the_log_of_each_rows_weight(calls):
    for rows, last_column, _ in calls:
        assert_allclose(last_column, np.log(S.weight[rows] / S.weight[rows].max()), atol=1e-9)


@quiet
def test_they_get_each_rows_person(calls):
    for rows, _, groups in calls:
        assert np.array_equal(groups, S.person[rows])
