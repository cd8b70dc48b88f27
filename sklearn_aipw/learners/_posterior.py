"""Coefficients and prior variances for a given basis, by marginal likelihood."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from ._basis import Basis

#: The lines' coefficients share a Student t prior with these degrees of freedom.
LINE_PRIOR_DF = 1.0
VARIANCE_RANGE = 1e-10, 100.0


@dataclass(frozen=True)
class Response:
    """A standardised or 0/1 response, with each row's weight and person."""

    y: np.ndarray
    logistic: bool
    weight: np.ndarray
    people: np.ndarray | None = None

    def __getitem__(self, rows: slice) -> "Response":
        return Response(self.y[rows], self.logistic, self.weight[rows])

    def derivatives(self, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's weighted residual and its curvature, at a linear predictor."""
        if not self.logistic:
            return self.weight * (self.y - predictor), self.weight
        mean = expit(predictor)
        # The lower bound damps the step for a row that is predicted badly with great confidence.
        curvature = np.maximum(mean * (1 - mean), 0.002 * np.abs(self.y - mean) + 1e-9)
        return self.weight * (self.y - mean), self.weight * curvature


@dataclass(frozen=True)
class Moments:
    """The weighted least-squares problem of one Newton step."""

    gram: np.ndarray
    moment: np.ndarray
    sum_of_squares: float
    total_weight: float
    logistic: bool

    @classmethod
    def of(cls, design: np.ndarray, response: Response, predictor: np.ndarray) -> "Moments":
        residual, curvature = response.derivatives(predictor)
        scaled = design * np.sqrt(curvature)
        return cls(
            scaled @ scaled.T,
            design @ (curvature * predictor + residual),
            response.weight @ response.y**2,
            response.weight.sum(),
            response.logistic,
        )

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.gram + other.gram,
            self.moment + other.moment,
            self.sum_of_squares + other.sum_of_squares,
            self.total_weight + other.total_weight,
            self.logistic,
        )


@dataclass(frozen=True)
class Posterior:
    """A normal posterior: the coefficients have covariance ``noise * root.T @ root``."""

    coef: np.ndarray
    root: np.ndarray
    noise: float
    variances: np.ndarray  # the prior variance of each term
    freedom: np.ndarray  # the degrees of freedom that each term uses


def tune(
    moments: Moments, basis: Basis, variances: np.ndarray, noise: float, n_updates: int
) -> Posterior:
    """Alternate between the coefficients and MacKay's update of the variances."""
    term, share = basis.layout()
    lines = slice(1, basis.first_curve)
    jitter = 1e-10 * moments.gram.diagonal()
    for _ in range(n_updates):
        penalty = noise / (variances[term] * share) + jitter
        penalty[0] = jitter[0]
        root = _inverse_root(moments.gram, penalty)
        coef = (root @ moments.moment) @ root
        used = np.maximum(1 - penalty * np.einsum("ij,ij->j", root, root), 1e-9)
        freedom, size = np.bincount(term, used), np.bincount(term, coef**2 / share)
        if not moments.logistic:
            unexplained = moments.sum_of_squares - coef @ (moments.moment + penalty * coef)
            noise = max(unexplained / max(moments.total_weight - used.sum(), 0.5), 1e-8)
        updated = size / freedom
        if basis.n_lines:
            updated[lines] = _pool(size[lines], freedom[lines], variances[lines])
        variances = updated.clip(*VARIANCE_RANGE)
    return Posterior(coef, root, noise, variances, freedom)


def _pool(size: np.ndarray, freedom: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Update the lines' variances under a t prior whose scale they determine together.

    Many small effects raise the scale, as in ridge regression. A few large ones leave it low, and
    escape through the tails, as in the lasso.
    """
    precision = 1 / variances
    scale = (size @ precision / freedom.sum()) / precision.mean()
    return (size + LINE_PRIOR_DF * scale) / (freedom + LINE_PRIOR_DF)


def _inverse_root(gram: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """Return the inverse Cholesky factor. LAPACK is called directly: this is the inner loop."""
    hessian = gram.copy()
    hessian.flat[:: len(gram) + 1] += penalty
    factor, _ = lapack.dpotrf(hessian.T, lower=True, overwrite_a=True)
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


def total(parts: Iterable[Moments]) -> Moments:
    first, *rest = parts
    return sum(rest, first)
