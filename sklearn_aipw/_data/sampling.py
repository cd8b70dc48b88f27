"""How the sample was drawn: its weights, and the clusters and strata that people nest in."""

from typing import Any

import numpy as np

from sklearn_aipw._data.columns import as_numbers, one_column
from sklearn_aipw._data.labels import Labels
from sklearn_aipw._data.messages import listed, located


def read_weight(sample_weight: Any, n_rows: int) -> np.ndarray:
    """The rows' weights, scaled so that the largest is 1."""
    if sample_weight is None:
        return np.ones(n_rows)
    weight = as_numbers(one_column(sample_weight, "sample_weight", n_rows), "sample_weight")
    wrong = ~(weight >= 0)
    if wrong.any():
        raise ValueError(
            f"sample_weight is negative or NaN in {located(np.flatnonzero(wrong))}. A row with no "
            "outcome still needs its weight from the sampling design, before any adjustment for "
            "non-response. Only a row outside the population, such as a blank one, takes 0."
        )
    if not weight.any():
        raise ValueError(
            "sample_weight is zero in every row; at least one weight must be above zero."
        )
    return weight / weight.max()


def share_within_people(weight: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Divide each row's weight by its person's number of rows that count, observed or not."""
    n_rows = np.bincount(person, weight > 0)
    return weight / np.maximum(n_rows, 1)[person]


def read_units(
    people: Labels, clusters: Labels | None, layers: Labels | None
) -> tuple[Labels, np.ndarray | None]:
    """The independent units, and the stratum of each. `layers` are the rows' strata."""
    units = people
    if clusters is not None:
        units = clusters
        _check_nested(people, units, "clusters")
    if layers is None:
        return units, None

    _check_nested(people, layers, "strata")
    if clusters is not None:
        units = layers.crossed_with(units)  # clusters are often numbered within their stratum
    stratum = _label_of_each(units, layers)
    lonely = layers.names[np.bincount(stratum) < 2]
    if len(lonely):
        noun = "person"
        remedy = "Merge each such stratum with a similar one."
        if clusters is not None:
            noun = "cluster"
            remedy += " If clusters are numbered within strata, first give each its own label."
        raise ValueError(
            f"strata has a single {noun} in stratum {listed(lonely)}, which leaves its variance "
            f"unknown. {remedy}"
        )
    return units, stratum


def _label_of_each(inner: Labels, outer: Labels) -> np.ndarray:
    """For each inner label, the outer one of its last row."""
    codes = np.empty(len(inner), dtype=np.intp)
    codes[inner.codes] = outer.codes
    return codes


def _check_nested(people: Labels, outer: Labels, name: str) -> None:
    strays = _label_of_each(people, outer)[people.codes] != outer.codes
    if strays.any():
        divided = people.names[np.unique(people.codes[strays])]
        raise ValueError(
            f"A person must lie within one of the {name}, but groups has people in several: "
            f"{listed(divided)}. If ids start again in each one, pass both columns as groups; "
            "otherwise assign each person to one."
        )
