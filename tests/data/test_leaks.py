"""A column that gives away the missing outcomes is refused, and a coincidence is not."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sklearn_aipw._data.leaks import check_no_leak
from sklearn_aipw._data.outcomes import read_outcomes

N = 400
FULL = np.random.default_rng(0).normal(size=N)
UNOBSERVED = np.arange(N) % 4 == 0
Y = np.where(UNOBSERVED, np.nan, FULL)
FILLED = np.nan_to_num(Y)


def check(X, y=Y, *, person=None, probability=None):
    if person is None:
        person = np.arange(len(y))
    check_no_leak(X, read_outcomes(y, probability, len(y)), person)


def refused_if(condition, message):
    if condition:
        return pytest.raises(ValueError, match=message)
    return nullcontext()


@pytest.mark.parametrize("gap", [None, "nan", "None"])
@pytest.mark.parametrize("library", [pd, pl])
def test_whatever_the_learners_take_for_missing_is_missing(library, gap):
    X = library.DataFrame(
        {
            "age": FULL,
            "seen": np.arange(N).astype("datetime64[ms]"),
            "lab": np.where(UNOBSERVED, gap, "north").tolist(),
        }
    )
    with pytest.raises(ValueError, match="'lab' is missing in exactly"):
        check(X)


@pytest.mark.parametrize("exact", [True, False])
def test_one_row_beyond_the_first_look_clears_a_column_of_missing_alike(exact):
    column = np.where(UNOBSERVED, np.nan, 1)
    if not exact:
        column[4] = 1
    with refused_if(exact, "missing in exactly"):
        check(column[:, None])


@pytest.mark.parametrize("n_people", [2, 3])
def test_two_blank_records_prove_nothing(n_people):
    person = np.arange(N) // 10
    y = np.where(person < n_people, np.nan, FULL)
    with refused_if(n_people == 3, "missing in exactly"):
        check(y[:, None], y, person=person)


@pytest.mark.parametrize(("n_columns", "beyond_chance"), [(10, True), (11, False)])
def test_more_columns_give_more_room_for_coincidence(n_columns, beyond_chance):
    # Three gaps can lie among 400 rows in 10.6 million ways.
    y = np.where(np.arange(N) < 3, np.nan, FULL)
    X = np.column_stack([np.ones((N, n_columns - 1)), y])
    with refused_if(beyond_chance, "missing in exactly"):
        check(X, y)


@pytest.mark.parametrize("column", [FILLED, 3 - 2 * FILLED, FILLED.astype(str)])
def test_a_filled_copy_in_any_units_or_as_text(column):
    with pytest.raises(ValueError, match="column 0 copies y"):
        check(column[:, None])


@pytest.mark.parametrize(("changed_row", "is_copy"), [([], True), ([2], False), ([4], False)])
def test_one_row_beyond_the_first_look_clears_a_column_of_copying(changed_row, is_copy):
    column = FILLED.copy()
    column[changed_row] += 0.01
    with refused_if(is_copy, "copies y"):
        check(column[:, None])


@pytest.mark.parametrize(("n_events", "beyond_chance"), [(5, False), (100, True)])
def test_a_proxy_of_a_rare_event_may_be_zero_in_every_gap(n_events, beyond_chance):
    proxy = np.zeros(N)
    proxy[np.flatnonzero(~UNOBSERVED)[:n_events]] = 1
    with refused_if(beyond_chance, "copies y"):
        check(proxy[:, None], np.where(UNOBSERVED, np.nan, proxy))


@pytest.mark.parametrize("probability", [None, 0.75])
def test_a_known_design_may_verify_by_a_perfect_proxy(probability):
    with refused_if(probability is None, "copies y"):
        check(FILLED[:, None], probability=probability)
