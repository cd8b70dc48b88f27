import numpy as np
import pytest
import sklearn
from helpers import linear, study
from sklearn.metrics import log_loss, mean_squared_error


def test_score_adds_both_learners_losses_over_a_constants():
    s = study()
    seen = ~np.isnan(s.y)
    aipw = linear().fit(s.X, s.y)
    outcome = mean_squared_error(s.y[seen], aipw.outcome_predictions_[seen]) / s.y[seen].var()
    constant = log_loss(seen, np.full(len(seen), seen.mean()))
    observation = log_loss(seen, aipw.observation_probabilities_) / constant
    with sklearn.config_context(enable_metadata_routing=True):
        assert aipw.score(s.X, s.y) == pytest.approx(-(outcome + observation))
