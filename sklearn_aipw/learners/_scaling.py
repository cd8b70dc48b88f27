"""From raw columns to well-behaved variables: filled, unskewed, standardised and bounded.

Here and downstream, arrays hold one variable in each row and one sample in each column.
"""

import numpy as np
from scipy.special import ndtr, ndtri

#: New values may lie this far beyond the training range, as a share of that range.
REACH = 0.3

# The warps on offer are asinh((x - centre) / width). The centre lies some spreads below the
# minimum or above the maximum (a shifted logarithm), or at the median (for two heavy tails).
_GAPS = np.array([0.01, 0.04, 0.15, 0.4, 1.0, 2.5])
_ANCHORS = np.repeat([0, -1, 12], [6, 6, 3])
_OFFSETS = np.concatenate([-_GAPS, _GAPS, np.zeros(3)])
_WIDTHS = np.concatenate([_GAPS / 2, _GAPS / 2, [0.3, 1.0, 2.0]])
_NORMAL_SCORES = np.linspace(-1, 1, 25)


class Scaler:
    """Makes one variable of each column, plus unwarped copies and missingness flags.

    Attributes
    ----------
    smooth : ndarray of bool
        Whether each variable may have a curve and cut-offs.
    binary : ndarray of bool
        Whether each variable takes two values.
    """

    def fit_transform(self, columns: np.ndarray) -> np.ndarray:
        missing = np.isnan(columns)
        n_missing = missing.sum(axis=1)
        self.flagged = np.flatnonzero((n_missing > 0) & (n_missing < columns.shape[1]))
        quantiles = _quantiles(columns, columns.shape[1] - n_missing)
        self.kept = np.flatnonzero(quantiles[:, -1] > quantiles[:, 0])
        quantiles = quantiles[self.kept]
        low, high = quantiles[:, :1], quantiles[:, -1:]
        self.median, self.range = quantiles[:, 12:13], high - low
        binary = ((columns[self.kept] > low) & (columns[self.kept] < high)).sum(axis=1) == 0
        self._choose_warps((quantiles - self.median) / self.range, ~binary)
        copies, flags = np.zeros(len(self.warped), bool), np.ones(len(self.flagged), bool)
        self.binary = np.concatenate([binary, copies, flags])
        self.smooth = np.concatenate([~binary, copies, ~flags])
        return self._fit_scale(self._warp(columns))

    def transform(self, columns: np.ndarray) -> np.ndarray:
        return self._scale(self._warp(columns))

    def _choose_warps(self, quantiles: np.ndarray, eligible: np.ndarray) -> None:
        """Warp a column that is far from normal if that clearly straightens its Q-Q plot."""
        misfit = _misfit(quantiles)
        skewed = np.flatnonzero(eligible & (misfit > 0.03))
        quantiles = quantiles[skewed]
        spread = (quantiles[:, 16:17] - quantiles[:, 8:9]) / 2
        spread = np.where(spread > 1e-15, spread, 0.1)
        centres, widths = quantiles[:, _ANCHORS] + spread * _OFFSETS, spread * _WIDTHS
        misfits = _misfit(np.arcsinh((quantiles[:, None] - centres[..., None]) / widths[..., None]))
        helped = np.flatnonzero(misfits.min(axis=1) < misfit[skewed] - 0.02)
        best = helped, misfits[helped].argmin(axis=1), None
        self.warped = skewed[helped]
        self.centre, self.width = centres[best].astype("f4"), widths[best].astype("f4")

    def _warp(self, columns: np.ndarray) -> np.ndarray:
        values = columns[self.kept]
        values -= self.median
        values /= self.range
        values = values.clip(-10, 10, out=values).astype("f4")
        values[np.isnan(values)] = 0
        unwarped = values[self.warped]
        values[self.warped] = np.arcsinh((unwarped - self.centre) / self.width)
        return np.concatenate([values, unwarped, np.isnan(columns[self.flagged])], dtype="f4")

    def _fit_scale(self, values: np.ndarray) -> np.ndarray:
        low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
        self.bounds = low - REACH * (high - low), high + REACH * (high - low)
        self.mean = values.mean(axis=1, keepdims=True)
        # A rare flag divided by its small deviation would be expected to have a huge effect.
        self.scale = np.where(self.binary[:, None], 0.5, values.std(axis=1, keepdims=True))
        return self._scale(values)

    def _scale(self, values: np.ndarray) -> np.ndarray:
        values.clip(*self.bounds, out=values)
        values -= self.mean
        values /= self.scale
        return values


def _quantiles(columns: np.ndarray, n_present: np.ndarray) -> np.ndarray:
    """Return quantiles at evenly spaced normal scores, from the minimum to the maximum."""
    count = np.maximum(n_present, 1)[:, None]
    ranks = ndtr(-ndtri(0.5 / count) * _NORMAL_SCORES) * count
    return np.take_along_axis(np.sort(columns, axis=1), ranks.astype(int), axis=1)


def _misfit(quantiles: np.ndarray) -> np.ndarray:
    """Return one minus the squared correlation of the quantiles with their normal scores."""
    covariance = quantiles @ _NORMAL_SCORES / len(_NORMAL_SCORES)
    return 1 - covariance**2 / (quantiles.var(axis=-1) * _NORMAL_SCORES.var())
