"""Diagnostics, warnings, the summary and the comparison of learners."""

import html
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import linear, quiet, study
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier

from sklearn_aipw import AIPWMeanEstimator, AIPWWarning, compare_learners
from sklearn_aipw.datasets import make_few_labels, make_informative_sizes

S = study(800, most_rows=2)
SEEN = ~np.isnan(S.y)


def messages(call, *args, **kwargs):
    with pytest.warns(AIPWWarning) as caught:
        call(*args, **kwargs)
    found = [str(w.message) for w in caught]
    assert len(set(found)) == len(found)
    assert {w.filename for w in caught} == {__file__}
    return "\n".join(found)


def test_diagnostics_match_their_definitions():
    aipw = linear(min_probability=0.4).fit(S.X, S.y)
    d, m, pi = aipw.diagnostics_, aipw.outcome_predictions_, aipw.observation_probabilities_
    weight, y, errors = 1 / np.maximum(pi[SEEN], 0.4), S.y[SEEN], (S.y - m)[SEEN] ** 2
    assert d.probability_range_missing == (pi[~SEEN].min(), pi[~SEEN].max())
    assert (d.n_clipped, d.n_clipped_observed) == (np.sum(pi < 0.4), np.sum(pi[SEEN] < 0.4))
    assert_allclose([*d.largest_weights.values()], np.sort(weight)[::-1][:5])
    assert_allclose(d.effective_sample_size, weight.sum() ** 2 / np.sum(weight**2))
    assert_allclose(d.mean_inverse_probability, weight.sum() / len(pi))
    assert_allclose([d.outcome_loss, d.outcome_loss_constant], [errors.mean(), y.var()])
    assert_allclose(d.reweighted_outcome_loss, np.average(errors, weights=weight))
    assert_allclose(d.observation_loss, log_loss(SEEN, pi))
    assert_allclose(
        d.observation_loss, aipw.fold_results_["weight"] @ aipw.fold_results_["observation_loss"]
    )
    assert_allclose(
        [*d.estimates.values()], [y.mean(), m.mean(), np.average(y, weights=weight), aipw.estimate_]
    )
    assert_allclose(
        np.average(d.calibration["observed"], weights=d.calibration["n_rows"]), SEEN.mean()
    )
    assert next(iter(d.most_influential)) == np.argmax(np.abs(aipw.contributions_ - aipw.estimate_))
    assert not d.unsupported.any()


def test_diagnostics_follow_a_refit_and_come_by_outcome():
    aipw = linear().fit(S.X, S.y)
    assert aipw.diagnostics_.n_observed == SEEN.sum()
    by_outcome = aipw.fit(S.X, pd.DataFrame({"a": S.y, "b": S.full})).diagnostics_
    assert {name: d.n_observed for name, d in by_outcome.items()} == {
        "a": SEEN.sum(),
        "b": len(SEEN),
    }


def test_a_part_that_is_never_observed_is_found_and_described():
    X = pd.DataFrame(S.X, columns=[*"abc"]).assign(clinic=[f"c{i}" for i in S.site % 6])
    aipw, never = AIPWMeanEstimator(random_state=0), X.clinic == "c2"
    assert "clinic in ('c2')" in messages(aipw.fit, X, np.where(never, np.nan, S.y))
    assert np.mean(aipw.diagnostics_.unsupported == never) > 0.97
    assert "Warning: Part of the population" in aipw.summary()


def test_a_cut_off_that_a_rigid_model_ranks_lowest_is_found():
    assert "almost never observed" in messages(
        linear().fit, S.X, np.where(S.X[:, 0] < -1, np.nan, S.y)
    )


def test_observing_under_one_percent_of_everyone_is_healthy():
    few = make_few_labels(random_state=0)
    assert not linear().fit(few.X, few.y).diagnostics_.unsupported.any()


@pytest.mark.parametrize(
    ("model", "X"),
    [
        (LogisticRegression(class_weight="balanced"), S.X),
        (DecisionTreeClassifier(), S.X),
        (LogisticRegression(), np.column_stack([S.X, SEEN])),
    ],
)
def test_uncalibrated_probabilities(model, X):
    assert "mean of R / pi" in messages(linear(observation_model=model).fit, X, S.y)


def test_a_users_learners_are_told_to_add_the_size_of_people():
    s = make_informative_sizes(2000, random_state=0)
    assert "Add the log of each person's number of rows" in messages(
        linear().fit, s.X, s.y, groups=s.groups
    )


def test_a_subgroup_variable_left_out_of_x():
    y, sex = np.where((S.sex == "m") & (S.site > 5), np.nan, S.y), pd.Series(S.sex, name="sex")
    assert "Add 'sex' to X" in messages(linear().fit(S.X, y).means, sex)
    linear().fit(np.column_stack([S.X, S.sex == "m"]), y).means(sex)


def test_one_person_carries_the_result():
    y = np.where(S.person == 17, 500, S.y)
    assert "One person carries" in messages(linear().fit, S.X, y, groups=S.person)


def test_a_few_weights_carry_the_result():
    weight = np.where(np.cumsum(SEEN) <= 8, 1e3, 1)
    assert "effective sample size" in messages(linear().fit, S.X, S.y, sample_weight=weight)


def test_very_few_outcomes_or_events():
    assert "only 8 rows" in messages(
        linear().fit, S.X[:30], np.where(np.cumsum(SEEN) <= 8, S.y, np.nan)[:30]
    )
    assert "Only 3 events" in messages(
        linear().fit, S.X, np.where(SEEN, np.cumsum(SEEN) <= 3, np.nan)
    )


@pytest.mark.parametrize("value", [0, 1])
def test_no_events_still_give_an_interval(value):
    aipw = AIPWMeanEstimator(random_state=0)
    assert "no events" in messages(aipw.fit, S.X, S.y * 0 + value)
    low, high = aipw.confidence_interval()
    assert 0 <= low < high <= 1
    assert (low, high)[value] == pytest.approx(value)
    assert 2 / SEEN.sum() < high - low < 8 / SEEN.sum()


def test_one_warning_serves_all_outcomes():
    found = messages(
        linear().fit, S.X, pd.DataFrame({"a": S.y * 0 + 7, "b": S.y, "c": S.y * 0 + 7})
    )
    assert found.startswith("For y columns 'a', 'c': The outcome is constant")
    assert "\n" not in found


@pytest.mark.parametrize("n_outcomes", [1, 50])
def test_the_summary_fits_a_screen_and_says_what_was_averaged(n_outcomes):
    y = S.y[:, None] + np.arange(n_outcomes)
    summary = linear(n_repeats=2).fit(S.X, y, groups=S.person, clusters=S.site).summary()
    assert len(summary.splitlines()) <= 24
    assert max(map(len, summary.splitlines())) <= 88
    assert "over 800 people" in summary
    assert (
        summary.count("missing at random") == summary._repr_html_().count("missing at random") == 1
    )
    assert repr(pickle.loads(pickle.dumps(summary))) == str(summary)


@quiet
def test_labels_show_as_typed_in_a_notebook():
    label = "<b>$x$"
    y = pd.Series(np.where(S.person == 0, 500, S.y), name=label)
    aipw = linear().fit(S.X, y, groups=[f"{label}{i}" for i in S.person])
    comparison = compare_learners({label: (LinearRegression(), None)}, S.X, S.y)
    for shown in (aipw.summary(), aipw.means(np.where(S.sex == "f", label, "m")), comparison):
        assert label in repr(shown)
        assert label not in shown._repr_html_()
        assert html.escape(label) in shown._repr_html_()
        assert shown._repr_html_().startswith('<div class="tex2jax_ignore mathjax_ignore">')


def test_compare_learners_shares_folds_and_keeps_the_order():
    learners = {"constant": (DummyRegressor(), None), "linear": (LinearRegression(), None)}
    table = compare_learners(learners, S.X, S.y, estimator=AIPWMeanEstimator(cv=3), groups=S.person)
    first, second = (aipw.fold_results_["test_indices"] for aipw in table["estimator"])
    assert_array_equal(np.concatenate(first), np.concatenate(second))
    assert len(first) == 3
    assert table.to_frame().learners.tolist() == ["constant", "linear"]
    assert table["outcome_loss"][0] > table["outcome_loss"][1]
    assert table["estimate"].tolist() == [aipw.estimate_ for aipw in table["estimator"]]


def test_compare_learners_says_which_pair_warned():
    learners = {"tree": (LinearRegression(), DecisionTreeClassifier())}
    assert "With learners 'tree'" in messages(compare_learners, learners, S.X, S.y, random_state=0)
