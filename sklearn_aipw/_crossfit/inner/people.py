"""The people in the rows that one estimator is fitted on, and the splits that keep them whole."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_aipw._crossfit.inner.blocks import Split, blocks_of_people, blocks_with_gaps
from sklearn_aipw._data.covariates import count_rows
from sklearn_aipw.exceptions import AIPWWarning

_DEFAULT_FOLDS = 5  # what scikit-learn means by ``cv=None``
_FEWEST_FOLDS = 2  # one to train on, and one to test

_NO_IDS = "cannot tell whose rows it is given (a wrapper has picked, resampled or rewritten them)"


@dataclass(frozen=True)
class People:
    """Every inner split is made here: from `person`, or else with a warning that names it."""

    person: np.ndarray | None  # by row, numbered from 0; None if it is not known
    path: str  # of the estimator, as `set_params` spells it
    most_rows: int  # of any one person in the training fold

    def groups(self) -> np.ndarray | None:
        """The ids for an estimator whose `fit` takes `groups`."""
        if self.person is None:
            self._warn(f"{self.path} is fitted without groups: it {_NO_IDS}")
            return None
        return self.person.copy()

    def split(self, cv: Any, X: Any, y: Any) -> list[Split]:
        """The splits that take the place of a `cv`. A group splitter makes them itself."""
        if isinstance(cv, float) and 0 < cv < 1:
            return [self.hold_out(cv, X, y, "cv")]
        if uses_groups(cv) and self.person is not None and self.person.max() > 0:
            return list(_split_with(cv, X, y, self.person))
        return list(self._blocks(_count_folds(cv), X, "cv"))

    def hold_out(self, share: float, X: Any, y: Any, parameter: str) -> Split:
        """One split: the first that tests about this share and trains on every class."""
        n_blocks = max(round(1 / share), _FEWEST_FOLDS)
        for train, test in self._blocks(n_blocks, X, parameter):
            if _has_every_class(y, train):
                return train, test
        raise ValueError(
            f"{self.path}__{parameter} cannot hold out whole people and still train on every "
            "class. Hold out a smaller share, or merge the rare classes."
        )

    def _blocks(self, n_blocks: int, X: Any, parameter: str) -> Iterator[Split]:
        if self.person is None:
            self._warn(f"{self.path}__{parameter} {_NO_IDS}")
        elif self.person.max() == 0:
            self._warn(f"{self.path}__{parameter} is given the rows of one person")
        else:
            return blocks_of_people(self.person, n_blocks)
        return blocks_with_gaps(count_rows(X), n_blocks, self.most_rows)

    def _warn(self, cause: str) -> None:
        if self.most_rows > 1:  # otherwise there is nobody to divide
            warnings.warn(division_warning(cause), AIPWWarning, stacklevel=2)


def division_warning(cause: str) -> str:
    return (
        f"{cause}, so a person can be on both sides of that inner split. The outer folds keep "
        "people whole, but this learner may overfit. Tune it with GridSearchCV instead, placed "
        "outermost."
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


def _has_every_class(y: Any, rows: np.ndarray) -> bool:
    y = np.asarray(y)
    if y.dtype.kind == "f":  # a regressor is given floats, and a classifier integers
        return True
    return len(np.unique(y[rows])) == len(np.unique(y))
