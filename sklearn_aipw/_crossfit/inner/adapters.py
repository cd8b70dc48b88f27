"""Estimators that split their rows without a splitter, taught to split them by person.

An adapted estimator keeps its name and parameters and is still an instance of its class, so the
searches and pipelines around it work as before. Only the way that it is fitted changes.
"""

from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import check_array
from sklearn.utils.validation import has_fit_parameter

from sklearn_aipw._crossfit.inner.inner_splits import People, PersonBlocks, by_person
from sklearn_aipw._data.covariates import count_rows, take_rows


class _Adapter(BaseEstimator):
    _people: People
    _bases: tuple[type, type]

    def __sklearn_clone__(self) -> Any:
        twin = super().__sklearn_clone__()
        twin._people = self._people
        return twin

    def __reduce__(self) -> tuple:
        return _blank, self._bases, self.__getstate__()

    def _fit_with(self, params: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        """The estimator's own `fit`, with some parameters changed while it runs."""
        original = {name: getattr(self, name) for name in params}
        try:
            return super(_Adapter, self.set_params(**params)).fit(*args, **kwargs)
        finally:
            self.set_params(**original)


class _TakesGroups(_Adapter):
    """An estimator whose `fit` takes `groups` is given them."""

    def fit(self, X: Any, y: Any = None, **params: Any) -> Any:
        return super().fit(X, y, groups=self._people.among(count_rows(X), y), **params)


class _EarlyStopping(_Adapter):
    """Histogram boosting stops by its loss on people whom it is not trained on."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        stops = len(y) > 10_000 if self.early_stopping == "auto" else self.early_stopping
        if not stops or self.validation_fraction is None:
            return super().fit(X, y, sample_weight=sample_weight)
        share = self.validation_fraction / (len(y) if self.validation_fraction >= 1 else 1)
        train, held = next(PersonBlocks(self._people, max(round(1 / share), 2)).split(X, y))
        y, weight = np.asarray(y), None if sample_weight is None else np.asarray(sample_weight)
        return self._fit_with(
            {"early_stopping": True},
            take_rows(X, train),
            y[train],
            sample_weight=None if weight is None else weight[train],
            X_val=take_rows(X, held),
            y_val=y[held],
            sample_weight_val=None if weight is None else weight[held],
        )


class _Ridge(_Adapter):
    """`RidgeCV` leaves out people in place of rows, at about the same cost where it can."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        plain = self.cv is None and self.scoring is None and sample_weight is None
        if not plain or sparse.issparse(X):
            scoring = self.scoring or ("neg_mean_squared_error" if self.cv is None else None)
            cv = by_person(self.cv, self._people)
            params = {"cv": cv, "scoring": scoring, "store_cv_results": False}
            return self._fit_with(params, X, y, sample_weight=sample_weight)
        alphas = np.atleast_1d(self.alphas)
        loss = self._held_out_loss(check_array(X, dtype=float), np.ravel(y), alphas)
        self._fit_with({"alphas": alphas[[np.argmin(loss)]]}, X, y)
        self.best_score_ = -loss.min()
        return self

    def _held_out_loss(self, X: np.ndarray, y: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        """Mean squared error of each penalty over ten blocks, from one Gram matrix."""
        blocks = [test for _, test in PersonBlocks(self._people, 10).split(X, y)]
        if self.fit_intercept:
            X, y = X - X.mean(axis=0), y - y.mean()
        if X.shape[1] > len(X):
            X = np.linalg.qr(X.T).R.T  # the same inner products, from fewer columns
        gram, moment, loss = X.T @ X, X.T @ y, np.zeros(len(alphas))
        for test in blocks:
            A, b, n_train = X[test], y[test], len(y) - len(test)
            x_mean, y_mean = (-v.sum(axis=0) / n_train * self.fit_intercept for v in (A, b))
            values, vectors = np.linalg.eigh(gram - A.T @ A - n_train * np.outer(x_mean, x_mean))
            rotated = (moment - A.T @ b - n_train * x_mean * y_mean) @ vectors
            coefficients = vectors @ (rotated[:, None] / (values[:, None] + alphas))
            loss += np.sum(((A - x_mean) @ coefficients + (y_mean - b)[:, None]) ** 2, axis=0)
        return loss / len(y)


class _TargetEncoding(_Adapter, TargetEncoder):
    """Each row is encoded from other people's targets."""

    def fit_transform(self, X: Any, y: Any) -> Any:
        encoded, y = np.array(self.fit(X, y).transform(X)), np.ravel(y)
        X = X if hasattr(X, "shape") else np.asarray(X, dtype=object)
        targets = [y] if self.classes_ is None else [1.0 * (y == c) for c in self.classes_]
        targets = targets[-1:] if self.target_type_ == "binary" else targets
        encoder = TargetEncoder(target_type="continuous", smooth=self.smooth)
        for train, test in by_person(self.cv, self._people).split(X, y):
            known, new = take_rows(X, train), take_rows(X, test)
            columns = [encoder.fit(known, target[train]).transform(new) for target in targets]
            encoded[test] = np.stack(columns, axis=-1).reshape(len(test), -1)
        return encoded


def adapter_for(estimator: Any) -> type | None:
    if isinstance(estimator, HistGradientBoostingRegressor | HistGradientBoostingClassifier):
        return _EarlyStopping
    if isinstance(estimator, RidgeCV):
        return _Ridge
    if isinstance(estimator, TargetEncoder):
        return _TargetEncoding
    own_split = isinstance(estimator, BaseEstimator) and not hasattr(estimator, "cv")
    return _TakesGroups if own_split and has_fit_parameter(estimator, "groups") else None


def adapt(estimator: Any, adapter: type, people: People) -> None:
    """Change an estimator in place. It must be our own clone."""
    if not isinstance(estimator, _Adapter):
        estimator.__class__ = _adapted_class(adapter, estimator.__class__)
    estimator._people = people


@cache
def _adapted_class(adapter: type, original: type) -> type:
    return type(original.__name__, (adapter, original), {"_bases": (adapter, original)})


def _blank(adapter: type, original: type) -> Any:
    return object.__new__(_adapted_class(adapter, original))
