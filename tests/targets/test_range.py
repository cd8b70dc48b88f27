"""Estimates, intervals, shifts and tipping points within the outcome's range."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import ColumnClassifier, ColumnRegressor, linear, numbers, quiet
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from scipy.special import expit, logit

from sklearn_aipw import AIPWMeanEstimator, Means
from sklearn_aipw._crossfit.crossfit import Correction
from sklearn_aipw._targets.mean import Mean
from sklearn_aipw._targets.nuisances import outcome_task
from sklearn_aipw._targets.subgroups import divide

pytestmark = quiet

RNG = np.random.default_rng(0)
N = 1200
M = RNG.uniform(-0.05, 0.7, N)  # far too high, and at times out of range
PI = RNG.uniform(0.1, 0.6, N)  # too low, so that plain AIPW overshoots
SEEN = RNG.random(N) < 0.6
EVENT = np.where(SEEN, RNG.random(N) < 0.06, np.nan)
COUNT = EVENT * RNG.integers(1, 4, N)
WEIGHT = RNG.uniform(1, 3, N)
CELL = np.arange(N) % 60
FREE = (-np.inf, np.inf)


def given(y, m=M, pi=PI, **params):
    aipw = AIPWMeanEstimator(ColumnRegressor(), ColumnClassifier(), min_probability=0, **params)
    return aipw.set_params(random_state=0).fit(np.c_[m, pi], y, sample_weight=WEIGHT)


def plain_tmle(y, rows, high, m=M):
    """For a range from 0 to 1, or from 0 up."""
    link, inverse_link = (logit, expit) if high == 1 else (np.log, np.exp)
    mean = np.nanmean(y)
    start = link(np.clip(m, 0.01 * mean, 0.99 * high + 0.01 * mean))
    seen = rows & SEEN
    if not y[seen].any():
        return 0

    def score(epsilon):
        return np.sum((WEIGHT * (1 / PI - 1) * (y - inverse_link(start + epsilon)))[seen])

    filled = np.where(SEEN, y, inverse_link(start + brentq(score, -30, 30, xtol=1e-14)))
    return np.average(filled[rows], weights=WEIGHT[rows])


@pytest.mark.parametrize(("y", "high"), [(EVENT, 1), (COUNT, np.inf)])
def test_the_targeted_estimate_is_a_plain_implementations(y, high):
    aipw = given(y, n_repeats=2)
    assert given(y, outcome_range=FREE).estimate_ < 0
    assert aipw.targeted_ is True
    assert aipw.estimate_ == pytest.approx(plain_tmle(y, np.ones(N, bool), high), abs=1e-8)

    plain = given(y, outcome_range=FREE).means(CELL).estimate
    means = aipw.means(CELL)
    expected = [plain_tmle(y, k == CELL, high) if plain[k] < 0 else plain[k] for k in range(60)]
    assert 0 < means.targeted.sum() < 60
    assert_array_equal(means.targeted, plain < 0)
    assert_allclose(means.estimate, expected, atol=1e-8, rtol=0)


def test_a_targeted_fit_agrees_with_itself_and_says_so():
    aipw = given(EVENT)
    m = aipw.outcome_predictions_ + aipw.corrections_
    folds = aipw.fold_results_
    assert_allclose(aipw.contributions_, m + np.nan_to_num(EVENT - m) / PI)
    assert np.average(aipw.contributions_, weights=WEIGHT) == pytest.approx(aipw.estimate_)
    assert folds["weight"] @ folds["estimate"] == pytest.approx(aipw.estimate_)
    assert "targeted (TMLE)" in aipw.summary()
    assert "(targeted)" in repr(aipw.means(CELL).contrast(dict.fromkeys(range(60), 1)))
    assert "targeted" not in given(EVENT, outcome_range=FREE).summary()


@pytest.mark.parametrize(("y", "ends"), [(EVENT, None), (COUNT, (-np.inf, 7))])
def test_the_upper_end_mirrors_the_lower(y, ends):
    means = given(y).means(CELL)
    mirrored = given(7 - 2 * y, 7 - 2 * M, outcome_range=ends).means(CELL)
    assert_allclose(mirrored.estimate, 7 - 2 * means.estimate)
    assert_allclose(mirrored.confidence_interval(), 7 - 2 * np.flip(means.confidence_interval(), 0))


@pytest.mark.parametrize("y", [EVENT, COUNT])
def test_intervals_hold_their_estimates_and_have_width_without_events(y):
    means = given(y).means(CELL)
    low, high = means.confidence_interval()
    no_events = means.targeted & (np.bincount(CELL, np.nan_to_num(y)) == 0)
    assert np.all((low >= 0) & (low <= means.estimate) & (means.estimate < high))
    assert no_events.any()
    assert np.all(means.estimate[no_events] == 0)
    assert np.all(high[no_events] > 0.15)


def test_only_a_declared_range_cuts_off_the_t_interval():
    assert given(EVENT).means(CELL).confidence_interval(method="t").low.min() < 0
    declared = given(EVENT, outcome_range=(0, 1)).means(CELL)
    assert declared.confidence_interval(method="t").low.min() == 0


def test_each_outcome_has_its_own_range():
    y = pd.DataFrame({"cost": 0.3 * COUNT, "change": 0.3 * COUNT})
    aipw = given(y, outcome_range=[(0, np.inf), FREE])
    assert aipw.targeted_.tolist() == [True, False]
    assert "range of 'cost'" in aipw.summary()
    assert aipw.sensitivity([-9]).at_bound.tolist() == [True, False]


@pytest.mark.parametrize(
    ("ends", "message"),
    [
        ((0, 2), "observed from 0 to 3"),
        *((bad, "must be") for bad in [(3, 0), (0, None), (0, 1, 2), "wide", 5]),
    ],
)
def test_a_bad_range_is_refused(ends, message):
    with pytest.raises(ValueError, match=f"outcome_range.*{message}"):
        given(COUNT, outcome_range=ends)


@pytest.fixture(scope="module")
def rare():
    return linear().fit(M[:, None], EVENT)


@pytest.mark.parametrize("scale", ["outcome", "log-odds"])
def test_a_tiny_shift_changes_no_interval(rare, scale):
    for aipw in (rare, given(EVENT)):
        shifted = aipw.sensitivity([-1e-12, 0, 1e-12], scale=scale, by=CELL)
        expected = np.tile(aipw.means(CELL).confidence_interval(), 3)
        assert_allclose(shifted.confidence_interval(), expected, atol=1e-8)


def test_shifts_rise_steadily_from_one_bound_to_the_other(rare):
    shifted = pickle.loads(pickle.dumps(rare.sensitivity(np.linspace(-2, 2, 401))))
    bounds = rare.worst_case_bounds()
    curves = np.array([shifted.estimate, *shifted.confidence_interval()])
    assert_allclose(curves[:, [0, -1]], [bounds.estimate, *bounds.confidence_interval()])
    assert_allclose(numbers(shifted)[:, [0, -1]], numbers(bounds))
    assert np.all((np.diff(curves) >= 0) & (np.diff(curves) < 0.006))
    assert shifted.estimate[210] == pytest.approx(rare.estimate_ + 0.1 * np.mean(~SEEN))
    assert shifted.at_bound[[0, 210, -1]].tolist() == [True, False, True]


def test_tipping_points_agree_with_the_interval_and_the_bounds(rare):
    low, high = rare.confidence_interval()
    assert rare.tipping_point(low + 1e-9).low == pytest.approx(0, abs=1e-7)
    assert rare.tipping_point(high + 1e-9).high == pytest.approx(0, abs=1e-7)
    assert np.isnan(rare.tipping_point(0.9)).all()
    shifted = rare.sensitivity(rare.tipping_point(0.1))
    assert_allclose(np.diag([shifted.estimate, *shifted.confidence_interval()]), 0.1)


def test_a_curve_that_stops_on_the_value_tips_where_it_arrives(rare):
    bound = rare.sensitivity([-1]).estimate[0]
    expected = (bound - rare.estimate_) / np.mean(~SEEN)
    assert rare.tipping_point(bound).estimate == pytest.approx(expected)


@pytest.mark.parametrize(("y", "ends"), [(EVENT, (0, 1)), (COUNT, (0, 9))])
def test_the_interval_of_a_bound_owes_nothing_to_the_learners(y, ends):
    by = np.where(SEEN, CELL, CELL + 30)  # some subgroups have no outcome
    one, other = (
        given(y, m, pi).worst_case_bounds(ends, by=by) for m, pi in [(M, PI), (PI, PI**3)]
    )
    low, high = one.confidence_interval()
    assert_array_equal([low, high], other.confidence_interval())
    assert np.all((ends[0] <= low) & (low < high) & (high <= ends[1]))


def test_bounds_need_finite_ends():
    with pytest.raises(ValueError, match=r"finite outcome_range.*\(0, inf\)"):
        given(COUNT).worst_case_bounds()


def mover(means):
    """Zou and Donner's interval for the first less the second."""
    low, high = means.confidence_interval()
    below = means.estimate - low
    above = high - means.estimate
    r = means.covariance[0, 1] / means.standard_error.prod()
    down = np.sqrt(below[0] ** 2 + above[1] ** 2 - 2 * r * below[0] * above[1])
    up = np.sqrt(above[0] ** 2 + below[1] ** 2 - 2 * r * above[0] * below[1])
    return means.estimate[0] - means.estimate[1] + np.array([-down, up])


def test_a_contrast_of_correlated_proportions_is_built_from_their_intervals():
    means = linear().fit(M[:, None], np.c_[EVENT, np.where(SEEN, COUNT > 1, np.nan)]).means()
    assert means.covariance[0, 1] > 0.5 * means.standard_error.prod()
    assert_allclose(np.ravel(means.contrast({0: 1, 1: -1}).confidence_interval()), mover(means))


@pytest.mark.parametrize("y", [EVENT, COUNT])
def test_a_subgroup_with_no_events_brings_its_interval_to_a_contrast(y):
    by = (np.arange(N) < 40) & ~(y > 0)
    means = given(y).means(by)
    low, high = means.confidence_interval()
    difference = means.contrast({True: 1, False: -1})
    margin = np.hypot(high[1] - means.estimate[1], means.estimate[0] - low[0])
    assert_allclose(difference.confidence_interval().high, difference.estimate + margin)
    assert_allclose(np.ravel(means.contrast({True: -2}).confidence_interval()), [-2 * high[1], 0])


def test_targeting_and_contrasts_keep_the_correction_and_the_bias_left():
    crossfit = given(EVENT).crossfit_
    first = np.arange(N) < 500

    def means(bias_left):
        correction = Correction(0.1 * PI[None], bias_left * first)
        corrected = replace(crossfit, corrections={outcome_task(0): correction})
        return Means(Mean().influence(corrected, divide(corrected, first)))

    expected = [plain_tmle(EVENT, rows, 1, M + 0.1 * PI) for rows in (~first, first)]
    assert_allclose(means(0).estimate, expected, atol=1e-8)
    plain, extended = (means(bias).contrast({True: 1, False: -1}) for bias in (0, 0.01))
    change = np.subtract(extended.confidence_interval(), plain.confidence_interval())
    assert_allclose(change.ravel(), [-0.01, 0], atol=1e-12)
