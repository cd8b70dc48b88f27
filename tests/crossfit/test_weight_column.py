"""The default learners see the log of the relative weight."""

import numpy as np
from numpy.testing import assert_allclose

from sklearn_aipw._crossfit.weight_column import scale_of, with_weight


def test_the_column_is_relative_to_the_largest_weight_and_missing_at_zero():
    weight = np.array([4.0, 1.0, 0.0])
    X = with_weight(np.ones((3, 1)), weight, scale_of(weight))
    assert_allclose(X, [[1, 0], [1, np.log(0.25)], [1, np.nan]], atol=1e-9)


def test_weights_that_differ_by_rounding_add_no_column():
    weight = np.array([0.1 + 0.2, 0.3])
    assert with_weight(np.ones((2, 1)), weight, scale_of(weight)).shape == (2, 1)
