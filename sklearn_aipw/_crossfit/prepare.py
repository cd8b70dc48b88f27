"""Make the seeded template of a learner that every fold then clones."""

import inspect
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from sklearn_aipw._crossfit.design_columns import is_adaptive
from sklearn_aipw._crossfit.folds import shuffles
from sklearn_aipw._crossfit.inner.survey import survey_splits
from sklearn_aipw._crossfit.nesting import (
    Node,
    all_cvs,
    final_step,
    grids_of,
    is_foreign,
    preprocessing,
    reveal_final_estimator,
    walk,
    with_final_step,
)
from sklearn_aipw._crossfit.scoring import score_probabilities
from sklearn_aipw._crossfit.validation import check_discrete, check_learner, check_role
from sklearn_aipw._data.sample import Sample
from sklearn_aipw.learners import AdaptiveClassifier, AdaptiveRegressor

_SEED_LIMIT = 2**31 - 1  # some libraries keep their seed in a signed 32-bit integer


@dataclass(frozen=True)
class Learner:
    name: str  # the parameter that it came in
    template: Any
    seed: int
    is_default: bool
    is_adaptive: bool  # it ends in one of our own learners
    is_classifier: bool
    is_nested: bool
    splits_people: bool  # it splits its rows, and must be told which belong together
    limits: list[str]  # a warning for each inner split that can never keep people whole
    wraps_adaptive: bool = False  # one of our own learners lies deeper, as in a search


def prepare(
    model: Any, name: str, sample: Sample, rng: np.random.RandomState, threads: int | None
) -> Learner:
    """`None`, alone or at the end of a pipeline, stands for the default learner."""
    check_learner(model, name)
    template = None if model is None else clone(model)
    is_default = final_step(template) is None
    if is_default:
        template = with_final_step(template, _default_learner(name))

    nodes = list(walk(template, name))
    has_two_classes = name == "observation_model" or all(sample.outcomes.is_two_valued)
    for node in nodes:
        reveal_final_estimator(node.estimator)
        _seed(node, rng)
        _seed_functions(node, rng)
        _share_cores(node, threads)
        score_probabilities(node, has_two_classes=has_two_classes)

    is_classifier = check_role(template, name)
    if is_classifier and name == "outcome_model":
        check_discrete(sample.outcomes)

    ends_in_adaptive = is_adaptive(final_step(template))
    holds_adaptive = any(is_adaptive(node.estimator) for node in nodes)
    if ends_in_adaptive:  # the last step is handed the people directly
        survey = survey_splits(preprocessing(template), name, sample)
    else:
        survey = survey_splits(template, name, sample)
    return Learner(
        name=name,
        template=template,
        seed=_draw_seed(rng),
        is_default=is_default,
        is_adaptive=ends_in_adaptive,
        is_classifier=is_classifier,
        is_nested=len(nodes) != 1,  # a frozen model has no nodes, and may hold anything
        splits_people=survey.splits_people,
        limits=survey.limits,
        wraps_adaptive=holds_adaptive and not ends_in_adaptive,
    )


def _default_learner(name: str) -> Any:
    if name == "outcome_model":
        return AdaptiveRegressor()
    return AdaptiveClassifier()


def _seed(node: Node, rng: np.random.RandomState) -> None:
    """Seed the estimator and its splitters, wherever the user has not."""
    if "random_state" in node.params and node.params["random_state"] is None:
        node.estimator.set_params(random_state=_draw_seed(rng))
    for _, cv in all_cvs(node):
        if cv is not None and shuffles(cv) and cv.random_state is None:
            cv.random_state = _draw_seed(rng)
    if _shuffles_without_seed(node):
        cv = KFold(node.params["cv"], shuffle=True, random_state=_draw_seed(rng))
        node.estimator.set_params(cv=cv)


def _seed_functions(node: Node, rng: np.random.RandomState) -> None:
    """Seed those that it holds or searches over, such as `mutual_info_classif`."""
    for name, value in node.params.items():
        if _lacks_seed(value):
            node.estimator.set_params(**{name: _seeded(value, rng)})
    for grid in grids_of(node.params):
        for key, values in grid.items():
            if isinstance(values, list | tuple) and any(map(_lacks_seed, values)):
                grid[key] = [_seeded(value, rng) for value in values]


def _seeded(value: Any, rng: np.random.RandomState) -> Any:
    if _lacks_seed(value):
        return partial(value, random_state=_draw_seed(rng))
    return value


def _lacks_seed(value: Any) -> bool:
    """Whether it is a function whose `random_state` is left at None."""
    function = value.func if isinstance(value, partial) else value
    if not inspect.isfunction(function):
        return False
    seed = inspect.signature(value).parameters.get("random_state")
    return seed is not None and seed.default is None


def _shuffles_without_seed(node: Node) -> bool:
    """Where a `TargetEncoder`'s own seed is deprecated, only a splitter can give it one."""
    return (
        isinstance(node.estimator, TargetEncoder)
        and isinstance(node.params["cv"], Integral)
        and node.params.get("random_state", "deprecated") == "deprecated"
        and bool(node.params.get("shuffle", True))
    )


def _draw_seed(rng: np.random.RandomState) -> int:
    return int(rng.randint(_SEED_LIMIT))


def _share_cores(node: Node, threads: int | None) -> None:
    """Outside scikit-learn, as in LightGBM, ``n_jobs=None`` takes every core despite any limit."""
    is_unset = "n_jobs" in node.params and node.params["n_jobs"] is None
    if threads and is_unset and is_foreign(node.estimator):
        node.estimator.set_params(n_jobs=threads)
