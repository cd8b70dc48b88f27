"""Fit one learner on one fold's training rows, and predict the mean of its target."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from sklearn_aipw._crossfit.inner.inner_splits import People, order_by_person
from sklearn_aipw._crossfit.inner.rewiring import keep_people_whole
from sklearn_aipw._crossfit.nesting import final_step, with_final_step
from sklearn_aipw._crossfit.prepare import Learner
from sklearn_aipw._data.covariates import take_rows, with_column
from sklearn_aipw._data.outcomes import two_values
from sklearn_aipw.learners import AdaptiveClassifier


@dataclass
class Fitted:
    model: Any
    levels: np.ndarray | None = None  # for a classifier, the target's value in each class
    weight_scale: float | None = None  # set if the log of the weight is one more covariate
    seconds: float = 0.0
    warnings: list[tuple[type[Warning], str]] = field(default_factory=list)

    def predict(self, X: Any, weight: np.ndarray) -> np.ndarray:
        model = self.model
        if self.weight_scale:
            for step in _preprocessing(model):
                X = step.transform(X)
            X, model = self.with_weight(X, weight), final_step(model)
        if self.levels is None:
            prediction = np.asarray(model.predict(X), dtype=float)
        else:
            probability = np.asarray(model.predict_proba(X), dtype=float)
            prediction = self.levels[0] + probability @ (self.levels - self.levels[0])
        if prediction.size != len(weight):
            raise ValueError(
                f"it gave predictions of shape {prediction.shape} for {len(weight)} rows."
            )
        if not np.isfinite(prediction).all():
            raise ValueError(
                f"it predicted NaN or infinity in {np.sum(~np.isfinite(prediction))} rows."
            )
        return prediction.reshape(-1)

    def with_weight(self, X: Any, weight: np.ndarray) -> Any:
        if not self.weight_scale:
            return X
        relative = np.where(weight > 0, weight / self.weight_scale, np.nan)
        return with_column(X, "log_weight", np.log(relative).round(9))


def fit_learner(
    learner: Learner,
    X: Any,
    target: np.ndarray,
    rows: np.ndarray,
    weight: np.ndarray,
    unit: np.ndarray | None,
) -> Fitted:
    """Fit a clone. It is shown, and its settings depend on, nothing outside `rows`."""
    model, y, levels = clone(learner.template), target[rows], None
    if learner.is_classifier or (learner.is_default and not np.isnan(two_values(y)[0])):
        levels, y = _classes(y)
        if isinstance(final_step(model), FrozenEstimator):
            levels = np.asarray(model.classes_, dtype=float)
        elif len(levels) == 1:
            return Fitted(DummyClassifier().fit(y[:, None], y), levels)
        elif not learner.is_classifier:
            model = with_final_step(model, AdaptiveClassifier(random_state=learner.seed))

    if learner.splits_people and unit is not None:
        order = order_by_person(unit[rows], None if levels is None else y, learner.seed)
        rows, y = rows[order], y[order]
        keep_people_whole(model, People(unit[rows], y))

    fitted, X = Fitted(model, levels), take_rows(X, rows)
    if learner.is_adaptive:
        _fit_adaptive(fitted, X, y, weight[rows], None if unit is None else unit[rows])
    else:
        model.fit(X, y)
    return fitted


def _classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values, and classes numbered from 0, which every library's classifiers accept."""
    if y.dtype == bool and y.any() and not y.all():
        return np.array([0.0, 1.0]), y.astype(np.int32)
    levels, classes = np.unique(y, return_inverse=True)
    return levels.astype(float), classes


def _fit_adaptive(
    fitted: Fitted, X: Any, y: np.ndarray, weight: np.ndarray, groups: np.ndarray | None
) -> None:
    """Our own learners get the people, and the weights as a covariate past any preprocessing.

    A weighted mean is doubly robust only if the learners can tell how the weight bears on the
    outcome and on its observation.
    """
    if weight.min() < weight.max() * (1 - 1e-9):
        fitted.weight_scale = weight.max()
    for step in _preprocessing(fitted.model):
        X = (
            step.fit_transform(X, y)
            if hasattr(step, "fit_transform")
            else step.fit(X, y).transform(X)
        )
    final_step(fitted.model).fit(fitted.with_weight(X, weight), y, groups=groups)


def _preprocessing(model: Any) -> list[Any]:
    steps = model.steps[:-1] if type(model) is Pipeline else []
    return [step for _, step in steps if step not in (None, "passthrough")]
