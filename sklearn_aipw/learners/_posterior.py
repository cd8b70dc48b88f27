"""Coefficients and prior variances for a given basis, by marginal likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from ._basis import Basis

#: The lines' coefficients share a Student t prior with these degrees of freedom.
LINE_PRIOR_DF = 2.0
#: Degrees of freedom charged to a block for having been picked from many.
BLOCK_CHARGE = 0.25
VARIANCE_RANGE = 1e-10, 100.0


@dataclass(frozen=True)
class Response:
    """A standardised or 0/1 response, with each row's weight."""

    y: np.ndarray
    weight: np.ndarray
    logistic: bool

    def __getitem__(self, rows: slice) -> "Response":
        return Response(self.y[rows], self.weight[rows], self.logistic)

    def derivatives(self, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's weighted residual and its curvature, at a linear predictor."""
        if not self.logistic:
            return self.weight * (self.y - predictor), self.weight
        mean = expit(predictor)
        residual = self.y - mean
        # The lower bound damps the step for a row that is predicted badly with great confidence.
        curvature = np.maximum(mean * (1 - mean), 0.002 * np.abs(residual) + 1e-9)
        return self.weight * residual, self.weight * curvature

    def moments(self, design: np.ndarray, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return both sides of the normal equations for a Newton step from the predictor."""
        residual, curvature = self.derivatives(predictor)
        scaled = design * np.sqrt(curvature)
        return scaled @ scaled.T, design @ (curvature * predictor + residual)


@dataclass(frozen=True)
class Posterior:
    """A normal posterior: the coefficients have covariance ``noise * root.T @ root``."""

    coef: np.ndarray
    root: np.ndarray
    noise: float
    penalty: np.ndarray  # the ridge penalty on each column
    variances: np.ndarray  # the prior variance of each term
    freedom: np.ndarray  # the degrees of freedom that each term uses


def tune(
    gram: np.ndarray,
    moment: np.ndarray,
    response: Response,
    basis: Basis,
    variances: np.ndarray,
    noise: float,
    n_updates: int,
) -> Posterior:
    """Alternate between the coefficients and MacKay's update of the variances and the noise."""
    term, share = basis.layout()
    lines, blocks = slice(1, basis.first_block), slice(basis.first_block, basis.first_product)
    sum_of_squares, n_rows = response.weight @ response.y**2, response.weight.sum()
    jitter = 1e-10 * gram.diagonal()
    for _ in range(n_updates):
        penalty = noise / (variances[term] * share) + jitter
        penalty[0] = jitter[0]
        root = _inverse_root(gram, penalty)
        coef = (root @ moment) @ root
        used = np.maximum(1 - penalty * np.einsum("ij,ij->j", root, root), 1e-9)
        freedom, size = np.bincount(term, used), np.bincount(term, coef**2 / share)
        if not response.logistic:
            unexplained = sum_of_squares - coef @ (moment + penalty * coef)
            noise = max(unexplained / max(n_rows - used.sum(), 0.5), 1e-8)
        updated = size / freedom
        updated[blocks] = size[blocks] / (freedom[blocks] + BLOCK_CHARGE)
        if basis.n_lines:
            updated[lines] = _pool(size[lines], freedom[lines], variances[lines])
        variances = updated.clip(*VARIANCE_RANGE)
    return Posterior(coef, root, float(noise), penalty, variances, freedom)


def _pool(size: np.ndarray, freedom: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Update the lines' variances under a t prior whose scale they determine together.

    Many small effects raise the scale, as in ridge regression. A few large ones leave it low and
    escape through the tails, as in the lasso.
    """
    precision = 1 / variances
    scale = (size @ precision / freedom.sum()) * len(size) / precision.sum()
    return (size + LINE_PRIOR_DF * scale) / (freedom + LINE_PRIOR_DF)


def _inverse_root(gram: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """Return the inverse Cholesky factor. LAPACK is called directly: this is the inner loop."""
    hessian = gram.copy()
    hessian.flat[:: len(gram) + 1] += penalty
    factor, _ = lapack.dpotrf(hessian.T, lower=True, overwrite_a=True)
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
