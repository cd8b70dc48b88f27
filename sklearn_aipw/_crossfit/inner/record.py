"""Prove which of an estimator's rows it has handed on."""

from dataclasses import dataclass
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

from sklearn_aipw._crossfit.inner.blocks import Split
from sklearn_aipw._crossfit.inner.people import People
from sklearn_aipw._crossfit.inner.values import equal_sets, tells_people_apart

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
    """Whether an estimator is known never to pick or reorder rows, except by its `cv`."""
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

    def __deepcopy__(self, memo: dict) -> Self:
        return self  # it never changes, and may be large

    def people_in(self, X: Any, y: Any, path: str) -> People:
        """The people in the data that the estimator has handed to whatever is at `path`."""
        return People(self._person(X, y), path, self.people.most_rows)

    def _person(self, X: Any, y: Any) -> np.ndarray | None:
        """Data that equal a recorded set of rows, value for value, are those rows.

        A wrapper may rewrite `X` or `y`, though. The other is then proof by itself if the wrapper
        keeps its rows and only one set fits, or if no two people share a value of it.
        """
        person = self.people.person
        if person is None:
            return None
        if self.keeps_rows and not self.splits:  # all of its rows are all that it can hand on
            return person
        row_sets = [np.arange(len(person))] + [train for train, _ in self.splits]

        same_y = equal_sets(y, self.y, row_sets)
        if same_y and self._is_proof(self.y, same_y, person):
            return _renumber(person[same_y[0]])
        same_both = equal_sets(X, self.X, same_y)
        if same_both:
            return _renumber(person[same_both[0]])
        same_X = equal_sets(X, self.X, row_sets)
        if same_X and self._is_proof(self.X, same_X, person):
            return _renumber(person[same_X[0]])
        return None

    def _is_proof(self, values: Any, matches: list[np.ndarray], person: np.ndarray) -> bool:
        """Whether a match in `X` alone, or in `y` alone, leaves no doubt."""
        if self.keeps_rows and len(matches) == 1:
            return True
        return tells_people_apart(values, person)


def _renumber(person: np.ndarray) -> np.ndarray:
    return np.unique(person, return_inverse=True)[1]
