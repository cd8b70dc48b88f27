from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from sklearn_aipw._stats.cells import Cells
from sklearn_aipw._stats.design import Design
from sklearn_aipw._stats.influence import Axis, Influence
from sklearn_aipw._stats.intervals import IntervalRule
from sklearn_aipw._stats.variance import weighted_means

N = 60
COLUMNS = np.random.default_rng(0).gamma(3, size=(2, 1, N))  # column, repeat, row


def two_means():
    estimates = weighted_means(list(COLUMNS), Cells(Design(np.ones(N), np.arange(N))))
    unbounded = np.full(2, np.nan)
    rule = IntervalRule(np.full(2, N), unbounded, unbounded, np.zeros(2, bool))
    return Influence(estimates, (Axis("outcome", ["a", "b"]),), rule, np.zeros(2))


def test_a_ratio_has_the_textbook_standard_error():
    a, b = COLUMNS[:, 0]
    ratio = a.mean() / b.mean()
    result = two_means().transform(lambda m: m[0] / m[1], Axis("ratio", ["a / b"]))
    assert result.labels == ["a / b"]
    assert_allclose(result.estimate, ratio)
    assert_allclose(result.standard_error, np.std(a - ratio * b, ddof=1) / b.mean() / np.sqrt(N))
    assert_allclose(result.estimates.degrees_of_freedom, N - 1)


def test_a_function_and_its_inverse_give_back_the_covariance():
    means = two_means()
    back = means.transform(np.log, *means.axes).transform(np.exp, *means.axes)
    assert_allclose(back.estimates.covariance, np.cov(COLUMNS[:, 0]) / N)


def test_the_last_axis_varies_fastest():
    axes = Axis("power", [1, 2]), Axis("outcome", ["a", "b"])
    result = two_means().transform(lambda m: np.array([m, m**2]), *axes)
    assert result.labels == [(1, "a"), (1, "b"), (2, "a"), (2, "b")]
    assert_allclose(result.estimate[3], COLUMNS[1].mean() ** 2)


def test_a_linear_combination_is_the_mean_of_the_combined_columns():
    coefficients = np.array([[1, -2], [0, 3]])
    combined = coefficients @ COLUMNS[:, 0]
    result = two_means().combine(coefficients, Axis("contrast", ["a - 2b", "3b"]))
    assert result.labels == ["a - 2b", "3b"]
    assert_allclose(result.estimate, combined.mean(axis=1))
    assert_allclose(result.standard_error, stats.sem(combined, axis=1))


def test_an_unknown_result_spoils_only_the_combinations_that_use_it():
    means = two_means()
    means = replace(means, estimates=means.estimates.without(np.array([True, False])))
    result = means.combine(np.array([[1, -1], [0, 1]]), Axis("contrast", ["a - b", "b"]))
    b = COLUMNS[1, 0]
    assert_allclose(result.estimate, [np.nan, b.mean()])
    assert_allclose(result.standard_error, [np.nan, stats.sem(b)])


def test_a_result_that_does_not_vary_adds_nothing_to_the_error_of_a_function():
    a = COLUMNS[0, 0]
    columns = [COLUMNS[0], np.full((1, N), 2.0)]
    means = two_means()
    means = replace(means, estimates=weighted_means(columns, means.estimates.cells))
    result = means.transform(np.prod, Axis("product", ["2a"]))
    assert_allclose(result.standard_error, stats.sem(2 * a))


def test_the_t_interval_is_the_one_sample_t_tests():
    expected = stats.ttest_1samp(COLUMNS[:, 0], 0, axis=1).confidence_interval(0.9)
    assert_allclose(two_means().interval(0.1, "t"), expected)


def test_the_automatic_interval_of_a_function_leans_with_its_skew():
    a = -COLUMNS[0, 0]
    t = stats.t.ppf(0.95, N - 1) * np.sqrt(1 + 2 / N)
    skewness = stats.skew(a) / np.sqrt(N)
    assert -0.15 < skewness < 0  # within the cap
    lean = 2 * skewness * (2 * stats.norm.ppf(0.95) ** 2 + 1) / 6
    result = two_means().combine(np.array([[-1, 0]]), Axis("contrast", ["-a"]))
    expected = a.mean() + stats.sem(a) * np.array([lean - t, t])
    assert_allclose(np.ravel(result.interval(0.1)), expected)


def test_a_function_of_a_mean_with_no_standard_error_has_none():
    cells = Cells(Design(np.ones(4), np.arange(4)), np.array([0, 0, 0, 1]))
    estimates = weighted_means([np.array([[1.0, 2, 6, 9]])], cells)
    means = replace(two_means(), estimates=estimates)
    result = means.transform(lambda m: np.array([m[0] - m[1], m[0] ** 2]), *means.axes)
    assert np.isnan(result.standard_error).tolist() == [True, False]
