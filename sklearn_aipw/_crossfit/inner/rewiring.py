"""Find the splits inside a learner, and make them keep people whole."""

from typing import Any

from sklearn_aipw._crossfit.inner.adapters import adapt, adapter_for
from sklearn_aipw._crossfit.inner.inner_splits import People, by_person, uses_groups
from sklearn_aipw._crossfit.nesting import Node, final_step, searched_cvs, walk
from sklearn_aipw._data.sample import Sample
from sklearn_aipw.learners import AdaptiveClassifier, AdaptiveRegressor

_RESAMPLERS = ("Halving", "AdaBoost", "Bagging", "RANSAC")


def survey_splits(model: Any, name: str, sample: Sample) -> tuple[bool, list[str]]:
    """Whether the learner must be told the people, and a warning for each split that cannot be."""
    if sample.unit_noun == "row":
        return False, []
    nodes = _inner_nodes(model, name)
    if not sample.grouped:  # any split keeps people whole, but a group splitter still needs ids
        return any(uses_groups(node.params.get("cv")) for node in nodes), []
    return any(map(_splits_rows, nodes)), [_limit(node) for node in nodes if _row_split(node)]


def keep_people_whole(model: Any, people: People) -> None:
    """Rewire a clone in place, for training rows that are in order of person."""
    for node in _inner_nodes(model, ""):
        if adapter := adapter_for(node.estimator):
            adapt(node.estimator, adapter, people)
        elif "cv" in node.params:
            node.estimator.set_params(cv=by_person(node.params["cv"], people))
        for grid, key in searched_cvs(node):
            grid[key] = [by_person(cv, people) for cv in grid[key]]


def is_adaptive(estimator: Any) -> bool:
    return type(estimator) in (AdaptiveRegressor, AdaptiveClassifier)


def _inner_nodes(model: Any, name: str) -> list[Node]:
    """All but an adaptive learner at the end, which is handed the people directly."""
    last = final_step(model)
    return [n for n in walk(model, name) if not (n.estimator is last and is_adaptive(last))]


def _splits_rows(node: Node) -> bool:
    return "cv" in node.params or bool(adapter_for(node.estimator) or _row_split(node))


def _limit(node: Node) -> str:
    return (
        f"{node.path}{_row_split(node)}, so a person can be on both sides of that inner split. The "
        "outer folds keep people whole, but this learner may overfit. Tune it with GridSearchCV "
        "instead, placed outermost."
    )


def _row_split(node: Node) -> str | None:
    params, adapted = node.params, adapter_for(node.estimator)
    if "validation_fraction" in params and not adapted:
        switch = "early_stopping" if "early_stopping" in params else "n_iter_no_change"
        if params.get(switch):
            return f"__{switch} holds out random rows"
    if params.get("probability") is True:
        return "__probability calibrates on random rows"
    stops_early = params.get("early_stopping") is True
    for wrapper in node.ancestors if "cv" in params or (adapted and stops_early) else ():
        if type(wrapper).__name__.startswith(_RESAMPLERS):
            switch = "cv" if "cv" in params else "early_stopping"
            return f"__{switch} is given rows that {type(wrapper).__name__} has resampled"
    return None
