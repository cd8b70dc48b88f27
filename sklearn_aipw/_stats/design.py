"""Who counts for how much, and which rows are independent of which."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array


@dataclass(frozen=True)
class Design:
    """Row weights, and the independent units: clusters, or else people, or else rows."""

    weight: np.ndarray  # by row
    unit: np.ndarray  # by row, numbered from 0
    stratum: np.ndarray | None = None  # by unit, numbered from 0


@dataclass(frozen=True)
class Blocks:
    """The (subgroup, owner) pairs that occur, in order of subgroup. Owners are units or strata."""

    owner: np.ndarray
    starts: np.ndarray  # subgroup g has the pairs from starts[g] up to starts[g + 1]
    n_owners: int

    @classmethod
    def of(cls, subgroup: np.ndarray, owner: np.ndarray) -> tuple["Blocks", np.ndarray]:
        """The distinct pairs, and the position among them of each pair given."""
        n_owners, n_subgroups = int(owner.max()) + 1, int(subgroup.max()) + 1
        if n_subgroups == 1:
            return cls.whole(n_owners), owner
        pairs, position = np.unique(subgroup * n_owners + owner, return_inverse=True)
        starts = np.searchsorted(pairs, np.arange(n_subgroups + 1) * n_owners)
        return cls(pairs % n_owners, starts, n_owners), position

    @classmethod
    def whole(cls, n_owners: int) -> "Blocks":
        return cls(np.arange(n_owners), np.array([0, n_owners]), n_owners)

    @property
    def n_subgroups(self) -> int:
        return len(self.starts) - 1

    def within(self, parent: np.ndarray) -> tuple["Blocks", np.ndarray]:
        """As `of`, with each owner replaced by its parent."""
        return Blocks.of(self.spread(np.arange(self.n_subgroups)), parent[self.owner])

    def span(self, subgroup: int) -> slice:
        return slice(self.starts[subgroup], self.starts[subgroup + 1])

    def total(self, values: np.ndarray) -> np.ndarray:
        """From a value per pair to a sum per subgroup."""
        return np.add.reduceat(values, self.starts[:-1], axis=-1, dtype=float)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From a value per subgroup to a value per pair."""
        return np.repeat(values, np.diff(self.starts), axis=-1)


class Cells:
    """The rows of one unit in one subgroup form a cell. No table of units by subgroups is made."""

    def __init__(self, design: Design, subgroup: np.ndarray | None = None) -> None:
        self.design = design
        self.subgroup = np.zeros_like(design.unit) if subgroup is None else subgroup
        self.blocks, self.of_row = Blocks.of(self.subgroup, design.unit)
        weight = np.bincount(self.of_row, design.weight)
        self.total_weight = self.blocks.total(weight)
        divisor = np.where(self.total_weight > 0, self.total_weight, 1)
        self.row_share = design.weight / divisor[self.subgroup]
        self.share = weight / self.blocks.spread(divisor)
        self.n_units = self.blocks.total(weight > 0)

    def shares_of(self, values: np.ndarray) -> np.ndarray:
        """Each cell's part of its subgroup's weighted mean of a value per row."""
        return np.bincount(self.of_row, self.row_share * values)

    def reduce(self, operation: np.ufunc, values: np.ndarray, start: float = 0) -> np.ndarray:
        """Each subgroup's sum, or minimum and so on, of a value per row."""
        reduced = np.full(self.blocks.n_subgroups, float(start))
        if len(reduced) == 1:
            return operation(reduced, operation.reduce(values))
        operation.at(reduced, self.subgroup, np.asarray(values, dtype=float))
        return reduced

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each subgroup's weighted mean of a value per row."""
        return self.reduce(np.add, self.row_share * values)

    @cached_property
    def inflation(self) -> np.ndarray:
        """What a cell's score is multiplied by, to undo the shrinkage that centring causes."""
        if self.design.stratum is None:
            return 1 / np.sqrt(np.where(self.share < 1, 1 - self.share, np.inf))
        size = np.bincount(self.design.stratum)[self.design.stratum[self.blocks.owner]]
        return np.sqrt(size / (size - 1))

    @cached_property
    def degrees_of_freedom(self) -> np.ndarray:
        """Of each subgroup's mean: Satterthwaite's, or with strata, units minus strata."""
        total = self.blocks.total
        if self.design.stratum is None:
            q = (self.share * self.inflation) ** 2
            inverse = total(self.share**2) + total(q) ** 2 - total(q**2)
            degrees = 1 / np.where(inverse > 0, inverse, 1)
        else:
            blocks, of_cell = self.blocks.within(self.design.stratum)
            degrees = self.n_units - blocks.total(np.bincount(of_cell, self.share) > 0)
        return np.where(self.n_units > 1, np.maximum(degrees, 1), np.nan)

    def contrast_degrees_of_freedom(self, subgroups: Sequence[int], c: np.ndarray) -> float:
        """Of the sum of means in these subgroups, each times its coefficient in `c`."""
        positions = [np.r_[self.blocks.span(g)] for g in subgroups]
        cell = np.concatenate(positions)
        term = np.repeat(np.arange(len(c)), [len(p) for p in positions])
        unit, h = self.blocks.owner[cell], self.share[cell]
        if self.design.stratum is not None:
            units = np.unique(unit[h > 0])
            return max(len(units) - len(np.unique(self.design.stratum[units])), 1)
        a = (c / np.sqrt(self.total_weight[list(subgroups)]))[term] * self.inflation[cell]
        # The traces of P = diag(d) - G G' and of its square, without forming P.
        d, g = np.bincount(unit, a**2 * h), coo_array((a * h, (unit, term))).tocsr()
        g_squared = np.bincount(unit, (a * h) ** 2)
        trace_of_square = d @ d - 2 * d @ g_squared + np.sum((g.T @ g).data ** 2)
        return (d.sum() - g_squared.sum()) ** 2 / trace_of_square
