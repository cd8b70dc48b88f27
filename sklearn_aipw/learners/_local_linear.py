"""Local linear regression with Gaussian weights."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

_CELLS_AT_A_TIME = 2**16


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
        # Where too few points have weight to fix a slope, this leaves their weighted mean.
        ridge = np.diag(1e-12 * np.minimum(self.X_.var(axis=0), self.bandwidth**2))
        batches = gen_batches(len(X), max(_CELLS_AT_A_TIME // max(self.X_.size, ridge.size), 1))
        return np.concatenate([self._intercepts(X[batch], ridge) for batch in batches])

    def _intercepts(self, queries: np.ndarray, ridge: np.ndarray) -> np.ndarray:
        offset = self.X_.T - queries[:, :, None]  # query, covariate, training row
        distance = np.sum(offset**2, axis=1)
        weight = np.exp((distance.min(axis=1, keepdims=True) - distance) / (2 * self.bandwidth**2))
        weight /= weight.sum(axis=1, keepdims=True)
        centre, level = offset @ weight[:, :, None], weight @ self.y_
        offset -= centre
        weighted = offset * weight[:, None]
        inverse = np.linalg.pinv(weighted @ offset.mT + ridge, hermitian=True)
        slope = inverse @ (weighted @ (self.y_ - level[:, None])[:, :, None])
        return level - np.sum(slope * centre, axis=(1, 2))
