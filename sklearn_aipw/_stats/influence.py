"""What every target returns: named results, with all that their intervals need."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from sklearn_aipw._stats.intervals import Ends, IntervalRule, critical_value, t_interval
from sklearn_aipw._stats.limits import Limits
from sklearn_aipw._stats.mover import mover_margins
from sklearn_aipw._stats.variance import Estimates

# The step of a numerical derivative, in standard errors. A function that bends within so short a
# distance is beyond the delta method in any case.
_STEP = 1e-4


@dataclass(frozen=True)
class Axis:
    """One way in which results differ: by outcome, by shift, by subgroup."""

    name: str
    labels: Sequence[Hashable]
    parts: tuple[str, ...] = ()  # if each label is a tuple of several variables, their names

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def tuples(self) -> list[Any]:
        """Each label as the tuple of its parts."""
        if self.parts:
            return list(self.labels)
        return [(label,) for label in self.labels]


@dataclass(frozen=True)
class Influence:
    """Estimates with each unit's scores, the axes that name them, and a rule for their intervals.

    There is a result for each combination of the axes' labels, the last axis varying fastest.
    """

    estimates: Estimates
    axes: tuple[Axis, ...]
    rule: IntervalRule
    bias_left: np.ndarray  # by result: how far too high it likely still is, after any correction
    limits: Limits = field(default_factory=Limits)
    targeted: np.ndarray | bool = False  # by result: it rests on a targeted estimate
    at_bound: np.ndarray | bool = False  # by result: it rests on a shift that a bound stopped
    # For results made from others: the automatic interval, given this object and alpha.
    derived_interval: Callable[["Influence", float], Ends] | None = None
    has_lopsided_terms: np.ndarray | bool = False

    @property
    def labels(self) -> list[Hashable]:
        """By result: its label on the only axis, or one flat tuple with its labels on each."""
        if len(self.axes) == 1:
            return list(self.axes[0].labels)
        return [sum(each, ()) for each in product(*(axis.tuples for axis in self.axes))]

    @property
    def label_names(self) -> list[str]:
        """What each part of a label stands for."""
        return [name for axis in self.axes for name in axis.parts or [axis.name]]

    @property
    def estimate(self) -> np.ndarray:
        return self.estimates.estimate

    @property
    def standard_error(self) -> np.ndarray:
        return self.estimates.standard_error.copy()

    @property
    def is_lopsided(self) -> np.ndarray:
        """By result: whether its interval says more of its error than its standard error does."""
        is_near = self.limits.are_near(self.estimate, self.standard_error)
        return self.rule.is_proportion | is_near | self.at_bound | self.has_lopsided_terms

    def interval(self, alpha: float, method: str = "auto") -> Ends:
        """The symmetric interval if `method` is ``"t"``, or else the automatic one.

        Both stay within declared limits, and the automatic one within evident limits too.
        """
        if method == "t":
            degrees = self.estimates.degrees_of_freedom
            ends = t_interval(self.estimate, self.standard_error, degrees, alpha)
            return self.limits.clip(ends) if self.limits.are_declared else ends
        if self.derived_interval is None:
            return self.limits.clip(self.extended(self._interval_by_rule(alpha)))
        return self.limits.clip(self.derived_interval(self, alpha))

    def sampling_interval(self, alpha: float) -> Ends:
        """The automatic interval, with no allowance for bias."""
        return replace(self, bias_left=np.zeros_like(self.bias_left)).interval(alpha)

    def extended(self, ends: Ends) -> Ends:
        """An interval extended by the bias that is likely left, on that side alone."""
        low, high = ends
        return low - np.maximum(self.bias_left, 0), high - np.minimum(self.bias_left, 0)

    def critical_value(self, alpha: float) -> np.ndarray:
        """By result: the automatic interval's margin in standard errors, were there no skew."""
        return critical_value(self.estimates.degrees_of_freedom, self.rule.n_effective, alpha)

    def _interval_by_rule(self, alpha: float) -> Ends:
        estimate = self.estimate
        error = self.standard_error
        degrees = self.estimates.degrees_of_freedom
        low, high = self.rule.interval(estimate, error, degrees, self.estimates.skewness, alpha)

        t = self.critical_value(alpha)
        reach = self.limits.score_interval(estimate, error, self.rule.n_effective, t)
        # Wilson's is a score interval already. It need only hold the estimate despite rounding.
        reach_low, reach_high = np.where(self.rule.is_proportion, estimate, reach)
        return np.minimum(low, reach_low), np.maximum(high, reach_high)

    def combine(self, coefficients: np.ndarray, *axes: Axis) -> "Influence":
        """Linear combinations of the results. `coefficients` is by combination and result."""
        used = coefficients != 0
        terms = np.where(used, coefficients * self.estimate, 0)  # 0 * NaN is NaN
        return replace(
            self._linearised(terms.sum(axis=1), coefficients, axes),
            limits=self.limits.of_combinations(coefficients),
            derived_interval=partial(_interval_of_combinations, self, coefficients),
            has_lopsided_terms=np.any(used & self.is_lopsided, axis=1),
        )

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
        used = jacobian != 0
        return Influence(
            self.estimates.linearised(values, jacobian),
            axes,
            self.rule.for_functions(jacobian),
            bias_left=jacobian @ self.bias_left,
            targeted=np.any(used & self.targeted, axis=1),
            at_bound=np.any(used & self.at_bound, axis=1),
        )


def _interval_of_combinations(
    terms: Influence, coefficients: np.ndarray, combined: Influence, alpha: float
) -> Ends:
    """From the terms' intervals if any is lopsided, or else from the combination's own scores."""
    ends = np.array(replace(combined, derived_interval=None, limits=Limits()).interval(alpha))

    if np.any(combined.has_lopsided_terms):
        # The terms' biases may cancel, so only the combination's is allowed for.
        of_terms = terms.sampling_interval(alpha)
        below, above = mover_margins(terms.estimates, of_terms, terms.rule.one_valued, coefficients)
        by_mover = combined.extended((combined.estimate - below, combined.estimate + above))
        ends = np.where(combined.has_lopsided_terms, by_mover, ends)

    is_multiple = np.count_nonzero(coefficients, axis=1) == 1
    if is_multiple.any():
        term = np.argmax(coefficients != 0, axis=1)
        of_terms = (
            terms.interval(alpha) if combined.bias_left.any() else terms.sampling_interval(alpha)
        )
        scaled = coefficients.sum(axis=1) * np.array(of_terms)[:, term]
        ends = np.where(is_multiple, np.sort(scaled, axis=0), ends)
    return ends[0], ends[1]
