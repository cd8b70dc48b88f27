"""Every container has the same meaning of missing, number and category."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from sklearn_aipw._data.covariates import read_covariates, sampled_covariates
from sklearn_aipw._data.reader import TableReader
from sklearn_aipw._data.table import CodeColumn, NumberColumn, read_table

DAY = 86_400
DATES = [datetime.datetime(1970, 1, 2), None, datetime.datetime(1970, 1, 4)]
DURATIONS = [datetime.timedelta(1), None, datetime.timedelta(3)]
WORDS = ["b", None, "a", "b"]


def table_of(column):
    """The column alone in a table of its own library."""
    if isinstance(column, pd.Series | pl.Series):
        return column.to_frame("x")
    if isinstance(column, list):
        return read_covariates([[cell] for cell in column])
    return read_covariates(column[:, None])


@pytest.mark.parametrize(
    "column",
    [
        np.array([1, np.nan, 3], dtype=np.float32),
        np.ma.array([1, -999, 3], mask=[False, True, False]),
        np.array(["1.0", "nan", "3e0"]),
        [1, None, 3],
        [Decimal(1), pd.NA, 3.0],
        [True, "<NA>", 3],
        pd.Series([1, None, 3], dtype="Int64"),
        pd.Series([1, pd.NaT, 3], dtype=object),
        pd.Series([1, np.nan, 3], dtype="Sparse[float]"),
        pd.Series(["1.0", None, " 3.0"], dtype="string"),
        pl.Series([1, None, 3]),
        pl.Series([1, np.nan, 3.0], dtype=pl.Float32),
        pl.Series([Decimal(1), None, Decimal(3)]),
    ],
)
def test_numbers(column):
    X = table_of(column)
    (read,) = read_table(X)
    assert read.values.dtype == np.float64
    assert_array_equal(read.values, [1, np.nan, 3])
    assert TableReader(X).missing().ravel().tolist() == [False, True, False]


@pytest.mark.parametrize(
    "column",
    [
        DATES,
        DURATIONS,
        [datetime.date(1970, 1, 2), pd.NaT, np.datetime64("1970-01-04")],
        ["1970-01-02", "NaT", "1970-01-04T09:00+09:00"],
        np.array(DATES, dtype="datetime64[D]"),
        np.array(DURATIONS, dtype="timedelta64[ns]"),
        pd.Series(DATES),
        pd.Series(DATES).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        pd.Series(DURATIONS),
        pl.Series(DATES).dt.date(),
        pl.Series(DURATIONS),
    ],
)
def test_times_count_in_seconds(column):
    X = table_of(column)
    (read,) = read_table(X)
    assert_array_equal(read.values, [DAY, np.nan, 3 * DAY])
    assert TableReader(X).missing().ravel().tolist() == [False, True, False]


@pytest.mark.parametrize(
    "column",
    [
        WORDS,
        *(["b", gap, "a", "b"] for gap in (np.nan, pd.NA, pd.NaT)),
        np.ma.array(["b", "z", "a", "b"], mask=[False, True, False, False]),
        pd.Series(WORDS, dtype=object),
        pd.Series(WORDS, dtype="string"),
        pd.Series(WORDS, dtype=pd.CategoricalDtype(["a", "unused", "b"])),
        pl.Series(WORDS),
        pl.Series(WORDS, dtype=pl.Categorical),
        pl.Series(WORDS, dtype=pl.Enum(["a", "unused", "b"])),
    ],
)
def test_categories(column):
    X = table_of(column)
    (read,) = read_table(X)
    assert read.labels == ["b", "a"]
    assert_array_equal(read.codes, [0, -1, 1, 0])
    assert_array_equal(TableReader(X).missing().ravel(), [False, True, False, False])


@pytest.mark.parametrize(
    "column",
    [pd.Series([7, 8, 7], dtype="category"), pl.Series(["7", "8", "7"], dtype=pl.Categorical)],
)
def test_a_categorical_dtype_of_numbers_gives_numbers_and_levels(column):
    numbers, codes = read_table(table_of(column))
    assert_array_equal(numbers.values, [7, 8, 7])
    assert codes.labels == ["7", "8"]


@pytest.mark.parametrize("dtype", ["string", "category"])
def test_a_long_pandas_column(dtype):
    (read,) = read_table(table_of(pd.Series([*WORDS, np.nan] * 1_000, dtype=dtype)))
    assert read.labels == ["b", "a"]
    assert_array_equal(read.codes, [0, -1, 1, 0, -1] * 1_000)


def test_levels_that_print_alike_are_one():
    *_, read = read_table(table_of(pd.Series([7, "7", "a"], dtype="category")))
    assert read.codes.tolist() == [0, 0, 1]


def test_polars_columns_of_different_widths_keep_their_digits():
    X = pl.DataFrame(
        [
            pl.Series("single", [0.5, None], dtype=pl.Float32),
            pl.Series("seconds", [1_600_000_001, None], dtype=pl.Int32),
            pl.Series("flag", [True, None]),
        ]
    )
    expected = np.array([[0.5, 1_600_000_001, 1], [np.nan] * 3])
    for positions in ([0, 1], [0, 1, 2], [2]):
        assert_array_equal(TableReader(X).numbers(positions), expected[:, positions])


def test_a_late_word_in_an_object_column_is_seen():
    column = pd.Series([0.5] * 500 + ["refused"], dtype=object)
    _, codes = read_table(table_of(column))
    assert codes.labels == ["refused"]


def test_spelled_numbers_also_give_their_words_and_whole_numbers_as_codes():
    numbers, codes = read_table(table_of(pd.Series(["1.5", "refused", "7", None, "7"])))
    assert numbers.name == codes.name == "x"
    assert_array_equal(numbers.values, [1.5, np.nan, 7, np.nan, 7])
    assert codes.labels == ["refused", "7"]
    assert codes.codes.tolist() == [-1, 0, 1, -1, 1]


def test_text_needs_a_majority_of_numbers_to_spell_them():
    (tied,) = read_table(table_of(["1.5", "2.5", "a", "b", None]))
    assert tied.labels == ["1.5", "2.5", "a", "b"]
    numbers, _ = read_table(table_of(["1.5", "2.5", "3.5", "a", "b"]))
    assert isinstance(numbers, NumberColumn)


def test_text_is_judged_by_rows_from_all_over_the_table():
    (read,) = read_table(table_of(["1.5"] * 100 + ["a"] * 900))
    assert isinstance(read, CodeColumn)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_mixed_frame_keeps_its_names_and_order(library):
    X = library.DataFrame(
        {"site": ["a", "b", "a"], "age": [1, 2, 3], "seen": DATES, "smoker": [True, False, True]}
    )
    site, age, seen, smoker = read_table(X)
    assert [site.name, age.name, seen.name, smoker.name] == ["site", "age", "seen", "smoker"]
    assert site.codes.tolist() == [0, 1, 0]
    assert_array_equal(age.values, [1, 2, 3])
    assert_array_equal(seen.values, [DAY, np.nan, 3 * DAY])
    assert_array_equal(smoker.values, [1, 0, 1])
    assert [column.name for column in read_table(X, [3, 0])] == ["smoker", "site"]


def test_chosen_columns_of_a_sparse_matrix_too_wide_to_be_dense():
    X = sparse.csr_array(([2.0, np.nan], ([0, 1], [999_999, 5])), shape=(100_000, 1_000_000))
    last, sixth = read_table(X, [999_999, 5])
    assert (last.name, sixth.name) == (999_999, 5)
    assert_array_equal(last.values[:3], [2, 0, 0])
    assert_array_equal(sixth.values[:3], [0, np.nan, 0])


@pytest.mark.parametrize("X", [["a note", "another"], np.zeros((2, 3, 3))])
def test_documents_and_images_have_no_columns(X):
    assert read_table(read_covariates(X)) == []
    with pytest.raises(ValueError, match=r"2D array|dim 3"):
        read_covariates(X, table_only=True)


def shown(column):
    (covariate,) = sampled_covariates(table_of(column), np.arange(len(column)), most=1)
    return covariate


@pytest.mark.parametrize("column", [DATES, pd.Series(DATES), pd.Series(DATES, dtype="category")])
def test_reports_show_dates_as_dates(column):
    assert_array_equal(shown(column).values, np.array(DATES, dtype="datetime64[s]"))


def test_reports_show_durations_as_durations():
    assert_array_equal(shown(DURATIONS).values, np.array(DURATIONS, dtype="timedelta64[s]"))


def test_reports_show_numeric_levels_as_numbers():
    covariate = shown(pd.Series([3, None, 1], dtype="category"))
    assert covariate.levels is None
    assert_array_equal(covariate.values, [3, np.nan, 1])


def test_reports_show_an_empty_column_as_missing_numbers():
    covariate = shown([None, None])
    assert covariate.values.dtype == np.float64
    assert covariate.missing.all()


def test_reports_take_the_first_columns_in_the_given_rows():
    X = np.array([["a", 1], ["b", 2], [None, 3]], dtype=object)
    (covariate,) = sampled_covariates(X, np.array([2, 1]), most=1)
    assert covariate.name == "X[:, 0]"
    assert covariate.levels.tolist() == ["b"]
    assert covariate.missing.tolist() == [True, False]
