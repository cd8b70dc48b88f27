import numpy as np
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from sklearn_aipw._stats.contributions import (
    change_under_log_odds_shift,
    contributions,
    inverse_probability,
    residuals,
)

Y = np.array([1, 0, np.nan])
OBSERVED = np.array([True, True, False])
PREDICTION = np.array([0.6, 0.3, 0.2])
INVERSE = np.array([4, 2.5, 0])


def test_a_probability_below_the_floor_is_raised_to_it():
    assert_allclose(inverse_probability(OBSERVED, np.array([0.5, 0.01, 0.5]), 0.1), [2, 10, 0])


def test_an_unobserved_row_of_probability_zero_needs_no_floor():
    assert_allclose(inverse_probability(OBSERVED, np.array([0.5, 0.01, 0]), 0), [2, 100, 0])


def test_only_observed_rows_have_residuals():
    assert_allclose(residuals(Y, OBSERVED, PREDICTION), [0.4, -0.3, 0])


def test_a_contribution_is_the_prediction_plus_the_weighted_residual():
    expected = [0.6 + 4 * 0.4, 0.3 - 2.5 * 0.3, 0.2]
    assert_allclose(contributions(Y, OBSERVED, PREDICTION, INVERSE), expected)


def test_a_log_odds_shift_follows_its_influence_function():
    def shifted(m):
        return expit(logit(m) + 0.7)

    R, y, m = OBSERVED, np.nan_to_num(Y), PREDICTION
    slope = (shifted(m + 1e-6) - shifted(m - 1e-6)) / 2e-6
    after = R * y + (1 - R) * shifted(m) + (INVERSE - R) * slope * (y - m)
    before = m + INVERSE * (y - m)
    assert_allclose(change_under_log_odds_shift(Y, R, m, INVERSE, 0.7), after - before)


def test_a_log_odds_shift_does_not_move_a_prediction_outside_zero_and_one():
    y, observed, inverse = np.full(2, np.nan), np.zeros(2, bool), np.zeros(2)
    change = change_under_log_odds_shift(y, observed, np.array([-0.2, 1.3]), inverse, 0.7)
    assert change.tolist() == [0, 0]
