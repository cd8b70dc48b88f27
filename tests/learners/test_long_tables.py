"""The rows that choose the terms are drawn by class, though a person's rows may share theirs."""

import numpy as np
import pytest
from scipy.special import expit

from sklearn_aipw.learners import AdaptiveClassifier


@pytest.mark.parametrize("intercept", [-3, -1.5, 1.5])
@pytest.mark.parametrize("sizes", [[5], [1, 2, 12], [40]])
def test_probabilities_when_whole_people_share_a_class(intercept, sizes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=3_000)
    truth = expit(intercept + 0.7 * x)
    y = rng.random(3_000) < truth
    person = np.arange(3_000).repeat(rng.choice(sizes, 3_000))
    model = AdaptiveClassifier(random_state=0).fit(x[person, None], y[person], groups=person)
    predicted = model.predict_proba(x[:, None])[:, 1]
    assert predicted.mean() == pytest.approx(y.mean(), abs=0.015)
    assert np.abs(predicted - truth).mean() < 0.025
