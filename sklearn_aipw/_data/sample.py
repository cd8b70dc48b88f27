"""Everything passed to `fit` besides the covariates, read and checked as a whole."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_aipw._data.columns import as_numbers, check_aligned, one_column, pandas_indexes
from sklearn_aipw._data.labels import Labels, read_ids
from sklearn_aipw._data.leaks import check_no_leak
from sklearn_aipw._data.messages import listed
from sklearn_aipw._data.outcomes import Outcomes, read_outcomes
from sklearn_aipw._stats.design import Design

_PLURALS = {"row": "rows", "person": "people", "cluster": "clusters"}


@dataclass(frozen=True)
class Sample:
    outcomes: Outcomes
    design: Design
    people: Labels  # without `groups`, each row is a person
    units: Labels
    person_noun: str  # "row" or "person"
    unit_noun: str  # "row", "person" or "cluster"
    average: str  # "row" or "person"
    weighted: bool
    indexes: dict[str, Any]  # of the pandas arguments

    @property
    def n_rows(self) -> int:
        return len(self.design.unit)

    @property
    def grouped(self) -> bool:
        """Whether any two rows belong together."""
        return len(self.units) < self.n_rows


def plural(noun: str) -> str:
    return _PLURALS[noun]


def read_sample(
    X: Any,
    y: Any,
    *,
    average: str,
    groups: Any,
    sample_weight: Any,
    clusters: Any,
    strata: Any,
    observation_probability: Any,
) -> Sample:
    n_rows = X.shape[0]
    indexes = pandas_indexes(X=X, y=y, groups=groups, clusters=clusters, strata=strata)
    indexes |= pandas_indexes(
        sample_weight=sample_weight, observation_probability=observation_probability
    )
    check_aligned(indexes)
    outcomes = read_outcomes(y, observation_probability, n_rows)

    if groups is None:
        people, person_noun = Labels(*[np.arange(n_rows)] * 2), "row"
    else:
        people, person_noun = read_ids(groups, "groups", n_rows), "person"
    units, stratum = _read_nesting(people, clusters, strata, n_rows)
    unit_noun = person_noun if clusters is None else "cluster"
    average = person_noun if average == "person" else "row"

    weight = np.ones(n_rows) if sample_weight is None else _read_weight(sample_weight, n_rows)
    if average == "person":
        weight /= np.maximum(np.bincount(people.codes, weight > 0), 1)[people.codes]
    design = Design(weight, units.codes, stratum)
    weighted = sample_weight is not None
    sample = Sample(
        outcomes, design, people, units, person_noun, unit_noun, average, weighted, indexes
    )
    _check_observed(sample)
    check_no_leak(X, outcomes, people.codes)
    return sample


def _read_weight(sample_weight: Any, n_rows: int) -> np.ndarray:
    weight = as_numbers(one_column(sample_weight, "sample_weight", n_rows), "sample_weight")
    if (wrong := ~(weight >= 0)).any():
        raise ValueError(
            f"sample_weight is negative or NaN in {wrong.sum():,} rows (positions "
            f"{listed(np.flatnonzero(wrong))}). Use 0 for a row that should not count."
        )
    if not weight.any():
        raise ValueError(
            "sample_weight is zero in every row; at least one weight must be above zero."
        )
    return weight / weight.max()


def _read_nesting(
    people: Labels, clusters: Any, strata: Any, n_rows: int
) -> tuple[Labels, np.ndarray | None]:
    """The independent units, and the stratum of each."""
    units = people if clusters is None else read_ids(clusters, "clusters", n_rows)
    if clusters is not None:
        _check_nested(people, units, "clusters")
    if strata is None:
        return units, None
    layers = read_ids(strata, "strata", n_rows)
    _check_nested(people, layers, "strata")
    if clusters is not None:
        units = layers.crossed_with(units)
    stratum = _label_of_each(units, layers)
    if len(lonely := layers.names[np.bincount(stratum) < 2]):
        raise ValueError(
            f"strata has a single {'person' if clusters is None else 'cluster'} in stratum "
            f"{listed(lonely)}, which leaves its variance unknown. Merge each such stratum with a "
            "similar one."
        )
    return units, stratum


def _label_of_each(inner: Labels, outer: Labels) -> np.ndarray:
    codes = np.empty(len(inner), dtype=np.intp)
    codes[inner.codes] = outer.codes
    return codes


def _check_nested(people: Labels, outer: Labels, name: str) -> None:
    divided = _label_of_each(people, outer)[people.codes] != outer.codes
    if divided.any():
        raise ValueError(
            f"A person must lie within one of the {name}, but groups has people in several: "
            f"{listed(people.names[np.unique(people.codes[divided])])}. If ids start again in each "
            "one, pass both columns as groups; otherwise assign each person to one."
        )


def _check_observed(sample: Sample) -> None:
    for pattern, observed in enumerate(sample.outcomes.observed):
        units = sample.design.unit[np.flatnonzero(observed & (sample.design.weight > 0))]
        if len(units) and np.any(units != units[0]):
            continue
        name = sample.outcomes.describe(sample.outcomes.with_pattern(pattern)[0])
        nouns, counted = plural(sample.unit_noun), " of positive weight" * sample.weighted
        raise ValueError(
            f"{name} is observed in {len(units):,} rows{counted} (n_samples={sample.n_rows}), from "
            f"{min(len(units), 1)} of {len(sample.units):,} {nouns}. A mean with a standard error "
            f"needs observed outcomes from at least 2 {nouns}."
        )
