"""The automatic lower bound on observation probabilities."""

import math


def automatic_floor(n_observed: int, n_rows: int) -> float:
    """A fraction of the observed share, which shrinks to zero as outcomes accumulate.

    With `k` outcomes observed, no row then carries more than ``1 / (2 sqrt(k))`` of the weight, so
    none can move the estimate by more than the order of its standard error.
    """
    return n_observed / n_rows * min(0.5, 2 / math.sqrt(n_observed))
