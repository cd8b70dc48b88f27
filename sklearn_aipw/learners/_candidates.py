"""A cheap screen of thousands of products, for the few that deserve an exact test.

A strength is a squared score statistic: about 1 for a term that explains nothing.
"""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ._basis import ABOVE, BELOW, BUMP, LINE, SWING, Factor, Product, all_pairs, multiply
from ._fit import Fit

MAX_ACTIVE = 10  # variables that may enter products in one round
MAX_ORDER = 4
N_LEADS = 10
CUT_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


class Candidates:
    """Proposes products for a fit, and says how strong each must be."""

    def __init__(self, fit: Fit, smooth: np.ndarray, binary: np.ndarray) -> None:
        self.fit, self.smooth, self.binary = fit, smooth, binary
        self.order = fit.variables.argsort(axis=1)
        self.sorted = np.take_along_axis(fit.variables, self.order, axis=1)
        self.can_cut = (self.sorted[:, 1:] > self.sorted[:, :-1]) & smooth[:, None]
        self.grid = self.sorted[:, (CUT_QUANTILES * self.order.shape[1]).astype(int)].tolist()
        self.variable_cost = 2 * math.log(len(smooth))
        self.used_cuts: set[tuple[int, float]] = set()

    def cut_after(self, variable: int, rank: int) -> float:
        return float(self.sorted[variable, rank] + self.sorted[variable, rank + 1]) / 2

    def cost(self, product: Product) -> float:
        """Return the strength needed: about twice the log of the number of rivals."""
        costs = sorted(map(self._factor_cost, product))
        return 3 + sum(costs[-2:]) + 2 * abs(len(costs) - 2)

    def _factor_cost(self, factor: Factor) -> float:
        j, kind, cut = factor
        if kind == LINE or self.binary[j] or (factor.is_step and (j, cut) in self.used_cuts):
            return self.variable_cost
        return self.variable_cost + (5 if factor.is_step else 2)

    def shortlist(self) -> list[Product]:
        """Return single steps, triples of lines, and extensions of a product by one factor."""
        basis = self.fit.basis
        self.used_cuts = {(f.variable, f.cut) for p in basis.products for f in p if f.is_step}
        ranks, strength = self._best_cuts()
        active = self.active_variables(strength)
        cuts = {j: self.cut_after(j, ranks[j]) for j in active if self.smooth[j]}
        # A curve absorbs most of a step, and hides it from the screen.
        curved = basis.curved
        found: list[Product] = [
            (Factor(j, ABOVE, cut),) for j, cut in cuts.items() if j in curved or strength[j] > 6
        ]
        found += self._triples(active)
        found += self._extensions([f for j in active for f in self._factors(j, cuts.get(j))])
        return [product for product in dict.fromkeys(found) if product not in basis.products]

    def active_variables(self, cut_strength: np.ndarray | float = 0.0) -> list[int]:
        """Return the variables with the most sign of mattering, alone or in a pair."""
        fit, eligible = self.fit, np.flatnonzero(self.smooth | self.binary)
        if len(eligible) <= MAX_ACTIVE:
            return eligible.tolist()
        residual, spread = fit.scores()
        squares = fit.variables**2
        paired = ((fit.variables * residual) @ fit.variables.T) ** 2
        paired /= (squares * spread) @ squares.T + 1e-6 * fit.noise
        merit = fit.posterior.coef[1 : fit.basis.first_block] ** 2 * (squares @ spread)
        merit /= fit.noise**2
        merit += np.maximum(paired.max(axis=1) - self.variable_cost, 0)
        merit += np.maximum(cut_strength - 4, 0)
        merit[fit.basis.curved] += 10
        merit[[factor.variable for product in fit.basis.products for factor in product]] += 20
        return sorted(eligible[(-merit[eligible]).argsort(kind="stable")[:MAX_ACTIVE]].tolist())

    def _best_cuts(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the rank after which each variable best splits the residuals, and how well."""
        residual, spread = self.fit.scores()
        score = residual[self.order].cumsum(axis=1)[:, :-1]
        below, whole = spread[self.order].cumsum(axis=1)[:, :-1], spread.sum()
        strength = self.can_cut * score**2 / (below * (1 - below / whole) + 0.01 * whole)
        return strength.argmax(axis=1), strength.max(axis=1)

    def _factors(self, j: int, best_cut: float | None) -> list[Factor]:
        if best_cut is None:
            return [self._plain(j)]
        cuts = sorted({best_cut, *self.grid[j], *(cut for i, cut in self.used_cuts if i == j)})
        return [Factor(j, kind) for kind in (LINE, BUMP, SWING)] + [
            Factor(j, ABOVE, cut) for cut in cuts
        ]

    def _plain(self, j: int) -> Factor:
        return Factor(j, ABOVE if self.binary[j] else LINE)

    def _triples(self, active: list[int]) -> list[Product]:
        """Return the best products of three variables, of which no two need matter."""
        if len(active) < 3:
            return []
        residual, spread = self.fit.scores()
        x = self.fit.variables[active]
        pairs = all_pairs(x)
        strength = (pairs @ (x * residual).T) ** 2
        strength /= pairs**2 @ (x**2 * spread).T + 1e-6 * self.fit.noise
        last, middle = np.tril_indices(len(x), -1)
        strength[middle[:, None] <= np.arange(len(x))] = 0
        return [
            tuple(self._plain(active[i]) for i in (first, middle[pair], last[pair]))
            for pair, first in _strongest(strength - 8, 2)
        ]

    def _stems(self) -> list[Product]:
        """Return the products in the model, each less one factor, and pairs of their steps."""
        products = self.fit.basis.products
        steps = sorted({factor for product in products for factor in product if factor.is_step})
        stems = [product for product in products if len(product) < MAX_ORDER]
        stems += [p[:i] + p[i + 1 :] for p in products if len(p) > 1 for i in range(len(p))]
        return list(dict.fromkeys([*stems, *combinations(steps[:8], 2)]))

    def _extensions(self, factors: list[Factor]) -> Iterator[Product]:
        """Yield the best products of a factor or a stem with one more factor."""
        k, parents = len(factors), [(factor,) for factor in factors] + self._stems()
        costs = np.array([max(map(self._factor_cost, parent)) for parent in parents])
        # The screen understates a strength, so it asks for only part of the cost.
        gain = self._strengths(parents, k) - 0.6 * (3 + costs[:, None] + costs[:k])
        owner = np.array([factor.variable for factor in factors])
        gain[:k][owner[:, None] >= owner] = 0
        for i, j in _varied_leads(gain, parents, owner):
            firsts = [(side,) for side in _sides(factors[i])] if i < k else [parents[i]]
            yield from (tuple(sorted((*p, side))) for p in firsts for side in _sides(factors[j]))
            for part in (parents[i], parents[j]):
                if len(part) > 1 or (part[0].is_step and self.smooth[part[0].variable]):
                    yield part

    def _strengths(self, parents: list[Product], k: int) -> np.ndarray:
        """Score each parent times each of the first `k`, beyond what the parent explains alone."""
        fit = self.fit
        residual, spread = fit.scores()
        values = multiply(parents, fit.variables)
        factors, stems = values[:k], values[k:]
        factors -= (factors @ (fit.curvature / fit.curvature.sum()).astype("f4"))[:, None]
        score = values @ (factors * residual).T
        mass = values**2 * spread
        information = mass @ (factors**2).T
        guard = 1e-3 * information + 1e-6 * fit.noise
        overlap = mass[k:] @ factors.T
        within = overlap / (mass[k:].sum(axis=1, keepdims=True) + 1e-20)
        score[k:] -= within * (stems @ residual)[:, None]
        information[k:] -= within * overlap
        return score**2 / (information + guard)


def _varied_leads(
    gain: np.ndarray, parents: list[Product], owner: np.ndarray
) -> list[tuple[int, int]]:
    """Return the best (parent, factor) positions, at most three for one set of variables."""
    starts = np.flatnonzero(np.diff(owner, prepend=-1))
    best = np.maximum.reduceat(gain, starts, axis=1)
    seen: Counter[frozenset[int]] = Counter()
    leads = []
    for i, group in _strongest(best, 6 * N_LEADS):
        start = starts[group]
        variables = frozenset([owner[start], *(factor.variable for factor in parents[i])])
        seen[variables] += 1
        if seen[variables] <= 3:
            leads.append((i, start + (gain[i, start:] == best[i, group]).argmax()))
        if len(leads) == N_LEADS:
            break
    return leads


def _strongest(gain: np.ndarray, limit: int) -> list[tuple[int, int]]:
    """Return the rows and columns of the largest positive entries, largest first."""
    positive = np.flatnonzero(gain > 0)
    ranked = positive[(-gain.flat[positive]).argsort(kind="stable")[:limit]]
    return [divmod(position, gain.shape[1]) for position in ranked.tolist()]


def _sides(factor: Factor) -> list[Factor]:
    return [factor, factor._replace(kind=BELOW)] if factor.is_step else [factor]
