"""Rows are given people only on proof."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from sklearn_aipw._crossfit.inner.people import People
from sklearn_aipw._crossfit.inner.record import Record, keeps_rows
from sklearn_aipw._data.covariates import take_rows

PERSON = np.array([0, 0, 1, 2, 3, 3])
FIRST = np.array([0, 1, 2])
SECOND = np.array([3, 4, 5])
SHARED_X = np.array([[1.0, 0], [0, np.nan], [0, 0], [0, 0], [1, np.nan], [1, 0]])
OWN_X = np.column_stack([SHARED_X, PERSON])
SAME_Y = np.array([0, 1, 0, 0, 1, 0])  # in both halves
SHARED_Y = np.array([0, 1, 0, 1, 1, 0])
OWN_Y = np.arange(6.0)


def people_in(X, y, *, recorded, trusted=False, person=PERSON, is_proven=True, rewritten=()):
    """The people, if they are proven."""
    splits = [(FIRST, SECOND), (SECOND, FIRST)]
    parent = People(person, is_proven, "parent", most_rows=2, seed=0)
    record = Record(*recorded, parent, splits, trusted, rehearse=lambda: rewritten)
    child = record.people_in(X, y, "child")
    return child.person if child.is_proven else None


def as_text(X):
    return pd.DataFrame(X).astype("string")


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, pd.DataFrame, as_text])
def test_sets_with_the_same_length_and_target_are_told_apart_by_x(container):
    X = container(SHARED_X)
    for rows, expected in [(FIRST, [0, 0, 1]), (SECOND, [0, 1, 1]), (np.arange(6), PERSON)]:
        assert_array_equal(
            people_in(take_rows(X, rows), SAME_Y[rows], recorded=(X, SAME_Y)), expected
        )
    assert people_in(take_rows(X, np.array([2, 1, 0])), SAME_Y[:3], recorded=(X, SAME_Y)) is None


@pytest.mark.parametrize(
    ("y", "trusted", "is_proof"),
    [(SHARED_Y, True, True), (SAME_Y, True, False), (SHARED_Y, False, False), (OWN_Y, False, True)],
)
def test_the_target_alone(y, trusted, is_proof):
    person = people_in(np.zeros((3, 1)), y[SECOND], recorded=(SHARED_X, y), trusted=trusted)
    assert_array_equal(person, [0, 1, 1] if is_proof else None)


@pytest.mark.parametrize(
    ("X", "trusted", "is_proof"),
    [(SHARED_X, True, True), (SHARED_X, False, False), (OWN_X, False, True)],
)
def test_the_covariates_alone(X, trusted, is_proof):
    person = people_in(X[SECOND], np.full(3, 9), recorded=(X, SHARED_Y), trusted=trusted)
    assert_array_equal(person, [0, 1, 1] if is_proof else None)


@pytest.mark.parametrize("person", [PERSON, None])
def test_a_parent_without_proof_hands_on_none(person):
    parent = {"recorded": (OWN_X, OWN_Y), "trusted": True, "person": person, "is_proven": False}
    assert people_in(OWN_X, OWN_Y, **parent) is None


@pytest.mark.parametrize("rescale", [np.exp, np.negative])
def test_a_rescaled_target_is_proof_if_its_ranks_fit_one_set(rescale):
    X = np.zeros((6, 1))
    y = rescale(OWN_Y)
    assert_array_equal(people_in(X, y, recorded=(SHARED_X, OWN_Y)), PERSON)
    assert people_in(X, np.roll(y, 1), recorded=(SHARED_X, OWN_Y)) is None
    assert people_in(X[SECOND], y[SECOND], recorded=(SHARED_X, OWN_Y)) is None  # both halves rise


@pytest.mark.parametrize("scale", [1e-15, 1.0, 1e15])
def test_rehearsed_rows_may_differ_by_rounding_alone(scale):
    rewritten = scale * (OWN_X + 1)
    parent = {"recorded": (SHARED_X, SHARED_Y), "rewritten": [rewritten]}
    assert_array_equal(people_in(rewritten * (1 + 1e-14), SHARED_Y, **parent), PERSON)
    assert people_in(rewritten[[2, 1, 0, 3, 4, 5]], SHARED_Y, **parent) is None
    assert people_in(rewritten, np.sort(SHARED_Y), **parent) is None


def test_subclasses_and_samplers_are_not_trusted():
    class Search(GridSearchCV):
        pass

    class Sampler:
        fit_resample = None

    assert keeps_rows(GridSearchCV(None, {}))
    assert not keeps_rows(Search(None, {}))
    assert keeps_rows(Pipeline([("step", "passthrough")]))
    assert not keeps_rows(Pipeline([("step", Sampler())]))
