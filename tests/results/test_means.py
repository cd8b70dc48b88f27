"""Subgroups, contrasts, several outcomes and sampling designs."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from helpers import complete, linear, numbers, pairs, quiet, result, study
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from sklearn_aipw import AIPWMeanEstimator, AIPWWarning

S = study()
VISIT = np.arange(len(S.y)) % 3
seeds = st.integers(0, 10_000)


@st.composite
def designs(draw):
    s = study(60, seed=draw(seeds))
    options = {
        "groups": s.person,
        "sample_weight": s.weight,
        "clusters": s.site,
        "strata": s.site % 3,
    }
    names = draw(st.sets(st.sampled_from(list(options))))
    aipw = linear(
        cv=3, n_repeats=draw(st.integers(1, 2)), average=draw(st.sampled_from(["person", "row"]))
    )
    return s, aipw, {name: options[name] for name in names}


@quiet
@given(designs())
def test_a_subgroup_of_everyone_and_a_zero_shift_are_the_main_result(design):
    s, aipw, arguments = design
    aipw.fit(s.X, s.binary, **arguments)
    interval = np.ravel(aipw.confidence_interval())
    for means in (
        aipw.means(["all"] * len(s.y)),
        aipw.sensitivity([0]),
        aipw.sensitivity(0, scale="log-odds"),
    ):
        assert_allclose(numbers(means)[:, 0], result(aipw))
        assert_allclose(np.ravel(means.confidence_interval()), interval)


@quiet
@given(designs())
def test_subgroup_means_recombine(design):
    s, aipw, arguments = design
    aipw.set_params(average="row").fit(s.X, s.y, **arguments)
    by = np.arange(len(s.y)) % 4
    shares = np.bincount(by, arguments.get("sample_weight"))
    assert_allclose(np.average(aipw.means(by).estimate, weights=shares), aipw.estimate_)


@quiet
@given(designs(), st.floats(1e-9, 1e9))
def test_rescaling_weights_changes_nothing(design, scale):
    s, aipw, arguments = design
    plain, scaled = (
        result(aipw.fit(s.X, s.y, **arguments | {"sample_weight": c * s.weight}))
        for c in (1, scale)
    )
    assert_allclose(scaled, plain)


@quiet
@given(designs())
def test_a_column_of_a_joint_fit_equals_its_fit_alone(design):
    s, aipw, arguments = design
    y = np.column_stack([s.y, np.where(s.person % 4 > 0, s.full**2, np.nan), s.binary])
    joint = result(aipw.fit(s.X, y, **arguments))
    for j in range(3):
        assert_allclose(result(aipw.fit(s.X, y[:, j], **arguments)), joint[:, j])


@quiet
@given(designs(), seeds)
def test_contrasts_and_standard_errors_agree_with_the_covariance(design, seed):
    s, aipw, arguments = design
    aipw.fit(s.X, np.column_stack([s.y, s.full]), **arguments)
    means = aipw.sensitivity([-1, 2, 3], by=np.arange(len(s.y)) % 2)
    c = np.random.default_rng(seed).normal(size=12)
    contrast = means.contrast(dict(zip(means.labels, c, strict=True)))
    assert_allclose(np.diag(means.covariance), means.standard_error**2)
    assert_allclose(contrast.estimate, c @ means.estimate)
    assert_allclose(contrast.standard_error**2, c @ means.covariance @ c)


def dense_scores(aipw, weight, unit, by):
    """Tables of units by subgroups: the weight shares, and the scores."""
    member = pd.get_dummies(by).to_numpy() * weight[:, None]
    total, units = member.sum(axis=0), pd.get_dummies(unit).to_numpy().T
    errors = aipw.contributions_[:, None] - aipw.contributions_ @ member / total
    return total, units @ member / total, units @ (member * errors) / total


def test_subgroups_that_share_people_match_dense_formulas():
    aipw = linear().fit(S.X, S.y, groups=S.person, sample_weight=S.weight)
    pair = 3 * S.person + VISIT
    total, h, u = dense_scores(aipw, S.weight / np.bincount(pair)[pair], S.person, VISIT)
    means, c = aipw.means(VISIT), np.array([1, -3, 2])
    assert_allclose(means.covariance, (u / np.sqrt(1 - h)).T @ (u / np.sqrt(1 - h)))
    a = c / np.sqrt((1 - h) * total)
    P = np.diag(np.sum(a**2 * h, axis=1)) - (a * h) @ (a * h).T
    assert_allclose(
        means.contrast(dict(enumerate(c))).degrees_of_freedom, np.trace(P) ** 2 / np.trace(P @ P)
    )


def test_a_stratified_cluster_sample_matches_the_survey_formula():
    stratum, label = S.site // 3, S.site % 3  # cluster labels repeat across strata
    by = np.where(S.site < 2, 0, VISIT)  # two clusters have no row in subgroups 1 and 2
    aipw = linear(average="row").fit(
        S.X, S.y, groups=S.person, sample_weight=S.weight, clusters=label, strata=stratum
    )
    _, _, u = dense_scores(aipw, S.weight, S.site, by)
    assert_allclose(
        aipw.means(by).covariance, sum(3 * np.cov(u[k : k + 3].T) for k in range(0, 12, 3))
    )
    assert_array_equal(aipw.means(by).degrees_of_freedom, [8, 6, 6])
    assert aipw.means(by).contrast({0: 1, 1: -1}).degrees_of_freedom == [8]


def test_clusters_take_over_folds_and_variance_but_not_the_average():
    clustered = linear().fit(S.X, S.y, groups=S.person, clusters=S.site)
    tests = clustered.fold_results_["test_indices"]
    assert sum(len(set(S.site[test])) for test in tests) == 12
    assert clustered.degrees_of_freedom_ == pytest.approx(11)
    cv = [(np.setdiff1d(np.arange(len(S.y)), test), test) for test in tests]
    assert clustered.estimate_ == pytest.approx(
        linear(cv=cv).fit(S.X, S.y, groups=S.person).estimate_
    )


@complete
def test_rows_of_zero_weight_add_nothing():
    kept = VISIT > 0
    weighted = linear().fit(S.X, S.full, groups=S.person, sample_weight=kept)
    assert_allclose(
        result(weighted), result(linear().fit(S.X[kept], S.full[kept], groups=S.person[kept]))
    )


def test_only_default_learners_see_the_weights():
    def n_columns(aipw, **arguments):
        return aipw.fit(S.X, S.y, **arguments).observation_models_[0].n_features_in_

    default = AIPWMeanEstimator(cv=2, random_state=0)
    assert (
        n_columns(default, sample_weight=S.weight * (VISIT > 0))
        == n_columns(default, groups=S.person)
        == 4
    )
    assert n_columns(default.set_params(average="row"), groups=S.person) == 3
    assert n_columns(linear(), sample_weight=S.weight) == 3


@quiet
def test_known_probabilities_are_used_without_a_model_or_a_floor():
    known = np.where(np.arange(len(S.y)) == np.nanargmax(S.y), 1e-4, S.probability)
    aipw = linear(observation_model="unused").fit(S.X, S.y, observation_probability=known)
    m = aipw.outcome_predictions_
    assert_allclose(aipw.contributions_, m + np.nan_to_num(S.y - m) / known)
    assert (aipw.observation_models_, aipw.n_clipped_) == ([], 0)
    assert "known by design" in aipw.summary()


def test_known_probabilities_follow_the_outcomes_names():
    y, known = pd.DataFrame({"a": S.y, "b": S.full}), pd.DataFrame({"b": 1.0, "a": S.probability})
    aipw = linear().fit(S.X, y, observation_probability=known)
    assert_array_equal(aipw.observation_probabilities_, known[["a", "b"]])


def test_outcomes_missing_in_the_same_rows_share_observation_models():
    aipw = linear().fit(S.X, pd.DataFrame({"a": S.y, "b": S.full, "c": S.binary}))
    a, b, c = aipw.observation_models_
    assert all(x is z and x is not y for x, y, z in zip(a, b, c, strict=True))
    assert aipw.contributions_.shape == (len(S.y), 3)
    assert aipw.fold_results_["estimate"].shape == (5, 3)
    assert aipw.means(S.sex).labels[:3] == [("a", "f"), ("a", "m"), ("b", "f")]
    assert aipw.means(S.sex).to_frame().loc[("b", "m"), "estimate"] == pytest.approx(
        S.full[S.sex == "m"].mean()
    )


@pytest.fixture(scope="module")
def aipw():
    return linear().fit(pd.DataFrame(S.X), S.y, groups=S.person)


def test_subgroup_labels(aipw):
    bands = pd.cut(pd.Series(S.X[:, 1]), [-9, 0, 9], labels=["low", "high"])
    assert aipw.means(bands).labels == ["low", "high"]
    assert_allclose(aipw.means(bands).estimate, aipw.means(S.X[:, 1] > 0).estimate)
    crossed = aipw.means(pd.DataFrame({"sex": S.sex, "late": VISIT > 0}))
    assert crossed.labels == [("f", False), ("f", True), ("m", False), ("m", True)]
    assert crossed.contrast({("f", True): 1, ("m", True): -2}).labels == [
        "(f, True) - 2 * (m, True)"
    ]
    assert len(crossed.to_frame()) == 4
    assert aipw.means([pd.Series(S.sex), pd.Series(VISIT > 0)]).labels == crossed.labels


def test_labels_stay_flat_under_several_columns(aipw):
    by = pd.DataFrame({"sex": S.sex, "late": VISIT > 0})
    assert aipw.means(by).label_names == ["sex", "late"]
    assert aipw.means([by.sex, by.late]).label_names == ["sex", "late"]
    assert aipw.means(np.c_[VISIT, VISIT]).label_names == ["subgroup 1", "subgroup 2"]
    shifted = aipw.sensitivity([0, 1], by=by)
    assert shifted.label_names == ["shift", "sex", "late"]
    assert shifted.labels[5] == (1.0, "f", True)
    assert shifted.to_frame().estimate[1.0, "f", True] == shifted.estimate[5]
    assert aipw.worst_case_bounds((-20, 20), by=by).labels[0] == ("low", "f", False)


def test_each_person_counts_once_within_a_subgroup():
    aipw = linear().fit(S.X, S.y, groups=S.person, sample_weight=S.weight)
    filled = np.nan_to_num(S.y, nan=20)
    shifted = aipw.contributions_ + 2 * np.isnan(S.y)

    def by_hand(values):
        rows = pd.DataFrame({"value": values, "weight": S.weight})
        people = rows.groupby([VISIT, S.person]).mean()
        return [np.average(people.value[k], weights=people.weight[k]) for k in range(3)]

    assert_allclose(aipw.means(VISIT).estimate, by_hand(aipw.contributions_))
    assert_allclose(aipw.sensitivity([2], by=VISIT).estimate, by_hand(shifted))
    assert_allclose(aipw.worst_case_bounds((-20, 20), by=VISIT).estimate[3:], by_hand(filled))
    assert aipw.tipping_point(by_hand(shifted)[1], by=VISIT).estimate[1] == pytest.approx(2)


def test_editing_what_a_result_returns_changes_nothing(aipw):
    means = aipw.means(S.sex)
    before = repr(means), means.covariance.tolist()
    for name in ("estimate", "standard_error", "degrees_of_freedom", "covariance", "targeted"):
        getattr(means, name).fill(1)
    means.labels.reverse()
    means.label_names.clear()
    assert (repr(means), means.covariance.tolist()) == before


def test_a_large_covariance_needs_little_beyond_itself(aipw):
    means = aipw.sensitivity(np.linspace(-1, 1, 2000), by=S.sex)
    tracemalloc.start()
    covariance = means.covariance
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.3 * covariance.nbytes
    corners = np.ix_([0, 1, -2, -1], [0, 1, -2, -1])
    assert_allclose(covariance[corners], aipw.sensitivity([-1, 1], by=S.sex).covariance)


@quiet
@pytest.mark.parametrize("scale", [2.0**365, 2.0**-532])  # near 1e110 and 1e-160
@pytest.mark.parametrize("remainder", ["check", "correct"])
def test_results_follow_an_extreme_scale(scale, remainder):
    rng = np.random.default_rng(0)
    site = rng.integers(40, size=600)
    effect = np.tile([-1.0, 1.0], 20)[site]
    y = np.where(
        rng.random(600) < 0.5 + 0.3 * effect, np.exp(effect + rng.normal(size=600)), np.nan
    )

    def results(c):
        aipw = linear(cv=2, n_repeats=2, remainder=remainder)
        aipw.fit(site[:, None], c * y, strata=site % 3)
        shifted = aipw.sensitivity([0, c], by=site < 20)
        return np.hstack(
            [
                aipw.standard_error_,
                aipw.diagnostics_.remainder,
                *shifted.confidence_interval(simultaneous=True),
                *shifted.contrast({(c, True): 1, (0, False): -1}).confidence_interval(),
                aipw.tipping_point(c).low,
            ]
        )

    expected = results(1)
    assert np.all(expected != 0)
    assert_allclose(results(scale) / scale, expected, rtol=1e-4)


def test_the_summary_names_no_person():
    summary = linear().fit(S.X, S.y, groups=[f"mrn{k}" for k in S.person]).summary()
    assert "most influential people" in summary
    assert "mrn" not in summary + summary._repr_html_()


def test_t_interval(aipw):
    expected = stats.t.interval(0.9, 119, aipw.estimate_, aipw.standard_error_)
    assert_allclose(aipw.confidence_interval(0.9, method="t"), expected)


@complete
def test_auto_interval_leans_towards_the_skew():
    aipw = linear().fit(S.X, np.exp(S.full / 2))
    low, high = aipw.confidence_interval()
    assert high - aipw.estimate_ > 1.02 * (aipw.estimate_ - low)


def test_simultaneous_intervals_use_the_correlation(aipw):
    def widening(means):
        plain, joint = (
            np.subtract(*means.confidence_interval(method="t", simultaneous=s))
            for s in (False, True)
        )
        return np.mean(joint / plain)

    sidak = stats.t.isf((1 - 0.95 ** (1 / 2)) / 2, 60) / stats.t.isf(0.025, 60)
    assert widening(aipw.means(S.sex)) == pytest.approx(sidak, rel=0.01)
    assert widening(aipw.sensitivity([0, 0.001])) == pytest.approx(1, abs=0.01)
    assert widening(aipw.means()) == 1


def test_subgroups_that_cannot_be_estimated_leave_the_others_alone(aipw):
    by = np.select(
        [np.isnan(S.y) & (S.person < 20), S.person == S.person[np.nanargmax(S.y)]],
        ["unseen", "one"],
        S.sex,
    )
    with pytest.warns(AIPWWarning) as caught:
        means = aipw.means(by)
    assert "No outcome is observed in subgroup 'unseen'" in str(caught[0].message)
    assert "only one person in subgroup 'one'" in str(caught[1].message)
    assert np.isnan(means.estimate).tolist() == [False, False, False, True]
    assert np.isnan(means.confidence_interval(simultaneous=True).low).tolist() == [
        False,
        False,
        True,
        True,
    ]
    assert np.isfinite(numbers(means.contrast({"f": 1, "m": -1}))).all()
    assert np.isnan(means.contrast({"f": 1, "one": -1}).standard_error)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a.means(np.where(VISIT, S.sex, None)), "by has missing labels"),
        (lambda a: a.means("sex"), r"X\['sex'\]"),
        (lambda a: a.means(S.sex[1:]), "by has"),
        (lambda a: a.means(pd.Series(S.sex).sort_values()), "indexes of X and by"),
        (lambda a: a.means(S.sex).contrast({"x": 1}), "names 'x', but the labels are 'f', 'm'"),
        (lambda a: a.means(S.sex).contrast({"f": 0}), "not all zero"),
        (lambda a: a.means(S.sex).contrast([1, -1]), "dict from label"),
        (lambda a: a.confidence_interval(95), "confidence_level"),
        (lambda a: a.confidence_interval(method="z"), "method must be"),
    ],
)
def test_bad_requests(aipw, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(aipw)


def test_a_label_for_each_row_is_refused():
    s = study(10_001, most_rows=1)
    with pytest.raises(ValueError, match="limit is 10,000 subgroups"):
        linear(cv=pairs(s.person % 2)).fit(s.X, s.y).means(s.person)
