"""Put each person's rows side by side, so that a run of rows is a set of whole people."""

from collections.abc import Iterator

import numpy as np

Split = tuple[np.ndarray, np.ndarray]  # the training rows, and the test rows

# Multiples of this, modulo 1, spread evenly over [0, 1) however many are taken in a run.
_GOLDEN_RATIO = (5**0.5 - 1) / 2

# The share of the rows that one gap may take. With a few huge people, gaps as wide as a person
# would leave little to train on.
_WIDEST_GAP = 0.05


def order_by_person(person: np.ndarray, classes: np.ndarray | None, seed: int) -> np.ndarray:
    """A row order with people side by side and at random, and any classes spread evenly over it."""
    _, person = np.unique(person, return_inverse=True)
    n_people = person.max() + 1
    place: np.ndarray = np.random.default_rng(seed).permutation(n_people)
    if classes is not None:
        mean_class = np.bincount(person, classes) / np.bincount(person)
        by_class = np.lexsort((place, mean_class))
        rank = np.argsort(by_class)
        place = rank * _GOLDEN_RATIO % 1
    return np.argsort(place[person], kind="stable")


def blocks_of_people(person: np.ndarray, n_blocks: int) -> Iterator[Split]:
    """Test each run of people in turn. They are numbered from 0.

    >>> for train, test in blocks_of_people(np.array([0, 0, 1, 2, 2, 3]), 2):
    ...     print(train, test)
    [3 4 5] [0 1 2]
    [0 1 2] [3 4 5]
    """
    n_people = person.max() + 1
    n_blocks = min(n_blocks, n_people)
    block = person * n_blocks // n_people
    for number in range(n_blocks):
        yield np.flatnonzero(block != number), np.flatnonzero(block == number)


def blocks_with_gaps(n_rows: int, n_blocks: int, most_rows: int) -> Iterator[Split]:
    """Test each run of rows in turn, and train on those too far from it to share a person.

    This is the precaution for a split without ids. It keeps people whole if their rows are still
    side by side, and if the largest person, who has `most_rows`, fits in a gap.
    """
    rows = np.arange(n_rows)
    gap = min(most_rows - 1, int(n_rows * _WIDEST_GAP))
    for test in np.array_split(rows, min(n_blocks, n_rows)):
        before = rows < test[0] - gap
        after = rows > test[-1] + gap
        yield rows[before | after], test
