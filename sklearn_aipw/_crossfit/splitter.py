"""The splitter that keeps each person whole."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from sklearn_aipw._data.covariates import count_rows
from sklearn_aipw._data.dealing import deal
from sklearn_aipw._data.labels import read_ids


class PersonKFold(BaseCrossValidator):
    """Deal people at random into folds, with all of a person's rows together.

    The folds depend on the ids and the seed alone: not on the covariates, the outcome, its
    missingness or the order of the rows. Cross-fitting needs a split that is independent of the
    measurements, so it is not stratified. The numbers of people in the folds differ by at most one.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    random_state : int, RandomState instance or None, default=None
        Fixes the folds.

    Examples
    --------
    >>> from sklearn_aipw import PersonKFold
    >>> person = ["a", "a", "b", "c", "c", "d"]
    >>> for train, test in PersonKFold(2, random_state=0).split(person, groups=person):
    ...     print(train, test)
    [0 1 5] [2 3 4]
    [2 3 4] [0 1 5]
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, n_splits: int = 5, *, random_state: Any = None) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < 2:
            raise ValueError(f"n_splits must be a whole number, at least 2; got {n_splits!r}.")
        self.n_splits: int = n_splits
        self.random_state: Any = random_state

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the training rows and the test rows of each fold.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Only its length is used.
        y : object, default=None
            Ignored.
        groups : array-like of shape (n_samples,), default=None
            Person ids. Without them each row is a person.

        Yields
        ------
        train, test : ndarray
            Row positions.
        """
        n_rows = count_rows(X)
        person = np.arange(n_rows) if groups is None else read_ids(groups, "groups", n_rows).codes
        rng = check_random_state(self.random_state)
        n_people = int(person.max()) + 1
        check_enough_units(n_people, self.n_splits, "people")
        fold = deal(n_people, self.n_splits, rng)[person]
        for k in range(self.n_splits):
            yield np.flatnonzero(fold != k), np.flatnonzero(fold == k)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds.

        Parameters
        ----------
        X, y, groups : object, default=None
            Ignored.

        Returns
        -------
        int
            The number of folds.
        """
        return self.n_splits


def check_enough_units(n_units: int, n_folds: int, noun: str) -> None:
    """Every outer fold needs someone to test."""
    if n_units < n_folds:
        raise ValueError(
            f"There are {n_units:,} {noun} but {n_folds:,} folds. Ask for fewer folds."
        )
