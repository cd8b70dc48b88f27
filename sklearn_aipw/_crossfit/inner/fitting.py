"""Fit an estimator by person, and hand the people on to the estimators inside it."""

import copy
import inspect
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import TargetEncoder

from sklearn_aipw._crossfit.design_columns import RowDesign, fit_with_design, is_adaptive
from sklearn_aipw._crossfit.inner import recipes
from sklearn_aipw._crossfit.inner.people import People
from sklearn_aipw._crossfit.inner.record import Record, keeps_rows
from sklearn_aipw._crossfit.inner.rehearsal import rehearse
from sklearn_aipw._crossfit.inner.removal import remove_stand_ins
from sklearn_aipw._crossfit.inner.splitter import CheckedSplits, ReadySplits
from sklearn_aipw._crossfit.inner.stand_in import StandIn
from sklearn_aipw._crossfit.inner.survey import needs_people, takes_groups
from sklearn_aipw._crossfit.nesting import (
    grids_of,
    is_foreign,
    replace_children,
    reveal_final_estimator,
    walk,
)


def fit_by_person(
    model: Any,
    method: str,
    X: Any,
    y: np.ndarray,
    unit: np.ndarray,
    name: str,
    seed: int,
    design: RowDesign | None = None,
) -> Any:
    """Call ``model.fit`` or ``model.fit_transform``, on rows in `order_by_person`."""
    starts_person = np.diff(unit, prepend=unit[0]) != 0
    person = np.cumsum(starts_person)
    most_rows = int(np.bincount(person).max())
    people = People(
        person, is_proven=True, path=name, most_rows=most_rows, seed=seed, design=design
    )
    with _keeping_warnings(model):
        return _fit(model, method, X, y, {}, people)


def _keeping_warnings(model: Any) -> AbstractContextManager:
    """If ids may be lost, run the learner's own jobs in threads, whose warnings reach us."""
    for node in walk(model, ""):
        if not keeps_rows(node.estimator) and needs_people(node.params):
            return parallel_config(backend="threading")
    return nullcontext()


def _fit(
    estimator: Any, method: str, X: Any, y: Any, params: dict[str, Any], people: People
) -> Any:
    """Call one of the estimator's fitting methods, with all its splits made from `people`."""
    if is_adaptive(estimator) and not params:
        return fit_with_design(
            estimator, X, y, people.groups(), people.proven_design(), people.expected
        )
    if isinstance(estimator, recipes.HISTOGRAM_BOOSTING):
        return recipes.fit_boosting(estimator, X, y, people, **params)
    if isinstance(estimator, RidgeCV):
        return recipes.fit_ridge(estimator, X, y, people, **params)
    if isinstance(estimator, TargetEncoder):
        if method == "fit":  # which splits nothing
            return estimator.fit(X, y)
        return recipes.fit_and_encode(estimator, X, y, people)
    if method == "fit_transform" and _must_fit_first(estimator):
        _fit(estimator, "fit", X, y, params, people)
        return estimator.transform(X)

    if takes_groups(estimator) and params.get("groups") is None:
        params = params | {"groups": people.groups()}
    reveal_final_estimator(estimator)
    own = estimator.get_params(deep=False)
    record = _record(estimator, X, y, params, people)
    stand_ins = _stand_ins(own, record)
    if "cv" in own:
        stand_ins["cv"] = _splitter(estimator, own["cv"], record)

    estimator.set_params(**stand_ins)
    try:
        return getattr(estimator, method)(X, y, **params)
    finally:
        remove_stand_ins(estimator, still_expected=people.expected)


def _must_fit_first(transformer: Any) -> bool:
    """Whether to call `fit` and then `transform`, in place of `fit_transform`."""
    if isinstance(transformer, SelectFromModel):
        return True  # its threshold depends on its child's class, which a stand-in hides
    if takes_groups(transformer):
        return "groups" not in inspect.signature(transformer.fit_transform).parameters
    return False


def _record(estimator: Any, X: Any, y: Any, params: dict[str, Any], people: People) -> Record:
    own = estimator.get_params(deep=False)
    splits = []
    if "cv" in own:
        splits = people.split(own["cv"], X, y)
    if is_foreign(estimator):  # it might shuffle its data in place, and with them the record
        X = copy.deepcopy(X)
        y = copy.deepcopy(y)
    if keeps_rows(estimator):
        return Record(X, y, people, splits, keeps_rows=True, rehearse=list)
    # The clone is taken now, before the estimator holds stand-ins.
    rehearsal = partial(rehearse, clone(estimator), X, y, params)
    return Record(X, y, people, splits, keeps_rows=False, rehearse=rehearsal)


def _splitter(estimator: Any, cv: Any, record: Record) -> ReadySplits:
    if is_foreign(estimator):
        return CheckedSplits(cv, record)
    return ReadySplits(cv, record.splits)


def _stand_ins(own: dict[str, Any], record: Record) -> dict[str, Any]:
    """The parameters that change when each child that needs the people gets a stand-in."""
    # A search may put such an estimator into a child that holds none yet.
    grid_needs_people = needs_people(grids_of(own))

    def stand_in_for(child: Any, path: str) -> Any:
        if isinstance(child, StandIn):  # from the grid of another library's search
            child = child.stands_for
        if grid_needs_people or needs_people(child):
            return StandIn(child, partial(_fit_child, record, path))
        return child

    return replace_children(own, record.people.path, stand_in_for)


def _fit_child(
    parent: Record, path: str, child: Any, method: str, X: Any, y: Any, params: dict[str, Any]
) -> Any:
    return _fit(child, method, X, y, params, parent.people_in(X, y, path))
