"""From raw columns to well-behaved variables: filled, unskewed, standardised and bounded.

Raw columns are shaped (column, row), and variables (variable, row).
"""

import numpy as np

from ._warps import MAXIMUM, MEDIAN, MINIMUM, choose_warps, normal_quantiles
from ._wild import Fences

#: New values may lie this far beyond the training range, as a share of that range. Trends continue
#: that far and then level off, so that one wild covariate cannot give a wild prediction.
REACH = 0.3
#: Values are first clipped at this many ranges from the median, to fit in single precision.
MAX_RANGES = 10
#: Every binary variable is scaled as if its two values were equally common. A rare flag divided by
#: its own small deviation would be expected to have a huge effect.
BINARY_SCALE = 0.5


def reach_of(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a training range, widened at each end by `REACH`."""
    margin = REACH * (high - low)
    return low - margin, high + margin


class Scaler:
    """Makes one variable of each column that varies, then unwarped copies, then missingness flags.

    A column's wild values are first moved to a column of their own.

    Attributes
    ----------
    smooth : ndarray of bool, of shape (variable,)
        Whether each variable may have a curve and cut-offs.
    binary : ndarray of bool, of shape (variable,)
        Whether each variable takes two values. An unwarped copy is neither smooth nor binary: it
        only ever enters as a line.
    """

    def fit_transform(self, columns: np.ndarray) -> np.ndarray:
        """Learn the medians, warps and scales, and return the variables."""
        n_rows = columns.shape[1]
        n_present = n_rows - np.isnan(columns).sum(axis=1)
        self.flagged = np.flatnonzero((n_present > 0) & (n_present < n_rows))

        quantiles = normal_quantiles(columns, n_present)  # (column, quantile)
        self.fences = Fences.around(columns, quantiles[:, MEDIAN])
        if len(self.fences.crossed):
            columns = self.fences.split(columns)
            quantiles = normal_quantiles(columns, n_rows - np.isnan(columns).sum(axis=1))
        self.kept = np.flatnonzero(quantiles[:, MAXIMUM] > quantiles[:, MINIMUM])
        quantiles = quantiles[self.kept]
        low = quantiles[:, MINIMUM, None]  # (kept, 1)
        high = quantiles[:, MAXIMUM, None]
        self.median = quantiles[:, MEDIAN, None]
        self.range = high - low

        kept_columns = columns[self.kept]
        is_between = (kept_columns > low) & (kept_columns < high)
        many_valued = is_between.any(axis=1)
        self.warps = choose_warps((quantiles - self.median) / self.range, eligible=many_valued)

        copies = np.zeros(len(self.warps.columns), dtype=bool)
        flags = np.ones(len(self.flagged), dtype=bool)
        self.binary = np.concatenate([~many_valued, copies, flags])
        self.smooth = np.concatenate([many_valued, copies, ~flags])

        values = self._fill_and_warp(columns)
        self._fit_scale(values)
        return self._standardise(values)

    def transform(self, columns: np.ndarray) -> np.ndarray:
        """Return the variables of new rows."""
        return self._standardise(self._fill_and_warp(self.fences.split(columns)))

    def _fill_and_warp(self, columns: np.ndarray) -> np.ndarray:
        """Return the variables before they are standardised."""
        # Centring comes before the drop to single precision, which would blur large numbers such
        # as dates in seconds.
        values = columns[self.kept]
        values -= self.median
        values /= self.range
        values.clip(-MAX_RANGES, MAX_RANGES, out=values)
        values = values.astype(np.float32)
        values[np.isnan(values)] = 0  # the median

        copies = values[self.warps.columns]
        values[self.warps.columns] = self.warps(copies)
        flags = np.isnan(columns[self.flagged])
        return np.concatenate([values, copies, flags], dtype=np.float32)

    def _fit_scale(self, values: np.ndarray) -> None:
        """Learn each variable's bounds, mean and scale, all shaped (variable, 1)."""
        low = values.min(axis=1, keepdims=True)
        high = values.max(axis=1, keepdims=True)
        self.bounds = reach_of(low, high)
        self.mean = values.mean(axis=1, keepdims=True)
        self.scale = values.std(axis=1, keepdims=True)
        self.scale[self.binary] = BINARY_SCALE

    def _standardise(self, values: np.ndarray) -> np.ndarray:
        """Clip, centre and scale, in place."""
        values.clip(*self.bounds, out=values)
        values -= self.mean
        values /= self.scale
        return values
