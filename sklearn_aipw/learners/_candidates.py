"""A cheap screen of thousands of products, for the few that deserve an exact test.

A strength is a squared score statistic, as in `Fit.strength`: about 1 for a term that explains
nothing. Products grow one factor at a time from "parents", as in Friedman's MARS. The limits and
bars here only decide what is tested; `_products` decides what enters.

References
----------
Friedman (1991). Multivariate adaptive regression splines. Annals of Statistics 19, 1-67.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ._blocks import all_pairs
from ._costs import BASE_COST, Costs
from ._cuts import Cuts
from ._factors import ABOVE, BUMP, LINE, SWING, Factor, Product, multiply, steps_of, without
from ._fit import Fit

#: Variables that may enter products in one round. The screen's time grows as their square.
MAX_ACTIVE = 10
# A variable's merit, by which the active ones are chosen, is in units of strength.
IDLE_CUT_STRENGTH = 4  # about what the best cut of an idle variable shows, so it earns nothing
CURVE_MERIT = 10  # a curve has absorbed the signal that the residuals would have shown
PRODUCT_MERIT = 20  # so has a product, whose variables are the likeliest to extend it

#: A step by itself is tested from this strength, well short of its cost.
MIN_STEP_STRENGTH = 6
#: Likewise for three lines; and only the best two are tested, as such terms are rare.
MIN_TRIPLE_STRENGTH = 8
MAX_TRIPLES = 2

#: The most factors in a product. Longer ones rest on too few rows.
MAX_ORDER = 4
#: So many of the model's steps are paired to make parents: 28 pairs at most.
MAX_PAIRED_STEPS = 8
#: The screen understates a strength, so it asks for only this part of the cost.
SCREEN_DISCOUNT = 0.6
#: A product that its parent explains almost wholly keeps this share of its variance, since what
#: the subtraction leaves in single precision is rounding error.
MIN_VARIANCE_SHARE = 1e-3
#: Avoids 0 / 0 for a parent that is zero on every row.
EMPTY_PARENT_GUARD = 1e-20

#: A lead is a parent and a factor. Each gives several products to the exact test, which is dear.
MAX_LEADS = 10
#: Without this limit, near copies of the strongest interaction would be the only leads.
MAX_LEADS_PER_VARIABLE_SET = 3
#: How far down the ranking to look for leads that differ.
LEADS_SEARCHED = 6 * MAX_LEADS


class Candidates:
    """Proposes products for a fit, and says how strong each must be.

    Attributes
    ----------
    cuts : Cuts
        Where the variables can be cut.
    costs : Costs
        The strength that a product needs, as of the last shortlist.
    """

    def __init__(self, fit: Fit, smooth: np.ndarray, binary: np.ndarray) -> None:
        self.fit = fit
        self.smooth = smooth
        self.binary = binary
        self.cuts = Cuts(fit.variables, smooth)
        self.costs = Costs(binary)

    def shortlist(self) -> list[Product]:
        """Return single steps, triples of lines, and extensions of a product by one factor."""
        basis = self.fit.basis
        self.costs.note_cuts(basis.products)
        best_gap, cut_strength = self.cuts.best(*self.fit.scores())  # (variable,) each
        active = self.active_variables(cut_strength)

        curved = basis.curved
        found: list[Product] = []
        factors: list[Factor] = []
        for variable in active:
            if not self.smooth[variable]:
                factors.append(self._plain_factor(variable))
                continue
            best_cut = self.cuts.midpoint(variable, best_gap[variable])
            factors += self._smooth_factors(variable, best_cut)
            # A curve absorbs most of a step, and hides it from the screen.
            if variable in curved or cut_strength[variable] > MIN_STEP_STRENGTH:
                step = Factor(variable, ABOVE, best_cut)
                found.append((step,))

        found += self._triples(active)
        found += self._extensions(factors)
        return [product for product in _distinct(found) if product not in basis.products]

    def active_variables(self, cut_strength: np.ndarray | float = 0.0) -> list[int]:
        """Return the variables with the most sign of mattering, in their own order."""
        eligible = np.flatnonzero(self.smooth | self.binary)
        if len(eligible) <= MAX_ACTIVE:
            return eligible.tolist()
        merit = self._merit(cut_strength)
        best_first = (-merit[eligible]).argsort(kind="stable")
        return sorted(eligible[best_first[:MAX_ACTIVE]].tolist())

    def _merit(self, cut_strength: np.ndarray | float) -> np.ndarray:
        """Add up each variable's signs of mattering: as a line, in a pair, cut, or in the model."""
        fit = self.fit
        residual, spread = fit.scores()
        squares = fit.variables**2

        # The line's squared Wald statistic, were the variables uncorrelated.
        slopes = fit.posterior.coef[fit.basis.line_terms]
        merit = slopes**2 * (squares @ spread) / fit.noise**2

        pair_score = (fit.variables * residual) @ fit.variables.T  # (variable, variable)
        pair_variance = (squares * spread) @ squares.T
        pair_strength = pair_score**2 / (pair_variance + fit.guard)
        merit += np.maximum(pair_strength.max(axis=1) - self.costs.of_variable, 0)

        merit += np.maximum(cut_strength - IDLE_CUT_STRENGTH, 0)
        merit[fit.basis.curved] += CURVE_MERIT
        in_products = [factor.variable for product in fit.basis.products for factor in product]
        merit[in_products] += PRODUCT_MERIT  # once, however often a variable is listed
        return merit

    def _plain_factor(self, variable: int) -> Factor:
        """Return the variable as it is: an indicator if it is binary, or else a line."""
        if self.binary[variable]:
            return Factor(variable, ABOVE)
        return Factor(variable, LINE)

    def _smooth_factors(self, variable: int, best_cut: float) -> list[Factor]:
        """Return a variable's shapes, and its steps: the best, the grid's and the model's."""
        in_model = [cut for owner, cut in self.costs.paid_cuts if owner == variable]
        cuts = sorted({best_cut, *self.cuts.grid[variable], *in_model})
        shapes = [Factor(variable, kind) for kind in (LINE, BUMP, SWING)]
        steps = [Factor(variable, ABOVE, cut) for cut in cuts]
        return shapes + steps

    def _triples(self, active: list[int]) -> list[Product]:
        """Return the best products of three variables, of which no two need matter."""
        if len(active) < 3:
            return []
        residual, spread = self.fit.scores()
        x = self.fit.variables[active]  # (active, row)
        pairs = all_pairs(x)  # (pair, row)
        score = pairs @ (x * residual).T  # (pair, active)
        variance = pairs**2 @ (x**2 * spread).T
        strength = score**2 / (variance + self.fit.guard)

        # Count each triple once, as first < middle < last.
        last, middle = np.tril_indices(len(active), -1)  # (pair,) each
        out_of_order = np.arange(len(active)) >= middle[:, None]
        strength[out_of_order] = 0

        triples = []
        for pair, first in _strongest(strength - MIN_TRIPLE_STRENGTH, MAX_TRIPLES):
            members = (active[first], active[middle[pair]], active[last[pair]])
            triples.append(tuple(map(self._plain_factor, members)))
        return triples

    def _stems(self) -> list[Product]:
        """Return the parents that the model offers: its products, their parts, pairs of steps."""
        products = self.fit.basis.products
        stems = [product for product in products if len(product) < MAX_ORDER]
        for product in products:
            if len(product) > 1:
                stems += [without(product, position) for position in range(len(product))]
        steps = sorted(steps_of(products))
        stems += combinations(steps[:MAX_PAIRED_STEPS], 2)
        return _distinct(stems)

    def _extensions(self, factors: list[Factor]) -> Iterator[Product]:
        """Yield the best products of a parent with one more factor.

        The parents are the factors themselves, followed by the stems. `factors` must be in the
        order of their variables.
        """
        n_factors = len(factors)
        singles: list[Product] = [(factor,) for factor in factors]
        parents = singles + self._stems()
        strength = _extension_strengths(self.fit, parents, n_factors)  # (parent, factor)

        parent_cost = np.array([max(map(self.costs.of_factor, parent)) for parent in parents])
        factor_cost = parent_cost[:n_factors]
        cost = BASE_COST + parent_cost[:, None] + factor_cost
        gain = strength - SCREEN_DISCOUNT * cost

        # Count each pair of factors once, and leave out the pairs within one variable.
        owner = np.array([factor.variable for factor in factors])
        gain_of_pairs = gain[:n_factors]  # a view, shaped (factor, factor)
        gain_of_pairs[owner[:, None] >= owner] = 0

        for i, j in _varied_leads(gain, parents, owner):
            # The screen centred the single factors, so it cannot tell a step from its complement.
            versions = [parents[i]]
            if i < n_factors:
                versions = [(side,) for side in factors[i].sides()]
            for parent in versions:
                for side in factors[j].sides():
                    yield tuple(sorted((*parent, side)))
            # The parts compete too, lest the product enter only to stand in for one of them.
            yield from filter(self._can_stand_alone, (parents[i], singles[j]))

    def _can_stand_alone(self, part: Product) -> bool:
        """Say whether a part of a product is more than the lines and curves can supply."""
        if len(part) > 1:
            return True
        (factor,) = part
        return factor.is_step and self.smooth[factor.variable]


def _extension_strengths(fit: Fit, parents: list[Product], n_factors: int) -> np.ndarray:
    """Return the strength of each parent times each factor, shaped (parent, factor).

    The first `n_factors` parents are the factors, and the rest are stems. Factors are centred, so
    that a product gets no credit for their main effects. For a parent `p` and a factor `f`::

        score = sum p f residual,   variance = sum p^2 f^2 spread,   strength = score^2 / variance

    A stem gets no credit for what it explains alone: `f` is replaced by ``f - b``, where
    ``b = sum p^2 f spread / sum p^2 spread`` is the slope of ``p f`` on `p`.
    """
    residual, spread = fit.scores()
    values = multiply(parents, fit.variables)  # (parent, row)
    stems = slice(n_factors, None)
    factor_values = values[:n_factors]  # a view: these are centred as parents too
    row_shares = (fit.curvature / fit.curvature.sum()).astype(np.float32)
    factor_values -= (factor_values @ row_shares)[:, None]

    score = values @ (factor_values * residual).T
    mass = values**2 * spread  # (parent, row)
    variance = mass @ (factor_values**2).T
    guard = MIN_VARIANCE_SHARE * variance + fit.guard

    covariance = mass[stems] @ factor_values.T  # (stem, factor)
    stem_variance = mass[stems].sum(axis=1, keepdims=True)
    stem_score = values[stems] @ residual
    slope = covariance / (stem_variance + EMPTY_PARENT_GUARD)
    score[stems] -= slope * stem_score[:, None]
    variance[stems] -= slope * covariance
    return score**2 / (variance + guard)


def _varied_leads(
    gain: np.ndarray, parents: list[Product], owner: np.ndarray
) -> list[tuple[int, int]]:
    """Return the best positions in `gain`, shaped (parent, factor), but not too many alike.

    `owner` gives each factor's variable, in ascending order. A parent is offered only the best
    factor of each variable.
    """
    first_factors = np.flatnonzero(np.diff(owner, prepend=-1))  # (active variable,)
    best_gain = np.maximum.reduceat(gain, first_factors, axis=1)  # (parent, active variable)
    times_seen: Counter[frozenset[int]] = Counter()
    leads = []
    for parent, position in _strongest(best_gain, LEADS_SEARCHED):
        first = first_factors[position]
        parent_variables = [factor.variable for factor in parents[parent]]
        variable_set = frozenset([owner[first], *parent_variables])
        times_seen[variable_set] += 1
        if times_seen[variable_set] > MAX_LEADS_PER_VARIABLE_SET:
            continue
        is_best = gain[parent, first:] == best_gain[parent, position]
        leads.append((parent, first + is_best.argmax()))
        if len(leads) == MAX_LEADS:
            break
    return leads


def _strongest(gain: np.ndarray, limit: int) -> list[tuple[int, int]]:
    """Return the positions of a matrix's largest positive entries, largest first."""
    positive = np.flatnonzero(gain > 0)
    largest_first = (-gain.flat[positive]).argsort(kind="stable")
    chosen = positive[largest_first[:limit]]
    return [divmod(flat_position, gain.shape[1]) for flat_position in chosen.tolist()]


def _distinct(products: list[Product]) -> list[Product]:
    """Drop the repeats, and keep the order."""
    return list(dict.fromkeys(products))
