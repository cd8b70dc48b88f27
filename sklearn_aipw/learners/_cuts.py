"""Where a variable can be cut in two, and which cut best splits the residuals."""

import numpy as np

#: Cut-offs that are always tried, since a step that matters only in a product may not show alone.
GRID_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
#: This share of the whole spread is added to a step's variance. It handicaps the cuts that split
#: off a few rows, whose scores are far from normal.
END_HANDICAP = 0.01


class Cuts:
    """The places at which each variable can be cut. Gap `g` follows its sorted value `g`.

    Attributes
    ----------
    smooth : ndarray of bool, of shape (variable,)
        Whether the variable's cut-offs are free to move.
    allowed : ndarray of bool, of shape (variable, gap)
        Whether the variable is smooth, and the gap parts two different values.
    grid : list of list of float
        Each variable's values at `GRID_QUANTILES`.
    """

    def __init__(self, variables: np.ndarray, smooth: np.ndarray) -> None:
        n_rows = variables.shape[1]
        self.smooth = smooth
        self._order = variables.argsort(axis=1)  # (variable, row)
        self._sorted = np.take_along_axis(variables, self._order, axis=1)
        is_rise = self._sorted[:, 1:] > self._sorted[:, :-1]
        self.allowed = is_rise & smooth[:, None]
        grid_ranks = (GRID_QUANTILES * n_rows).astype(int)
        self.grid = self._sorted[:, grid_ranks].tolist()

    def midpoint(self, variable: int, gap: int) -> float:
        """Return the cut-off in the middle of a gap."""
        values = self._sorted[variable]
        return float(values[gap] + values[gap + 1]) / 2

    def sums_below(self, values: np.ndarray, variable: int | slice = slice(None)) -> np.ndarray:
        """Sum values, shaped (row,), below each gap: of one variable, or of each in turn."""
        running_sums = values[self._order[variable]].cumsum(axis=-1)
        return running_sums[..., :-1]

    def best(self, residual: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the gap at which each variable best splits the residuals, and its strength.

        With `S` the sum of the residuals below a gap, `V` the sum of their spreads and `T` that of
        all spreads, the step's squared score statistic, given an intercept, is::

            strength = S^2 / (V (1 - V / T))

        References
        ----------
        Lausen and Schumacher (1992). Maximally selected rank statistics. Biometrics 48, 73-85.
        """
        score = self.sums_below(residual)  # (variable, gap)
        spread_below = self.sums_below(spread)
        total_spread = spread.sum()
        variance = spread_below * (1 - spread_below / total_spread)
        strength = self.allowed * score**2 / (variance + END_HANDICAP * total_spread)
        return strength.argmax(axis=1), strength.max(axis=1)
