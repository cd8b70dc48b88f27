"""Refuse a learner that cannot do its job, before any fold is fitted."""

from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from sklearn_aipw._crossfit.nesting import Node, all_cvs, final_step, kind_of, walk
from sklearn_aipw._data.outcomes import Outcomes

# Whole numbers may be a score out of 100. Fractions are seldom classes, unless they are few.
MOST_CLASSES = 100
MOST_FRACTIONAL_CLASSES = 20


def check_learner(model: Any, name: str) -> None:
    """What can be told before cloning, which would fail obscurely on some of these."""
    if isinstance(model, type):
        raise TypeError(f"{name} must be an instance, not a class: pass {model.__name__}().")
    if model is not None and not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise TypeError(f"{name} must be a scikit-learn estimator or None; got {model!r}.")
    for node in walk(model, name):
        _check_inner_cv(node)


def _check_inner_cv(node: Node) -> None:
    for key, cv in all_cvs(node):
        if isinstance(cv, PredefinedSplit) or hasattr(cv, "__iter__"):
            raise ValueError(
                f"{node.path}__{key} is {cv!r:.40}, which refers to rows outside the training "
                "fold. Pass a fold count or a splitter. For a model trained on other people, wrap "
                "the whole of it in FrozenEstimator."
            )


def check_role(model: Any, name: str) -> bool:
    """Whether the learner is a classifier, provided that it can do its job."""
    kind = kind_of(model)
    label = type(final_step(model)).__name__
    if name == "observation_model" and kind == "regressor":
        raise TypeError(
            f"observation_model must be a classifier with predict_proba; got {label}. Are "
            "outcome_model and observation_model swapped?"
        )
    if kind == "classifier" and not hasattr(model, "predict_proba"):
        raise TypeError(
            f"{name} is a classifier without predict_proba ({label}). Wrap it in "
            "CalibratedClassifierCV."
        )
    if name == "observation_model":
        return True
    return kind != "regressor" and hasattr(model, "predict_proba")


def check_discrete(outcomes: Outcomes) -> None:
    """A classifier as the outcome model needs outcomes that repeat."""
    for outcome, y in enumerate(outcomes.values):
        y = y[~np.isnan(y)]
        levels = np.unique(y)
        most = _most_classes(levels, n_rows=len(y))
        if len(levels) > most:
            raise ValueError(
                f"outcome_model is a classifier, but {outcomes.describe(outcome)} has "
                f"{len(levels):,} different values, past the limit of {most} for a discrete "
                "outcome. Pass a regressor. Are outcome_model and observation_model swapped?"
            )


def _most_classes(levels: np.ndarray, n_rows: int) -> int:
    if np.all(levels % 1 == 0):
        return MOST_CLASSES
    if_each_repeats = max(n_rows // 2, 2)
    return min(if_each_repeats, MOST_FRACTIONAL_CLASSES)
