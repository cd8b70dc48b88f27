"""Each independent unit's part in the error of each result, and the sums of their powers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array, kron

from sklearn_aipw._stats.blocks import Blocks
from sklearn_aipw._stats.on_demand import Arrays, OnDemand
from sklearn_aipw._stats.scaling import unit_for

# A covariance matrix is filled in strips of this many entries, 8 MB, so it needs no second copy.
_ENTRIES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class PowerSums:
    """By result: the sum over the units of their scores squared, and cubed."""

    scale: np.ndarray  # what the scores were divided by first; 0 if they are all 0
    squares: np.ndarray
    cubes: np.ndarray


@dataclass(frozen=True)
class Scores:
    """The scores ``U`` of results that are ordered by panel, then mixture, then subgroup.

    A *panel* holds the scores of one or two base columns of contributions, and a *mixture* is a
    weighted sum of those. The contributions under a shift ``d`` are ``D + d (1 - R)``, so any
    number of shifts of one outcome are mixtures of one panel.
    """

    panels: Arrays  # each: base column, pair
    mixing: np.ndarray  # mixture, base column
    blocks: Blocks

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of panels, mixtures and subgroups."""
        return len(self.panels), len(self.mixing), self.blocks.n_subgroups

    @cached_property
    def power_sums(self) -> PowerSums:
        """The powers of a mixture are expanded, so that no mixture's scores are formed."""
        scales = []
        squares = []
        cubes = []
        for panel in self.panels:
            # m: mixture; a, b, c: base columns; g: subgroup
            base, base_scale = self._normalised(panel)
            w = self.mixing[:, :, None] * base_scale
            scale = np.abs(w).max(axis=1)
            w /= np.where(scale > 0, scale, 1)[:, None]

            twos = base[:, None] * base
            threes = twos[:, :, None] * base
            scales.append(scale)
            squares.append(np.einsum("mag,mbg,abg->mg", w, w, self.blocks.total(twos)))
            cubes.append(np.einsum("mag,mbg,mcg,abcg->mg", w, w, w, self.blocks.total(threes)))
        return PowerSums(np.ravel(scales), np.maximum(np.ravel(squares), 0), np.ravel(cubes))

    def _normalised(self, panel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores at a size near 1, and by base column and subgroup their scale."""
        largest = self.blocks.largest(np.abs(panel))
        unit = unit_for(largest)
        return panel / self.blocks.spread(unit), np.where(largest > 0, unit, 0)

    def cross_products(self, divisor: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """For every two results, the sum over the units of the product of their scores.

        Each result's scores are first divided by its `divisor`. The matrix comes in strips of rows.
        """
        n_panels, _, n_subgroups = self.shape
        n_base = self.mixing.shape[1]
        by_panel = np.empty((n_panels, n_base, len(self.blocks.owner)))
        base_scale = np.empty((n_panels, n_base, n_subgroups))
        for position, panel in enumerate(self.panels):
            by_panel[position], base_scale[position] = self._normalised(panel)
        base = by_panel.reshape(n_panels * n_base, -1)

        mixing_of_panel = kron(self.mixing, eye_array(n_subgroups))
        mixing = kron(eye_array(n_panels), mixing_of_panel, format="csr")
        mixing = csr_array(diags_array(1 / divisor) @ (mixing @ diags_array(base_scale.ravel())))

        table = base if n_subgroups == 1 else self._by_owner(base)
        transposed = table.T if n_subgroups == 1 else csr_array(table.T)
        for rows in strips(len(divisor)):
            used = np.unique(mixing[rows].indices)
            products = table[used] @ transposed
            if n_subgroups > 1:
                products = products.toarray()
            yield rows, mixing[rows][:, used] @ (mixing @ products.T).T

    def _by_owner(self, base: np.ndarray) -> csr_array:
        """A sparse table with a row for each base column and subgroup, and a column by owner."""
        row_lengths = np.tile(np.diff(self.blocks.starts), len(base))
        row_starts = np.r_[0, row_lengths.cumsum()]
        owners = np.tile(self.blocks.owner, len(base))
        return csr_array((base.ravel(), owners, row_starts))

    def of_combination(self, coefficients: np.ndarray) -> np.ndarray:
        """By owner: the scores of the sum of the results, each times its coefficient."""
        total = np.zeros(self.blocks.n_owners)
        by_panel = coefficients.reshape(self.shape)
        for position in np.flatnonzero(by_panel.any(axis=(1, 2))).tolist():
            panel = self.panels[position]
            on_base = by_panel[position].T @ self.mixing  # subgroup, base column
            for subgroup in np.flatnonzero(on_base.any(axis=1)).tolist():
                span = self.blocks.span(subgroup)
                total[self.blocks.owner[span]] += on_base[subgroup] @ panel[:, span]
        return total

    def combine(self, coefficients: np.ndarray) -> "Scores":
        """The scores of linear combinations. `coefficients` is by combination and result."""
        panels = OnDemand(partial(self._panel_of_combination, coefficients), len(coefficients))
        return Scores(panels, np.ones((1, 1)), Blocks.whole(self.blocks.n_owners))

    def _panel_of_combination(self, coefficients: np.ndarray, position: int) -> np.ndarray:
        return self.of_combination(coefficients[position])[None]

    def split_by(self, stratum: np.ndarray) -> tuple["Scores", "Scores"]:
        """The scores between the strata and those within them.

        A stratum of ``n`` units has the score ``sum(U) / sqrt(n)``. Its square is what centring
        the units' scores on their stratum takes from the sum of their squares.
        """
        split = _StrataSplit(self, *self.blocks.within(stratum), np.bincount(stratum))
        n_panels = len(self.panels)
        between = Scores(OnDemand(split.between, n_panels), self.mixing, split.strata)
        within = Scores(OnDemand(split.within, n_panels), self.mixing, self.blocks)
        return between, within


def strips(n_results: int) -> Iterator[slice]:
    """The rows of a square matrix, a few at a time."""
    n_rows = max(_ENTRIES_AT_ONCE // n_results, 1)
    for first in range(0, n_results, n_rows):
        yield slice(first, min(first + n_rows, n_results))


@dataclass(frozen=True)
class _StrataSplit:
    scores: Scores
    strata: Blocks  # the (subgroup, stratum) pairs
    of_pair: np.ndarray  # for each (subgroup, unit) pair, its position among those
    n_units: np.ndarray  # by stratum

    def between(self, position: int) -> np.ndarray:
        totals = self._totals(self.scores.panels[position])
        return totals / np.sqrt(self.n_units[self.strata.owner])

    def within(self, position: int) -> np.ndarray:
        panel = self.scores.panels[position]
        means = self._totals(panel) / np.bincount(self.of_pair)
        return panel - means[:, self.of_pair]

    def _totals(self, panel: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(self.of_pair, column) for column in panel])
