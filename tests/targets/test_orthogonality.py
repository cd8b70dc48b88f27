"""The bias of the estimator on finite populations, where expectations are exact."""

from dataclasses import dataclass

import numpy as np
import pytest
from helpers import ColumnClassifier, ColumnRegressor, pairs, quiet
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

from sklearn_aipw import AIPWMeanEstimator

pytestmark = quiet


@dataclass
class Population:
    """Types of people, each with a 0/1 outcome, and directions in which the learners may err."""

    share: np.ndarray
    m: np.ndarray
    pi: np.ndarray
    m_error: np.ndarray
    pi_error: np.ndarray

    def fit(self, m_step, pi_step):
        """Every possible record, weighted by its chance, once in each of two folds."""
        m_hat, pi_hat = self.m + m_step * self.m_error, self.pi + pi_step * self.pi_error
        X = np.tile(np.column_stack([m_hat, pi_hat]), (6, 1))
        y = np.tile(np.repeat([1, 0, np.nan], len(self.m)), 2)
        chance = self.share * [self.pi * self.m, self.pi * (1 - self.m), 1 - self.pi]
        cv = pairs(np.repeat([0, 1], chance.size))
        aipw = AIPWMeanEstimator(ColumnRegressor(), ColumnClassifier(), cv=cv, min_probability=0)
        return aipw.fit(X, y, sample_weight=np.tile(chance.ravel(), 2))

    def bias(self, m_step, pi_step):
        return self.fit(m_step, pi_step).estimate_ - self.share @ self.m


@st.composite
def populations(draw):
    size = draw(st.integers(1, 6))

    def vector(low, high):
        return np.array(draw(st.lists(st.floats(low, high), min_size=size, max_size=size)))

    share, truths, errors = vector(0.1, 1), (vector(0.2, 0.8), vector(0.2, 0.8)), (-0.15, 0.15)
    return Population(share / share.sum(), *truths, vector(*errors), vector(*errors))


@given(populations())
def test_bias_is_the_expected_product_of_errors(p):
    expected = p.share @ (p.pi_error * p.m_error / (p.pi + p.pi_error))
    assert p.bias(1, 1) == pytest.approx(expected, abs=1e-12)


@given(populations())
def test_either_right_learner_removes_the_bias(p):
    assert p.bias(1, 0) == pytest.approx(0, abs=1e-12)
    assert p.bias(0, 1) == pytest.approx(0, abs=1e-12)


@given(populations())
def test_bias_has_no_first_order_term_but_regression_alone_has(p):
    step = 1e-4
    up, down = p.fit(step, step), p.fit(-step, -step)
    assert (up.estimate_ - down.estimate_) / (2 * step) == pytest.approx(0, abs=1e-7)
    regression = [fit.diagnostics_.estimates["regression_only"] for fit in (up, down)]
    assert np.subtract(*regression) / (2 * step) == pytest.approx(p.share @ p.m_error, abs=1e-7)


@given(populations())
def test_cauchy_schwarz_bounds_the_bias(p):
    norms = np.sqrt(p.share @ p.m_error**2) * np.sqrt(p.share @ p.pi_error**2)
    assert abs(p.bias(1, 1)) <= norms / np.min(p.pi + p.pi_error) + 1e-12


@given(populations(), st.floats(-3, 3))
def test_log_odds_shift_is_unbiased_at_the_truth_and_orthogonal(p, shift):
    def shifted(step):
        return p.fit(step, step).sensitivity([shift], scale="log-odds").estimate[0]

    truth = p.share @ (p.pi * p.m + (1 - p.pi) * expit(logit(p.m) + shift))
    assert shifted(0) == pytest.approx(truth, abs=1e-9)
    assert (shifted(1e-4) - shifted(-1e-4)) / 2e-4 == pytest.approx(0, abs=1e-6)


def test_worked_contributions():
    X, y = np.tile([3, 0.5], (4, 1)), [5, np.nan, 5, np.nan]
    aipw = AIPWMeanEstimator(
        ColumnRegressor(), ColumnClassifier(), cv=pairs(np.array([0, 0, 1, 1]))
    )
    assert aipw.set_params(min_probability=0).fit(X, y).contributions_.tolist() == [7, 3, 7, 3]


@pytest.mark.parametrize(("step", "bias"), [(1, 1 / 30), (0.5, 1 / 110)])
def test_worked_biases(step, bias):
    population = Population(*np.array([[1], [0.4], [0.5], [0.2], [0.1]]))
    assert population.bias(step, step) == pytest.approx(bias, abs=1e-14)
