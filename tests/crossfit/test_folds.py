"""PersonKFold, and everything else that can be passed as cv."""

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
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    cross_validate,
)

from sklearn_aipw import PersonKFold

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
