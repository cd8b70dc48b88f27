import numpy as np
from numpy.testing import assert_allclose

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
    return Influence(estimates, (Axis("outcome", ["a", "b"]),), rule)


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
