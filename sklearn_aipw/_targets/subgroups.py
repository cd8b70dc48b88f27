"""A division of the rows, and how well each part of it was observed."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._data.alignment import check_aligned_with
from sklearn_aipw._data.labels import read_subgroups
from sklearn_aipw._data.outcome_range import OutcomeRange, read_outcome_range
from sklearn_aipw._data.sample import Sample
from sklearn_aipw._stats.cells import Cells
from sklearn_aipw._stats.design import Design
from sklearn_aipw._targets.nuisances import observation_models


@dataclass(frozen=True)
class Subgroups:
    """The counts are of rows, or units, that have some weight."""

    labels: list[Hashable] | None  # None: everyone together
    name: str  # what a message calls the variable
    cells: Cells
    outcome_range: OutcomeRange  # which each subgroup's mean must keep to
    n_observed: np.ndarray  # pattern, subgroup
    n_effective: np.ndarray  # pattern, subgroup: Kish's number of units, weighted by w R / pi
    least_observed: np.ndarray  # outcome, subgroup
    greatest_observed: np.ndarray  # outcome, subgroup
    variables: tuple[str, ...] = ()  # their names, if each label combines several

    def __len__(self) -> int:
        return self.cells.n_subgroups

    @property
    def one_valued(self) -> np.ndarray:
        """By outcome and subgroup: whether the observed outcomes are all the same."""
        return self.least_observed == self.greatest_observed


def divide(
    crossfit: CrossFit, by: Any = None, outcome_range: OutcomeRange | None = None
) -> Subgroups:
    """The subgroups that a label for each row makes, or else one that holds everyone."""
    sample = crossfit.sample
    if outcome_range is None:
        outcome_range = read_outcome_range(None, sample.outcomes)
    if by is None:
        return _count(crossfit, Cells(sample.design), outcome_range)
    check_aligned_with(sample.indexes, by=by)
    labels = read_subgroups(by, sample.n_rows)
    cells = Cells(_design_within(sample, labels.codes), labels.codes)
    return replace(
        _count(crossfit, cells, outcome_range),
        labels=labels.names.tolist(),
        name=_describe(by),
        variables=_variables(by, len(labels.parts)),
    )


def _design_within(sample: Sample, subgroup: np.ndarray) -> Design:
    """In an average over people, each counts once in every subgroup where they have a row."""
    if sample.average != "person":
        return sample.design
    person = sample.people.codes
    counts = sample.design.weight > 0
    _, pair = np.unique(subgroup * len(sample.people) + person, return_inverse=True)
    n_rows = np.bincount(person, counts)[person]
    n_rows_in_subgroup = np.bincount(pair, counts)[pair]
    weight = sample.design.weight * (n_rows / np.maximum(n_rows_in_subgroup, 1))
    return replace(sample.design, weight=weight)


def _variables(by: Any, n_columns: int) -> tuple[str, ...]:
    """The names of the columns of `by`, if it has several."""
    if n_columns < 2:
        return ()
    names = getattr(by, "columns", [None] * n_columns)
    if isinstance(by, list | tuple) and len(by) == n_columns:
        names = [getattr(column, "name", None) for column in by]
    return tuple(
        name if isinstance(name, str) and name else f"subgroup {position}"
        for position, name in enumerate(names, start=1)
    )


def _describe(by: Any) -> str:
    name = getattr(by, "name", None)
    if isinstance(name, str) and name:
        return repr(name)
    return "the subgroup variable"


def _count(crossfit: CrossFit, cells: Cells, outcome_range: OutcomeRange) -> Subgroups:
    outcomes = crossfit.sample.outcomes
    counts = cells.design.weight > 0
    n_observed = [cells.reduce(np.add, observed & counts) for observed in outcomes.observed]
    n_effective = [
        cells.effective_size(model.inverse.mean(axis=0)) for model in observation_models(crossfit)
    ]
    values = outcomes.values
    if not counts.all():
        values = np.where(counts, values, np.nan)
    return Subgroups(
        labels=None,
        name="",
        cells=cells,
        outcome_range=outcome_range,
        n_observed=np.array(n_observed),
        n_effective=np.array(n_effective),
        least_observed=np.array([cells.reduce(np.fmin, y, start=np.nan) for y in values]),
        greatest_observed=np.array([cells.reduce(np.fmax, y, start=np.nan) for y in values]),
    )
