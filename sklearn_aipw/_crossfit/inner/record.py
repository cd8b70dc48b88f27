"""Prove which of an estimator's rows it has handed on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import (
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.feature_selection import RFE, RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import FeatureUnion, Pipeline

from sklearn_aipw._crossfit.inner.people import People, Split
from sklearn_aipw._crossfit.inner.values import (
    equal_sets,
    ranks,
    sets_with_target,
    tells_people_apart,
)
from sklearn_aipw._data.covariates import count_rows

# A transformer such as PCA rounds differently in `fit_transform` and in `transform`.
_ROUNDING = 1e-9

# These hand on all their rows, or a training set of their `cv`, in order, and nothing else.
# A subclass may do otherwise, so it is not taken on trust.
_ROW_KEEPERS = (
    CalibratedClassifierCV,
    ColumnTransformer,
    FeatureUnion,
    GridSearchCV,
    OneVsRestClassifier,
    RandomizedSearchCV,
    RFE,
    RFECV,
    SelectFromModel,
    SequentialFeatureSelector,
    StackingClassifier,
    StackingRegressor,
    TransformedTargetRegressor,
    VotingClassifier,
    VotingRegressor,
)


def keeps_rows(estimator: Any) -> bool:
    """Whether an estimator is of a kind that picks or reorders rows only by its `cv`."""
    if isinstance(estimator, Pipeline):  # imbalanced-learn's subclass admits samplers
        return not any(hasattr(step, "fit_resample") for _, step in estimator.steps)
    return type(estimator) in _ROW_KEEPERS


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    """What one estimator is fitted on, and the splits that it was given."""

    X: Any
    y: Any
    people: People
    splits: list[Split]
    keeps_rows: bool
    rehearse: Callable[[], list[Any]]  # gives `X` as the estimator rewrites it for its children

    def __deepcopy__(self, memo: dict) -> Self:
        return self  # it never changes, and may be large

    def people_in(self, X: Any, y: Any, path: str) -> People:
        """The people in the data that the estimator has handed to whatever is at `path`."""
        person = self.people.person
        if person is None:
            return replace(self.people, path=path)
        row_sets = [np.arange(len(person))] + [train for train, _ in self.splits]
        row_sets = [rows for rows in row_sets if len(rows) == count_rows(X)]
        if not row_sets:
            return replace(self.people, person=None, is_proven=False, path=path)

        rows, is_proven = self._likeliest_rows(X, y, row_sets, person)
        is_proven = is_proven and self.people.is_proven
        people = replace(self.people, person=ranks(person[rows]), is_proven=is_proven, path=path)
        if people.design is None:
            return people
        tested = [people.design[test] for train, test in self.splits if train is rows]
        return replace(people, design=people.design[rows], expected=(*tested, *people.expected))

    def _likeliest_rows(
        self, X: Any, y: Any, row_sets: list[np.ndarray], person: np.ndarray
    ) -> tuple[np.ndarray, bool]:
        """Which of these sets, all of the right length, the data are, and whether that is proven.

        Data that match a set in both `X` and `y` are those rows. A match in just one is proof if
        no other set fits, and either the estimator keeps its rows or no two people share a value.
        So class labels alone prove nothing of an unknown wrapper, which may resample within each
        class. It must also have rewritten `X` row for row, as a rehearsal shows.
        """
        if self.keeps_rows and not self.splits and (X is self.X or y is self.y):
            return row_sets[0], True  # the usual case, which needs no comparison

        same_y = sets_with_target(y, self.y, row_sets)
        if self._is_proof(self.y, same_y, person):
            return same_y[0], True
        if same_both := equal_sets(X, self.X, same_y):
            return same_both[0], True
        same_X = equal_sets(X, self.X, row_sets)
        if self._is_proof(self.X, same_X, person):
            return same_X[0], True
        if same_y:
            for rewritten in self._rewritten:
                if same_both := equal_sets(X, rewritten, same_y, _ROUNDING):
                    return same_both[0], True
        likely = same_X or same_y or row_sets
        return likely[0], False

    def _is_proof(self, values: Any, matches: list[np.ndarray], person: np.ndarray) -> bool:
        """Whether a match in `X` alone, or in `y` alone, leaves no doubt."""
        if len(matches) != 1:
            return False
        return self.keeps_rows or tells_people_apart(values, person)

    @cached_property
    def _rewritten(self) -> list[Any]:
        return self.rehearse()
