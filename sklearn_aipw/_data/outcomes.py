"""The outcomes, and the probabilities of observing them where those are known."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sklearn_aipw._data.columns import as_numbers, named_columns

_ADVICE = (
    "Use NaN for an outcome that was not observed, and 0 and 1 for no and yes. A value below a "
    "detection limit is not missing at random: give it a number."
)


@dataclass(frozen=True)
class Outcomes:
    """Outcomes that are observed in the same rows, by the same design, share a *pattern*."""

    names: list[Hashable]
    values: np.ndarray  # outcome, row; NaN where not observed
    pattern: np.ndarray  # by outcome
    observed: np.ndarray  # pattern, row
    known_probability: np.ndarray | None  # pattern, row

    def __len__(self) -> int:
        return len(self.names)

    def describe(self, outcome: int) -> str:
        return "y" if len(self) == 1 else f"y column {self.names[outcome]!r}"

    def with_pattern(self, pattern: int) -> np.ndarray:
        return np.flatnonzero(self.pattern == pattern)

    @cached_property
    def two_values(self) -> np.ndarray:
        """For each outcome its lower and higher value, or NaN twice if it is not two-valued."""
        return np.array([two_values(y) for y in self.values])


def two_values(y: np.ndarray) -> tuple[float, float]:
    """The two values of a yes-or-no outcome, or NaN twice. All 0 or all 1 counts as 0 and 1."""
    low, high = np.nanmin(y), np.nanmax(y)
    if low == high:
        return (0, 1) if low in (0, 1) else (np.nan, np.nan)
    return (low, high) if not np.any((low < y) & (y < high)) else (np.nan, np.nan)


def read_outcomes(y: Any, probability: Any, n_rows: int) -> Outcomes:
    if y is None:
        raise ValueError("AIPWMeanEstimator requires y to be passed, but the target y is None.")
    columns = named_columns(y, "y", n_rows)
    values = np.empty((len(columns), n_rows))
    for row, (name, column) in zip(values, columns, strict=True):
        row[:] = as_numbers(column, "y" if len(columns) == 1 else f"y column {name!r}", _ADVICE)
    names, observed = [name for name, _ in columns], ~np.isnan(values)
    known = None if probability is None else _read_probability(probability, names, n_rows)

    patterns: dict[bytes, int] = {}
    keys = [np.packbits(row).tobytes() for row in observed]
    if known is not None and known.strides[0]:  # not one column broadcast to every outcome
        keys = [key + row.tobytes() for key, row in zip(keys, known, strict=True)]
    pattern = np.array([patterns.setdefault(key, len(patterns)) for key in keys])
    first = np.unique(pattern, return_index=True)[1]
    return Outcomes(
        names, values, pattern, observed[first], None if known is None else known[first]
    )


def _read_probability(probability: Any, outcomes: list[Hashable], n_rows: int) -> np.ndarray:
    name = "observation_probability"
    if np.isscalar(probability):
        probability = np.full(n_rows, probability)
    columns = dict(named_columns(probability, name, n_rows))
    if len(columns) not in (1, len(outcomes)):
        raise ValueError(
            f"{name} has {len(columns)} columns. Give one, or one for each of the "
            f"{len(outcomes)} outcomes."
        )
    order = outcomes if set(columns) == set(outcomes) else columns
    values = np.array([as_numbers(columns[column], name) for column in order])
    if (wrong := ~((values > 0) & (values <= 1))).any():
        raise ValueError(
            f"{name} must lie in (0, 1] on every row, observed or not, but {wrong.sum():,} values "
            f"do not, such as {values[wrong][0]}."
        )
    return np.broadcast_to(values, (len(outcomes), n_rows))
