"""What one learner is given in one fold, and what its predictions mean."""

import numpy as np
import pytest
from helpers import study
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_aipw import AdaptiveRegressor
from sklearn_aipw._crossfit.fitted import Fitted, fit_learner
from sklearn_aipw._crossfit.prepare import Learner


def learner(template, **changes):
    fields = {
        "name": "outcome_model",
        "seed": 0,
        "is_default": False,
        "is_adaptive": False,
        "is_classifier": False,
        "is_nested": False,
        "splits_people": False,
        "limits": [],
    }
    return Learner(template=template, **(fields | changes))


@pytest.mark.parametrize("has_steps", [False, True])
def test_an_adaptive_learner_gets_the_people_and_the_weights_of_its_rows(has_steps):
    s = study()
    rows = np.flatnonzero(s.person >= 30)
    y = s.full + 3 * np.log(s.weight)
    model = AdaptiveRegressor(random_state=0)
    X = s.X
    if has_steps:
        model = make_pipeline(StandardScaler(), model)
        X = StandardScaler().fit(X[rows]).transform(X)
    X = np.column_stack([X, np.log(s.weight / s.weight[rows].max()).round(9)])
    expected = AdaptiveRegressor(random_state=0).fit(X[rows], y[rows], groups=s.person[rows])
    by_row = AdaptiveRegressor(random_state=0).fit(X[rows], y[rows])
    assert not np.allclose(by_row.predict(X), expected.predict(X))

    fitted = fit_learner(learner(model, is_adaptive=True), s.X, y, rows, s.weight, s.person)
    assert_allclose(fitted.predict(s.X, s.weight), expected.predict(X))


@pytest.mark.parametrize(("rows", "mean"), [([0, 1, 2, 3], 5.0), ([0, 1], 2.0)])
def test_a_classifier_predicts_the_mean_of_its_training_values(rows, mean):
    X = np.zeros((5, 1))
    y = np.array([2, 2, 6, 10, 99.0])
    weight = np.ones(5)
    classifier = learner(DummyClassifier(), is_classifier=True)
    fitted = fit_learner(classifier, X, y, np.array(rows), weight, None)
    assert_allclose(fitted.predict(X, weight), mean)


@pytest.mark.parametrize(
    ("X", "message"),
    [([[1, 2], [3, 4]], r"shape \(2, 2\) for 2 rows"), ([1, np.inf], "infinity in 1 rows")],
)
def test_unusable_predictions_are_refused(X, message):
    class Echo:
        def predict(self, X):
            return X

    with pytest.raises(ValueError, match=message):
        Fitted(Echo()).predict(X, np.ones(2))
