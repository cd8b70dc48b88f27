"""The one variance routine: from columns of contributions to means with their uncertainty.

Outcomes, shifts, bounds, subgroups and contrasts all come through `weighted_means`. For each
outcome it takes a few *base* columns, and a matrix that mixes them into the columns wanted, so a
hundred shifts cost two columns. Results are ordered by outcome, then mixture, then subgroup.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, eye_array, kron

from sklearn_aipw._stats.design import Blocks, Cells

_CHUNK = 2**16  # scores mixed at a time: they stay in the processor's cache


@dataclass(frozen=True)
class Scores:
    """Each independent owner's part in the error of each result."""

    base: np.ndarray  # outcome, base column, pair
    mixing: np.ndarray  # mixture, base column
    blocks: Blocks

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.base), len(self.mixing), self.blocks.n_subgroups

    @cached_property
    def power_sums(self) -> np.ndarray:
        """Each result's sums of squares and of cubes."""
        sums = np.zeros((2, *self.shape))
        step = max(_CHUNK // (len(self.base) * len(self.mixing)), 256)
        for subgroup in range(self.blocks.n_subgroups):
            base = self.base[..., self.blocks.span(subgroup)]
            for start in range(0, base.shape[-1], step):
                u = self.mixing @ base[..., start : start + step]
                sums[..., subgroup] += np.vecdot(u, u), np.vecdot(u * u, u)
        return sums.reshape(2, -1)

    def cross_products(self) -> np.ndarray:
        """The sums of products for every two results."""
        (n_outcomes, _, n_subgroups), blocks = self.shape, self.blocks
        base = self.base.reshape(-1, self.base.shape[-1])
        if n_subgroups == 1:
            products = base @ base.T
        else:
            starts = np.r_[0, np.tile(np.diff(blocks.starts), len(base)).cumsum()]
            table = csr_array((base.ravel(), np.tile(blocks.owner, len(base)), starts))
            products = (table @ table.T).toarray()
        mixing = kron(eye_array(n_outcomes), kron(self.mixing, eye_array(n_subgroups)), "csr")
        return mixing @ (mixing @ products).T

    def combine(self, results: np.ndarray, coefficients: np.ndarray) -> "Scores":
        """The scores of one linear combination of results."""
        total = np.zeros(self.blocks.n_owners)
        for result, coefficient in zip(results, coefficients, strict=True):
            outcome, mixture, subgroup = np.unravel_index(result, self.shape)
            span = self.blocks.span(int(subgroup))
            scores = self.mixing[mixture] @ self.base[outcome, :, span]
            total[self.blocks.owner[span]] += coefficient * scores
        return Scores(total[None, None], np.ones((1, 1)), Blocks.whole(len(total)))

    def split_by(self, stratum: np.ndarray) -> tuple["Scores", "Scores"]:
        """Scores of the strata, whose squares are what strata explain, and those within them."""
        blocks, position = self.blocks.within(stratum)
        totals = np.apply_along_axis(lambda scores: np.bincount(position, scores), -1, self.base)
        between = totals / np.sqrt(np.bincount(stratum)[blocks.owner])
        within = self.base - (totals / np.bincount(position))[..., position]
        return replace(self, base=between, blocks=blocks), replace(self, base=within)


@dataclass(frozen=True)
class Estimates:
    """Weighted means. One that cannot be estimated is NaN, and leaves the others alone."""

    by_repeat: np.ndarray  # repeat, result
    degrees_of_freedom: np.ndarray  # NaN where there is no variance either
    scores: Scores
    cells: Cells

    @property
    def estimate(self) -> np.ndarray:
        return self.by_repeat.mean(axis=0)

    @property
    def variance(self) -> np.ndarray:
        variance = self.scores.power_sums[0] + np.sum(self._split_scores**2, axis=0)
        if self._strata:
            variance = np.maximum(variance - self._strata[0].power_sums[0], 0)
        return np.where(np.isnan(self.degrees_of_freedom), np.nan, variance)

    @property
    def covariance(self) -> np.ndarray:
        covariance = self.scores.cross_products() + self._split_scores.T @ self._split_scores
        if self._strata:
            covariance -= self._strata[0].cross_products()
        unknown = np.isnan(self.degrees_of_freedom)
        covariance[unknown] = covariance[:, unknown] = np.nan
        return covariance

    @property
    def skewness(self) -> np.ndarray:
        """``sum(U**3) / sum(U**2)**1.5``, within any strata."""
        squares, cubes = (self._strata[1] if self._strata else self.scores).power_sums
        return cubes / np.where(squares > 0, squares, 1) ** 1.5

    @cached_property
    def _strata(self) -> tuple[Scores, Scores] | None:
        stratum = self.cells.design.stratum
        return None if stratum is None else self.scores.split_by(stratum)

    @property
    def _split_scores(self) -> np.ndarray:
        """Scores whose squares sum to ``var(repeat estimates) / n_repeats``."""
        n_repeats = len(self.by_repeat)
        return (self.by_repeat - self.estimate) / np.sqrt(max(n_repeats * (n_repeats - 1), 1))

    def without(self, unknown: np.ndarray) -> "Estimates":
        """The same, with NaN for the marked results."""
        return replace(
            self,
            by_repeat=np.where(unknown, np.nan, self.by_repeat),
            degrees_of_freedom=np.where(unknown, np.nan, self.degrees_of_freedom),
        )

    def contrast(self, results: np.ndarray, coefficients: np.ndarray) -> "Estimates":
        """The sum of the given results, each times its coefficient."""
        degrees = self.degrees_of_freedom[results].min()
        if len(results) > 1 and not np.isnan(degrees):
            subgroups = (results % self.cells.blocks.n_subgroups).tolist()
            degrees = self.cells.contrast_degrees_of_freedom(subgroups, coefficients)
        return Estimates(
            self.by_repeat[:, results] @ coefficients[:, None],
            np.array([degrees], dtype=float),
            self.scores.combine(results, coefficients),
            self.cells,
        )


def weighted_means(
    columns: Iterable[np.ndarray],
    cells: Cells,
    n_outcomes: int = 1,
    mixing: np.ndarray | None = None,
) -> Estimates:
    """Means of the columns, each of shape (repeat, row), given outcome by outcome."""
    mixing = np.ones((1, 1)) if mixing is None else mixing
    shape = (n_outcomes, mixing.shape[1], -1)
    base, means = np.empty((shape[0] * shape[1], len(cells.share))), []
    for scores, column in zip(base, columns, strict=True):
        mean, scores[:] = _mean_and_scores(column, cells)
        means.append(mean)
    by_repeat = mixing @ np.stack(means, axis=1).reshape(len(mean), *shape)
    degrees = np.tile(cells.degrees_of_freedom, n_outcomes * len(mixing))
    unit_scores = Scores(base.reshape(shape), mixing, cells.blocks)
    return Estimates(by_repeat.reshape(len(mean), -1), degrees, unit_scores, cells)


def _mean_and_scores(column: np.ndarray, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """One column's mean by repeat and subgroup, and its score by cell."""
    origin = column[0, np.argmax(cells.row_share)]  # keeps the digits of a far-off outcome
    parts = np.array([cells.shares_of(repeat - origin) for repeat in column])
    means = cells.blocks.total(parts)
    centred = parts.mean(axis=0) - cells.share * cells.blocks.spread(means.mean(axis=0))
    return origin + means, centred * cells.inflation
