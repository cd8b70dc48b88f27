from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from helpers import linear, study
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.neighbors import KNeighborsRegressor

from sklearn_aipw import AIPWMeanEstimator


def test_score_adds_both_learners_losses_over_a_constants():
    s = study()
    seen = ~np.isnan(s.y)
    aipw = linear().fit(s.X, s.y)
    outcome = mean_squared_error(s.y[seen], aipw.outcome_predictions_[seen]) / s.y[seen].var()
    constant = log_loss(seen, np.full(len(seen), seen.mean()))
    observation = log_loss(seen, aipw.observation_probabilities_) / constant
    with sklearn.config_context(enable_metadata_routing=True):
        assert aipw.score(s.X, s.y) == pytest.approx(-(outcome + observation))


def score(aipw, *args, **params):
    with sklearn.config_context(enable_metadata_routing=True):
        return aipw.score(*args, **params)


def by_hand(y, outcome_losses, probability_losses):
    seen = ~np.isnan(y)
    constant = log_loss(seen, np.full(len(seen), seen.mean()))
    return -(outcome_losses[seen].mean() / y[seen].var() + probability_losses.mean() / constant)


def test_new_rows_are_scored_by_every_fold():
    s = study()
    new = study(seed=1)
    aipw = linear().fit(s.X, s.y)
    squares = np.mean([(new.y - m.predict(new.X)) ** 2 for m in aipw.outcome_models_], axis=0)
    flag = (~np.isnan(new.y)).astype(int)
    logs = np.array([log_loss(flag, m.predict_proba(new.X)) for m in aipw.observation_models_])
    assert score(aipw, new.X, new.y) == pytest.approx(by_hand(new.y, squares, logs))


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_rows_of_the_fit_are_known_by_their_values_in_any_order(container):
    s = study()
    rows = np.arange(len(s.y))[::-2]
    aipw = linear(outcome_model=Ridge()).fit(container(s.X), s.y)
    squares = (s.y - aipw.outcome_predictions_)[rows] ** 2
    logs = np.array(log_loss(~np.isnan(s.y[rows]), aipw.observation_probabilities_[rows]))
    expected = by_hand(s.y[rows], squares, logs)
    assert score(aipw, container(s.X[rows]), s.y[rows]) == pytest.approx(expected)


@pytest.mark.parametrize("ids", ["groups", "clusters"])
def test_a_new_row_of_a_known_person_is_scored_by_the_fold_that_held_them_out(ids):
    s = study()
    aipw = linear(outcome_model=KNeighborsRegressor(1), average="row")
    aipw.fit(s.X, s.y, **{ids: s.person})
    held_out = score(aipw, s.X, s.y, **{ids: s.person})
    assert score(aipw, s.X + 1e-9, s.y, **{ids: s.person}) == pytest.approx(held_out)
    assert score(aipw, s.X + 1e-9, s.y, **{ids: s.person + 1000}) > held_out + 0.1


def test_the_design_of_the_scored_rows_reaches_the_default_learners():
    s = study()
    y = s.y + 3 * (s.sex == "m") + 4 * np.log(s.weight)
    aipw = AIPWMeanEstimator(cv=2, random_state=0)
    aipw.fit(s.X, y, sample_weight=100 * s.weight, strata=s.sex)
    rows = (s.weight < 2) & (s.sex == "m")  # neither the largest weight nor the first stratum
    seen = rows & ~np.isnan(y)
    weight = s.weight[seen]
    squared_error = np.average((y - aipw.outcome_predictions_)[seen] ** 2, weights=weight)
    outcome = squared_error / np.cov(y[seen], aweights=weight, ddof=0)
    flag = seen[rows]
    share = np.full(len(flag), np.average(flag, weights=s.weight[rows]))
    loss = partial(log_loss, flag, sample_weight=s.weight[rows])
    expected = -outcome - loss(aipw.observation_probabilities_[rows]) / loss(share)
    design = {"sample_weight": 100 * s.weight[rows], "strata": s.sex[rows]}
    assert score(aipw, s.X[rows], y[rows], **design) == pytest.approx(expected)


def test_new_rows_without_their_people_count_equally():
    s = study()
    aipw = linear().fit(s.X, s.y, groups=s.person)
    new = study(seed=1)
    one_row_each = 1000 + np.arange(len(new.y))
    with sklearn.config_context(enable_metadata_routing=True):
        expected = aipw.score(new.X, new.y, groups=one_row_each)
        assert aipw.score(new.X, new.y) == pytest.approx(expected)
