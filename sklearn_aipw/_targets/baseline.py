"""What a shift starts from, and the worst-case bounds at which it stops.

The unobserved outcomes cannot average more than the top of their range, or less than its bottom. So
a shifted mean that would pass a worst-case bound is that bound. Plain AIPW can itself lie a little
beyond one, and is then moved no further that way.

An array "by result" has the axes outcome, shift and subgroup, or broadcasts to them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._stats.influence import Influence
from sklearn_aipw._stats.intervals import Ends
from sklearn_aipw._stats.limits import Limits
from sklearn_aipw._stats.on_demand import OnDemand
from sklearn_aipw._stats.variance import weighted_means
from sklearn_aipw._targets.bounds import WorstCaseBounds
from sklearn_aipw._targets.mean import MeansInRange
from sklearn_aipw._targets.nuisances import Nuisances
from sklearn_aipw._targets.subgroups import Subgroups


@dataclass(frozen=True)
class Baseline:
    """The means with no shift, and their bounds."""

    crossfit: CrossFit
    subgroups: Subgroups
    nuisances: list[Nuisances]  # by outcome
    means: Influence
    bounds: Influence | None  # None if no outcome's range has a finite end
    bound_columns: list[np.ndarray]

    @classmethod
    def of(cls, crossfit: CrossFit, subgroups: Subgroups) -> Self:
        means = MeansInRange.of(crossfit, subgroups)
        bounds = None
        columns = []
        if np.isfinite(subgroups.outcome_range.ends).any():
            target = WorstCaseBounds(subgroups.outcome_range)
            bounds = target.influence(crossfit, subgroups)
            columns = target.columns(crossfit.sample.outcomes)
        return cls(crossfit, subgroups, means.nuisances, means.influence, bounds, columns)

    @cached_property
    def contributions(self) -> list[np.ndarray]:
        """By outcome, with no shift. Every shift starts from them."""
        return [nuisances.contributions() for nuisances in self.nuisances]

    def within_bounds(self, free: Influence, column: Callable[[int], np.ndarray]) -> Influence:
        """Stop freely shifted means at the bounds.

        `column` gives their contributions, by the position of the outcome and shift.
        """
        if self.bounds is None:
            return free
        estimate = self._table(free.estimate)
        least, greatest = self._reach(self.means.estimate, self.bounds.estimate)
        stopped = np.clip(estimate, least, greatest)
        # With nothing missing, the mean and its bounds differ only by rounding.
        can_move = np.array([self.subgroups.cells.mean(~n.observed) > 0 for n in self.nuisances])
        below = (estimate < least) & can_move[:, None]
        above = (estimate > greatest) & can_move[:, None]

        estimates = free.estimates
        if below.any() or above.any():
            n_columns = len(estimate) * estimate.shape[1]
            columns = OnDemand(partial(self._column, column, below, above), n_columns)
            estimates = weighted_means(columns, self.subgroups.cells).without(
                np.isnan(free.estimate)
            )

        def for_each_shift(of_means: np.ndarray | float) -> np.ndarray:
            return np.broadcast_to(self._of_means(of_means), estimate.shape).ravel()

        limits = self.means.limits
        return replace(
            free,
            estimates=replace(estimates, estimate=stopped.ravel()),
            limits=Limits(
                for_each_shift(limits.low),
                for_each_shift(limits.high),
                are_declared=limits.are_declared,
            ),
            targeted=for_each_shift(self.means.targeted),
            at_bound=(below | above).ravel(),
            derived_interval=partial(self._interval, free),
            has_lopsided_terms=for_each_shift(self.means.is_lopsided),
        )

    def _table(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(len(self.nuisances), -1, len(self.subgroups))

    def _of_means(self, values: np.ndarray | float) -> np.ndarray:
        return self._table(np.broadcast_to(values, self.means.estimate.shape))

    def _reach(self, of_means: np.ndarray, of_bounds: np.ndarray) -> Ends:
        """By result: the least and the most that an estimate, or an end of its interval, can be."""
        ends = self.subgroups.outcome_range.ends[:, :, None]
        bounds = np.where(np.isinf(ends), ends, self._table(of_bounds))
        unshifted = self._table(of_means)
        return np.minimum(bounds[:, :1], unshifted), np.maximum(bounds[:, 1:], unshifted)

    def _column(
        self,
        column: Callable[[int], np.ndarray],
        below: np.ndarray,
        above: np.ndarray,
        position: int,
    ) -> np.ndarray:
        """The shifted contributions, or in a subgroup that was stopped those of what stopped it."""
        assert self.bounds is not None
        outcome, shift = divmod(position, below.shape[1])
        by_row = self.subgroups.cells.by_row
        mean = self._table(self.means.estimate)[outcome, 0]
        low, high = self._table(self.bounds.estimate)[outcome]

        values = column(position)
        for end, (stopped, starts_beyond) in enumerate([(below, mean < low), (above, mean > high)]):
            if stopped[outcome, shift].any():
                unshifted = self.contributions[outcome]
                at_bound = self.bound_columns[2 * outcome + end]
                stop = np.where(by_row(starts_beyond), unshifted, at_bound)
                values = np.where(by_row(stopped[outcome, shift]), stop, values)
        return values

    def _interval(self, free: Influence, shifted: Influence, alpha: float) -> Ends:
        """Each end stops at that end of a bound's interval, so it never jumps along the shifts."""
        assert self.bounds is not None
        free_ends = shifted.extended(self._free_interval(free, alpha))
        means = replace(self.means, bias_left=self._table(shifted.bias_left)[:, 0].ravel())
        each_end = zip(free_ends, means.interval(alpha), self.bounds.interval(alpha), strict=True)
        low, high = (
            np.clip(self._table(end), *self._reach(of_means, of_bounds)).ravel()
            for end, of_means, of_bounds in each_end
        )
        return low, high

    def _free_interval(self, free: Influence, alpha: float) -> Ends:
        """The interval before the bounds and the bias.

        Adding a number to the unobserved outcomes adds no events. So a lopsided interval keeps its
        margins, which shrink with the standard error, or grow by `t` times its growth. A shift in
        log-odds gives a proportion in its own right.
        """
        error = self._table(free.standard_error)
        unshifted_error = self._table(self.means.standard_error)
        larger = np.maximum(error, unshifted_error)
        shrinkage = np.where(error < unshifted_error, error / np.where(larger > 0, larger, 1), 1)
        growth = self._table(free.critical_value(alpha)) * (larger - unshifted_error)

        low, high = self.means.sampling_interval(alpha)
        below = shrinkage * self._table(self.means.estimate - low) + growth
        above = shrinkage * self._table(high - self.means.estimate) + growth
        carried = [free.estimate - below.ravel(), free.estimate + above.ravel()]

        is_carried = self._table(self.means.is_lopsided) & ~self._table(free.rule.is_proportion)
        low, high = np.where(is_carried.ravel(), carried, free.sampling_interval(alpha))
        return low, high
