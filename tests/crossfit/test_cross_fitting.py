"""Fold weighting, separation of people, and symmetries."""

import numpy as np
import pytest
from helpers import exact_logistic, linear, pairs, quiet, result, study
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LassoCV, LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_aipw import AIPWMeanEstimator

pytestmark = quiet
seeds = st.integers(0, 10_000)


def test_matches_a_plain_loop():
    s = study()
    cv, seen, contribution = pairs(s.person % 4), ~np.isnan(s.y), np.empty(len(s.y))
    for train, test in cv:
        known = train[seen[train]]
        m = LinearRegression().fit(s.X[known], s.y[known]).predict(s.X[test])
        pi = exact_logistic().fit(s.X[train], seen[train]).predict_proba(s.X[test])[:, 1]
        contribution[test] = m + np.where(seen[test], (s.y[test] - m) / np.maximum(pi, 0.5), 0)
    by_person = np.bincount(s.person, contribution) / np.bincount(s.person)

    aipw = linear(cv=cv, min_probability=0.5).fit(s.X, s.y, groups=s.person)
    assert_allclose(aipw.contributions_, contribution)
    assert_allclose(result(aipw), [by_person.mean(), by_person.std(ddof=1) / np.sqrt(120), 119])
    assert aipw.n_clipped_ == np.sum(aipw.observation_probabilities_ < 0.5) > 0


@given(
    seeds,
    st.sets(st.integers(1, 59), min_size=1, max_size=5),
    st.sampled_from(["person", "row", None]),
)
def test_estimate_weights_folds_by_size(seed, cuts, average):
    s = study(60, seed=seed)
    fold = np.searchsorted(sorted(cuts | {20, 40}), s.person, side="right")
    aipw = linear(cv=pairs(fold), average=average or "person")
    aipw.fit(s.X, s.y, groups=s.person if average else None)
    weight = 1 / np.bincount(s.person)[s.person] if average == "person" else np.ones(len(fold))
    folds = aipw.fold_results_
    assert_allclose(aipw.estimate_, np.average(aipw.contributions_, weights=weight))
    assert_allclose(folds["weight"], np.bincount(fold, weight) / weight.sum())
    assert_allclose(aipw.estimate_, folds["weight"] @ folds["estimate"])


@pytest.mark.parametrize(
    "outcome_model", [None, make_pipeline(StandardScaler(), LassoCV(alphas=5, cv=3))]
)
@settings(max_examples=6)
@given(seed=seeds, person=st.integers(0, 59))
def test_a_held_out_person_changes_no_learner_of_their_fold(outcome_model, seed, person):
    s = study(60, seed=seed)
    theirs, aipw = s.person == person, AIPWMeanEstimator(outcome_model, cv=3, random_state=seed)

    def others_in_their_fold(X, y, weight):
        aipw.fit(X, y, groups=s.person, sample_weight=weight)
        (test,) = (t for t in aipw.fold_results_["test_indices"] if theirs[t].any())
        rows = test[~theirs[test]]
        return rows, aipw.outcome_predictions_[rows], aipw.observation_probabilities_[rows]

    before = others_in_their_fold(s.X, s.y, s.weight)
    y = np.where(theirs, np.where(np.isnan(s.y), 99, np.nan), s.y)
    after = others_in_their_fold(s.X + 9 * theirs[:, None], y, s.weight + 50 * theirs)
    assert_allclose(before, after, rtol=1e-7)


@given(seeds)
def test_folds_depend_on_ids_and_seed_alone(seed):
    s, order = study(40, seed=seed), np.random.default_rng(seed).permutation

    def people_by_fold(X, y, person):
        tests = linear(random_state=seed).fit(X, y, groups=person).fold_results_["test_indices"]
        return [set(person[test]) for test in tests]

    folds = people_by_fold(s.X, s.y, s.person)
    assert folds == people_by_fold(order(s.X), order(s.y), order(s.person))
    assert sum(map(len, folds)) == 40


@given(seeds, st.floats(-1e3, 1e3), st.floats(0.01, 100), st.sampled_from([-1, 1]))
def test_shift_and_scale_equivariance(seed, shift, scale, sign):
    s = study(50, seed=seed)
    plain, moved = (
        linear().fit(s.X, y, groups=s.person) for y in (s.y, shift + sign * scale * s.y)
    )
    assert_allclose(
        result(moved), result(plain) * [sign * scale, scale, 1] + [shift, 0, 0], atol=1e-8
    )
    ends = shift + sign * scale * np.array(plain.confidence_interval())
    assert_allclose(moved.confidence_interval(), sorted(ends), atol=1e-7)


@given(seeds)
def test_row_order_changes_nothing(seed):
    s = study(50, seed=seed)
    order = np.argsort(s.y)
    plain = linear().fit(s.X, s.y, groups=s.person)
    in_order = linear().fit(s.X[order], s.y[order], groups=s.person[order])
    assert_allclose(result(in_order), result(plain))
    assert_allclose(in_order.contributions_, plain.contributions_[order], atol=1e-8)


def test_copying_every_row_under_its_own_id_changes_nothing():
    s = study(most_rows=1)
    fold, rows = s.person % 5, np.tile(np.arange(120), 3)
    once = linear(cv=pairs(fold)).fit(s.X, s.y)
    thrice = linear(cv=pairs(fold[rows])).fit(s.X[rows], s.y[rows], groups=rows)
    assert_allclose(result(thrice), result(once))


def test_repeats_average_contributions_and_add_their_variance():
    s = study()
    aipw = linear(n_repeats=4).fit(s.X, s.y)
    folds = aipw.fold_results_
    repeats = np.bincount(folds["repeat"], folds["weight"] * folds["estimate"])
    assert_array_equal(folds["fold"], np.tile(range(5), 4))
    assert len(set(repeats)) == 4
    assert_allclose(aipw.estimate_, aipw.contributions_.mean())
    sampling = aipw.contributions_.var(ddof=1) / len(s.y)
    assert_allclose(aipw.standard_error_**2, sampling + repeats.var(ddof=1) / 4)
