"""The correction for the product bias, and the check under a user's learners."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import linear, pairs, quiet, result
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline

from sklearn_aipw import AIPWMeanEstimator, AIPWWarning
from sklearn_aipw.datasets import make_informative_sizes


def sites(seed=0, n_people=1500, rows_each=1, n_sites=250):
    """Many small sites, whose effects drive both the outcome and its observation."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(n_people), rows_each)
    site = rng.integers(n_sites, size=n_people)[person]
    effect = rng.normal(size=n_sites)[site]
    x = rng.normal(size=len(person))
    full = x + effect + rng.normal(size=len(person))
    probability = expit(0.3 + 0.5 * x + effect)
    return SimpleNamespace(
        X=pd.DataFrame({"x": x, "site": [f"s{s}" for s in site]}),
        y=np.where(rng.random(len(person)) < probability, full, np.nan),
        full=full,
        person=person,
        site=site,
        probability=probability,
    )


def curved(seed=0, strength=1.0, n=2000):
    """A product of two columns drives both the outcome and its observation."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=["age", "dose", "height", "pulse"])
    product = strength * X.age * X.dose
    full = X.height + product + rng.normal(size=n)
    seen = rng.random(n) < expit(0.5 + 0.3 * X.pulse + 0.7 * product)
    return SimpleNamespace(X=X, y=full.where(seen), full=full)


def default(**params):
    return AIPWMeanEstimator(**{"random_state": 0} | params)


S = sites()


@pytest.fixture(scope="module")
def corrected():
    return default().fit(S.X, S.y)


@pytest.fixture(scope="module")
def plain():
    return default(remainder="ignore").fit(S.X, S.y)


def errors(studies, **params):
    """The mean distance from the complete sample's mean, in standard errors."""
    fits = [(default(**params).fit(s.X, s.y, groups=s.person), s) for s in studies]
    return np.mean([(fit.estimate_ - s.full.mean()) / fit.standard_error_ for fit, s in fits])


@quiet
@pytest.mark.parametrize("rows_each", [1, 3])
def test_most_of_the_bias_is_removed(rows_each):
    studies = [sites(seed, 1500 // rows_each, rows_each) for seed in range(4)]
    before = errors(studies, remainder="ignore")
    assert before > 2
    assert abs(errors(studies)) < before / 2


def test_the_remainder_is_what_the_correction_took_off(corrected, plain):
    assert corrected.diagnostics_.remainder == pytest.approx(plain.estimate_ - corrected.estimate_)
    assert corrected.diagnostics_.remainder_columns == ("'site'",)
    assert ", removed; in 'site'" in corrected.summary()
    assert np.isnan(plain.diagnostics_.remainder)
    assert not plain.corrections_.any()


def test_the_contributions_are_aipws_with_the_corrected_predictions(corrected, plain):
    assert_array_equal(corrected.outcome_predictions_, plain.outcome_predictions_)
    m = corrected.outcome_predictions_ + corrected.corrections_
    pi = np.maximum(corrected.observation_probabilities_, corrected.diagnostics_.floor)
    assert_allclose(corrected.contributions_, m + np.nan_to_num(S.y - m) / pi)
    assert corrected.estimate_ == pytest.approx(corrected.contributions_.mean())


def test_the_interval_is_extended_on_the_side_of_the_bias(corrected):
    low, high = corrected.confidence_interval()
    t_low, t_high = corrected.confidence_interval(method="t")
    assert t_low - low > 0.2 * corrected.diagnostics_.remainder > high - t_high
    mirrored = default().fit(S.X, 7 - 3 * S.y)
    assert_allclose(mirrored.confidence_interval(), [7 - 3 * high, 7 - 3 * low], rtol=1e-4)


def test_subgroups_contrasts_and_shifts_get_it(corrected):
    by = S.X.x > 0
    means = corrected.means(by)
    assert_allclose(means.estimate, pd.Series(corrected.contributions_).groupby(by).mean())
    everyone = means.contrast({False: 1 - by.mean(), True: by.mean()})
    extensions = [
        each.confidence_interval(method="t").low - each.confidence_interval().low
        for each in (everyone, corrected.means())
    ]
    assert_allclose(*extensions, rtol=0.1)
    unshifted = corrected.sensitivity([0.0]).confidence_interval()
    assert_allclose(np.ravel(unshifted), corrected.confidence_interval())
    tipping = corrected.tipping_point(-1.0)
    assert corrected.sensitivity([tipping.low]).confidence_interval().low[0] == pytest.approx(-1)


def test_the_worst_case_bounds_do_not(corrected, plain):
    first, second = (fit.worst_case_bounds((-20, 20)).to_frame() for fit in (corrected, plain))
    assert_allclose(first, second)


def test_a_proportion_is_corrected_and_a_huge_shift_forgets_the_correction():
    y = np.where(np.isnan(S.y), np.nan, S.y > 0)
    fit, plain = (default(remainder=option).fit(S.X, y) for option in ("auto", "ignore"))
    truth = np.mean(S.full > 0)
    assert abs(fit.estimate_ - truth) < abs(plain.estimate_ - truth) / 2
    extremes = fit.sensitivity([-40, 40], scale="log-odds").estimate
    assert_allclose(extremes, fit.worst_case_bounds((0, 1)).estimate)


def test_no_outcome_in_a_fold_reaches_that_folds_corrections():
    s = sites(n_people=500, rows_each=3)
    fold = s.person % 4
    changed = np.where(fold == 0, np.roll(s.y, 4 * 3), s.y)
    before, after = (
        default(cv=pairs(fold), min_probability=0.02).fit(s.X, y, groups=s.person).corrections_
        for y in (s.y, changed)
    )
    assert before[fold == 0].any()
    assert_array_equal(before[fold == 0], after[fold == 0])
    assert not np.allclose(before[fold == 1], after[fold == 1])


def test_one_seed_gives_one_result_in_any_container_and_beside_other_outcomes(corrected):
    frame = pl.DataFrame({name: S.X[name].tolist() for name in S.X})
    assert_allclose(result(default(n_jobs=2).fit(frame, S.y)), result(corrected), rtol=1e-12)
    both = default().fit(S.X, np.column_stack([S.full, S.y]))
    assert_allclose(both.corrections_, np.column_stack([0 * S.full, corrected.corrections_]))
    copy = pickle.loads(pickle.dumps(corrected))
    assert copy.confidence_interval() == corrected.confidence_interval()


@quiet
def test_weights_clusters_and_repeats():
    weight = np.random.default_rng(0).choice([0, 1, 2, 3], len(S.y))
    design = {"sample_weight": weight, "clusters": np.arange(len(S.y)) // 3}
    fit, plain = (
        default(n_repeats=2, remainder=option).fit(S.X, S.y, **design)
        for option in ("auto", "ignore")
    )
    assert fit.estimate_ == pytest.approx(np.average(fit.contributions_, weights=weight))
    assert fit.diagnostics_.remainder == pytest.approx(plain.estimate_ - fit.estimate_)
    assert fit.diagnostics_.remainder > fit.standard_error_ / 2


@quiet
@pytest.mark.parametrize("form", ["dense indicators", "sparse indicators", "numbers"])
def test_sites_are_found_however_they_are_stored(form):
    X = np.column_stack([S.X.x, S.site if form == "numbers" else np.eye(250)[S.site, 1:]])
    fit = default().fit(sparse.csr_array(X) if form == "sparse indicators" else X, S.y)
    assert fit.diagnostics_.remainder > fit.standard_error_
    assert abs(fit.estimate_ - S.full.mean()) < 1.5 * fit.standard_error_


def test_a_column_that_the_pipeline_drops_is_not_used(corrected):
    keep = make_column_transformer(("passthrough", ["x", "site"]), verbose_feature_names_out=False)
    pipeline = Pipeline([("keep", keep.set_output(transform="pandas")), ("aipw", default())])
    X = S.X.assign(noisy_copy=np.round(S.full + np.random.default_rng(0).normal(size=len(S.y))))
    first, second = (AIPWMeanEstimator.from_pipeline(pipeline).fit(X, S.y) for X in (X, S.X))
    assert first.corrections_.any()
    assert_array_equal(first.contributions_, second.contributions_)


def test_known_probabilities_need_no_correction():
    fit = default().fit(S.X, S.y, observation_probability=S.probability)
    assert fit.diagnostics_.remainder == 0
    assert not fit.corrections_.any()


def test_a_plain_study_is_left_alone():
    s = curved(strength=0)
    assert_array_equal(*(result(default(remainder=r).fit(s.X, s.y)) for r in ("auto", "ignore")))
    assert linear().fit(s.X, s.y).diagnostics_.remainder == 0


def test_the_check_names_the_columns_measures_the_bias_and_changes_nothing():
    s = curved()
    with pytest.warns(AIPWWarning, match="same structure in '(age|dose)', '(age|dose)'"):
        checked = linear().fit(s.X, s.y)
    plain = linear(remainder="ignore").fit(s.X, s.y)
    assert checked.confidence_interval() == plain.confidence_interval()
    assert 0.5 < checked.diagnostics_.remainder / (plain.estimate_ - s.full.mean()) < 1.2


@quiet
@pytest.mark.parametrize("advice", [default(), linear(remainder="correct")])
def test_the_checks_advice_leads_to_the_truth(advice):
    s = curved()
    low, high = advice.fit(s.X, s.y).confidence_interval()
    assert low < s.full.mean() < high


@quiet
def test_the_number_of_a_persons_rows_is_a_column_too():
    study = make_informative_sizes(600, random_state=0)
    checked, corrected = (
        linear(remainder=option).fit(study.X, study.y, groups=study.groups)
        for option in ("check", "correct")
    )
    assert checked.diagnostics_.remainder_columns[0] == "the weights"
    assert checked.confidence_interval().high < study.mean
    assert corrected.confidence_interval().low < study.mean < corrected.confidence_interval().high


def test_a_persons_own_effect_is_not_taken_for_a_bias():
    """Whole people are missing, and their rows are alike in every way."""
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(200), 10)
    X = rng.normal(size=(200, 3))
    y = np.where(rng.random(200) < 0.6, X[:, 0] + rng.normal(size=200), np.nan)
    assert linear().fit(X[person], y[person], groups=person).diagnostics_.remainder == 0


def test_much_out_of_reach_is_warned_of():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(size=(20_000, 3)), columns=["east", "north", "age"])
    field = rng.normal(size=(40, 40))[tuple((40 * X[["east", "north"]].T.to_numpy()).astype(int))]
    y = np.where(rng.random(len(X)) < expit(field), field + X.age, np.nan)
    with pytest.warns(AIPWWarning, match="fine structure in '(east|north)', '(east|north)', and"):
        default().fit(X, y)


def test_an_unknown_option_is_refused():
    with pytest.raises(ValueError, match="remainder must be 'auto' or 'correct'"):
        default(remainder=True).fit(S.X, S.y)
