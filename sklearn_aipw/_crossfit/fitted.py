"""Fit one learner on one fold's training rows, and predict the mean of its target."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator

from sklearn_aipw._crossfit.design_columns import RowDesign, fit_with_design, predicting
from sklearn_aipw._crossfit.inner.fitting import fit_by_person
from sklearn_aipw._crossfit.inner.people import order_by_person
from sklearn_aipw._crossfit.listening import Heard
from sklearn_aipw._crossfit.nesting import final_step, preprocessing, with_final_step
from sklearn_aipw._crossfit.prepare import Learner
from sklearn_aipw._data.covariates import take_rows
from sklearn_aipw._data.outcomes import two_values
from sklearn_aipw.learners import AdaptiveClassifier


@dataclass
class Fitted:
    model: Any
    levels: np.ndarray | None = None  # for a classifier, the target's value in each class
    weight_scale: float | None = None  # set if the log of the weight is one more covariate
    sees_strata: bool = False
    seconds: float = 0.0
    warnings: list[Heard] = field(default_factory=list)

    def predict(self, X: Any, weight: np.ndarray, stratum: np.ndarray | None = None) -> np.ndarray:
        """The mean of the target in each row. Without `stratum`, it is averaged over the strata."""
        sees_design = self.weight_scale is not None or self.sees_strata
        with predicting(RowDesign(weight, stratum)) if sees_design else nullcontext():
            prediction = self._mean(X)
        _check_prediction(prediction, n_rows=len(weight))
        return prediction.reshape(-1)

    def predict_rows(self, X: Any, design: RowDesign, rows: np.ndarray) -> np.ndarray:
        """The same, for some of the rows."""
        design = design[rows]
        return self.predict(take_rows(X, rows), design.weight, design.stratum)

    def _mean(self, X: Any) -> np.ndarray:
        if self.levels is None:
            return np.asarray(self.model.predict(X), dtype=float)
        probability = np.asarray(self.model.predict_proba(X), dtype=float)
        # Measured from one level, since the probabilities may not sum to exactly 1.
        origin = self.levels[0]
        return origin + probability @ (self.levels - origin)


def _check_prediction(prediction: np.ndarray, n_rows: int) -> None:
    if prediction.size != n_rows:
        raise ValueError(f"it gave predictions of shape {prediction.shape} for {n_rows} rows.")
    n_not_finite = np.count_nonzero(~np.isfinite(prediction))
    if n_not_finite:
        raise ValueError(f"it predicted NaN or infinity in {n_not_finite} rows.")


def fit_learner(
    learner: Learner,
    X: Any,
    target: np.ndarray,
    rows: np.ndarray,
    weight: np.ndarray,
    unit: np.ndarray | None,
    stratum: np.ndarray | None = None,
) -> Fitted:
    """Fit a clone. It is shown, and its settings depend on, nothing outside `rows`."""
    model = clone(learner.template)
    y = target[rows]
    levels = None
    if learner.is_classifier or (learner.is_default and _has_two_values(y)):
        levels, y = _classes(y)
        if isinstance(final_step(model), FrozenEstimator):
            levels = np.asarray(model.classes_, dtype=float)
        elif len(levels) == 1:  # most classifiers refuse a single class
            return Fitted(DummyClassifier().fit(y[:, None], y), levels)
        elif not learner.is_classifier:
            model = with_final_step(model, AdaptiveClassifier(random_state=learner.seed))

    groups = None
    if unit is not None:
        if learner.splits_people:
            order = order_by_person(unit[rows], learner.seed)
            rows = rows[order]
            y = y[order]
        groups = unit[rows]
    X = take_rows(X, rows)

    if not (learner.is_adaptive or learner.wraps_adaptive):
        _call(learner, model, "fit", X, y, groups)
        return Fitted(model, levels)

    design = RowDesign(weight, stratum)[rows]
    if learner.is_adaptive:
        _fit_adaptive(learner, model, X, y, groups, design)
    elif design.varies:
        # The design is handed down with the people, so independent rows are a person each.
        people = groups if learner.splits_people else None
        if people is None:
            people = np.arange(len(rows))
        fit_by_person(model, "fit", X, y, people, learner.name, learner.seed, design)
    else:
        _call(learner, model, "fit", X, y, groups)
    return Fitted(model, levels, design.weight_scale, design.has_strata)


def _fit_adaptive(
    learner: Learner,
    model: Any,
    X: Any,
    y: np.ndarray,
    groups: np.ndarray | None,
    design: RowDesign,
) -> None:
    """A default learner that stands alone or ends a pipeline is handed its rows directly."""
    steps = preprocessing(model)
    if steps is not None:
        X = _call(learner, steps, "fit_transform", X, y, groups)
        model.steps[:-1] = steps.steps  # a pipeline with a cache fits clones of its steps
    fit_with_design(final_step(model), X, y, groups, design)


def _call(
    learner: Learner, model: Any, method: str, X: Any, y: np.ndarray, groups: np.ndarray | None
) -> Any:
    """Call a fitting method: by person, if the learner has splits that could divide one."""
    if learner.splits_people and groups is not None:
        return fit_by_person(model, method, X, y, groups, learner.name, learner.seed)
    return getattr(model, method)(X, y)


def _has_two_values(y: np.ndarray) -> bool:
    return not np.isnan(two_values(y)[0])


def _classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values, and classes numbered from 0, which every library's classifiers accept."""
    if y.dtype == bool and y.any() and not y.all():  # the observed flag needs no sorting
        return np.array([0.0, 1.0]), y.astype(np.int32)
    levels, classes = np.unique(y, return_inverse=True)
    return levels.astype(float), classes
