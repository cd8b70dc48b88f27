"""Find out how an unknown wrapper rewrites `X`, row for row.

A wrapper's `fit` may move rows, but its `predict` must answer for each row in its place. So what
`predict` hands to a child is `X` rewritten, with nothing resampled.
"""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, get_tags

from sklearn_aipw._crossfit.inner.survey import needs_people
from sklearn_aipw._crossfit.nesting import replace_children
from sklearn_aipw._data.covariates import count_rows


def rehearse(wrapper: Any, X: Any, y: Any, params: dict[str, Any]) -> list[Any]:
    """Fit a clone whose splitting children learn nothing, and return what it has them predict."""
    heard: list[Any] = []

    def listener_for(child: Any, path: str) -> Any:
        if needs_people(child):
            return _Listener(child, heard.append)
        return child

    listeners = replace_children(wrapper.get_params(deep=False), "", listener_for)
    if not listeners or not hasattr(wrapper, "predict"):
        return []
    try:
        twin = clone(wrapper).set_params(**listeners)
        twin.fit(copy.deepcopy(X), copy.deepcopy(y), **params)
        heard.clear()  # what it predicts while it is fitted may be any rows
        twin.predict(copy.deepcopy(X))
    except Exception:  # it needs more of a child than a listener has, so nothing is proven
        return []
    return [table for table in heard if count_rows(table) == count_rows(X)]


class _Listener(BaseEstimator):
    """Predicts a constant in place of `child`, and passes each `X` that it predicts to `hear`."""

    def __init__(self, child: Any, hear: Callable[[Any], None]) -> None:
        self.child = child
        self.hear = hear

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        self.classes_ = np.unique(y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        self.hear(X)
        return np.full(count_rows(X), self.classes_[0])

    def predict_proba(self, X: Any) -> np.ndarray:
        self.hear(X)
        n_classes = len(self.classes_)
        return np.full((count_rows(X), n_classes), 1 / n_classes)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.child)
