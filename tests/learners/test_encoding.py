"""New rows are encoded as those of `fit` were."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from sklearn_aipw.learners import AdaptiveRegressor
from sklearn_aipw.learners._encoding import Encoder


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def frame(request):
    return request.param


def test_repeated_levels_are_sorted_with_missing_last(frame):
    encoder = Encoder()
    table = encoder.fit_transform(frame({"x": ["b", None, "a", "lone", "b", None, "a"]}))
    assert table.codes.ravel().tolist() == [1, 2, 0, -1, 1, 2, 0]
    assert table.numbers.shape == (7, 0)
    assert encoder.n_levels.tolist() == [3]
    new = encoder.transform(frame({"x": ["unseen", "a", "lone", None, "b"]}))
    assert new.codes.ravel().tolist() == [-1, 0, -1, 2, 1]


def test_a_lone_missing_row_is_no_level(frame):
    encoder = Encoder()
    table = encoder.fit_transform(frame({"x": ["a", None, "a"]}))
    assert table.codes.ravel().tolist() == [0, -1, 0]
    assert encoder.n_levels.tolist() == [1]


def test_spelled_numbers_give_levels_for_words_and_whole_numbers(frame):
    text = ["1.5", "7", "refused", None] * 2
    table = Encoder().fit_transform(frame({"x": text}))
    assert_array_equal(table.numbers.ravel(), [1.5, 7, np.nan, np.nan] * 2)
    assert table.codes.ravel().tolist() == [-1, 0, 1, -1] * 2


def test_a_column_of_numbers_in_fit_stays_one(frame):
    encoder = Encoder()
    encoder.fit_transform(frame({"x": [1.0, 2.0]}))
    new = encoder.transform(frame({"x": ["2.5", "word", "other"]}))
    assert_array_equal(new.numbers.ravel(), [2.5, np.nan, np.nan])


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, pd.DataFrame, pl.DataFrame])
def test_a_category_in_fit_stays_one(container):
    encoder = Encoder()
    encoder.fit_transform(pd.DataFrame({"x": [7, 7, 8, 8]}, dtype="category"))
    new = encoder.transform(container(np.array([[8], [9], [7]])))
    assert new.codes.ravel().tolist() == [1, -1, 0]
    assert new.numbers.shape == (3, 1)


def test_a_matrix_of_numbers_is_not_copied():
    X = np.ones((3, 2), dtype=np.float32)
    assert Encoder().fit_transform(X).numbers is X


def test_infinity_is_named_by_its_column_after_a_category(frame):
    X = frame({"site": ["a", "a"], "age": [1, 2], "dose": [np.inf, 1], "z": [1.0, -np.inf]})
    with pytest.raises(ValueError, match=r"infinity in 2 cell.*'dose'"):
        Encoder().fit_transform(X)


def test_infinity_in_a_sparse_matrix():
    with pytest.raises(ValueError, match=r"infinity in 1 cell.*column 2"):
        Encoder().fit_transform(sparse.csr_array([[1, 0, np.inf], [0, 1, 0]]))


@pytest.mark.parametrize(
    ("groups", "message"), [([1, None, 2], "missing labels"), ([7, "7", 8], "different types")]
)
def test_the_learners_read_ids_as_the_estimator_does(groups, message):
    with pytest.raises(ValueError, match=message):
        AdaptiveRegressor().fit(np.eye(3), [1, 2, 3], groups=groups)
