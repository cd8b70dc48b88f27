"""Labels are numbered in a stated order, and each row keeps its own."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sklearn_aipw._data.labels import MOST_SUBGROUPS, read_ids, read_subgroups


@pytest.mark.parametrize("container", [list, np.array, pl.Series, pd.Series])
def test_ids_sort_as_numbers_would_and_subgroups_as_words(container):
    text = container(["10", "9", "10", "11"])
    ids = read_ids(text, "groups", 4)
    assert ids.names.tolist() == ["9", "10", "11"]
    assert ids.codes.tolist() == [1, 0, 1, 2]
    assert read_subgroups(text, 4).names.tolist() == ["10", "11", "9"]


def test_a_person_may_have_several_runs_of_rows():
    ids = read_ids(np.array([7, 7, 3, 7, 5, 5, 5]), "groups", 7)
    assert ids.names.tolist() == [3, 5, 7]
    assert ids.codes.tolist() == [2, 2, 0, 2, 1, 1, 1]


def test_missing_ids_are_given_by_position():
    with pytest.raises(ValueError, match=r"3 rows \(positions 1, 2, 4\)"):
        read_ids(np.array([1, np.nan, np.nan, 2, np.nan]), "groups", 5)


def test_three_columns_give_flat_tuples_of_the_combinations_that_occur():
    labels = read_subgroups(pd.DataFrame({"a": [2, 1, 2], "b": [*"xyx"], "c": [5, 5, 4]}), 3)
    assert labels.names.tolist() == [(1, "y", 5), (2, "x", 4), (2, "x", 5)]
    assert labels.codes.tolist() == [2, 0, 1]


def test_an_ordered_categorical_keeps_its_order():
    dtype = pd.CategoricalDtype(["low", "middle", "unused", "high"], ordered=True)
    labels = read_subgroups(pd.Series(["high", "low", "middle"], dtype=dtype), 3)
    assert labels.names.tolist() == ["low", "middle", "high"]
    assert labels.codes.tolist() == [2, 0, 1]


def test_dates_in_nanoseconds_stay_dates():
    labels = read_subgroups(np.array(["2020-01-01"], dtype="datetime64[ns]"), 1)
    assert labels.names.tolist() == [datetime.datetime(2020, 1, 1)]


def test_the_limit_on_subgroups():
    assert len(read_subgroups(np.arange(MOST_SUBGROUPS), MOST_SUBGROUPS)) == MOST_SUBGROUPS
    with pytest.raises(ValueError, match="the limit is 10,000 subgroups"):
        read_subgroups(np.arange(MOST_SUBGROUPS + 1), MOST_SUBGROUPS + 1)
