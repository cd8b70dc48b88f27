import numpy as np
import pytest

from sklearn_aipw._stats.design import Design

DESIGN = Design(weight=np.array([1, 3, 4]), unit=np.arange(3))
VALUES = np.array([10, 2, 6])


def test_the_mean_is_weighted():
    assert DESIGN.mean(VALUES) == pytest.approx((10 + 6 + 24) / 8)


def test_further_weights_multiply_the_designs():
    assert DESIGN.mean(VALUES, times=np.array([2, 1, 0])) == pytest.approx((20 + 6) / 5)
