"""From log-odds to calibrated probabilities that level off short of 0 and 1.

The link is Platt's logistic recalibration, with two asymptotes added. Its argument, the "excess",
is the model's log-odds less those of the base rate.

References
----------
Platt (1999). Probabilistic outputs for support vector machines and comparisons to regularized
likelihood methods. In Advances in Large Margin Classifiers. MIT Press.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

#: Before any data, each asymptote lies a Beta(1, 10) fraction of the way to the base rate.
ASYMPTOTE_PRIOR = 10
#: The slope's prior is normal around 1, as the log-odds should be nearly calibrated already.
SLOPE_PRIOR_SD = 0.2

#: Rows are pooled into narrow cells of excess, so that a step costs the same for any number.
CELLS_PER_UNIT = 4
#: Beyond this, at 3,000 times the base odds or a 3,000th of them, rows share the end cells.
MAX_EXCESS = 8

# The positions of the parameters. The asymptotes are the logits of their fractions.
ASYMPTOTES = slice(0, 2)
SLOPE = 2
INTERCEPT = 3

#: The logit of about 5%, near the prior's median fraction.
FIRST_ASYMPTOTE = -3
# Added to the information, these shorten the steps where it is nearly zero. They do not move the
# optimum.
ASYMPTOTE_DAMPING = 0.5
INTERCEPT_DAMPING = 1e-3
#: No parameter moves further in one step, since the likelihood is not concave.
MAX_MOVE = 1
#: A move this small changes the odds, or an asymptote, by about 3%.
SETTLED_MOVE = 0.03
#: Enough full moves to take an asymptote below one in ten million.
MAX_STEPS = 15


class Link(NamedTuple):
    """The curve ``floor + (1 - floor - gap) expit(intercept + slope excess)``."""

    floor: float  # the least probability
    gap: float  # one less the greatest
    slope: float
    intercept: float

    def __call__(self, excess: np.ndarray) -> np.ndarray:
        height = 1 - self.floor - self.gap
        return self.floor + height * expit(self.intercept + self.slope * excess)


class Cells(NamedTuple):
    """Rows pooled by their excess. Each array is shaped (cell,)."""

    trials: np.ndarray  # the sum of the weights
    events: np.ndarray  # the weighted sum of y
    excess: np.ndarray  # the weighted mean


def fit_link(excess: np.ndarray, y: np.ndarray, weight: np.ndarray, rate: float) -> Link:
    """Fit the curve to held-out log-odds: find the posterior mode by Fisher scoring.

    The floor falls towards zero only as rows with low log-odds and no event accumulate.
    """
    cells = _pool_rows(excess, y, weight)
    room = np.array([rate, 1 - rate])  # from 0 up to the base rate, and from 1 down to it
    parameters = np.array([FIRST_ASYMPTOTE, FIRST_ASYMPTOTE, 1, logit(rate)])
    for _ in range(MAX_STEPS):
        score, information = _likelihood_derivatives(parameters, room, cells)
        prior_score, prior_information = _prior_derivatives(parameters)
        move = np.linalg.solve(information + prior_information, score + prior_score)
        longest = np.abs(move).max()
        parameters += move / max(longest / MAX_MOVE, 1)
        if longest < SETTLED_MOVE:
            break
    floor, gap = room * expit(parameters[ASYMPTOTES])
    return Link(floor, gap, parameters[SLOPE], parameters[INTERCEPT])


def _pool_rows(excess: np.ndarray, y: np.ndarray, weight: np.ndarray) -> Cells:
    """Round each row's excess to the nearest cell, and return the cells that are occupied."""
    position = CELLS_PER_UNIT * excess.clip(-MAX_EXCESS, MAX_EXCESS)
    middle_cell = CELLS_PER_UNIT * MAX_EXCESS
    cell = (position + (middle_cell + 0.5)).astype(int)
    trials = np.bincount(cell, weight)
    events = np.bincount(cell, weight * y)
    total_excess = np.bincount(cell, weight * excess)
    occupied = trials > 0
    return Cells(trials[occupied], events[occupied], total_excess[occupied] / trials[occupied])


def _likelihood_derivatives(
    parameters: np.ndarray, room: np.ndarray, cells: Cells
) -> tuple[np.ndarray, np.ndarray]:
    """Return the binomial score and expected information.

    With `p` a cell's probability and `J` its gradient in the parameters, summing over cells::

        score       = sum J (events - trials p) / (p (1 - p))
        information = sum J J' trials / (p (1 - p))
    """
    fraction = expit(parameters[ASYMPTOTES])
    floor, gap = room * fraction
    height = 1 - floor - gap
    logistic = expit(parameters[SLOPE] * cells.excess + parameters[INTERCEPT])  # (cell,)
    probability = floor + height * logistic

    floor_derivative, gap_derivative = room * fraction * (1 - fraction)
    by_floor = floor_derivative * (1 - logistic)
    by_gap = -gap_derivative * logistic
    by_intercept = height * logistic * (1 - logistic)
    by_slope = by_intercept * cells.excess
    jacobian = np.array([by_floor, by_gap, by_slope, by_intercept])  # (parameter, cell)

    scaled = jacobian / (probability * (1 - probability))
    score = scaled @ (cells.events - cells.trials * probability)
    information = (scaled * cells.trials) @ jacobian.T
    return score, information


def _prior_derivatives(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the log prior's gradient, and minus its Hessian with the damping added.

    On the logit scale, a Beta(1, b) fraction `f` has the log density ``log f + b log(1 - f)``.
    The intercept's prior is flat.
    """
    fraction = expit(parameters[ASYMPTOTES])
    score = np.zeros(len(parameters))
    score[ASYMPTOTES] = 1 - (1 + ASYMPTOTE_PRIOR) * fraction
    score[SLOPE] = (1 - parameters[SLOPE]) / SLOPE_PRIOR_SD**2

    curvature = np.empty(len(parameters))
    curvature[ASYMPTOTES] = (1 + ASYMPTOTE_PRIOR) * fraction * (1 - fraction) + ASYMPTOTE_DAMPING
    curvature[SLOPE] = SLOPE_PRIOR_SD**-2
    curvature[INTERCEPT] = INTERCEPT_DAMPING
    return score, np.diag(curvature)
