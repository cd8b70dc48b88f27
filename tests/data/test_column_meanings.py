"""Every column is used for what it is, or refused by name with a call that converts it."""

import datetime
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_aipw import AdaptiveRegressor, AIPWMeanEstimator
from sklearn_aipw._data.table import read_table
from sklearn_aipw._data.unreadable import check_readable

RNG = np.random.default_rng(0)
AMOUNT = RNG.uniform(5, 2_500, 300).round(2)
DAYS = pd.Series(pd.Timestamp("1950-01-01") + pd.to_timedelta(np.round(AMOUNT * 9), unit="D"))
CLOCK = pd.Series(pd.Timestamp("1970-01-01") + pd.to_timedelta(np.round(AMOUNT / 2), unit="min"))
EUROPEAN = str.maketrans(",.", ".,")


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def frame(request):
    return request.param


def fitted(X, y):
    return AdaptiveRegressor(random_state=0).fit(X, y)


def following_advice(X, which=0):
    """The table after one of the calls that its refusal quotes."""
    with pytest.raises(ValueError, match="X column 'x' holds") as refusal:
        fitted(X, AMOUNT)
    scope = {"X": X, "pd": pd, "pl": pl}
    exec(re.findall("`(.*?)`", str(refusal.value))[which], scope)
    return scope["X"]


TYPED = {
    "category of floats": pd.Series(AMOUNT, dtype="category"),
    "category with a word": pd.Series(["Refused", *AMOUNT[1:]], dtype="category"),
    "category of dates": DAYS.astype("category"),
    "polars category": pl.Series(AMOUNT.astype(str), dtype=pl.Categorical),
    "polars enum": pl.Series(AMOUNT.astype(str), dtype=pl.Enum(np.unique(AMOUNT.astype(str)))),
    "days": DAYS.dt.to_period("D"),
    "months": DAYS.dt.to_period("M"),
    "category of months": DAYS.dt.to_period("M").astype("category"),
    "ISO months": DAYS.dt.strftime("%Y-%m"),
    "times of day": CLOCK.dt.time,
    "polars times of day": pl.Series(CLOCK.dt.time.tolist()),
    "bands": pd.Series(pd.cut(AMOUNT, 200)),
    "bytes": pd.Series([str(amount).encode() for amount in AMOUNT]),
    "polars bytes": pl.Series([str(amount).encode() for amount in AMOUNT]),
    "long integers": pl.Series((100 * AMOUNT).astype(int), dtype=pl.Int128),
}


@pytest.mark.parametrize("column", TYPED.values(), ids=TYPED)
def test_a_quantity_of_any_type_predicts_new_rows(column):
    X = column.to_frame("x")
    assert_allclose(fitted(X[:200], AMOUNT[:200]).predict(X[200:]), AMOUNT[200:], atol=25)


@pytest.mark.parametrize("word", [".", "NA", "<52", "None", "nan", ""])
def test_numbers_among_mostly_one_word_are_read(frame, word):
    is_word = np.arange(300) % 4 > 0
    X = frame({"x": np.where(is_word, word, AMOUNT.astype(str)).tolist()})
    y = np.where(is_word, -100, AMOUNT)
    assert_allclose(fitted(X[:200], y[:200]).predict(X[200:]), y[200:], atol=25)


@pytest.mark.parametrize("word", ["None", "nan", "<NA>", "NaT", "NA", "INF"])
def test_a_level_is_not_merged_with_missing(frame, word):
    X = frame({"x": [word, None, "statin"] * 30})
    assert_allclose(fitted(X, [3, 0, 1] * 30).predict(X[:3]), [3, 0, 1], atol=0.01)


def test_none_among_numbers_is_not_merged_with_missing():
    X = pd.DataFrame({"x": ["None", None, 5.5, 6.5] * 30})
    assert_allclose(fitted(X, [3, 0, 1, 2] * 30).predict(X[:4]), [3, 0, 1, 2], atol=0.01)


@pytest.mark.parametrize(("before", "after"), [("nan", None), (None, "nan")])
def test_a_gap_and_its_text_stand_in_for_each_other(frame, before, after):
    model = fitted(frame({"x": ["a", "b", before] * 30}), [0, 1, 5] * 30)
    assert_allclose(model.predict(frame({"x": [after, "a"]})), [5, 0], atol=0.01)


@pytest.mark.parametrize("before", [[0, 1, 2], [0.0, 1.0, 2.0], ["0.0", "1.0", "2.0"]])
@pytest.mark.parametrize("after", [[0, 1], [0.0, 1.0], ["0", "1"], ["0.0", "1.0"], [False, True]])
def test_a_level_is_known_in_another_type(before, after):
    model = fitted(pd.DataFrame({"x": before * 30}, dtype="category"), [0, 7, 1] * 30)
    assert_allclose(model.predict(pd.DataFrame({"x": after}, dtype="category")), [0, 7], atol=0.01)


def test_codes_with_an_underscore_are_not_numbers(frame):
    (column,) = read_table(frame({"x": ["1_12", "11_2"]}))
    assert column.labels == ["1_12", "11_2"]


SPELLED = {
    "decimal comma": lambda amount: f"{amount:.2f}".replace(".", ","),
    "thousands": "{:,.2f}".format,
    "european": lambda amount: f"{amount:,.2f} €".translate(EUROPEAN),
    "spaces": lambda amount: f"{amount:,.2f}".replace(",", "\u00a0").replace(".", ","),
    "dollars": "${:,.2f}".format,
    "currency code": "USD {:.2f}".format,
    "percent": "{:.2f}%".format,
    "unit": "{:.2f} kg/m2".format,
    "words": "{:.2f} years old".format,
}


@pytest.mark.parametrize("spell", SPELLED.values(), ids=SPELLED)
def test_the_advice_recovers_spelled_numbers(frame, spell):
    X = following_advice(frame({"x": [None, *map(spell, AMOUNT[1:])]}))
    assert_allclose(read_table(X)[0].values, [np.nan, *AMOUNT[1:]])


@pytest.mark.parametrize("negative", ["-${:.2f}", "(${:.2f})", "\u2212${:.2f}"])
def test_the_advice_keeps_signs(frame, negative):
    text = [*map(negative.format, AMOUNT[:100]), *map("${:.2f}".format, AMOUNT[100:])]
    X = following_advice(frame({"x": text}))
    assert_allclose(read_table(X)[0].values, np.r_[-AMOUNT[:100], AMOUNT[100:]])


def test_one_value_with_a_thousands_mark_is_not_dropped(frame):
    X = following_advice(frame({"x": ["12,500", *AMOUNT[1:].astype(str).tolist()]}))
    assert_allclose(read_table(X)[0].values, [12_500, *AMOUNT[1:]])


def test_mixed_units_are_pointed_out(frame):
    text = [*map("{} kg".format, AMOUNT[:100]), *map("{} lb".format, AMOUNT[100:])]
    with pytest.raises(ValueError, match="one unit first: there are 'kg', 'lb'"):
        check_readable(frame({"x": text}))


@pytest.mark.parametrize(
    "layout", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d%b%Y", "%B %d, %Y"]
)
def test_the_advice_recovers_spelled_dates(frame, layout):
    X = following_advice(frame({"x": DAYS.dt.strftime(layout).tolist()}))
    assert_array_equal(read_table(X)[0].values, read_table(DAYS.to_frame())[0].values)


@pytest.mark.parametrize("layout", ["%H:%M", "%I:%M %p"])
def test_the_advice_recovers_spelled_times(frame, layout):
    X = following_advice(frame({"x": CLOCK.dt.strftime(layout).tolist()}))
    assert_allclose(np.diff(read_table(X)[0].values), 60 * np.diff(np.round(AMOUNT / 2)))


@pytest.mark.parametrize("layout", ["%d/%m/%y", "%b-%y", "%m/%Y", "%a, %d %b %Y %H:%M"])
def test_other_spelled_dates_are_refused(frame, layout):
    with pytest.raises(ValueError, match="'x' holds dates as text"):
        check_readable(frame({"x": DAYS.dt.strftime(layout).tolist()}))


PAIRS = RNG.integers(60, 180, (300, 2))
NESTED = {
    "pandas lists": pd.Series(PAIRS.tolist()),
    "pandas arrays": pd.Series(list(PAIRS)),
    "pandas dicts": pd.Series([{"a": a, "b": b} for a, b in PAIRS.tolist()]),
    "pandas pressures": pd.Series([f"{a}/{b}" for a, b in PAIRS]),
    "polars list": pl.Series(PAIRS.tolist()),
    "polars array": pl.Series(PAIRS.tolist(), dtype=pl.Array(pl.Int64, 2)),
    "polars struct": pl.Series([{"a": a, "b": b} for a, b in PAIRS.tolist()]),
    "polars pressures": pl.Series([f"{a}/{b}" for a, b in PAIRS]),
}


@pytest.mark.parametrize("column", NESTED.values(), ids=NESTED)
def test_the_advice_gives_each_element_a_column(column):
    X = following_advice(column.to_frame("x"))
    assert_array_equal([part.values for part in read_table(X)], PAIRS.T)


def test_the_advice_keeps_names_as_levels(frame):
    X = following_advice(frame({"x": [f"{row % 50},5" for row in range(300)]}), which=-1)
    check_readable(X)
    assert len(read_table(X)[0].labels) == 50


HONEST = {
    "bands": lambda i: f"{i}-{i + 6}",
    "weeks": "Week {}".format,
    "ids": "P{:05d}".format,
    "ids with a letter last": "{:04d}A".format,
    "hashes": lambda i: f"{i * 2654435761 % 2**32:08x}",
    "social security": lambda i: f"{100 + i}-{i % 90 + 10}-{1000 + 7 * i}",
    "british postcodes": lambda i: f"SW{i % 20} {i % 9}{chr(65 + i % 26)}A",
    "dutch postcodes": lambda i: f"{1000 + 7 * i} {chr(65 + i % 26)}{chr(65 + i % 7)}",
    "long zip codes": lambda i: f"{10000 + 31 * i}-{1000 + i}",
    "swedish postcodes": lambda i: f"{100 + i} {10 + i % 80}",
    "diagnoses": lambda i: f"E{i // 10}.{i % 10}",
    "classes": lambda i: f"{i // 3}{'ABC'[i % 3]}",
    "districts": "{}th district".format,
    "a few doses": lambda i: f"{i % 12 * 5} mg",
    "several answers": lambda i: ["1", "2", "1,2", "1,3", "2,3"][i % 5],
}


@pytest.mark.parametrize("spell", HONEST.values(), ids=HONEST)
def test_honest_categories_keep_their_levels(frame, spell):
    labels = [spell(row) for row in range(300)]
    X = frame({"x": labels})
    check_readable(X)
    assert len(read_table(X)[-1].labels) >= 0.99 * len(set(labels))


def test_new_rows_may_not_respell_a_column_of_numbers(frame):
    model = fitted(frame({"x": AMOUNT}), AMOUNT)
    with pytest.raises(ValueError, match="'x' holds numbers as text"):
        model.predict(frame({"x": ["1,5"]}))


def test_a_polars_frame_of_numbers_dates_and_text():
    columns = {"a": [1.5, 2.5], "b": [datetime.date(1970, 1, 2), None], "c": ["u", "v"]}
    number, date, text = read_table(pl.DataFrame(columns))
    assert_array_equal([number.values, date.values], [[1.5, 2.5], [86_400, np.nan]])
    assert text.labels == ["u", "v"]


@pytest.mark.parametrize("which", [0, 1])
def test_duplicate_names_are_refused_with_calls_that_mend_them(which):
    X = pd.DataFrame(np.c_[AMOUNT, AMOUNT], columns=["x", "x"])
    with pytest.raises(ValueError, match="duplicate column names: 'x'") as refusal:
        AIPWMeanEstimator().fit(X, AMOUNT)
    scope = {"X": X}
    exec(re.findall("`(.*?)`", str(refusal.value))[which], scope)
    assert_allclose(fitted(scope["X"], AMOUNT).predict(scope["X"]), AMOUNT, atol=1)
