"""What can be told of a learner's splits from its parameters, before any fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from sklearn_aipw._crossfit.design_columns import is_adaptive
from sklearn_aipw._crossfit.inner.people import division_warning, uses_groups
from sklearn_aipw._crossfit.inner.recipes import HISTOGRAM_BOOSTING
from sklearn_aipw._crossfit.nesting import Node, all_cvs, grids_of, walk
from sklearn_aipw._data.sample import Sample

# Parameters that turn on a split deep in an estimator's own code, where no ids can reach.
_SWITCHES = ("early_stopping", "n_iter_no_change", "probability")
_CALIBRATES = "calibrates on random rows"


@dataclass(frozen=True)
class Survey:
    splits_people: bool  # the learner splits its rows, and some of them belong together
    limits: list[str]  # a warning for each split that cannot be told the people


def survey_splits(model: Any, name: str, sample: Sample) -> Survey:
    if sample.unit_noun == "row":
        return Survey(splits_people=False, limits=[])
    nodes = list(walk(model, name))
    if not sample.grouped:  # any split keeps people whole, but a group splitter still needs ids
        cvs = [cv for node in nodes for _, cv in all_cvs(node)]
        return Survey(splits_people=any(map(uses_groups, cvs)), limits=[])

    row_splits = [split for node in nodes for split in _row_splits(node)]
    limits = [division_warning(split, _remedy(split)) for split in dict.fromkeys(row_splits)]
    return Survey(splits_people=needs_people(model) or bool(limits), limits=limits)


def _remedy(row_split: str) -> str:
    if row_split.endswith(_CALIBRATES):
        return "Leave probability unset, and wrap the classifier in CalibratedClassifierCV."
    return "Turn that off, and tune the number of iterations with GridSearchCV."


def needs_people(value: Any) -> bool:
    """Whether it is, or holds, an estimator that can split its rows by person."""
    for node in walk(value, ""):
        if "cv" in node.params or isinstance(node.estimator, HISTOGRAM_BOOSTING):
            return True
        if takes_groups(node.estimator) or is_adaptive(node.estimator):
            return True
    return False


def takes_groups(estimator: Any) -> bool:
    """One that has a `cv` takes groups only for that, which is replaced."""
    return not hasattr(estimator, "cv") and has_fit_parameter(estimator, "groups")


def _row_splits(node: Node) -> Iterator[str]:
    """The splits by row that an estimator makes, or that its grid switches on in one inside it."""
    for parameter, value in node.params.items():
        if action := _row_split(node, parameter, value):
            yield f"{node.path}__{parameter} {action}"

    for key, value in _searched_values(node):
        parameter = key.rpartition("__")[-1]
        for inner in walk(node.params, node.path):
            if action := _row_split(inner, parameter, value):
                yield f"{node.path}__estimator__{key} {action}"


def _searched_values(search: Node) -> Iterator[tuple[str, Any]]:
    """Each switch in a search's grids, with each value that it can take."""
    for grid in grids_of(search.params):
        for key, values in grid.items():
            if not key.endswith(_SWITCHES):
                continue
            if not hasattr(values, "__iter__"):
                values = [True]  # a distribution may draw a value that is on
            for value in values:
                yield key, value


def _row_split(node: Node, parameter: str, value: Any) -> str | None:
    """What the estimator does by row when this parameter has this value, if anything."""
    if parameter not in _SWITCHES or parameter not in node.params:
        return None
    if parameter == "probability":
        if value is True or value is np.True_:
            return _CALIBRATES
        return None
    if "validation_fraction" not in node.params or isinstance(node.estimator, HISTOGRAM_BOOSTING):
        return None
    if parameter == "n_iter_no_change" and "early_stopping" in node.params:
        return None  # it is then only the patience
    if value:
        return "holds out random rows"
    return None
