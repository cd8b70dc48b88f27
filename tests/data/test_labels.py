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


WEEKS = ["week 2", "week 12", "week 24"]
VISITS = ["week 24", "week 2", "week 12", "week 2"]
UNORDERED = pd.Categorical(VISITS, categories=WEEKS)


@pytest.mark.parametrize(
    "by",
    [
        UNORDERED,
        pd.Series(UNORDERED),
        pd.CategoricalIndex(UNORDERED),
        pd.DataFrame({"week": UNORDERED}),
        pl.Series(VISITS, dtype=pl.Enum(WEEKS)),
        pl.DataFrame({"week": VISITS}, schema={"week": pl.Enum(WEEKS)}),
    ],
)
def test_any_declared_order_is_kept(by):
    labels = read_subgroups(by, 4)
    assert labels.names.tolist() == WEEKS
    assert labels.names[labels.codes].tolist() == VISITS


@pytest.mark.parametrize(
    "by",
    [
        pd.DataFrame({"arm": 1, "week": UNORDERED}),
        [pd.Series([1] * 4), UNORDERED],
        (pl.Series([1] * 4), pl.Series(VISITS, dtype=pl.Enum(WEEKS))),
    ],
)
def test_each_of_several_columns_keeps_its_order(by):
    assert read_subgroups(by, 4).names.tolist() == [(1, week) for week in WEEKS]


def test_a_list_of_arrays_is_a_list_of_columns():
    rows = np.arange(12)
    assert read_subgroups([rows % 2, rows < 0], 12).names.tolist() == [(0, False), (1, False)]


@pytest.mark.parametrize("read", [read_subgroups, lambda ids, n: read_ids(ids, "groups", n)])
def test_names_in_place_of_columns(read):
    with pytest.raises(ValueError, match=r"table\[\['smoke', 'age'\]\], not the names"):
        read(["smoke", "age"], 50)


def test_columns_of_one_name():
    with pytest.raises(ValueError, match="by has several columns named 'a'"):
        read_subgroups(pd.DataFrame([[1, 2]], columns=["a", "a"]), 1)
