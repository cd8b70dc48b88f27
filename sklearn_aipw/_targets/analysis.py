"""A finished cross-fit, and the means that can be read from it without refitting."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from sklearn_aipw._crossfit.crossfit import HeldOut
from sklearn_aipw._crossfit.folds import Fold
from sklearn_aipw._data.columns import check_aligned, pandas_indexes
from sklearn_aipw._data.labels import read_subgroups
from sklearn_aipw._data.sample import Sample
from sklearn_aipw._results.means import Means
from sklearn_aipw._stats.contributions import contributions, inverse_probability
from sklearn_aipw._stats.design import Cells
from sklearn_aipw._stats.floor import automatic_floor
from sklearn_aipw._stats.variance import weighted_means

MOST_RESULTS = 1_000_000


@dataclass(frozen=True)
class Subgroups:
    """A division of the rows, and how well each part was observed. Arrays are (pattern, part)."""

    labels: list[Hashable] | None  # None: everyone together
    name: str
    cells: Cells
    n_observed: np.ndarray  # rows of positive weight
    n_effective: np.ndarray  # Kish's size of the observed units under the weights w / pi
    observed_range: np.ndarray  # lowest or highest, outcome, part

    def __len__(self) -> int:
        return self.cells.blocks.n_subgroups


class Analysis:
    def __init__(
        self,
        sample: Sample,
        folds: list[Fold],
        outcome: HeldOut,
        observation: HeldOut,
        min_probability: str | float,
    ) -> None:
        self.sample, self.outcomes, self.folds = sample, sample.outcomes, folds
        self.outcome, self.observation = outcome, observation
        self.floor = np.array([self._floor(min_probability, o) for o in self.outcomes.observed])
        self.inverse = np.array([self._inverse(p) for p in range(len(self.floor))])
        self.contributions = np.empty_like(outcome.predictions)  # outcome, repeat, row
        for j in range(len(self.outcomes)):
            self.contributions[j] = contributions(*self.parts(j))

    def parts(self, outcome: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """An outcome's values by row, with its predictions and ``R / pi`` by repeat and row."""
        inverse = self.inverse[self.outcomes.pattern[outcome]]
        return self.outcomes.values[outcome], self.outcome.predictions[outcome], inverse

    @cached_property
    def clipped(self) -> np.ndarray:
        """By pattern and row: whether the probability fell below the floor in any repeat."""
        return self.observation.predictions.min(axis=1) < self.floor[:, None]

    @cached_property
    def everyone(self) -> Subgroups:
        return self._divide(None, "", Cells(self.sample.design))

    @cached_property
    def overall(self) -> Means:
        return self.means(self.everyone)

    def variance_shares(self, outcome: int) -> np.ndarray:
        """Each independent unit's share in the variance of an outcome's mean."""
        squares = self.overall._estimates.scores.base[outcome, 0] ** 2
        varies = np.ptp(self.everyone.observed_range[:, outcome]) > 0
        return squares / squares.sum() if varies and squares.any() else np.zeros_like(squares)

    def subgroups(self, by: Any) -> Subgroups:
        if by is None:
            return self.everyone
        check_aligned(self.sample.indexes | pandas_indexes(by=by))
        labels, name = read_subgroups(by, self.sample.n_rows), getattr(by, "name", None)
        name = repr(name) if isinstance(name, str) and name else "the subgroup variable"
        return self._divide(labels.names.tolist(), name, Cells(self.sample.design, labels.codes))

    def means(self, subgroups: Subgroups) -> Means:
        return self.means_of(self.contributions, subgroups)

    def means_of(
        self,
        columns: Iterable[np.ndarray],
        subgroups: Subgroups,
        variants: tuple[str, Sequence[Hashable]] | None = None,
        mixing: np.ndarray | None = None,
        *,
        in_range: np.ndarray | bool = True,
        modelled: bool = True,
    ) -> Means:
        """Labelled means of any contributions, as `weighted_means` takes them.

        `variants` names the mixtures. `in_range` says, by outcome and variant, if a proportion is
        still one. A `modelled` mean is NaN in a subgroup with no observed outcome.
        """
        levels = {"outcome": self.outcomes.names} | dict([variants] if variants else [])
        if subgroups.labels is not None:
            levels["subgroup"] = subgroups.labels
        shape = (len(self.outcomes), len(variants[1]) if variants else 1, len(subgroups))
        if np.prod(shape) > MOST_RESULTS:
            raise ValueError(f"That is {np.prod(shape):,} means; the limit is {MOST_RESULTS:,}.")
        if len(self.outcomes) == 1 and len(levels) > 1:
            del levels["outcome"]

        def by_result(values: np.ndarray) -> np.ndarray:
            return np.broadcast_to(values, shape).ravel()

        pattern = self.outcomes.pattern
        empty = (
            subgroups.n_observed[pattern, None] == 0 if modelled else subgroups.cells.n_units == 0
        )
        estimates = weighted_means(columns, subgroups.cells, len(self.outcomes), mixing)
        estimates = estimates.without(by_result(empty))
        limits = np.where(in_range, self.outcomes.two_values.T[..., None], np.nan)[..., None]
        facts = {
            "n_effective": by_result(subgroups.n_effective[pattern, None]),
            "lowest": by_result(limits[0]),
            "highest": by_result(limits[1]),
            "one_valued": by_result(np.equal(*subgroups.observed_range)[:, None]),
        }
        return Means(estimates, _labels(levels), list(levels), facts)

    def _floor(self, min_probability: str | float, observed: np.ndarray) -> float:
        if not isinstance(min_probability, str):
            return float(min_probability)
        known = self.outcomes.known_probability is not None
        return 0.0 if known else automatic_floor(int(observed.sum()), len(observed))

    def _inverse(self, pattern: int) -> np.ndarray:
        observed, floor = self.outcomes.observed[pattern], self.floor[pattern]
        probability = self.observation.predictions[pattern]
        if not floor and (n_zero := np.sum(observed & (probability <= 0).any(axis=0))):
            raise ValueError(
                f"observation_model gave a probability of zero to {n_zero:,} observed rows, whose "
                "weight is then infinite. Use min_probability='auto', or a smoother classifier."
            )
        return inverse_probability(observed, probability, floor)

    def _divide(self, labels: list[Hashable] | None, name: str, cells: Cells) -> Subgroups:
        total, counts = cells.blocks.total, self.sample.design.weight > 0
        n_observed = [cells.reduce(np.add, seen & counts) for seen in self.outcomes.observed]
        weights = (cells.shares_of(inverse.mean(axis=0)) for inverse in self.inverse)
        n_effective = [total(w) ** 2 / np.maximum(total(w * w), 1e-300) for w in weights]
        counted = (
            self.outcomes.values if counts.all() else np.where(counts, self.outcomes.values, np.nan)
        )
        observed_range = np.array(
            [[cells.reduce(end, y, np.nan) for y in counted] for end in (np.fmin, np.fmax)]
        )
        return Subgroups(
            labels, name, cells, np.array(n_observed), np.array(n_effective), observed_range
        )


def _labels(levels: dict[str, Any]) -> list[Hashable]:
    return list(product(*levels.values()) if len(levels) > 1 else next(iter(levels.values())))
