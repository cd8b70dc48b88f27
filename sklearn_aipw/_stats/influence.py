"""What every target returns: named results, with all that their intervals need."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from sklearn_aipw._stats.intervals import Ends, IntervalRule, t_interval
from sklearn_aipw._stats.variance import Estimates

# The step of a numerical derivative, in standard errors. A function that bends within so short a
# distance is beyond the delta method in any case.
_STEP = 1e-4


@dataclass(frozen=True)
class Axis:
    """One way in which results differ: by outcome, by shift, by subgroup."""

    name: str
    labels: Sequence[Hashable]

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class Influence:
    """Estimates with each unit's scores, the axes that name them, and a rule for their intervals.

    There is a result for each combination of the axes' labels, the last axis varying fastest.
    """

    estimates: Estimates
    axes: tuple[Axis, ...]
    rule: IntervalRule
    bias_left: np.ndarray  # by result: how far too high it likely still is, after any correction

    @property
    def labels(self) -> list[Hashable]:
        """By result: its label on the only axis, or a tuple with its label on each."""
        if len(self.axes) == 1:
            return list(self.axes[0].labels)
        return list(product(*(axis.labels for axis in self.axes)))

    @property
    def estimate(self) -> np.ndarray:
        return self.estimates.estimate

    @property
    def standard_error(self) -> np.ndarray:
        return np.sqrt(self.estimates.variance)

    def interval(self, alpha: float, method: str = "auto") -> Ends:
        """The symmetric interval if `method` is ``"t"``, or else the rule's.

        The rule's is then extended by the bias that is likely left, on that side alone.
        """
        degrees = self.estimates.degrees_of_freedom
        if method == "t":
            return t_interval(self.estimate, self.standard_error, degrees, alpha)
        skewness = self.estimates.skewness
        low, high = self.rule.interval(self.estimate, self.standard_error, degrees, skewness, alpha)
        low = low - np.maximum(self.bias_left, 0)
        high = high - np.minimum(self.bias_left, 0)
        # Only a proportion has limits that are not NaN.
        low = np.where(low < self.rule.lowest, self.rule.lowest, low)
        high = np.where(high > self.rule.highest, self.rule.highest, high)
        return low, high

    def combine(self, coefficients: np.ndarray, *axes: Axis) -> "Influence":
        """Linear combinations of the results. `coefficients` is by combination and result."""
        terms = np.where(coefficients != 0, coefficients * self.estimate, 0)  # 0 * NaN is NaN
        return self._linearised(terms.sum(axis=1), coefficients, axes)

    def transform(self, function: Callable[[np.ndarray], np.ndarray], *axes: Axis) -> "Influence":
        """A smooth function from the array of estimates to the results that `axes` name.

        The scores follow by the delta method, with slopes by central differences.
        """
        values = np.ravel(function(self.estimate.copy()))
        jacobian = np.zeros((len(values), len(self.estimate)))
        steps = _STEP * self.standard_error
        # A result with no standard error must pass that lack on to whatever depends on it.
        steps = np.where(np.isnan(steps), _STEP * (1 + np.abs(self.estimate)), steps)
        for result in np.flatnonzero(steps > 0):
            above = self.estimate.copy()
            below = self.estimate.copy()
            above[result] += steps[result]
            below[result] -= steps[result]
            rise = np.ravel(function(above)) - np.ravel(function(below))
            jacobian[:, result] = rise / (above[result] - below[result])
        return self._linearised(values, jacobian, axes)

    def _linearised(
        self, values: np.ndarray, jacobian: np.ndarray, axes: tuple[Axis, ...]
    ) -> "Influence":
        estimates = self.estimates.linearised(values, jacobian)
        return Influence(
            estimates, axes, self.rule.for_functions(jacobian), jacobian @ self.bias_left
        )
