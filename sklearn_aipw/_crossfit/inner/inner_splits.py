"""Splits inside a learner that keep each person whole, at any depth.

Wrappers hand their inner estimators some of the rows and no ids. They do keep the rows in order,
though. So each person's rows are made adjacent, and each split leaves a record of where people
start among its training rows, which a splitter nested below finds again by their number.
"""

import zlib
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from sklearn_aipw._data.covariates import count_rows

_GOLDEN_RATIO = (5**0.5 - 1) / 2
_LARGEST_GAP = 0.05  # of the rows, on each side of a test block


def order_by_person(person: np.ndarray, classes: np.ndarray | None, seed: int) -> np.ndarray:
    """A row order with people adjacent and at random, and any classes spread evenly over it."""
    person = np.unique(person, return_inverse=True)[1]
    place: np.ndarray = np.random.default_rng(seed).permutation(person.max() + 1)
    if classes is not None:
        mean_class = np.bincount(person, classes) / np.bincount(person)
        place = np.argsort(np.lexsort((place, mean_class))) * _GOLDEN_RATIO % 1
    return np.argsort(place[person], kind="stable")


class People:
    """Where people start, in the training rows and in each subset of them handed out so far."""

    def __init__(self, person: np.ndarray, y: np.ndarray) -> None:
        self._known: dict[int, list[tuple[int | None, np.ndarray]]] = {}
        self.largest = int(np.bincount(person).max())
        self.record(person, y)

    def __deepcopy__(self, memo: dict) -> "People":
        return self  # every clone of a learner reads and adds to the same record

    def __repr__(self) -> str:
        return "People(...)"

    def record(self, person: np.ndarray, y: Any) -> None:
        starts = np.flatnonzero(np.diff(person)) + 1
        subsets, fingerprint = self._known.setdefault(len(person), []), _fingerprint(y)
        if not any(f == fingerprint and np.array_equal(s, starts) for f, s in subsets):
            subsets.append((fingerprint, starts))

    def among(self, n_rows: int, y: Any) -> np.ndarray | None:
        """Person numbers for these rows, or None if no split of ours produced them.

        If several subsets could be meant, only the boundaries that they all share count.
        """
        subsets, fingerprint = self._known.get(n_rows, []), _fingerprint(y)
        candidates = [s for f, s in subsets if f == fingerprint] or [s for _, s in subsets]
        if not candidates:
            return None
        return np.bincount(reduce(np.intersect1d, candidates), minlength=n_rows).cumsum()


def _fingerprint(y: Any) -> int | None:
    """The ups and downs of a target, which survive label encoding and increasing transforms."""
    if y is None or (y := np.asarray(y)).dtype.kind not in "biuf":
        return None
    return zlib.crc32(np.ascontiguousarray(y[1:] > y[:-1]).tobytes())


class PersonBlocks(BaseCrossValidator):
    """Contiguous blocks of whole people, or the user's own group splitter given the people."""

    def __init__(self, people: People, n_splits: int = 5, splitter: Any = None) -> None:
        self.people = people
        self.n_splits = n_splits
        self.splitter = splitter

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits if X is None else sum(1 for _ in self.split(X, y))

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        n_rows = count_rows(X)
        person = self.people.among(n_rows, y)
        if person is None or person[-1] == 0:
            yield from self._blocks_with_gaps(n_rows)
            return
        for train, test in self._splits(X, y, person):
            self.people.record(person[train], None if y is None else np.asarray(y)[train])
            yield train, test

    def _splits(
        self, X: Any, y: Any, person: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if self.splitter is not None:
            for train, test in self.splitter.split(X, y, person):
                yield np.setdiff1d(train, np.flatnonzero(np.isin(person, person[test]))), test
            return
        n_people = person[-1] + 1
        block = person * min(self.n_splits, n_people) // n_people
        for k in range(block[-1] + 1):
            yield np.flatnonzero(block != k), np.flatnonzero(block == k)

    def _blocks_with_gaps(self, n_rows: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For rows chosen by someone else: train on none that is within a person of the test."""
        rows, gap = np.arange(n_rows), min(self.people.largest - 1, int(n_rows * _LARGEST_GAP))
        for test in np.array_split(rows, min(self.n_splits, n_rows)):
            yield rows[(rows < test[0] - gap) | (rows > test[-1] + gap)], test


def by_person(cv: Any, people: People) -> PersonBlocks:
    """The splitter that stands in for a learner's `cv`, with its fold count."""
    if isinstance(cv, PersonBlocks):
        return cv
    if not hasattr(cv, "split"):
        return PersonBlocks(people, 5 if cv is None else int(cv))
    n_splits = cv.get_n_splits() if hasattr(cv, "n_repeats") else getattr(cv, "n_splits", 5)
    return PersonBlocks(people, max(n_splits, 2), cv if uses_groups(cv) else None)


def uses_groups(cv: Any) -> bool:
    """A splitter that does not declare what it uses is taken to."""
    if hasattr(cv, "get_metadata_routing"):
        return bool(cv.get_metadata_routing().consumes("split", ["groups"]))
    return hasattr(cv, "split")
