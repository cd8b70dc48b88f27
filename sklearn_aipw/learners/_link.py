"""From log-odds to calibrated probabilities that level off short of 0 and 1."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

#: Before any data, each asymptote lies a Beta(1, 10) fraction of the way to the base rate.
ASYMPTOTE_PRIOR = 10
SLOPE_PRIOR_SD = 0.2
MAX_STEPS = 15


class Link(NamedTuple):
    """A logistic curve from `floor` to ``1 - gap``, in the log-odds less the base rate's."""

    floor: float
    gap: float
    slope: float
    intercept: float

    def __call__(self, excess: np.ndarray) -> np.ndarray:
        return self.floor + (1 - self.floor - self.gap) * expit(
            self.intercept + self.slope * excess
        )


def fit_link(excess: np.ndarray, y: np.ndarray, weight: np.ndarray, rate: float) -> Link:
    """Fit the curve to held-out log-odds by Fisher scoring, on cells a quarter of a unit wide.

    The floor falls towards zero only as rows with low log-odds and no event accumulate.
    """
    cell = (4 * excess.clip(-8, 8) + 32.5).astype(int)
    totals = np.array([np.bincount(cell, weight * values) for values in (1, y, excess)])
    count, events, x = totals[:, totals[0] > 0]
    x /= count
    room = np.array([rate, 1 - rate])
    theta = np.array([-3, -3, 1, logit(rate)])  # the asymptotes' fractions on the logit scale
    for _ in range(MAX_STEPS):
        fraction = expit(theta[:2])
        (floor, gap), q = room * fraction, expit(theta[2] * x + theta[3])
        p, rise = floor + (1 - floor - gap) * q, (1 - floor - gap) * q * (1 - q)
        lift, lower = room * fraction * (1 - fraction)
        jacobian = np.array([lift * (1 - q), -lower * q, rise * x, rise])
        scaled = jacobian / (p * (1 - p))
        gradient = scaled @ (events - count * p)
        gradient[:2] += 1 - (1 + ASYMPTOTE_PRIOR) * fraction
        gradient[2] += (1 - theta[2]) / SLOPE_PRIOR_SD**2
        damping = 0.5 + (1 + ASYMPTOTE_PRIOR) * fraction * (1 - fraction)
        hessian = (scaled * count) @ jacobian.T + np.diag([*damping, SLOPE_PRIOR_SD**-2, 1e-3])
        step = np.linalg.solve(hessian, gradient)
        length = np.abs(step).max()
        theta += step / max(length, 1)
        if length < 0.03:
            break
    floor, gap = room * expit(theta[:2])
    return Link(floor, gap, theta[2], theta[3])
