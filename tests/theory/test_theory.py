"""The error decomposition, the rate check and the local line."""

from fractions import Fraction

import numpy as np
import pytest
from helpers import ColumnClassifier, ColumnRegressor, linear, quiet
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_aipw import AIPWMeanEstimator, LocalLinearRegressor
from sklearn_aipw.datasets import Study, make_quadratic, make_rare_event, make_specimens
from sklearn_aipw.theory import check_rates, check_smoothness, decompose_error


@quiet
@settings(max_examples=12)
@given(
    st.sampled_from([make_quadratic, make_specimens, make_rare_event]),
    st.integers(0, 999),
    st.integers(1, 2),
    st.booleans(),
)
def test_the_error_is_the_estimates_and_the_bias_is_within_its_bound(
    make, seed, n_repeats, default
):
    study, population = make(random_state=seed), make(random_state=seed + 1000)
    aipw = (AIPWMeanEstimator() if default else linear()).set_params(
        cv=3, n_repeats=n_repeats, random_state=seed
    )
    parts = decompose_error(aipw.fit(study.X, study.y, groups=study.groups), study, population)
    assert parts.error == aipw.estimate_ - study.mean
    assert abs(parts.bias_remainder) <= parts.bias_bound


@quiet
def test_each_term_matches_its_definition():
    study, population = make_quadratic(random_state=0), make_quadratic(5000, random_state=1)
    aipw = linear(cv=3, min_probability=0.45).fit(study.X, study.y)

    def contribution(s, m, pi):
        return m + np.nan_to_num(s.y - m) / pi

    oracle = contribution(study, study.outcome_mean, study.observation_probability)
    seen = ~np.isnan(study.y)
    bias = empirical = 0
    for test in aipw.fold_results_["test_indices"]:
        train = np.setdiff1d(np.arange(len(seen)), test)
        known = train[seen[train]]
        m = clone(aipw.outcome_model).fit(study.X[known], study.y[known]).predict
        classifier = clone(aipw.observation_model).fit(study.X[train], seen[train])

        def pi(X, classifier=classifier):
            return np.maximum(classifier.predict_proba(X)[:, 1], 0.45)

        # Given X, R has the mean pi and Y the mean m: this is the contribution's expectation.
        gap = population.outcome_mean - m(population.X)
        expected = m(population.X) + population.observation_probability * gap / pi(population.X)
        in_population = np.mean(expected - population.outcome_mean)
        in_sample = np.mean((contribution(study, m(study.X), pi(study.X)) - oracle)[test])
        bias += len(test) / len(seen) * in_population
        empirical += len(test) / len(seen) * (in_sample - in_population)

    parts = decompose_error(aipw, study, population)
    assert parts.sampling == pytest.approx(oracle.mean() - study.mean)
    assert parts.bias_remainder == pytest.approx(bias)
    assert parts.empirical_remainder == pytest.approx(empirical)


@quiet
def test_terms_when_the_errors_are_known():
    y, truth = np.tile([4, np.nan, 2, np.nan], 10), np.ones(40)
    study = Study(np.tile([3.2, 0.6], (40, 1)), y, None, 3, 3 * truth, truth / 2)
    aipw = AIPWMeanEstimator(ColumnRegressor(), ColumnClassifier(), random_state=0).fit(study.X, y)
    parts = decompose_error(aipw, study, study)
    assert_allclose([parts.sampling, parts.empirical_remainder], 0, atol=1e-12)
    assert_allclose([parts.bias_remainder, parts.bias_bound], 1 / 30)
    assert_allclose([parts.outcome_l2_error, parts.observation_l2_error], [[0.2] * 5, [0.1] * 5])
    with pytest.raises(ValueError, match="not fitted to study"):
        decompose_error(aipw, make_quadratic(), study)


@pytest.mark.parametrize(
    ("a", "b", "product", "verdict"),
    [
        (1 / 3, 1 / 5, "8/15", "negligible"),
        ("1/4", 0.25, "1/2", "boundary"),
        (0.2, Fraction(1, 5), "2/5", "no guarantee"),
        (0.1 + 0.2, 0.2, None, "negligible"),
        (5 / 14, 1 / 7, "1/2", "boundary"),
    ],
)
def test_rates(a, b, product, verdict):
    check = check_rates(a, b)
    assert check.verdict == verdict
    assert product is None or check.product_exponent == Fraction(product)


@pytest.mark.parametrize(
    ("d", "each", "verdict"),
    [(1, "2/5", "negligible"), (4, "1/4", "boundary"), (5, "2/9", "no guarantee")],
)
def test_smoothness(d, each, verdict):
    check = check_smoothness(2, d)
    assert (check.outcome_exponent, check.product_exponent, check.verdict) == (
        Fraction(each),
        2 * Fraction(each),
        verdict,
    )


def test_impossible_rates():
    with pytest.raises(ValueError, match="outcome_exponent"):
        check_rates(-0.5, 1)
    with pytest.raises(ValueError, match="dimension"):
        check_smoothness(2, 0)


@parametrize_with_checks([LocalLinearRegressor()])
def test_local_line_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_features", [1, 3])
def test_local_line_is_weighted_least_squares(n_features):
    rng = np.random.default_rng(0)
    X, y, queries = rng.random((2000, n_features)), rng.random(2000), rng.random((200, n_features))
    expected = []
    for query in queries:
        root = np.exp(-np.sum((X - query) ** 2, axis=1) / (4 * 0.2**2))
        expected.append(
            np.linalg.lstsq(root[:, None] * np.c_[np.ones(2000), X - query], root * y)[0][0]
        )
    assert_allclose(LocalLinearRegressor(0.2).fit(X + 1e3, y).predict(queries + 1e3), expected)


def test_local_line_far_from_the_data_gives_the_nearest_outcome():
    assert_allclose(
        LocalLinearRegressor(0.01).fit([[0], [1], [2]], [5, 7, 4]).predict([[-9], [30]]), [5, 4]
    )
