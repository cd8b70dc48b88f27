"""What each row contributes to a mean. `y` is NaN where it was not observed."""

import numpy as np
from scipy.linalg import qr, solve_triangular
from scipy.special import expit


def inverse_probability(observed: np.ndarray, probability: np.ndarray, floor: float) -> np.ndarray:
    """``R / max(pi, floor)``, which is zero on unobserved rows whatever their probability."""
    return observed / np.maximum(probability, max(floor, 1e-300))


def contributions(y: np.ndarray, prediction: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """``m + R (Y - m) / pi``, arranged to be exactly ``Y`` where ``pi`` is 1."""
    filled = np.where(np.isnan(y), prediction, y)
    return filled + (inverse - 1) * (filled - prediction)


class LogOddsShift:
    """The change in contributions when the log-odds of the unobserved 0/1 outcomes move by d.

    The target is ``E[R Y + (1 - R) f(m)]`` with ``f(m) = expit(logit(m) + d)``. Its influence
    function is ``R Y + (1 - R) f(m) + (R / pi - R) f'(m) (Y - m)``, whose last term cancels the
    first-order effect of an error in ``m``. At ``d = 0`` this is the ordinary contribution.
    """

    def __init__(self, y: np.ndarray, prediction: np.ndarray, inverse: np.ndarray) -> None:
        missing = np.isnan(y)
        self._risk = np.clip(prediction, 0, 1)
        self._complement = 1 - self._risk
        self._missing_spread = missing * self._risk * self._complement
        self._correction = np.where(missing, 0, (inverse - 1) * (y - prediction))

    def __call__(self, shift: float | np.ndarray) -> np.ndarray:
        odds_ratio = np.exp(shift)
        scale = 1 / (self._complement + self._risk * odds_ratio)
        change = self._missing_spread * (odds_ratio - 1) + self._correction * (odds_ratio * scale)
        return change * scale - self._correction


def spanning_shifts(shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few of the log-odds shifts, and the mixtures of their changes that give every other's.

    The change is so smooth in the shift that about fifteen columns of contributions stand for
    any number between -2 and 2, to nine digits.
    """
    reach = np.abs(shifts).max() + 10
    risk = np.tile(np.r_[0, expit(np.linspace(-reach, reach, 400)), 1], 2)
    y = np.r_[np.full(len(risk) // 2, np.nan), risk[len(risk) // 2 :] + 1]
    change = LogOddsShift(y, risk, np.full_like(y, 2))(shifts[:, None]).T
    size = np.maximum(np.abs(change).max(axis=0), 1)
    triangle, order = qr(change / size, mode="r", pivoting=True)
    rank = max(1, int(np.sum(np.abs(np.diag(triangle)) > 1e-9)))
    kept, mixing = order[:rank], np.zeros((len(shifts), rank))
    if triangle[0, 0]:
        mixing[order] = solve_triangular(triangle[:rank, :rank], triangle[:rank]).T
    return shifts[kept], mixing * size[:, None] / size[kept]
