"""Confidence intervals. Arrays have one entry for each result; `alpha` is 1 minus the level."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

Ends = tuple[np.ndarray, np.ndarray]

# A proportion's standard error below this is rounding, and its square could vanish.
_LEAST_ERROR = 1e-100
# The samples that miss are those that lack the tail, and they understate the skew.
_SKEW_MULTIPLE = 2
# Beyond this the skew is no longer mild, and the allowance for a long tail takes over.
_LARGEST_MILD_SKEW = 0.3
# The skewness that a sample shows, and that to allow for in case its tail is long. Straight lines
# join these points, which were set on simulated costs.
_SHOWN_SKEW, _ALLOWED_SKEW = np.transpose(
    [
        (0.0, 0.0),
        (0.15, 0.3),  # chance or a short tail gives this much
        (0.3, 1.5),  # typical of a sample that lacks the far end of a long tail
        (1.0, 0.3),  # one unit holds all the variance: the tail is in the standard error already
    ]
)


def t_interval(
    estimate: np.ndarray, standard_error: np.ndarray, degrees: np.ndarray, alpha: float
) -> Ends:
    """The plain symmetric interval."""
    margin = -stdtrit(degrees, alpha / 2) * standard_error
    return estimate - margin, estimate + margin


@dataclass(frozen=True)
class IntervalRule:
    """The automatic interval, and what it needs to know of each result beyond its scores."""

    n_effective: np.ndarray  # Kish's number of observed units, under the weights w / pi
    lowest: np.ndarray  # for a proportion, the outcome's two values; otherwise NaN
    highest: np.ndarray
    one_valued: np.ndarray  # the observed outcomes behind this result are all the same

    @property
    def is_proportion(self) -> np.ndarray:
        return ~np.isnan(self.lowest)

    def interval(
        self,
        estimate: np.ndarray,
        standard_error: np.ndarray,
        degrees: np.ndarray,
        skewness: np.ndarray,
        alpha: float,
    ) -> Ends:
        """The t interval widened on its skewed side, or Wilson's interval for a proportion."""
        t = critical_value(degrees, self.n_effective, alpha)
        widened = _skewed_critical_value(t, np.abs(skewness), alpha)
        low = estimate - standard_error * np.where(skewness < 0, widened, t)
        high = estimate + standard_error * np.where(skewness > 0, widened, t)

        is_proportion = self.is_proportion
        wilson_low, wilson_high = self._for_proportions(estimate, standard_error, t)
        return np.where(is_proportion, wilson_low, low), np.where(is_proportion, wilson_high, high)

    def _for_proportions(
        self, estimate: np.ndarray, standard_error: np.ndarray, t: np.ndarray
    ) -> Ends:
        """Wilson's interval, at the size of the binomial sample that has this standard error.

        With no events the standard error says nothing, and the size is the effective one.

        References
        ----------
        Korn and Graubard (1998). Confidence intervals for proportions with small expected number
        of positive counts estimated from survey data. Survey Methodology 24, 193-201.
        """
        width = self.highest - self.lowest
        p = np.clip((estimate - self.lowest) / width, 0, 1)
        error = standard_error / width
        informative = ~self.one_valued & (error > 0)
        # A single event puts a proportion one standard error from its end. An augmented estimate
        # can lie nearer, and would imply a sample of next to nothing.
        nearer_end = np.minimum(p, 1 - p)
        share = np.maximum(nearer_end, np.minimum(error, 0.5))
        with np.errstate(divide="ignore", invalid="ignore"):
            implied_size = share * (1 - share) / np.maximum(error, _LEAST_ERROR) ** 2
            size = np.where(informative, implied_size, self.n_effective)
            low, high = wilson_interval(p, size, t)
        return self.lowest + width * low, self.lowest + width * high

    def for_functions(self, jacobian: np.ndarray) -> "IntervalRule":
        """The rule for functions of the results, whose slopes are by function and result.

        Each is as thinly observed as its thinnest term. It is a proportion only if it is one of
        the results, unchanged.
        """
        used = jacobian != 0
        term = np.argmax(used, axis=1)
        unchanged = (used.sum(axis=1) == 1) & (jacobian.sum(axis=1) == 1)
        return IntervalRule(
            n_effective=np.where(used, self.n_effective, np.inf).min(axis=1),
            lowest=np.where(unchanged, self.lowest[term], np.nan),
            highest=np.where(unchanged, self.highest[term], np.nan),
            one_valued=np.all(~used | self.one_valued, axis=1),
        )


def critical_value(degrees: np.ndarray, n_effective: np.ndarray, alpha: float) -> np.ndarray:
    """Student's quantile, allowing for few observed units.

    They leave the variance uncertain, so ``m`` of them give at most ``m - 1`` degrees of freedom.
    They also leave the learners noisy, for which the factor ``sqrt(1 + 2 / m)`` was set on the
    simulated studies.
    """
    m = np.fmax(n_effective, 2)
    student = -stdtrit(np.minimum(degrees, m - 1), alpha / 2)
    return student * np.sqrt(1 + 2 / m)


def _skewed_critical_value(t: np.ndarray, skew: np.ndarray, alpha: float) -> np.ndarray:
    """The critical value on the skewed side, given the size of the estimate's skewness.

    A skewness ``g`` moves a quantile of the t statistic by ``g (2 z**2 + 1) / 6``. The allowance
    for a long tail starts from ``z`` and not from `t`: few units show a large skew by chance, and
    `t` allows for them already.

    References
    ----------
    Hall (1992). The Bootstrap and Edgeworth Expansion. Springer.
    """
    z = -ndtri(alpha / 2)
    per_skew = (2 * z**2 + 1) / 6
    for_mild_skew = t + per_skew * np.minimum(_SKEW_MULTIPLE * skew, _LARGEST_MILD_SKEW)
    for_long_tail = z + per_skew * np.interp(skew, _SHOWN_SKEW, _ALLOWED_SKEW)
    return np.maximum(for_mild_skew, for_long_tail)


def wilson_interval(p: np.ndarray, size: np.ndarray, t: np.ndarray) -> Ends:
    """The proportions ``q`` for which ``|p - q| <= t sqrt(q (1 - q) / size)``.

    References
    ----------
    Wilson (1927). Probable inference, the law of succession, and statistical inference. Journal of
    the American Statistical Association 22, 209-212.
    """
    centre = (p * size + t**2 / 2) / (size + t**2)
    margin = t * np.sqrt(p * (1 - p) * size + t**2 / 4) / (size + t**2)
    return np.clip(centre - margin, 0, 1), np.clip(centre + margin, 0, 1)
