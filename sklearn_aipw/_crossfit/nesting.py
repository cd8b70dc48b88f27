"""Visit every estimator inside a learner."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline


@dataclass(frozen=True)
class Node:
    estimator: Any
    params: dict[str, Any]
    path: str  # as `set_params` spells it
    ancestors: tuple[Any, ...]


def walk(value: Any, path: str, ancestors: tuple[Any, ...] = ()) -> Iterator[Node]:
    """Unlike ``get_params(deep=True)``, this enters parameter grids. Frozen models stay shut."""
    if isinstance(value, FrozenEstimator | type):
        return
    if hasattr(value, "get_params"):
        params = value.get_params(deep=False)
        yield Node(value, params, path, ancestors)
        yield from walk(params, path, (*ancestors, value))
    elif isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, dict | list | tuple) or hasattr(item, "get_params"):
                is_steps = key in ("steps", "estimators", "transformers", "transformer_list")
                yield from walk(item, path if is_steps else f"{path}__{key}", ancestors)
    elif isinstance(value, list | tuple):
        named = isinstance(value, tuple) and len(value) > 1 and isinstance(value[0], str)
        for item in value:
            yield from walk(item, f"{path}__{value[0]}" if named else path, ancestors)


def searched_cvs(node: Node) -> Iterator[tuple[dict, str]]:
    """Each grid and key under which a search lists values for some `cv`."""
    grids = node.params.get("param_grid", node.params.get("param_distributions", []))
    for grid in grids if isinstance(grids, list | tuple) else [grids]:
        for key in grid if isinstance(grid, dict) else ():
            if key.rpartition("__")[2] == "cv" and hasattr(grid[key], "__iter__"):
                yield grid, key


def all_cvs(node: Node) -> Iterator[tuple[str, Any]]:
    """An estimator's own `cv`, and each that it searches over, with the parameter's name."""
    yield "cv", node.params.get("cv")
    for grid, key in searched_cvs(node):
        yield from ((key, cv) for cv in grid[key])


def final_step(model: Any) -> Any:
    return model.steps[-1][1] if type(model) is Pipeline and model.steps else model


def with_final_step(model: Any, step: Any) -> Any:
    """Put `step` at the end of a pipeline, in place. Any other model gives way to it."""
    if type(model) is not Pipeline:
        return step
    return model.set_params(steps=[*model.steps[:-1], (model.steps[-1][0], step)])
