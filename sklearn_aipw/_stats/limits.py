"""The range that results must lie in, and what a nearby end of it means for their intervals."""

from dataclasses import dataclass

import numpy as np

from sklearn_aipw._stats.intervals import Ends

# A count of 25 events lies this many standard errors above zero. With more, it is nearly normal.
_NEAR = 5


@dataclass(frozen=True)
class Limits:
    """Each is by result, or the same for all."""

    low: np.ndarray | float = -np.inf
    high: np.ndarray | float = np.inf
    # Where every outcome seen lies on one limit: how far from it another would typically lie,
    # upward or downward. Elsewhere 0.
    unseen_event: np.ndarray | float = 0.0
    are_declared: bool = False  # by the caller, and not read from the outcomes

    def clip(self, ends: Ends) -> Ends:
        low, high = ends
        return np.clip(low, self.low, self.high), np.clip(high, self.low, self.high)

    def are_near(self, estimate: np.ndarray, standard_error: np.ndarray) -> np.ndarray:
        """By result: whether few events keep it off a limit, so that its error is lopsided."""
        distance = np.minimum(estimate - self.low, self.high - estimate)
        return (distance < _NEAR * standard_error) | (self.unseen_event != 0)

    def score_interval(
        self, estimate: np.ndarray, standard_error: np.ndarray, size: np.ndarray, t: np.ndarray
    ) -> Ends:
        """How far an interval must reach away from a nearby limit. `size` is the effective one."""
        unseen = self.unseen_event / np.fmax(size, 1)
        up = _score_margin(estimate - self.low, standard_error, np.maximum(unseen, 0), t)
        down = _score_margin(self.high - estimate, standard_error, np.maximum(-unseen, 0), t)
        return estimate - down, estimate + up

    def of_combinations(self, coefficients: np.ndarray) -> "Limits":
        """`coefficients` is by combination and result."""
        low_end = np.where(coefficients > 0, self.low, self.high)
        high_end = np.where(coefficients > 0, self.high, self.low)
        used = coefficients != 0
        return Limits(
            low=np.sum(coefficients * np.where(used, low_end, 0), axis=1),
            high=np.sum(coefficients * np.where(used, high_end, 0), axis=1),
            are_declared=self.are_declared,
        )


def _score_margin(
    distance: np.ndarray, standard_error: np.ndarray, unseen: np.ndarray, t: np.ndarray
) -> np.ndarray:
    """The margin ``u`` for which ``u = t sqrt(step (distance + u))``, or 0 far from the limit.

    This is the score interval of a Poisson count, each of whose events moves the mean by `step`.
    The variance is `step` times the distance from the limit, so a sample with few events
    understates it.

    References
    ----------
    Barker (2002). A comparison of nine confidence intervals for a Poisson parameter when the
    expected number of events is <= 5. The American Statistician 56, 85-89.
    """
    is_near = (distance < _NEAR * standard_error) | (unseen > 0)
    distance = np.where(is_near, np.maximum(distance, 0), 0)
    # A single event puts the mean one standard error from the limit.
    at_least_one_event = np.maximum(distance, standard_error)
    shown = standard_error * (standard_error / np.where(standard_error > 0, at_least_one_event, 1))
    step = np.where(is_near, np.maximum(shown, unseen), 0)
    return t**2 * step / 2 + t * np.sqrt(step) * np.sqrt(distance + t**2 * step / 4)
