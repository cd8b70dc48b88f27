"""Take the stand-ins out of a fitted estimator, and with them the training data that they hold."""

from typing import Any

from sklearn.frozen import FrozenEstimator

from sklearn_aipw._crossfit.design_columns import RowDesign, WithDesign
from sklearn_aipw._crossfit.inner.splitter import ReadySplits
from sklearn_aipw._crossfit.inner.stand_in import StandIn
from sklearn_aipw._crossfit.nesting import is_foreign


def remove_stand_ins(estimator: Any, still_expected: tuple[RowDesign, ...] = ()) -> None:
    """Put back what each stand-in stood for, and change nothing else.

    A wrapper keeps its fitted clones under names of its own choosing, so this goes through all
    of its state, as pickling would. Its default learners forget the test rows of its own splits,
    and keep those that are `still_expected` by the splits above it.
    """
    seen: dict[int, Any] = {}
    _cleared(estimator, seen)
    for value in seen.values():
        if isinstance(value, WithDesign):
            value.columns.expected = still_expected


def _cleared(value: Any, seen: dict[int, Any]) -> Any:
    """The value without stand-ins: changed in place, where it can be."""
    if isinstance(value, ReadySplits):
        return value.stands_for
    if isinstance(value, StandIn):
        return _cleared(value.stands_for, seen)
    if type(value) is tuple:
        items = tuple(_cleared(item, seen) for item in value)
        if any(new is not old for new, old in zip(items, value, strict=True)):
            return items
        return value
    if id(value) in seen:
        return value
    seen[id(value)] = value

    if type(value) is list:
        value[:] = [_cleared(item, seen) for item in value]
    elif isinstance(value, dict):
        for key, item in list(value.items()):
            cleared = _cleared(item, seen)
            if cleared is not item:
                value[key] = cleared
    elif _is_model(value) and hasattr(value, "__dict__"):
        _cleared(vars(value), seen)
    return value


def _is_model(value: Any) -> bool:
    """An estimator, or one of scikit-learn's helpers that may hold one, such as a scorer."""
    if isinstance(value, FrozenEstimator):
        return False
    return hasattr(type(value), "fit") or not is_foreign(value)
