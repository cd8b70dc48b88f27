"""PersonKFold, and everything else that can be passed as cv."""

import math
import warnings

import numpy as np
import pytest
import sklearn
from helpers import linear, pairs, result, study
from numpy.testing import assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    LeavePOut,
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    cross_validate,
)

from sklearn_aipw import PersonKFold
from sklearn_aipw._crossfit.cv import make_folds
from sklearn_aipw._data.sample import read_sample

S = study()
ROWS = np.arange(len(S.y))


@pytest.mark.parametrize("routing", [False, True])
def test_person_kfold_in_cross_validate(routing):
    groups = {"params": {"groups": S.person}} if routing else {"groups": S.person}
    with sklearn.config_context(enable_metadata_routing=routing):
        found = cross_validate(
            Ridge(), S.X, S.full, cv=PersonKFold(4), return_indices=True, **groups
        )
    assert [len(set(S.person[test])) for test in found["indices"]["test"]] == [30] * 4
    assert [len(set(S.person[train])) for train in found["indices"]["train"]] == [90] * 4


def test_a_fold_count_is_person_kfold_with_the_same_seed():
    tests = linear(random_state=7).fit(S.X, S.y, groups=S.person).fold_results_["test_indices"]
    for test, (_, expected) in zip(
        tests, PersonKFold(random_state=7).split(S.X, groups=S.person), strict=True
    ):
        assert_array_equal(test, expected)


def test_one_partition_spelled_four_ways():
    fold = S.site % 3
    masks = [(fold != k, fold == k) for k in range(3)]
    expected = result(linear(cv=pairs(fold)).fit(S.X, S.y, groups=S.person))
    for cv in (masks, iter(pairs(fold)), PredefinedSplit(fold)):
        assert_array_equal(result(linear(cv=cv).fit(S.X, S.y, groups=S.person)), expected)


@pytest.mark.parametrize(
    ("cv", "groups", "n_folds"),
    [(GroupKFold(3), S.person, 3), (StratifiedKFold(4), None, 4), (LeaveOneGroupOut(), S.site, 12)],
)
def test_splitters(cv, groups, n_folds):
    assert len(linear(cv=cv).fit(S.X, S.y, groups=groups).outcome_models_) == n_folds


def test_rows_that_a_splitter_leaves_out_are_not_trained_on():
    cv = [(train[5:], test) for train, test in pairs(ROWS % 3)]
    folds = linear(cv=cv).fit(S.X, S.y).fold_results_
    assert_array_equal(folds["n_train"] + folds["n_test"], len(ROWS) - 5)


@pytest.mark.parametrize(
    "cv",
    [
        KFold(3, shuffle=True),
        KFold(3, shuffle=True, random_state=1),
        PersonKFold(3, random_state=1),
    ],
)
def test_shuffling_splitters_give_fresh_and_reproducible_repeats(cv):
    first, second = (linear(cv=cv, n_repeats=2).fit(S.X, S.y).fold_results_ for _ in range(2))
    assert len(set(first["estimate"])) == 6
    assert_array_equal(first["estimate"], second["estimate"])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"cv": KFold(3)}, "fold 0 .* one person are divided"),
        ({"cv": pairs(S.site)[:2]}, "no fold tests rows"),
        ({"cv": pairs(S.site) * 2}, "fold 12 tests rows again"),
        ({"cv": [(ROWS, ROWS)]}, "fold 0 .* overlap"),
        ({"cv": [(ROWS[:5], ROWS + 1)]}, "fold 0 of cv must hold row positions"),
        ({"cv": S.site}, "PredefinedSplit"),
        ({"cv": 1}, "cv must be a fold count of at least 2"),
        ({"cv": 121}, "120 people but 121 folds"),
        ({"cv": 10**6}, "limit is 10,000"),
        ({"cv": GroupKFold(3), "n_repeats": 2}, "fixed folds"),
        ({"cv": pairs(S.site), "n_repeats": 2}, "fixed folds"),
    ],
)
def test_bad_splits(params, message):
    with pytest.raises(ValueError, match=message):
        linear(**params).fit(S.X, S.y, groups=S.person)


@pytest.mark.parametrize("cv", [RepeatedKFold(), ShuffleSplit()])
def test_splitters_that_are_no_partition(cv):
    with pytest.raises(ValueError, match="test each row once"):
        linear(cv=cv).fit(S.X, S.y)


def test_a_training_fold_without_outcomes():
    with pytest.raises(ValueError, match=r"0 of the \d+ training rows of fold 0"):
        linear(cv=pairs(S.site)).fit(S.X, np.where(S.site == 0, S.y, np.nan), groups=S.person)


def make(cv, n_repeats=1, **design):
    return make_folds(cv, n_repeats, read_sample(S.X, S.y, **design), np.random.RandomState(0))


class Recorder:
    """A splitter that keeps its arguments."""

    def split(self, X, y, groups):
        self.y, self.groups = y, groups
        return pairs(S.site % 2)


def test_two_folds_are_enough():
    folds = make(2, n_repeats=3)
    assert (folds.n_repeats, folds.n_per_repeat) == (3, 2)
    assert [len(fold.test) for fold in folds] == [(len(ROWS) + 1) // 2, len(ROWS) // 2] * 3


def test_a_dealt_fold_trains_on_every_row_that_it_does_not_test():
    for fold in make(3):
        assert_array_equal(fold.in_training(len(ROWS)), ~np.isin(ROWS, fold.test))


def test_a_fold_trains_on_the_rows_that_it_was_given():
    cv = [(train[5:], test) for train, test in pairs(ROWS % 3)]
    for fold, (train, _) in zip(make(cv), cv, strict=True):
        assert_array_equal(np.flatnonzero(fold.in_training(len(ROWS))), train)


def test_without_groups_person_kfold_can_leave_out_one_row_at_a_time():
    tests = [test.tolist() for _, test in PersonKFold(4).split(np.zeros((4, 1)))]
    assert sorted(tests) == [[0], [1], [2], [3]]


@pytest.mark.parametrize("n_splits", [1, 2.5])
def test_person_kfold_needs_a_whole_number_of_folds_above_one(n_splits):
    with pytest.raises(ValueError, match="n_splits must be a whole number, at least 2"):
        PersonKFold(n_splits)


@pytest.mark.parametrize("train", [ROWS[:0], ROWS[1:] + 0.5, -ROWS[1:]])
def test_row_positions_are_not_empty_fractional_or_negative(train):
    with pytest.raises(ValueError, match=f"row positions from 0 to {ROWS[-1]},"):
        make([(train, ROWS[:1])])


def test_one_tested_row_is_enough_to_divide_a_person():
    row = np.flatnonzero(np.bincount(S.person)[S.person] > 1)[0]
    with pytest.raises(ValueError, match=r"fold 0 .* one person are divided"):
        make([(np.delete(ROWS, row), [row])], groups=S.person)


@pytest.mark.parametrize("cv", [3, pairs(ROWS % 3)])
def test_the_limit_on_folds_counts_every_repeat(cv):
    with pytest.raises(ValueError, match="10,002 folds in all"):
        make(cv, n_repeats=3334)


def test_a_splitter_with_too_many_folds_is_refused_before_it_splits():
    class Endless(LeavePOut):
        def split(self, X, y, groups):
            pytest.fail("It was asked to split.")

    with pytest.raises(ValueError, match=f"{math.comb(len(ROWS), 3):,} folds in all"):
        make(Endless(3))


def test_a_splitter_that_has_a_seed_and_no_shuffle_option_is_seeded():
    def first_fold():
        return make(RepeatedKFold(n_splits=3, n_repeats=1))[0].test

    assert_array_equal(first_fold(), first_fold())


def test_a_splitter_gets_the_observed_flags_and_no_groups_for_independent_rows():
    cv = Recorder()
    make(cv)
    assert_array_equal(cv.y, ~np.isnan(S.y))
    assert cv.groups is None


def test_a_splitter_gets_the_callers_own_ids():
    cv = Recorder()
    make(cv, groups=S.person + 1000)
    assert_array_equal(cv.groups, S.person + 1000)


def test_a_splitter_can_tell_apart_clusters_of_one_name_in_different_strata():
    cv = Recorder()
    make(cv, clusters=S.site % 4, strata=S.site // 4)
    assert_array_equal(cv.groups[:, None] == cv.groups, S.site[:, None] == S.site)


def test_a_splitters_own_warning_reaches_the_caller():
    class Grumbler(Recorder):
        def split(self, X, y, groups):
            warnings.warn("from a splitter", stacklevel=1)
            return super().split(X, y, groups)

    with pytest.warns(UserWarning, match="from a splitter"):
        make(Grumbler())


def test_the_limit_on_folds_may_be_reached():
    assert len(make(100, n_repeats=100)) == 10_000


def test_a_splitter_that_shuffles_may_draw_the_same_folds_twice():
    assert len(make(KFold(len(ROWS), shuffle=True), n_repeats=2)) == 2 * len(ROWS)
