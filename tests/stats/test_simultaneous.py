import numpy as np
import pytest
from scipy import optimize, stats

from sklearn_aipw._stats.simultaneous import max_t_alpha, sidak_alpha


def test_sidak():
    assert sidak_alpha(0.19, 2) == pytest.approx(0.1)
    assert sidak_alpha(0.05, 1) == pytest.approx(0.05)


@pytest.mark.parametrize("alpha", [0.01, 0.05, 0.2])
def test_independent_results_are_never_wider_than_sidaks(alpha):
    """The simulated rate is below Šidák's about half of the time, and is then raised to it."""
    for n_results in range(2, 12):
        rate = max_t_alpha(alpha, np.eye(n_results))
        assert 1 <= rate / sidak_alpha(alpha, n_results) < 1.15


@pytest.mark.parametrize("alpha", [0.01, 0.05, 0.2])
def test_identical_results_are_never_narrower_than_one(alpha):
    for n_results in range(2, 8):
        assert 0.85 < max_t_alpha(alpha, np.ones((n_results, n_results))) / alpha <= 1


def test_correlated_results_get_the_exact_rate():
    correlation = np.array([[1, 0.9], [0.9, 1]])
    normal = stats.multivariate_normal(cov=correlation, seed=0)
    critical = optimize.brentq(lambda z: normal.cdf([z, z], lower_limit=[-z, -z]) - 0.95, 1, 3)
    covariance = correlation * np.outer([2, 5], [2, 5])
    assert max_t_alpha(0.05, covariance) == pytest.approx(2 * stats.norm.sf(critical), rel=0.05)


def test_results_that_do_not_vary_are_not_counted():
    assert max_t_alpha(0.05, np.diag([0.5, 0, np.nan])) == 0.05


def test_a_result_that_does_not_vary_leaves_the_others_their_rate():
    assert max_t_alpha(0.19, np.diag([2, 0, 3])) == pytest.approx(0.1, rel=0.05)


def test_the_simulated_rate_is_the_same_every_time():
    covariance = np.array([[1, 0.9], [0.9, 1]])
    assert max_t_alpha(0.05, covariance) == max_t_alpha(0.05, covariance)
