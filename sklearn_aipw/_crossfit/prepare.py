"""Make the seeded template of a learner that every fold then clones."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from sklearn_aipw._crossfit.folds import shuffles
from sklearn_aipw._crossfit.inner.rewiring import is_adaptive, survey_splits
from sklearn_aipw._crossfit.nesting import Node, all_cvs, final_step, walk, with_final_step
from sklearn_aipw._crossfit.validation import check_discrete, check_learner, check_role
from sklearn_aipw._data.sample import Sample
from sklearn_aipw.learners import AdaptiveClassifier, AdaptiveRegressor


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
        return is_adaptive(final_step(self.template))


def prepare(
    model: Any, name: str, sample: Sample, rng: np.random.RandomState, threads: int | None
) -> Learner:
    """`None`, alone or at the end of a pipeline, stands for the default learner."""
    check_learner(model, name)
    template = None if model is None else clone(model)
    if is_default := final_step(template) is None:
        default = AdaptiveRegressor() if name == "outcome_model" else AdaptiveClassifier()
        template = with_final_step(template, default)

    nodes = list(walk(template, name))
    for node in nodes:
        _reveal_final_estimator(node)
        _seed(node, rng)
        _share_cores(node, threads)
    is_classifier = check_role(template, name)
    if is_classifier and name == "outcome_model":
        check_discrete(sample.outcomes)
    splits = survey_splits(template, name, sample)
    return Learner(name, template, _draw(rng), is_default, is_classifier, len(nodes) != 1, *splits)


def _reveal_final_estimator(node: Node) -> None:
    """A stack's default would be made during `fit`, too late to be checked or split by person."""
    for stack, default in ((StackingRegressor, RidgeCV), (StackingClassifier, LogisticRegression)):
        if isinstance(node.estimator, stack) and node.params["final_estimator"] is None:
            node.estimator.set_params(final_estimator=default())


def _seed(node: Node, rng: np.random.RandomState) -> None:
    params = node.params
    if "random_state" in params and params["random_state"] is None:
        node.estimator.set_params(random_state=_draw(rng))
    for _, cv in all_cvs(node):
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
