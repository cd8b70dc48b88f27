"""Warnings about ids that may not mark the independent units. They quote rows, and never ids."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from sklearn_aipw._data.codes import is_spelled_like_code
from sklearn_aipw._data.labels import Labels
from sklearn_aipw._data.messages import located
from sklearn_aipw._data.spellings import PRINTED_GAPS, TYPED_GAPS, find_twins
from sklearn_aipw._reports.overall import Overall

# A number such as 0, -1 or 9999 stands for no id if it has many rows, and far more than any other.
_FEWEST_ROWS_OF_CODE = 10
_TIMES_THE_NEXT = 4

# Larger clusters matter if they raise the variance by this factor, and clearly so.
_LEAST_INFLATION = 1.5
_FALSE_ALARMS = 0.002


def id_warnings(overall: Overall) -> Iterator[str | None]:
    ids = overall.crossfit.sample.ids
    for name, labels in ids.items():
        for column in labels.parts or [labels]:
            yield _spelled_twice(column, name)
            yield _stands_for_no_id(column, name)
    if "clusters" in ids:
        yield _several_clusterings(overall, ids["clusters"].parts)


def _spelled_twice(labels: Labels, name: str) -> str | None:
    if not isinstance(labels.names[0], str):
        return None
    twins = find_twins(labels.names.tolist())
    if twins is None:
        return None
    first, second = (np.argmax(labels.codes == code) for code in twins)
    return (
        f"{name} has ids that differ only in case or in zeros, as in the rows at positions {first} "
        f"and {second}. They were counted as different. If they are the same, spell them alike, "
        "as with ids.str.lower() or pd.to_numeric(ids). If not, pass pd.factorize(ids)[0]."
    )


def _stands_for_no_id(labels: Labels, name: str) -> str | None:
    if isinstance(labels.names[0], str):
        gaps = PRINTED_GAPS
        if name == "groups":
            gaps |= TYPED_GAPS
        elif name == "clusters":
            gaps |= {"None"}
        found = gaps.intersection(labels.names.tolist())
        codes = [int(np.argmax(labels.names == text)) for text in found]
        what = " or ".join(map(repr, sorted(found)))
    else:
        codes = _heaped_code(labels) if name == "groups" else []
        what = "a number such as 0, -1 or 999"
    if not codes:
        return None
    rows = np.flatnonzero(np.isin(labels.codes, codes))
    remedy = "recover them, or give each row a new id of its own if the rows are unrelated"
    if name == "strata":
        remedy = "look them up in the design"
    return (
        f"{name} holds {what} in {located(rows)}. That looks like a missing id, but was taken as "
        f"an id that those rows share. If the ids are missing, {remedy}. If it is a real id, "
        "rename it."
    )


def _heaped_code(labels: Labels) -> list[int]:
    """The position of a numeric id that stands for none, if there is one."""
    if labels.names.dtype.kind in "mM":
        return []
    n_rows = np.bincount(labels.codes)
    largest = int(n_rows.argmax())
    n_largest = n_rows[largest]
    if n_largest < _FEWEST_ROWS_OF_CODE or np.sum(_TIMES_THE_NEXT * n_rows > n_largest) > 1:
        return []
    value = labels.names[largest]
    if not isinstance(value, int | float | np.number) or len(labels) < _FEWEST_ROWS_OF_CODE:
        return []
    if value <= 0 or is_spelled_like_code(float(value)):
        return [largest]
    return []


def _several_clusterings(overall: Overall, columns: tuple[Labels, ...]) -> str | None:
    for first, second in combinations(columns, 2):
        n_pairs = len(np.unique(first.codes * len(second) + second.codes))
        if n_pairs > max(len(first), len(second)):
            return (
                "The columns of clusters cross, and each combination was taken as an independent "
                "cluster. If rows that share either column are related, the standard error is too "
                "small: fit with each column alone, add the two variances and subtract this "
                "one's. If the ids just start again within the other column, pass one column of "
                "combined ids, such as table.groupby(columns).ngroup()."
            )
    if columns and _is_dependent_within(overall, min(columns, key=len)):
        return (
            "The columns of clusters nest, and the smallest units were taken as independent. But "
            "those within one larger unit are alike, so the standard error is too small if the "
            "larger units were sampled. Pass only their column as clusters, or as strata if all "
            "of them are in the study."
        )
    return None


def _is_dependent_within(overall: Overall, outer: Labels) -> bool:
    """Whether the variance by these larger units clearly exceeds that by the units in use."""
    sample = overall.crossfit.sample
    if not 1 < len(outer) < len(sample.units):
        return False
    outer_of_unit = np.empty(len(sample.units), dtype=np.intp)
    outer_of_unit[sample.design.unit] = outer.codes
    n_outcomes = len(sample.outcomes)
    for outcome in range(n_outcomes):
        scores = overall.influence.estimates.unit_scores(outcome)
        if not scores.any():
            continue
        inflation = np.sum(np.bincount(outer_of_unit, scores) ** 2) / np.sum(scores**2)
        p_value = chdtrc(len(outer) - 1, len(outer) * inflation)
        if inflation > _LEAST_INFLATION and p_value < _FALSE_ALARMS / n_outcomes:
            return True
    return False
