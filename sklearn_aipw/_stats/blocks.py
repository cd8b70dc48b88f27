"""A sparse table of subgroups by owners, where the owners are units or strata."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Blocks:
    """The (subgroup, owner) pairs that occur, in order of subgroup.

    A million people in a thousand subgroups make a few million pairs, where a full table would have
    a billion entries. An array "by pair" has these pairs on its last axis.
    """

    owner: np.ndarray  # by pair
    starts: np.ndarray  # subgroup g has the pairs from starts[g] up to starts[g + 1]
    n_owners: int

    @classmethod
    def of(cls, subgroup: np.ndarray, owner: np.ndarray) -> tuple[Self, np.ndarray]:
        """The distinct pairs, and the position among them of each pair given."""
        n_owners = int(owner.max()) + 1
        n_subgroups = int(subgroup.max()) + 1
        if n_subgroups == 1:
            return cls.whole(n_owners), owner
        keys, position = np.unique(subgroup * n_owners + owner, return_inverse=True)
        first_keys = np.arange(n_subgroups + 1) * n_owners
        starts = np.searchsorted(keys, first_keys)
        return cls(keys % n_owners, starts, n_owners), position

    @classmethod
    def whole(cls, n_owners: int) -> Self:
        """One subgroup that holds every owner."""
        return cls(np.arange(n_owners), np.array([0, n_owners]), n_owners)

    @property
    def n_subgroups(self) -> int:
        return len(self.starts) - 1

    def within(self, parent: np.ndarray) -> tuple["Blocks", np.ndarray]:
        """As `of`, with each owner replaced by its parent: a unit by its stratum."""
        subgroup = self.spread(np.arange(self.n_subgroups))
        return Blocks.of(subgroup, parent[self.owner])

    def span(self, subgroup: int) -> slice:
        """Where a subgroup's pairs lie."""
        return slice(self.starts[subgroup], self.starts[subgroup + 1])

    def total(self, values: np.ndarray) -> np.ndarray:
        """From a value by pair to a sum by subgroup."""
        return np.add.reduceat(values, self.starts[:-1], axis=-1, dtype=float)

    def largest(self, values: np.ndarray) -> np.ndarray:
        """From a value by pair to the largest by subgroup."""
        return np.maximum.reduceat(values, self.starts[:-1], axis=-1)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From a value by subgroup to a value by pair."""
        return np.repeat(values, np.diff(self.starts), axis=-1)
