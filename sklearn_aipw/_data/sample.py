"""Everything that is passed to `fit`, read and checked as a whole."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklearn_aipw._data.alignment import check_aligned, pandas_indexes
from sklearn_aipw._data.covariates import column_names, read_covariates
from sklearn_aipw._data.labels import Labels, read_ids
from sklearn_aipw._data.leaks import check_no_leak
from sklearn_aipw._data.messages import counted
from sklearn_aipw._data.outcomes import Outcomes, read_outcomes
from sklearn_aipw._data.sampling import read_units, read_weight, share_within_people
from sklearn_aipw._stats.design import Design

_PLURALS = {"row": "rows", "person": "people", "cluster": "clusters"}


@dataclass(frozen=True)
class Sample:
    """The covariates, the outcomes with their observed flags, and the design."""

    covariates: Any  # in the caller's own container; None once the fit is over
    column_names: Sequence[Hashable]
    outcomes: Outcomes
    design: Design
    people: Labels  # without `groups`, each row is a person
    units: Labels  # the clusters, or else the people
    person_noun: str  # "row" or "person"
    unit_noun: str  # "row", "person" or "cluster"
    average: str  # what counts once: "row" or "person"
    weighted: bool  # whether `sample_weight` was given
    indexes: dict[str, Any]  # of the pandas arguments
    ids: dict[str, Labels]  # `groups`, `clusters` and `strata`, where given

    @property
    def n_rows(self) -> int:
        return len(self.design.unit)

    @property
    def grouped(self) -> bool:
        """Whether any two rows belong together."""
        return len(self.units) < self.n_rows

    def without_covariates(self) -> "Sample":
        """What a fitted estimator keeps. The covariates are large, and remain the caller's."""
        return replace(self, covariates=None)


def plural(noun: str) -> str:
    return _PLURALS[noun]


def read_sample(
    X: Any,
    y: Any,
    *,
    average: str = "person",
    groups: Any = None,
    sample_weight: Any = None,
    clusters: Any = None,
    strata: Any = None,
    observation_probability: Any = None,
) -> Sample:
    """Read the arguments of `fit`, or raise an error that names the cause and the remedy."""
    X = read_covariates(X)
    n_rows = X.shape[0]
    indexes = pandas_indexes(
        X=X,
        y=y,
        groups=groups,
        clusters=clusters,
        strata=strata,
        sample_weight=sample_weight,
        observation_probability=observation_probability,
    )
    check_aligned(indexes)
    outcomes = read_outcomes(y, observation_probability, n_rows)

    given = {"groups": groups, "clusters": clusters, "strata": strata}
    ids = {name: read_ids(each, name, n_rows) for name, each in given.items() if each is not None}
    if groups is None:
        rows = np.arange(n_rows)
        people = Labels(codes=rows, names=rows)
        person_noun = "row"
        average = "row"
    else:
        people = ids["groups"]
        person_noun = "person"
    units, stratum = read_units(people, ids.get("clusters"), ids.get("strata"))

    weight = read_weight(sample_weight, n_rows)
    if average == "person":
        weight = share_within_people(weight, people.codes)

    sample = Sample(
        covariates=X,
        column_names=column_names(X),
        outcomes=outcomes,
        design=Design(weight, units.codes, stratum),
        people=people,
        units=units,
        person_noun=person_noun,
        unit_noun=person_noun if clusters is None else "cluster",
        average=average,
        weighted=sample_weight is not None,
        indexes=indexes,
        ids=ids,
    )
    _check_observed(sample)
    check_no_leak(X, outcomes, people.codes)
    return sample


def _check_observed(sample: Sample) -> None:
    """A variance needs observed outcomes from two independent units."""
    counts = sample.design.weight > 0
    for pattern, observed in enumerate(sample.outcomes.observed):
        units = sample.design.unit[np.flatnonzero(observed & counts)]
        if len(units) and np.any(units != units[0]):
            continue
        nouns = plural(sample.unit_noun)
        rows = counted(len(units), "row")
        if sample.weighted:
            rows += " of positive weight"
        raise ValueError(
            f"{sample.outcomes.describe_pattern(pattern)} is observed in {rows} "
            f"(n_samples={sample.n_rows}), from {min(len(units), 1)} of {len(sample.units):,} "
            f"{nouns}. A mean with a standard error needs observed outcomes from at least 2 "
            f"{nouns}."
        )
