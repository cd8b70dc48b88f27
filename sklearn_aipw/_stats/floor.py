"""The automatic lower bound on observation probabilities."""

import math


def automatic_floor(n_observed: int, n_rows: int) -> float:
    """A fraction of the observed share, which shrinks to zero as outcomes accumulate."""
    fraction = 5 / (math.sqrt(n_observed) * math.log(n_observed))
    return n_observed / n_rows * min(0.5, fraction)
