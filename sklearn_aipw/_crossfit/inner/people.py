"""The people in the rows that one estimator is fitted on, and the splits that keep them whole."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_aipw._crossfit.design_columns import RowDesign
from sklearn_aipw._crossfit.inner.values import ranks
from sklearn_aipw._data.covariates import count_rows
from sklearn_aipw._data.dealing import deal
from sklearn_aipw.exceptions import AIPWWarning

Split = tuple[np.ndarray, np.ndarray]  # the training rows, and the test rows

_DEFAULT_FOLDS = 5  # what scikit-learn means by ``cv=None``
_FEWEST_FOLDS = 2  # one to train on, and one to test

# The share of the rows that one gap may take. With a few huge people, gaps as wide as a person
# would leave little to train on.
_WIDEST_GAP = 0.05

_NO_IDS = "cannot tell whose rows it is given (a wrapper has picked, resampled or rewritten them)"
_TUNE_OUTERMOST = (
    "Put an estimator that does not split its rows in its place, and tune that with GridSearchCV, "
    "placed outermost."
)


@dataclass(frozen=True)
class People:
    """Every inner split is made here: from proven people, or else with a warning that names it."""

    person: np.ndarray | None  # by row, numbered from 0; None if there is not even a likely one
    is_proven: bool  # if not, `person` only guides the splits, and is handed to nobody
    path: str  # of the estimator, as `set_params` spells it
    most_rows: int  # of any one person in the training fold
    seed: int
    design: RowDesign | None = None  # by row, if a default learner below needs it
    expected: tuple[RowDesign, ...] = ()  # of the rows that the splits above will have predicted

    def proven_design(self) -> RowDesign | None:
        """The weights and strata for a default learner."""
        if self.design is None or self.is_proven:
            return self.design
        message = (
            f"{self.path} is fitted without the rows' weights and strata: it {_NO_IDS}. Unless X "
            "holds them, the estimate may be biased. Use this learner alone, or in a pipeline, a "
            "GridSearchCV, a vote or a stack."
        )
        warnings.warn(message, AIPWWarning, stacklevel=2)
        return None

    def groups(self) -> np.ndarray | None:
        """The ids for an estimator whose `fit` takes `groups`."""
        if self.person is None or not self.is_proven:
            self._warn(f"{self.path} is fitted without groups: it {_NO_IDS}")
            return None
        return self.person.copy()

    def split(self, cv: Any, X: Any, y: Any) -> list[Split]:
        """The splits that take the place of a `cv`. A group splitter makes them itself."""
        if isinstance(cv, float) and 0 < cv < 1:
            return [self.hold_out(cv, X, y, "cv")]
        if uses_groups(cv) and self.is_proven and self.person is not None and self.person.any():
            return list(_split_with(cv, X, y, self.person))
        return list(self._folds(_count_folds(cv), X, y, "cv"))

    def hold_out(self, share: float, X: Any, y: Any, parameter: str) -> Split:
        """One split: the first that tests about this share and trains on every class."""
        n_folds = max(round(1 / share), _FEWEST_FOLDS)
        for train, test in self._folds(n_folds, X, y, parameter):
            if _has_every_class(y, train):
                return train, test
        raise ValueError(
            f"{self.path}__{parameter} cannot hold out whole people and still train on every "
            "class. Hold out a smaller share, or merge the rare classes."
        )

    def _folds(self, n_folds: int, X: Any, y: Any, parameter: str) -> Iterator[Split]:
        if not self.is_proven:
            self._warn(f"{self.path}__{parameter} {_NO_IDS}")
        if self.person is not None and self.person.any():
            return _dealt_folds(self.person, n_folds, y, self.seed)
        if self.is_proven:
            self._warn(f"{self.path}__{parameter} is given the rows of one person")
        return blocks_with_gaps(count_rows(X), n_folds, self.most_rows)

    def _warn(self, cause: str) -> None:
        if self.most_rows > 1:  # otherwise there is nobody to divide
            warnings.warn(division_warning(cause), AIPWWarning, stacklevel=2)


def _dealt_folds(person: np.ndarray, n_folds: int, y: Any, seed: int) -> Iterator[Split]:
    """Test each fold of people in turn. Each fold gets its part of a rare class."""
    n_people = person.max() + 1
    n_folds = min(n_folds, n_people)
    mean_class = None
    if _are_classes(y):
        mean_class = np.bincount(person, ranks(y)) / np.bincount(person)
    fold = deal(n_people, n_folds, np.random.default_rng(seed), mean_class)[person]
    for number in range(n_folds):
        yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)


def order_by_person(person: np.ndarray, seed: int) -> np.ndarray:
    """A row order with people at random, and each one's rows side by side, as gaps need them."""
    people, person = np.unique(person, return_inverse=True)
    # A stream of its own: the same shuffle, here and in the deal, would undo itself.
    [rng] = np.random.default_rng(seed).spawn(1)
    place = rng.permutation(len(people))
    return np.argsort(place[person], kind="stable")


def blocks_with_gaps(n_rows: int, n_blocks: int, most_rows: int) -> Iterator[Split]:
    """Test each run of rows in turn, and train on those too far from it to share a person.

    This is the precaution where there are no people to deal. It keeps people whole if their rows
    are still side by side, and if the largest person, who has `most_rows`, fits in a gap.
    """
    rows = np.arange(n_rows)
    gap = min(most_rows - 1, int(n_rows * _WIDEST_GAP))
    for test in np.array_split(rows, min(n_blocks, n_rows)):
        before = rows < test[0] - gap
        after = rows > test[-1] + gap
        yield rows[before | after], test


def division_warning(cause: str, remedy: str = _TUNE_OUTERMOST) -> str:
    return (
        f"{cause}, so a person can be on both sides of that inner split. The outer folds keep "
        f"people whole, but this learner may overfit. {remedy}"
    )


def uses_groups(cv: Any) -> bool:
    """A splitter that does not declare what it uses is taken to."""
    if hasattr(cv, "get_metadata_routing"):
        return bool(cv.get_metadata_routing().consumes("split", ["groups"]))
    return hasattr(cv, "split")


def _split_with(splitter: Any, X: Any, y: Any, person: np.ndarray) -> Iterator[Split]:
    """The user's own splits. Should they divide a person, that person is not trained on."""
    for train, test in splitter.split(X, y, person):
        rows_of_tested_people = np.flatnonzero(np.isin(person, person[test]))
        yield np.setdiff1d(train, rows_of_tested_people), test


def _count_folds(cv: Any) -> int:
    if cv is None:
        return _DEFAULT_FOLDS
    if not hasattr(cv, "split"):
        if cv < _FEWEST_FOLDS:
            raise ValueError(f"cv must be a fold count of at least {_FEWEST_FOLDS}; got {cv!r}.")
        return int(cv)
    if hasattr(cv, "n_repeats"):
        return max(cv.get_n_splits(), _FEWEST_FOLDS)
    return max(getattr(cv, "n_splits", _DEFAULT_FOLDS), _FEWEST_FOLDS)


def _are_classes(y: Any) -> bool:
    """A regressor is given floats, and a classifier integers."""
    y = np.asarray(y)
    return y.ndim == 1 and y.dtype.kind != "f"


def _has_every_class(y: Any, rows: np.ndarray) -> bool:
    if not _are_classes(y):
        return True
    return len(np.unique(np.asarray(y)[rows])) == len(np.unique(y))
