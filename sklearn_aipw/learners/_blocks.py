"""Blocks: terms that have several columns under one prior variance.

Called on `variables`, shaped (variable, row), a block returns its columns, shaped (column, row).
Its `shares` give the multiple of the prior variance that each column gets.
"""

import math
from typing import NamedTuple

import numpy as np

#: The waves reach this share of a variable's range beyond each end. All of them are zero where they
#: start and stop, which would otherwise pin the curve at the outermost rows.
MARGIN = 0.05
#: A curve has about ``3.2 n^(1/5)`` waves: 13 for 1,000 rows. The power is the rate at which the
#: best number grows for a twice differentiable truth. The multiple can be generous, as the prior
#: shrinks the waves that are not needed.
WAVES_MULTIPLE = 3.2
WAVES_POWER = 0.2


class Curve(NamedTuple):
    """A smooth function of one variable: sine waves over its range, each less its linear trend.

    Column ``k = 1, 2, ...`` is::

        sin(frequency[k] (x - start)) - level[k] - slope[k] x

    The frequency is proportional to `k`, so the wave's squared second derivative is proportional
    to ``k^4``. Prior variances of ``k^-4`` therefore penalise the integral of the curve's squared
    second derivative, as a cubic smoothing spline does. Like it, the curve leaves the range
    without bending.

    References
    ----------
    Wahba (1990). Spline Models for Observational Data. SIAM.
    """

    variable: int
    start: float
    frequency: np.ndarray  # (wave, 1), as are the next two
    level: np.ndarray
    slope: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        wave_numbers = np.arange(1.0, len(self.frequency) + 1)
        return wave_numbers**-4

    def __call__(self, variables: np.ndarray) -> np.ndarray:
        x = variables[self.variable]
        waves = np.sin(self.frequency * (x - self.start))
        waves -= self.level
        waves -= self.slope * x
        return waves


def make_curves(variables: np.ndarray, chosen: np.ndarray) -> tuple[list[Curve], np.ndarray]:
    """Return a curve for each chosen variable, and their columns, shaped (curve, wave, row).

    The chosen variables must have mean zero and variance one.
    """
    n_rows = variables.shape[1]
    n_waves = round(WAVES_MULTIPLE * n_rows**WAVES_POWER)
    wave_numbers = np.arange(1, n_waves + 1, dtype=np.float32)[:, None]  # (wave, 1)

    x = variables[chosen, None]  # (curve, 1, row)
    width = np.ptp(x, axis=2, keepdims=True)  # (curve, 1, 1)
    start = x.min(axis=2, keepdims=True) - MARGIN * width
    span = (1 + 2 * MARGIN) * width
    frequency = np.pi * wave_numbers / span  # (curve, wave, 1)
    waves = np.sin(frequency * (x - start))

    # Each wave's least squares line in the standardised x. The model has that line already.
    level = waves.mean(axis=2, keepdims=True)
    slope = waves @ x.mT / n_rows
    waves -= level
    waves -= slope * x

    curves = [
        Curve(variable, start[i].item(), frequency[i], level[i], slope[i])
        for i, variable in enumerate(chosen.tolist())
    ]
    return curves, waves


class Bend(NamedTuple):
    """A curve in a weighted sum of the variables, for effects that saturate or multiply.

    It is one term of a projection pursuit regression, with its direction held fixed.

    References
    ----------
    Friedman and Stuetzle (1981). Projection pursuit regression. Journal of the American
    Statistical Association 76, 817-823.
    """

    direction: np.ndarray  # (variable,)
    low: float  # the sum is clipped to these, beyond which the waves would turn back
    high: float
    curve: Curve

    @property
    def shares(self) -> np.ndarray:
        return self.curve.shares

    def __call__(self, variables: np.ndarray) -> np.ndarray:
        index = (self.direction @ variables).clip(self.low, self.high)
        return self.curve(index.astype(np.float32)[None])


class Pairs(NamedTuple):
    """The products of every two of some variables, for many weak interactions at once."""

    variables: list[int]

    @property
    def shares(self) -> np.ndarray:
        return np.ones(math.comb(len(self.variables), 2))

    def __call__(self, variables: np.ndarray) -> np.ndarray:
        return all_pairs(variables[self.variables])


def all_pairs(variables: np.ndarray) -> np.ndarray:
    """Return the product of every two variables, shaped (pair, row).

    The pairs come in the order of ``np.tril_indices(len(variables), -1)``.
    """
    with_earlier = [x * variables[:i] for i, x in enumerate(variables)]
    return np.concatenate(with_earlier)


Block = Curve | Bend | Pairs
