"""Local linear regression with Gaussian weights."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

#: Queries are batched so that their working arrays hold about this many numbers, and stay in cache.
CELLS_AT_A_TIME = 2**16
#: The slopes' ridge penalty, relative to a covariate's variance under the weights. It matters only
#: where too few points have weight to fix a slope, and then leaves their weighted mean.
RELATIVE_RIDGE = 1e-12


class LocalLinearRegressor(RegressorMixin, BaseEstimator):
    """At each point, the intercept of a line fitted with Gaussian weights around that point.

    For one covariate and a twice differentiable truth, a well-chosen bandwidth gives an L2 error
    of order ``n**(-2/5)``. Prediction takes time in proportion to training rows times query rows,
    and memory in proportion to the training data alone.

    Parameters
    ----------
    bandwidth : float, default=1.0
        The standard deviation of the weights, in the covariates' units. Scale several covariates
        first, and tune it with ``GridSearchCV``.

    Attributes
    ----------
    X_, y_ : ndarray
        The training data.
    n_features_in_ : int
        The number of covariates.

    References
    ----------
    Fan and Gijbels (1996). Local Polynomial Modelling and Its Applications. Chapman and Hall.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn_aipw import AIPWMeanEstimator, LocalLinearRegressor
    >>> from sklearn_aipw.datasets import make_quadratic
    >>> study = make_quadratic(random_state=0)
    >>> search = GridSearchCV(LocalLinearRegressor(), {"bandwidth": [0.15, 5]})
    >>> aipw = AIPWMeanEstimator(search, random_state=0).fit(study.X, study.y)
    >>> aipw.outcome_models_[0].best_params_
    {'bandwidth': 0.15}
    """

    X_: np.ndarray
    y_: np.ndarray

    def __init__(self, bandwidth: float = 1.0) -> None:
        self.bandwidth = bandwidth

    def fit(self, X: Any, y: Any) -> Self:
        """Store the training data.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Numeric covariates.
        y : array-like of shape (n_samples,)
            The outcome.

        Returns
        -------
        LocalLinearRegressor
            The fitted regressor.
        """
        if not isinstance(self.bandwidth, Real) or not 0 < float(self.bandwidth) < np.inf:
            raise ValueError(f"bandwidth must be a positive number; got {self.bandwidth!r}.")
        self.X_, y = validate_data(self, X, y, dtype=float, y_numeric=True, copy=True)
        self.y_ = y.astype(float)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Fit a line around each row, and return its value there.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The query points.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        # Under the weights, a covariate varies by about the smaller of these two.
        local_variance = np.minimum(self.X_.var(axis=0), self.bandwidth**2)
        ridge = np.diag(RELATIVE_RIDGE * local_variance)
        cells_per_query = max(self.X_.size, ridge.size)
        batch_size = max(CELLS_AT_A_TIME // cells_per_query, 1)
        batches = gen_batches(len(X), batch_size)
        return np.concatenate([self._intercepts(X[batch], ridge) for batch in batches])

    def _intercepts(self, queries: np.ndarray, ridge: np.ndarray) -> np.ndarray:
        """Return the weighted least squares line's value at each query.

        With `d` the training rows' offsets from the query, and means taken under the weights
        ``exp(-|d|^2 / (2 bandwidth^2))``::

            slope     = (cov(d, d) + ridge)^-1 cov(d, y)
            intercept = mean(y) - slope' mean(d)
        """
        offset = self.X_.T - queries[:, :, None]  # (query, covariate, training row)
        squared_distance = np.sum(offset**2, axis=1)  # (query, training row)
        # Relative to the nearest row's, the weights cannot all underflow to zero.
        nearest = squared_distance.min(axis=1, keepdims=True)
        weight = np.exp((nearest - squared_distance) / (2 * self.bandwidth**2))
        weight /= weight.sum(axis=1, keepdims=True)

        mean_offset = offset @ weight[:, :, None]  # (query, covariate, 1)
        mean_y = weight @ self.y_  # (query,)
        offset -= mean_offset
        centred_y = self.y_ - mean_y[:, None]  # (query, training row)

        weighted_offset = offset * weight[:, None]
        covariance = weighted_offset @ offset.mT  # (query, covariate, covariate)
        covariance_with_y = weighted_offset @ centred_y[:, :, None]  # (query, covariate, 1)
        slope = np.linalg.pinv(covariance + ridge, hermitian=True) @ covariance_with_y
        return mean_y - np.sum(slope * mean_offset, axis=(1, 2))
