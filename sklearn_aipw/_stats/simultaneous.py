"""The error rate that each of several intervals may have, if all are to hold together."""

import numpy as np
from scipy.special import ndtr

# Enough to place the 95% quantile of the largest statistic to about 0.01.
_N_DRAWS = 40_000


def sidak_alpha(alpha: float, n_results: int) -> float:
    """``1 - (1 - alpha)**(1 / n_results)``, which is safe whatever the results' correlation.

    References
    ----------
    Šidák (1967). Rectangular confidence regions for the means of multivariate normal
    distributions. Journal of the American Statistical Association 62, 626-633.
    """
    return float(-np.expm1(np.log1p(-alpha) / max(n_results, 1)))


def max_t_alpha(alpha: float, covariance: np.ndarray) -> float:
    """The rate at this correlation, from the simulated distribution of the largest ``|z|``.

    The exact rate lies between Šidák's and `alpha`, so the simulated one is kept there.

    References
    ----------
    Hothorn, Bretz and Westfall (2008). Simultaneous inference in general parametric models.
    Biometrical Journal 50, 346-363.
    """
    varying = np.diag(covariance) > 0
    covariance = covariance[np.ix_(varying, varying)]
    n_results = len(covariance)
    if n_results < 2:
        return alpha
    spread = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(spread, spread)

    # The symmetric root exists even where results are perfectly correlated.
    values, vectors = np.linalg.eigh(correlation)
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    draws = np.random.default_rng(0).standard_normal((_N_DRAWS, n_results)) @ root

    critical = np.quantile(np.abs(draws).max(axis=1), 1 - alpha)
    simulated = 2 * ndtr(-critical)
    return float(np.clip(simulated, sidak_alpha(alpha, n_results), alpha))
