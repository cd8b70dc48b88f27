"""The one way in which people are dealt into folds, outer or inner."""

import numpy as np


def deal(
    n_people: int,
    n_folds: int,
    rng: np.random.RandomState | np.random.Generator,
    balance: np.ndarray | None = None,
) -> np.ndarray:
    """Shuffle the people and hand them to the folds in turn, like cards. Return each one's fold.

    The folds' sizes differ by at most one. Given a number for each person in `balance`, such as
    their share of events, the shuffled people are first sorted by it, so that each fold gets its
    part of a rare class.

    >>> deal(6, 3, np.random.default_rng(0), balance=np.array([0, 0, 0, 1, 1, 1])).tolist()
    [1, 2, 0, 0, 2, 1]
    """
    order = rng.permutation(n_people)
    if balance is not None:
        order = order[np.argsort(balance[order], kind="stable")]
    fold = np.empty(n_people, dtype=np.int32)
    fold[order] = np.arange(n_people) % n_folds
    return fold
