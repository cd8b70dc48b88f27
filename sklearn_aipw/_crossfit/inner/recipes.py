"""How to fit, by person, the estimators whose splits cannot be set through a splitter."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import check_array

from sklearn_aipw._crossfit.inner.people import People
from sklearn_aipw._crossfit.inner.ridge import held_out_loss
from sklearn_aipw._crossfit.inner.splitter import ReadySplits
from sklearn_aipw._data.covariates import take_rows

HISTOGRAM_BOOSTING = (HistGradientBoostingRegressor, HistGradientBoostingClassifier)

_AUTO_STOPPING_ROWS = 10_000  # above this, ``early_stopping="auto"`` is on
_RIDGE_FOLDS = 10  # in place of leaving out one row: close to it, for ten decompositions


@contextmanager
def _changed(estimator: Any, **params: Any) -> Iterator[None]:
    """Change some parameters for the length of a fit."""
    current = estimator.get_params(deep=False)
    estimator.set_params(**params)
    try:
        yield
    finally:
        estimator.set_params(**{name: current[name] for name in params})


def fit_boosting(booster: Any, X: Any, y: Any, people: People, **params: Any) -> Any:
    """Histogram boosting stops by its loss on people whom it is not trained on."""
    stops = booster.early_stopping
    if stops == "auto":
        stops = len(y) > _AUTO_STOPPING_ROWS
    share = booster.validation_fraction
    if not stops or share is None or params.get("X_val") is not None:
        return booster.fit(X, y, **params)
    if share >= 1:  # a count of rows
        share = share / len(y)

    X = _indexable(X)
    y = np.asarray(y)
    train, held = people.hold_out(share, X, y, "early_stopping")
    if params.get("sample_weight") is not None:
        weight = np.asarray(params["sample_weight"])
        params["sample_weight"] = weight[train]
        params["sample_weight_val"] = weight[held]
    params["X_val"] = take_rows(X, held)
    params["y_val"] = y[held]
    with _changed(booster, early_stopping=True):
        return booster.fit(take_rows(X, train), y[train], **params)


def fit_ridge(ridge: RidgeCV, X: Any, y: Any, people: People, **params: Any) -> Any:
    """`RidgeCV` leaves out people in place of rows, at about the same cost where it can."""
    is_default = ridge.cv is None and ridge.scoring is None
    is_unweighted = params.get("sample_weight") is None
    has_one_target = np.size(y) == len(y)
    if is_default and is_unweighted and has_one_target and not sparse.issparse(X):
        return _fit_ridge_quickly(ridge, X, y, people)

    scoring = ridge.scoring
    if is_default:
        scoring = "neg_mean_squared_error"  # as without a `cv`; with one it would be R squared
    cv = ReadySplits(ridge.cv, people.split(ridge.cv, X, y))
    with _changed(ridge, cv=cv, scoring=scoring, store_cv_results=False):
        return ridge.fit(X, y, **params)


def _fit_ridge_quickly(ridge: RidgeCV, X: Any, y: Any, people: People) -> RidgeCV:
    alphas = np.atleast_1d(ridge.alphas)
    splits = people.split(_RIDGE_FOLDS, X, y)
    table = check_array(X, dtype=float)
    loss = held_out_loss(table, np.ravel(y), splits, alphas, ridge.fit_intercept)
    best = np.argmin(loss)
    with _changed(ridge, alphas=alphas[[best]]):
        ridge.fit(X, y)
    ridge.best_score_ = -loss[best]
    return ridge


def fit_and_encode(encoder: TargetEncoder, X: Any, y: Any, people: People) -> Any:
    """`TargetEncoder.fit_transform`, with each row encoded from other people's targets.

    The encoder takes a splitter only from scikit-learn 1.9.
    """
    output = encoder.fit(X, y).transform(X)
    X = _indexable(X)
    y = np.ravel(y)
    targets = _encoded_targets(encoder, y)
    one_target = TargetEncoder(target_type="continuous", smooth=encoder.smooth)
    one_target.set_output(transform="default")

    encoded = np.array(output)
    for train, test in people.split(encoder.cv, X, y):
        known = take_rows(X, train)
        new = take_rows(X, test)
        by_target = [one_target.fit(known, target[train]).transform(new) for target in targets]
        by_row_column_target = np.stack(by_target, axis=-1)
        encoded[test] = by_row_column_target.reshape(len(test), -1)
    return _in_container_of(output, encoded)


def _encoded_targets(encoder: TargetEncoder, y: np.ndarray) -> list[np.ndarray]:
    """The numbers whose means the encoder takes: the target, or indicators of its classes."""
    if encoder.target_type_ == "continuous":
        return [y]
    indicators = [(y == label).astype(float) for label in encoder.classes_]
    if encoder.target_type_ == "binary":
        return indicators[-1:]
    return indicators


def _in_container_of(output: Any, values: np.ndarray) -> Any:
    """The values as an array or as a frame, whichever `set_output` has asked for."""
    if isinstance(output, np.ndarray):
        return values
    frame = nw.from_native(output)
    columns = [
        nw.new_series(name, column, backend=frame.implementation)
        for name, column in zip(frame.columns, values.T, strict=True)
    ]
    return frame.with_columns(columns).to_native()


def _indexable(X: Any) -> Any:
    if hasattr(X, "shape"):
        return X
    return np.array(X, dtype=object)
