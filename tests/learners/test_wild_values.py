"""A slip or a code far beyond a column does not hide it, and real large values still count."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sklearn_aipw.learners import AdaptiveRegressor
from sklearn_aipw.learners._wild import Fences


def fitted(X, y):
    return AdaptiveRegressor(random_state=0).fit(X, y)


@pytest.mark.parametrize("wild", [[999], [-9999], [1e30], [999, -1e300], [999] * 40])
@pytest.mark.parametrize(
    ("n_columns", "container"), [(3, np.array), (140, np.array), (140, sparse.csr_array)]
)
def test_wild_values_do_not_hide_a_column(wild, n_columns, container):
    rng = np.random.default_rng(0)
    X, new = rng.normal(50, 12, (2, 600, n_columns))
    y = rng.normal(X[:, 0], 3)
    X[: len(wild), 0] = wild
    error = fitted(container(X), y).predict(container(new)) - new[:, 0]
    assert error.std() < 1.2


def test_a_wild_value_in_a_flag():
    flag = np.arange(200.0) % 2
    y = 3 * flag
    flag[0] = 99
    assert_allclose(fitted(flag[:, None], y).predict([[0], [1]]), [0, 3], atol=0.01)


def test_a_new_wild_value_counts_as_the_median():
    X = np.linspace(20, 80, 201)[:, None]
    assert_allclose(fitted(X, X[:, 0]).predict([[9999], [-999]]), 50, atol=0.5)


def test_far_values_that_are_real_keep_their_effects():
    dose = np.tile([0, 1, 2, 3, 0, 1, 2, 3, 100, 200.0], 30)[:, None]
    assert_allclose(fitted(dose, dose[:, 0]).predict(dose), dose[:, 0], atol=0.1)


@pytest.mark.parametrize("law", ["normal", "exponential", "lognormal", "laplace"])
def test_a_tail_is_not_wild(law):
    columns = getattr(np.random.default_rng(0), law)(size=(500, 400))
    assert len(Fences.around(columns, np.median(columns, axis=1)).crossed) <= 5
