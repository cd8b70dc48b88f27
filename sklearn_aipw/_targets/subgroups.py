"""A division of the rows, and how well each part of it was observed."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._data.alignment import check_aligned_with
from sklearn_aipw._data.labels import read_subgroups
from sklearn_aipw._stats.cells import Cells
from sklearn_aipw._targets.nuisances import observation_models


@dataclass(frozen=True)
class Subgroups:
    """The counts are of rows, or units, that have some weight."""

    labels: list[Hashable] | None  # None: everyone together
    name: str  # what a message calls the variable
    cells: Cells
    n_observed: np.ndarray  # pattern, subgroup
    n_effective: np.ndarray  # pattern, subgroup: Kish's number of units, weighted by w R / pi
    least_observed: np.ndarray  # outcome, subgroup
    greatest_observed: np.ndarray  # outcome, subgroup

    def __len__(self) -> int:
        return self.cells.n_subgroups

    @property
    def one_valued(self) -> np.ndarray:
        """By outcome and subgroup: whether the observed outcomes are all the same."""
        return self.least_observed == self.greatest_observed


def divide(crossfit: CrossFit, by: Any = None) -> Subgroups:
    """The subgroups that a label for each row makes, or else one that holds everyone."""
    sample = crossfit.sample
    if by is None:
        return _count(crossfit, Cells(sample.design), labels=None, name="")
    check_aligned_with(sample.indexes, by=by)
    labels = read_subgroups(by, sample.n_rows)
    cells = Cells(sample.design, labels.codes)
    return _count(crossfit, cells, labels.names.tolist(), _describe(by))


def _describe(by: Any) -> str:
    name = getattr(by, "name", None)
    if isinstance(name, str) and name:
        return repr(name)
    return "the subgroup variable"


def _count(crossfit: CrossFit, cells: Cells, labels: list[Hashable] | None, name: str) -> Subgroups:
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
        labels=labels,
        name=name,
        cells=cells,
        n_observed=np.array(n_observed),
        n_effective=np.array(n_effective),
        least_observed=np.array([cells.reduce(np.fmin, y, start=np.nan) for y in values]),
        greatest_observed=np.array([cells.reduce(np.fmax, y, start=np.nan) for y in values]),
    )
