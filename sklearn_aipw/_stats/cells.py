"""Weighted means of subgroups, split into the parts that each independent unit supplies."""

from functools import cached_property

import numpy as np

from sklearn_aipw._stats.blocks import Blocks
from sklearn_aipw._stats.design import Design


class Cells:
    """The rows of one unit in one subgroup form a cell.

    Attributes
    ----------
    subgroup, of_row : ndarray
        By row: its subgroup and its cell, numbered from 0.
    blocks : Blocks
        The subgroup and the unit of each cell.
    row_share, share : ndarray
        Each row's and each cell's share of its subgroup's weight. A cell's is its leverage, ``h``.
    total_weight, n_units : ndarray
        By subgroup: its weight, and the number of units that have some of it.
    """

    def __init__(self, design: Design, subgroup: np.ndarray | None = None) -> None:
        if subgroup is None:
            subgroup = np.zeros_like(design.unit)
        self.design = design
        self.subgroup = subgroup
        self.blocks, self.of_row = Blocks.of(subgroup, design.unit)

        cell_weight = np.bincount(self.of_row, design.weight)
        self.total_weight = self.blocks.total(cell_weight)
        self.n_units = self.blocks.total(cell_weight > 0)

        divisor = np.where(self.total_weight > 0, self.total_weight, 1)
        self.row_share = design.weight / divisor[subgroup]
        self.share = cell_weight / self.blocks.spread(divisor)

    @property
    def n_subgroups(self) -> int:
        return self.blocks.n_subgroups

    @cached_property
    def typical_row(self) -> np.ndarray:
        """By subgroup: the first of its rows that have the most weight."""
        if self.n_subgroups == 1:
            return np.argmax(self.row_share, keepdims=True)
        most = self.reduce(np.maximum, self.row_share)
        rows = np.flatnonzero(self.row_share == most[self.subgroup])
        first = np.full(self.n_subgroups, len(self.subgroup))
        np.minimum.at(first, self.subgroup[rows], rows)
        return first

    def by_row(self, by_subgroup: np.ndarray) -> np.ndarray:
        """Each row's entry, or the only entry, which broadcasts over the rows."""
        if self.n_subgroups == 1:
            return by_subgroup
        return by_subgroup[self.subgroup]

    def shares_of(self, values: np.ndarray) -> np.ndarray:
        """Each cell's part of its subgroup's weighted mean of a value by row."""
        return np.bincount(self.of_row, self.row_share * values)

    def reduce(self, operation: np.ufunc, values: np.ndarray, start: float = 0) -> np.ndarray:
        """Each subgroup's sum, or minimum and so on, of a value by row."""
        reduced = np.full(self.n_subgroups, float(start))
        if self.n_subgroups == 1:
            return operation(reduced, operation.reduce(values))
        operation.at(reduced, self.subgroup, np.asarray(values, dtype=float))
        return reduced

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each subgroup's weighted mean of a value by row."""
        return self.reduce(np.add, self.row_share * values)

    def effective_size(self, inverse: np.ndarray) -> np.ndarray:
        """Kish's number of units in each subgroup, with each row's weight times `inverse`.

        It is ``sum(v)**2 / sum(v**2)`` over the units' weights ``v``: the size of an unweighted
        sample whose mean would be as precise. It is 0 where no unit has any weight.

        References
        ----------
        Kish (1965). Survey Sampling. Wiley.
        """
        weight = self.shares_of(inverse)
        total = self.blocks.total(weight)
        squares = self.blocks.total(weight**2)
        return total**2 / np.where(squares > 0, squares, 1)

    @cached_property
    def inflation(self) -> np.ndarray:
        """What a cell's score is multiplied by, to undo the shrinkage that centring causes.

        Without strata it is ``1 / sqrt(1 - h)``, which gives the CR2 variance. In a stratum of
        ``n`` units it is ``sqrt(n / (n - 1))``, as for sampling with replacement.

        References
        ----------
        Bell and McCaffrey (2002). Bias reduction in standard errors for linear regression with
        multi-stage samples. Survey Methodology 28, 169-181.
        """
        stratum = self.design.stratum
        if stratum is None:
            # A unit that is the whole of its subgroup has a score of zero, which stays zero.
            rest = np.where(self.share < 1, 1 - self.share, np.inf)
            return 1 / np.sqrt(rest)
        stratum_size = np.bincount(stratum)
        n = stratum_size[stratum[self.blocks.owner]]
        return np.sqrt(n / (n - 1))
