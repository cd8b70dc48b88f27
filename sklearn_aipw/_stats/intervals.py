"""Confidence intervals. Every argument has one entry per result; `alpha` is 1 minus the level."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit


@dataclass(frozen=True)
class Shape:
    """What is known of each result's distribution beyond its variance."""

    skewness: np.ndarray  # sum(U**3) / sum(U**2)**1.5 over the units' scores U
    n_effective: np.ndarray  # Kish's size of the observed units under the weights w / pi
    lowest: np.ndarray  # for a proportion, the outcome's two values; otherwise NaN
    highest: np.ndarray
    one_valued: np.ndarray  # the observed outcomes behind this result are all the same


def t_interval(
    estimate: np.ndarray, standard_error: np.ndarray, degrees: np.ndarray, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """The plain symmetric interval."""
    margin = -stdtrit(degrees, alpha / 2) * standard_error
    return estimate - margin, estimate + margin


def auto_interval(
    estimate: np.ndarray,
    standard_error: np.ndarray,
    degrees: np.ndarray,
    alpha: float,
    shape: Shape,
) -> tuple[np.ndarray, np.ndarray]:
    """The t interval widened on its skewed side, or Wilson's interval for a proportion.

    Both allow for few observed units, which leave the variance uncertain and the learners noisy.
    """
    n_units = np.fmax(shape.n_effective, 2)
    t = -stdtrit(np.minimum(degrees, n_units - 1), alpha / 2) * np.sqrt(1 + 2 / n_units)
    # Cornish and Fisher's term. The samples that miss lack the tail and so understate the skew,
    # hence the doubling. Those that hold an outlier are wide already, hence the cap.
    lean = np.clip(2 * shape.skewness, -0.3, 0.3) * (2 * ndtri(alpha / 2) ** 2 + 1) / 6
    low = estimate - standard_error * (t - np.minimum(lean, 0))
    high = estimate + standard_error * (t + np.maximum(lean, 0))

    width = shape.highest - shape.lowest
    p = np.clip((estimate - shape.lowest) / width, 0, 1)
    informative = ~shape.one_valued & (p > 0) & (p < 1) & (standard_error > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        size = np.where(informative, p * (1 - p) * (width / standard_error) ** 2, shape.n_effective)
        wilson = [shape.lowest + width * end for end in _wilson(p, size, t)]
    plain = np.isnan(width)
    return np.where(plain, low, wilson[0]), np.where(plain, high, wilson[1])


def _wilson(p: np.ndarray, size: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre = p * size + t**2 / 2
    margin = t * np.sqrt(p * (1 - p) * size + t**2 / 4)
    low, high = np.clip([centre - margin, centre + margin] / (size + t**2), 0, 1)
    return low, high


def sidak_alpha(alpha: float, n_results: int) -> float:
    """The error rate for each result that holds `alpha` for all, whatever their correlation."""
    return float(-np.expm1(np.log1p(-alpha) / max(n_results, 1)))


def max_t_alpha(alpha: float, covariance: np.ndarray) -> float:
    """The error rate for each result that holds `alpha` for all, at this correlation."""
    varying = np.diag(covariance) > 0
    covariance = covariance[np.ix_(varying, varying)]
    if len(covariance) < 2:
        return alpha
    spread = np.sqrt(np.diag(covariance))
    values, vectors = np.linalg.eigh(covariance / np.outer(spread, spread))
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    draws = np.random.default_rng(0).standard_normal((40_000, len(root))) @ root
    simulated = 2 * ndtr(-np.quantile(np.abs(draws).max(axis=1), 1 - alpha))
    return float(np.clip(simulated, sidak_alpha(alpha, len(root)), alpha))
