"""Check a learner and seed a copy of it, once, before any fold is fitted."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, PredefinedSplit
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import get_tags

from sklearn_aipw._fitting.adapters import adapt, adapter_for
from sklearn_aipw._fitting.inner_splits import People, by_person, uses_groups
from sklearn_aipw._fitting.nesting import Node, final_step, searched_cvs, walk, with_final_step
from sklearn_aipw._folds import shuffles
from sklearn_aipw._inputs.outcomes import Outcomes
from sklearn_aipw._inputs.sample import Sample
from sklearn_aipw.learners import AdaptiveClassifier, AdaptiveRegressor

MOST_CLASSES = 100
_RESAMPLERS = ("Halving", "AdaBoost", "Bagging", "RANSAC")


@dataclass(frozen=True)
class Learner:
    name: str  # the parameter that it came in
    template: Any
    seed: int
    is_default: bool
    is_classifier: bool
    is_nested: bool
    splits_people: bool  # it splits its rows, and must be told which belong together
    limits: list[str]  # a warning for each inner split that cannot keep people whole

    @property
    def is_adaptive(self) -> bool:
        return _is_adaptive(final_step(self.template))

    def keep_people_whole(self, model: Any, people: People) -> None:
        """Rewire a clone of the template, for training rows that are in order of person."""
        for node in _inner_nodes(model, self.name):
            if adapter := adapter_for(node.estimator):
                adapt(node.estimator, adapter, people)
            elif "cv" in node.params:
                node.estimator.set_params(cv=by_person(node.params["cv"], people))
            for grid, key in searched_cvs(node):
                grid[key] = [by_person(cv, people) for cv in grid[key]]


def prepare(
    model: Any, name: str, sample: Sample, rng: np.random.RandomState, threads: int | None
) -> Learner:
    """`None`, alone or at the end of a pipeline, stands for the default learner."""
    _check_instance(model, name)
    template = None if model is None else clone(model)
    if is_default := final_step(template) is None:
        default = AdaptiveRegressor() if name == "outcome_model" else AdaptiveClassifier()
        template = with_final_step(template, default)

    nodes = list(walk(template, name))
    for node in nodes:
        _check_inner_cv(node)
        _reveal_final_estimator(node)
        _seed(node, rng)
        _share_cores(node, threads)
    is_classifier = _check_role(template, name)

    splits_people, limits = False, []
    if sample.unit_noun != "row":
        inner = _inner_nodes(template, name)
        splits_people = any(map(_splits_rows if sample.grouped else _asks_for_groups, inner))
        limits = [_limit(node) for node in inner if sample.grouped and _row_split(node)]
    return Learner(
        name,
        template,
        _draw(rng),
        is_default,
        is_classifier,
        len(nodes) != 1,
        splits_people,
        limits,
    )


def check_discrete(learner: Learner, outcomes: Outcomes) -> None:
    """A classifier as the outcome model needs outcomes that repeat."""
    for outcome, y in enumerate(outcomes.values if learner.is_classifier else ()):
        y = y[~np.isnan(y)]
        levels = np.unique(y)
        most = MOST_CLASSES if np.all(levels % 1 == 0) else min(max(len(y) // 2, 2), 20)
        if len(levels) > most:
            raise ValueError(
                f"outcome_model is a classifier, but {outcomes.describe(outcome)} has "
                f"{len(levels):,} different values, past the limit of {most} for a discrete "
                "outcome. Pass a regressor. Are outcome_model and observation_model swapped?"
            )


def _check_instance(model: Any, name: str) -> None:
    if isinstance(model, type):
        raise TypeError(f"{name} must be an instance, not a class: pass {model.__name__}().")
    if model is not None and not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise TypeError(f"{name} must be a scikit-learn estimator or None; got {model!r}.")


def _check_role(model: Any, name: str) -> bool:
    """Whether the learner is a classifier, provided that it can do its job."""
    kind = get_tags(model).estimator_type if hasattr(model, "__sklearn_tags__") else None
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
    return name == "observation_model" or (kind != "regressor" and hasattr(model, "predict_proba"))


def _reveal_final_estimator(node: Node) -> None:
    """A stack's default would be made during `fit`, too late to be checked or split by person."""
    for stack, default in ((StackingRegressor, RidgeCV), (StackingClassifier, LogisticRegression)):
        if isinstance(node.estimator, stack) and node.params["final_estimator"] is None:
            node.estimator.set_params(final_estimator=default())


def _check_inner_cv(node: Node) -> None:
    cvs = [("cv", node.params.get("cv"))]
    cvs += [(key, cv) for grid, key in searched_cvs(node) for cv in grid[key]]
    for key, cv in cvs:
        if isinstance(cv, PredefinedSplit) or hasattr(cv, "__iter__"):
            raise ValueError(
                f"{node.path}__{key} is {cv!r:.40}, which refers to rows outside the training "
                "fold. Pass a fold count or a splitter. For a model trained on other people, wrap "
                "the whole of it in FrozenEstimator."
            )


def _seed(node: Node, rng: np.random.RandomState) -> None:
    params = node.params
    if "random_state" in params and params["random_state"] is None:
        node.estimator.set_params(random_state=_draw(rng))
    for cv in [params.get("cv"), *(cv for grid, key in searched_cvs(node) for cv in grid[key])]:
        if cv is not None and shuffles(cv) and cv.random_state is None:
            cv.random_state = _draw(rng)
    if isinstance(node.estimator, TargetEncoder) and isinstance(params["cv"], Integral):
        # Where its own random_state is deprecated, it still shuffles and takes no other seed.
        unseeded = params.get("random_state", "deprecated") == "deprecated"
        if unseeded and params.get("shuffle", True):
            node.estimator.set_params(cv=KFold(params["cv"], shuffle=True, random_state=_draw(rng)))


def _draw(rng: np.random.RandomState) -> int:
    return int(rng.randint(2**31 - 1))


def _share_cores(node: Node, threads: int | None) -> None:
    """Outside scikit-learn, as in LightGBM, ``n_jobs=None`` takes every core despite any limit."""
    foreign = not type(node.estimator).__module__.startswith("sklearn.")
    if threads and foreign and node.params.get("n_jobs", 1) is None:
        node.estimator.set_params(n_jobs=threads)


def _is_adaptive(estimator: Any) -> bool:
    return type(estimator) in (AdaptiveRegressor, AdaptiveClassifier)


def _inner_nodes(model: Any, name: str) -> list[Node]:
    """All but an adaptive learner at the end, which is handed the people directly."""
    last = final_step(model)
    return [n for n in walk(model, name) if not (n.estimator is last and _is_adaptive(last))]


def _splits_rows(node: Node) -> bool:
    return "cv" in node.params or bool(adapter_for(node.estimator) or _row_split(node))


def _asks_for_groups(node: Node) -> bool:
    return uses_groups(node.params.get("cv"))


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
