"""Targeting: move the predictions within their range until the augmentation sums to zero.

A contribution is ``R Y + (1 - R) m + R (1 / pi - 1) (Y - m)``, and its last term can carry the mean
out of range. So each subgroup gets the one ``epsilon`` for which::

    link(m*) = link(m) + epsilon        sum(w R (1 / pi - 1) (Y - m*)) = 0

The mean is then that of ``R Y + (1 - R) m*``, which lies within the range and within the worst-case
bounds. The link is ``log(m - low) - log(high - m)``, less the term of an infinite end.

References
----------
van der Laan and Rubin (2006). Targeted maximum likelihood learning. The International Journal of
Biostatistics 2(1), article 11.

Gruber and van der Laan (2010). A targeted maximum likelihood estimator of a causal effect on a
bounded continuous outcome. The International Journal of Biostatistics 6(1), article 26.
"""

import numpy as np
from scipy.special import expit

# A prediction on an end could never leave it. So it starts at least this share of the way from
# there to the observed mean.
_LEAST_START = 0.01
_LARGEST_EPSILON = 60.0  # a factor of 1e26
_N_HALVINGS = 60  # which bring that bracket down to the last digit


def starting_values(prediction: np.ndarray, mean: float, low: float, high: float) -> np.ndarray:
    """The predictions, brought inside the range. `mean` is that of the observed outcomes."""
    least = (1 - _LEAST_START) * low + _LEAST_START * mean
    greatest = (1 - _LEAST_START) * high + _LEAST_START * mean
    return np.clip(prediction, least, greatest)


def fluctuate(
    start: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    subgroup: np.ndarray,
    low: float,
    high: float,
) -> np.ndarray:
    """``m*`` by repeat and row, with one ``epsilon`` for all the repeats of a subgroup.

    `start` and `weight`, which is ``w R (1 / pi - 1)``, are by repeat and row. `y` and `subgroup`
    are by row.
    """
    n_subgroups = int(subgroup.max()) + 1
    repeat, row = np.nonzero(weight > 0)
    of_term = subgroup[row]
    term_weight = weight[repeat, row]
    term_start = start[repeat, row]
    term_y = y[row]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(of_term, term_weight * values, n_subgroups)

    # The sum falls as epsilon rises, so bisection cannot fail.
    epsilon = np.zeros(n_subgroups)
    step = _LARGEST_EPSILON
    for _ in range(_N_HALVINGS):
        step /= 2
        residual = term_y - _moved(term_start, epsilon[of_term], low, high)
        epsilon += step * np.sign(total(residual))
    moved = _moved(start, epsilon[subgroup], low, high)

    # Where every outcome lies on one end, epsilon is infinite.
    some_above_low = total(term_y > low) > 0
    some_below_high = total(term_y < high) > 0
    moved[:, (some_below_high & ~some_above_low)[subgroup]] = low
    moved[:, (some_above_low & ~some_below_high)[subgroup]] = high
    return moved


def _moved(start: np.ndarray, epsilon: np.ndarray, low: float, high: float) -> np.ndarray:
    if high == np.inf:
        return low + (start - low) * np.exp(epsilon)
    if low == -np.inf:
        return high - (high - start) * np.exp(-epsilon)
    with np.errstate(divide="ignore"):  # a constant outcome starts on an end
        log_odds = np.log(start - low) - np.log(high - start)
    return np.clip(low + (high - low) * expit(log_odds + epsilon), low, high)
