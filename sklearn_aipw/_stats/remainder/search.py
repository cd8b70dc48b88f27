"""Find the divisions whose pair statistics stand out."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from sklearn_aipw._stats.remainder.grid import Cut, Division, Grid
from sklearn_aipw._stats.remainder.pairs import PairStatistic, Residuals, pair_statistics

# Two divisions can have the same cells. Rounding keeps their order free of the outcome's units.
TIE_DIGITS = 6

_MOST_CROSSED = 14  # columns, which make 91 pairs
_N_ROUNDS = 2
_N_PARENTS = 3  # divisions made finer in each round

# A large table is searched on a sample: this many rows, or one row in so many if that is more.
_ALWAYS_SEARCHED = 100_000
_ONE_IN = 8


def rows_to_search(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    size = max(_ALWAYS_SEARCHED, len(rows) // _ONE_IN)
    if len(rows) <= size:
        return rows
    return np.sort(rng.choice(rows, size, replace=False))


class Search:
    """Starts with every cut of each column, and the coarsest cuts of each two."""

    def __init__(self, grid: Grid, residuals: Residuals) -> None:
        self.grid = grid
        self.residuals = residuals
        self.statistics: dict[Division, PairStatistic] = {}
        cuts = [cut for column in range(len(grid.columns)) for cut in grid.cuts(column)]
        self._try((cut,) for cut in cuts)

        coarsest = [cut for cut in cuts if cut.fineness == 0]
        if len(coarsest) > _MOST_CROSSED:
            coarsest.sort(key=self._relevance, reverse=True)
        self._crossed = sorted(coarsest[:_MOST_CROSSED])
        self._try(combinations(self._crossed, 2))
        self.simple = set(self.statistics)

    def strongest(self) -> list[Division]:
        """The divisions tried, from the largest ``|z|`` down."""
        strength = {d: round(abs(each.z), TIE_DIGITS) for d, each in self.statistics.items()}
        return sorted(strength, key=lambda division: -strength[division])

    def refine(self) -> None:
        """Try finer forms of the strongest divisions, and then of those, and so on."""
        refined: set[Division] = set()
        for _ in range(_N_ROUNDS):
            parents = [each for each in self.strongest() if each not in refined][:_N_PARENTS]
            refined.update(parents)
            self._try(child for parent in parents for child in self._children(parent))

    def _relevance(self, cut: Cut) -> float:
        """How far a cut's chi-squares for the two responses exceed their degrees of freedom."""
        cell = self.grid.cells((cut,))
        excess = 0.0
        for response in self.residuals.responses:
            squares = np.bincount(cell, response**2)
            totals = np.bincount(cell, response)[squares > 0]
            excess += np.sum(totals**2 / squares[squares > 0] - 1)
        return excess

    def _children(self, parent: Division) -> Iterator[Division]:
        """With one more column, or with one of its own cut more finely."""
        columns = {cut.column for cut in parent}
        for cut in self._crossed:
            if cut.column not in columns:
                yield tuple(sorted([*parent, cut]))
        for position, cut in enumerate(parent):
            finer = Cut(cut.column, cut.fineness + 1)
            if finer in self.grid.cuts(cut.column):
                yield (*parent[:position], finer, *parent[position + 1 :])

    def _try(self, divisions: Iterable[Division]) -> None:
        new = [each for each in dict.fromkeys(divisions) if each not in self.statistics]
        statistics = pair_statistics(map(self.grid.cells, new), self.residuals)
        self.statistics.update(zip(new, statistics, strict=True))
