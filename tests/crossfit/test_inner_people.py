"""The splits that are made from the people, and without them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, ShuffleSplit

from sklearn_aipw import AIPWWarning
from sklearn_aipw._crossfit.inner.people import People, blocks_with_gaps, order_by_person
from sklearn_aipw._data.dealing import deal


def known(person, most_rows=2, seed=0):
    return People(person, is_proven=True, path="model", most_rows=most_rows, seed=seed)


PERSON = np.repeat(np.arange(12), 2)
PEOPLE = known(PERSON)
X = np.zeros((24, 1))


@pytest.mark.parametrize(
    ("cv", "n_splits"),
    [
        (None, 5),
        (3, 3),
        (50, 12),
        (KFold(4), 4),
        (RepeatedKFold(n_splits=2, n_repeats=3), 6),
        (ShuffleSplit(1), 2),
        (LeaveOneOut(), 5),
    ],
)
def test_each_person_is_tested_once_and_otherwise_trained_on(cv, n_splits):
    splits = PEOPLE.split(cv, X, None)
    assert len(splits) == n_splits
    assert_array_equal(np.sort(np.concatenate([test for _, test in splits])), np.arange(24))
    for train, test in splits:
        assert_array_equal(train, np.flatnonzero(~np.isin(PERSON, PERSON[test])))


def test_one_fold_is_refused():
    with pytest.raises(ValueError, match="at least 2; got 1"):
        PEOPLE.split(1, X, None)


def test_a_person_whom_the_users_splitter_divides_is_not_trained_on():
    class Careless:
        def split(self, X, y, groups):
            yield np.arange(3, 24), np.arange(3)

    [(train, test)] = PEOPLE.split(Careless(), X, None)
    assert_array_equal(train, np.arange(4, 24))
    assert_array_equal(test, [0, 1, 2])


def test_the_held_out_block_leaves_every_class_in_training():
    classes = np.minimum(PERSON, 1)  # the rare class is dealt first, to the first fold
    first, second, *_ = PEOPLE.split(4, X, classes)
    assert 0 in first[1]
    assert_array_equal(PEOPLE.hold_out(0.25, X, classes, "stop")[1], second[1])
    with pytest.raises(ValueError, match="model__stop cannot hold out whole people"):
        PEOPLE.hold_out(0.5, X, PERSON, "stop")


def test_dividing_a_lone_person_is_named():
    with pytest.warns(AIPWWarning, match="model__cv is given the rows of one person"):
        known(0 * PERSON, most_rows=24).split(2, X, None)


def test_unknown_people_of_one_row_each_need_no_warning():
    people = People(None, is_proven=False, path="model", most_rows=1, seed=0)
    assert len(people.split(3, X, None)) == 3


@pytest.mark.parametrize(("most_rows", "gap"), [(1, 0), (3, 2), (50, 6)])
def test_a_gap_is_as_wide_as_a_person_up_to_a_limit(most_rows, gap):
    _, (train, test), _ = blocks_with_gaps(120, 3, most_rows)
    assert_array_equal(test, np.arange(40, 80))
    assert_array_equal(train, np.r_[: 40 - gap, 80 + gap : 120])


def test_inner_folds_are_dealt_as_outer_ones_are():
    fold = deal(12, 3, np.random.default_rng(7))[PERSON]
    for number, (_, test) in enumerate(known(PERSON, seed=7).split(3, X, np.arange(24.0))):
        assert_array_equal(test, np.flatnonzero(fold == number))


def test_each_fold_gets_its_part_of_a_rare_class():
    person = np.repeat(np.arange(200), 2)
    classes = (person < 20).astype(int)
    splits = known(person).split(5, person[:, None], classes)
    assert [classes[test].sum() for _, test in splits] == [8] * 5


def test_the_order_joins_each_persons_rows():
    person = np.tile(np.arange(200), 2)
    order = order_by_person(person, seed=0)
    assert_array_equal(person[order][::2], person[order][1::2])
    assert not np.array_equal(order, order_by_person(person, seed=1))


def test_the_seed_decides_who_shares_a_fold():
    def first_fold(seed):
        ids = PERSON[order_by_person(PERSON, seed)]
        _, test = known(PERSON, seed=seed).split(2, X, None)[0]
        return set(ids[test])

    assert first_fold(0) != first_fold(1)
