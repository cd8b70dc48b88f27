"""Coefficients and prior variances for a given basis, by marginal likelihood.

The coefficient of column `k`, which belongs to term `t`, has the prior
``N(0, variances[t] * share[k])``. The intercept's prior is flat.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ._basis import INTERCEPT, Basis
from ._response import Response

#: The lines' coefficients share a Student t prior. So few degrees of freedom give it tails heavy
#: enough to leave a strong effect almost unshrunk.
LINE_PRIOR_DF = 2.0
#: Degrees of freedom charged to a block for having been picked from many.
BLOCK_CHARGE = 0.25
#: A term with this prior variance is switched off, but its penalty stays finite.
MIN_VARIANCE = 1e-10
#: An effect of ten standard deviations, or of ten in log-odds: it keeps separable classes finite.
MAX_VARIANCE = 100.0

#: This share of its own diagonal is added to the Gram matrix, so that collinear columns factorise.
JITTER = 1e-10
# Floors under three divisors, which would reach zero:
MIN_COLUMN_FREEDOM = 1e-9  # when a column is shrunk away
MIN_RESIDUAL_FREEDOM = 0.5  # when there are as many columns as rows
MIN_NOISE = 1e-8  # when the fit is exact


@dataclass(frozen=True)
class Posterior:
    """A normal posterior: the coefficients have covariance ``noise * root.T @ root``."""

    coef: np.ndarray  # (column,)
    root: np.ndarray  # (column, column), lower triangular
    noise: float  # the residual variance; 1 for a logistic model
    penalty: np.ndarray  # (column,): the ridge penalty
    variances: np.ndarray  # (term,): the prior variance
    freedom: np.ndarray  # (term,): the degrees of freedom used


def tune(
    gram: np.ndarray,
    moment: np.ndarray,
    response: Response,
    basis: Basis,
    variances: np.ndarray,
    noise: float,
    n_updates: int,
) -> Posterior:
    """Alternate between the coefficients and MacKay's update of the variances and the noise.

    `gram` and `moment` come from `Response.moments`; `variances` and `noise` are starting values.
    One update is::

        penalty[k] = noise / (variances[t] share[k])
        H          = gram + diag(penalty)
        coef       = H^-1 moment
        freedom[k] = 1 - penalty[k] H^-1[k, k]
        noise      = residual sum of squares / (sum of weights - sum of freedom)

    followed by `_update_variances`.

    References
    ----------
    MacKay (1992). Bayesian interpolation. Neural Computation 4, 415-447.
    Tipping (2001). Sparse Bayesian learning and the relevance vector machine. Journal of Machine
    Learning Research 1, 211-244.
    """
    term, share = basis.layout()  # (column,) each
    sum_of_squares = response.weight @ response.y**2
    sum_of_weights = response.weight.sum()
    jitter = JITTER * gram.diagonal()
    for _ in range(n_updates):
        penalty = noise / (variances[term] * share) + jitter
        penalty[INTERCEPT] = jitter[INTERCEPT]
        root = _inverse_root(gram, penalty)  # H^-1 = root' root
        coef = (root @ moment) @ root

        inverse_diagonal = np.einsum("ij,ij->j", root, root)
        column_freedom = np.maximum(1 - penalty * inverse_diagonal, MIN_COLUMN_FREEDOM)
        if not response.logistic:
            # As gram @ coef = moment - penalty * coef, this needs no pass over the rows.
            residual_squares = sum_of_squares - coef @ (moment + penalty * coef)
            residual_freedom = max(sum_of_weights - column_freedom.sum(), MIN_RESIDUAL_FREEDOM)
            noise = max(residual_squares / residual_freedom, MIN_NOISE)

        freedom = np.bincount(term, column_freedom)
        size = np.bincount(term, coef**2 / share)
        variances = _update_variances(basis, size, freedom, variances)
    return Posterior(coef, root, float(noise), penalty, variances, freedom)


def _update_variances(
    basis: Basis, size: np.ndarray, freedom: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """Return each term's new prior variance. All arrays are shaped (term,).

    MacKay's rule is ``size / freedom``, where `size` sums ``coef^2 / share`` over the term's
    columns. Blocks are charged some extra freedom, and lines are pooled.
    """
    updated = size / freedom
    blocks = basis.block_terms
    updated[blocks] = size[blocks] / (freedom[blocks] + BLOCK_CHARGE)
    if basis.n_lines:
        lines = basis.line_terms
        updated[lines] = _pool(size[lines], freedom[lines], variances[lines])
    return updated.clip(MIN_VARIANCE, MAX_VARIANCE)


def _pool(size: np.ndarray, freedom: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Update the lines' variances under a t prior whose scale they determine together.

    A t prior is a normal one whose variance is drawn from a scaled inverse chi-squared law. That
    law adds `df` degrees of freedom, each of size `scale`, to MacKay's rule::

        variance[j] = (size[j] + df scale) / (freedom[j] + df)

    The scale is the variances' harmonic mean, which is its maximum likelihood estimate, times
    MacKay's update of a factor common to them all.

    Many small effects raise the scale, as in ridge regression. A few large ones leave it low and
    escape through the tails, as in the lasso.
    """
    precision = 1 / variances
    common_factor = size @ precision / freedom.sum()
    scale = common_factor * len(precision) / precision.sum()
    return (size + LINE_PRIOR_DF * scale) / (freedom + LINE_PRIOR_DF)


def _inverse_root(gram: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """Return ``L^-1``, where ``L L' = gram + diag(penalty)`` is the Cholesky factorisation.

    LAPACK is called directly, without SciPy's checks and copies: this is the inner loop.
    """
    hessian = gram.copy()
    diagonal = slice(None, None, len(gram) + 1)
    hessian.flat[diagonal] += penalty
    # The transpose is the same matrix, in the memory order that LAPACK can overwrite.
    factor, _ = lapack.dpotrf(hessian.T, lower=True, overwrite_a=True)
    inverse, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
    return inverse
