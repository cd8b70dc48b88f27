"""The automatic lower bound on observation probabilities."""

import math

import numpy as np


def automatic_floor(observed: np.ndarray, person: np.ndarray) -> float:
    """A fraction of the observed share, which shrinks to zero as outcomes accumulate.

    With `k` people observed, no typical one then carries more than ``1 / (2 sqrt(k))`` of the
    weight, so none can move the estimate by more than the order of its standard error. It counts
    people, because more rows of the same people bring no such safety. The arrays are by row.
    """
    share_by_person = np.bincount(person, observed) / np.bincount(person)
    k = np.count_nonzero(share_by_person)
    return float(share_by_person.mean()) * min(0.5, 2 / math.sqrt(k))
