"""Find, name and replace the estimators inside a learner."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

# Lists of (name, estimator, ...), in which `set_params` knows an estimator by its name alone.
_NAMED_LISTS = ("steps", "estimators", "transformers", "transformer_list")
_GRIDS = ("param_grid", "param_distributions")


@dataclass(frozen=True)
class Node:
    estimator: Any
    params: dict[str, Any]
    path: str  # as `set_params` spells it


def is_estimator(value: Any) -> bool:
    """One that will be fitted. A frozen model is used as it is, so it is never opened."""
    return hasattr(value, "get_params") and not isinstance(value, FrozenEstimator | type)


def is_foreign(estimator: Any) -> bool:
    """Whether its class is defined outside scikit-learn."""
    return not type(estimator).__module__.startswith("sklearn.")


def kind_of(model: Any) -> str | None:
    """Its ``estimator_type``. A search whose tags do not say is of the kind that it tunes."""
    if hasattr(model, "__sklearn_tags__") and (kind := get_tags(model).estimator_type):
        return kind
    if kind := getattr(model, "_estimator_type", None):  # as libraries said it before the tags
        return kind
    if isinstance(model, Pipeline):
        return kind_of(model.steps[-1][1])
    wrapped = getattr(model, "estimator", None)
    if wrapped is not None and _is_search(model):
        return kind_of(wrapped)
    return None


def _is_search(model: Any) -> bool:
    return hasattr(model, "scoring") or any(hasattr(model, name) for name in _GRIDS)


def walk(value: Any, path: str) -> Iterator[Node]:
    """Every estimator, parents first. Unlike ``get_params(deep=True)``, this enters grids."""
    if is_estimator(value):
        params = value.get_params(deep=False)
        yield Node(value, params, path)
        yield from walk(params, path)
    else:
        for _, item, item_path in _contents(value, path):
            yield from walk(item, item_path)


def replace_children(
    params: dict[str, Any], path: str, replace: Callable[[Any, str], Any]
) -> dict[str, Any]:
    """The parameters that change when each estimator directly in them is replaced.

    ``replace(estimator, its_path)`` gives the replacement. Those in a grid are only candidates
    for a place in another estimator, and are left alone.
    """
    own = {name: value for name, value in params.items() if name not in _GRIDS}
    replaced = _replaced(own, path, replace)
    return {name: value for name, value in replaced.items() if value is not own[name]}


def _replaced(value: Any, path: str, replace: Callable[[Any, str], Any]) -> Any:
    """A copy of a container with its estimators replaced, or itself if nothing changes."""
    if is_estimator(value):
        return replace(value, path)
    changes = {}
    for key, item, item_path in _contents(value, path):
        new_item = _replaced(item, item_path, replace)
        if new_item is not item:
            changes[key] = new_item
    if not changes:
        return value
    if isinstance(value, dict):
        return value | changes
    return type(value)(changes.get(position, item) for position, item in enumerate(value))


def _contents(value: Any, path: str) -> Iterator[tuple[Any, Any, str]]:
    """The key, item and path of each entry of a dict, list or tuple."""
    if isinstance(value, dict):
        for key, item in value.items():
            if key in _NAMED_LISTS:
                yield key, item, path
            else:
                yield key, item, f"{path}__{key}"
    elif isinstance(value, list | tuple):
        if isinstance(value, tuple) and len(value) > 1 and isinstance(value[0], str):
            path = f"{path}__{value[0]}"
        for position, item in enumerate(value):
            yield position, item, path


def grids_of(params: dict[str, Any]) -> list[dict[str, Any]]:
    """The grids of a search with these parameters. Other estimators have none."""
    grids: list[Any] = []
    for name in _GRIDS:
        value = params.get(name)
        if isinstance(value, list | tuple):
            grids.extend(value)
        else:
            grids.append(value)
    return [grid for grid in grids if isinstance(grid, dict)]


def all_cvs(node: Node) -> Iterator[tuple[str, Any]]:
    """An estimator's own `cv`, and each that it searches over, with the parameter's name."""
    yield "cv", node.params.get("cv")
    for grid in grids_of(node.params):
        for key, values in grid.items():
            parameter = key.rpartition("__")[-1]
            if parameter == "cv" and hasattr(values, "__iter__"):
                for cv in values:
                    yield key, cv


def reveal_final_estimator(estimator: Any) -> None:
    """A stack's default would be made during `fit`, too late to be checked or split by person."""
    if isinstance(estimator, StackingRegressor) and estimator.final_estimator is None:
        estimator.set_params(final_estimator=RidgeCV())
    if isinstance(estimator, StackingClassifier) and estimator.final_estimator is None:
        estimator.set_params(final_estimator=LogisticRegression())


def final_step(model: Any) -> Any:
    """The last step of a pipeline, or any other model itself."""
    if type(model) is Pipeline and model.steps:
        return model[-1]
    return model


def with_final_step(model: Any, step: Any) -> Any:
    """Put `step` at the end of a pipeline, in place. Any other model gives way to it."""
    if type(model) is not Pipeline:
        return step
    name, _ = model.steps[-1]
    return model.set_params(steps=[*model.steps[:-1], (name, step)])


def preprocessing(model: Any) -> Pipeline | None:
    """A pipeline of the steps before the final one, if there are any. It shares those steps."""
    if type(model) is Pipeline and len(model) > 1:
        return model[:-1]
    return None


def preprocessed(model: Any, X: Any) -> Any:
    """The rows as the final step of a fitted model gets them."""
    # `Pipeline.transform` would take a last step that learns nothing for an unfitted one.
    for step in preprocessing(model) or []:
        if step not in (None, "passthrough"):
            X = step.transform(X)
    return X
