"""Stand in for an estimator while a wrapper fits it."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Self

from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

_FITTING_METHODS = ("fit", "fit_transform", "fit_predict", "fit_resample")


class StandIn(BaseEstimator):
    """Acts as its estimator, but is fitted by ``fitter(estimator, method, X, y, params)``.

    Its parameters are the estimator's own. So a search sets them as usual, and the splits are
    made afterwards, from the values that the search chose.
    """

    stands_for: Any
    fitter: Callable

    def __init__(self, stands_for: Any, fitter: Callable) -> None:
        # Every other attribute is set on the estimator.
        super().__setattr__("stands_for", stands_for)
        super().__setattr__("fitter", fitter)

    def __getattr__(self, name: str) -> Any:
        if name == "stands_for" or name.startswith("__"):  # asked for while being unpickled
            raise AttributeError(name)
        attribute = getattr(self.stands_for, name)
        if name in _FITTING_METHODS:
            return self._through_fitter(name, attribute)
        return attribute

    def _through_fitter(self, name: str, method: Callable) -> Callable:
        @wraps(method)  # wrappers read the signature, to see whether it takes weights
        def fit(X: Any, y: Any = None, *args: Any, **params: Any) -> Any:
            if args:
                names_after_y = list(inspect.signature(method).parameters)[2:]
                params.update(zip(names_after_y, args, strict=False))
            result = self.fitter(self.stands_for, name, X, y, params)
            if name == "fit":
                return self
            return result

        return fit

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.stands_for, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self.stands_for, name)

    def __getitem__(self, key: Any) -> Any:
        return self.stands_for[key]

    def __repr__(self) -> str:
        return repr(self.stands_for)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self.stands_for.get_params(deep=deep)

    def set_params(self, **params: Any) -> Self:
        self.stands_for.set_params(**params)
        return self

    def __sklearn_clone__(self) -> "StandIn":
        return StandIn(clone(self.stands_for), self.fitter)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.stands_for)

    def __sklearn_is_fitted__(self) -> bool:
        try:
            check_is_fitted(self.stands_for)
        except NotFittedError:
            return False
        return True
