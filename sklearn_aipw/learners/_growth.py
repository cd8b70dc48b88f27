"""Growing the basis: look for structure in the residuals, add it, prune, and repeat."""

from dataclasses import replace

import numpy as np

from ._basis import ABOVE, BELOW, LINE, WAVE, Factor, Product, Waves
from ._search import Fit

MAX_ROUNDS = 4
MAX_CURVES = 16
MAX_ACTIVE = 10
SHORTLIST = 10
MAX_NEW = 8
MAX_ORDER = 4
CURVE_BAR = 1.0
BASE_COST = 2.0
GRID = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


class Search:
    def __init__(self, fit: Fit, smooth: np.ndarray, binary: np.ndarray) -> None:
        self.fit, self.smooth, self.binary = fit, np.flatnonzero(smooth), binary
        self.position = np.cumsum(smooth) - 1
        self.is_smooth = smooth
        variables = fit.variables
        n_variables, n_rows = variables.shape
        waves = Waves()
        self.waves = waves.fit_transform(variables, self.smooth, round(2.5 * n_rows**0.2))
        self.wave_squares = self.waves**2
        fit.basis = replace(fit.basis, waves=waves)
        self.order = variables[self.smooth].argsort(axis=1)
        self.sorted = np.take_along_axis(variables[self.smooth], self.order, axis=1)
        self.can_cut = self.sorted[:, 1:] > self.sorted[:, :-1]
        self.grid = self.sorted[:, (GRID * n_rows).astype(int)].tolist()
        self.log_p = np.log(n_variables)

    def run(self) -> None:
        fit = self.fit
        if self.add_curves():
            fit.refit(6)
        for _ in range(MAX_ROUNDS):
            n_new = self.add_products()
            n_new += self.add_curves()
            if not n_new:
                break
            fit.refit()
            if self.prune():
                fit.refit(2)

    def add_curves(self) -> int:
        fit = self.fit
        scores = self.waves @ fit.residual.astype("f4")
        information = self.wave_squares @ fit.spread + 1e-6 * fit.noise
        handicap = 3 * np.log(np.arange(1, scores.shape[1] + 1))
        gain = (scores**2 / information - handicap).max(axis=1)
        ranked = (-gain).argsort()[: np.count_nonzero(gain > CURVE_BAR + self.log_p)]
        new = [j for j in self.smooth[ranked].tolist() if j not in fit.basis.curves]
        new = new[: MAX_CURVES - len(fit.basis.curves)]
        at = fit.basis.first_product
        fit.variances = np.concatenate([fit.variances[:at], np.ones(len(new)), fit.variances[at:]])
        fit.basis = replace(fit.basis, curves=(*fit.basis.curves, *new))
        return len(new)

    def factor_cost(self, factor: Factor) -> float:
        if factor.kind == LINE or self.binary[factor.variable]:
            return 2 * self.log_p
        return 2 * self.log_p + (2.0 if factor.kind == WAVE else 5.0)

    def cost(self, product: Product) -> float:
        costs = sorted(map(self.factor_cost, product))
        return BASE_COST + sum(costs[-2:]) + 2 * abs(len(costs) - 2)

    def best_cuts(self) -> tuple[np.ndarray, np.ndarray]:
        fit = self.fit
        score = fit.residual.astype("f4")[self.order].cumsum(axis=1)[:, :-1]
        mass = fit.spread[self.order].cumsum(axis=1)
        below, whole = mass[:, :-1], mass[:, -1:]
        gain = self.can_cut * score**2 / (below * (1 - below / whole) + 0.01 * whole)
        at, each = gain.argmax(axis=1), np.arange(len(gain))
        return (self.sorted[each, at] + self.sorted[each, at + 1]) / 2, gain[each, at]

    def active(self, cut_gain: np.ndarray) -> list[int]:
        fit, variables = self.fit, self.fit.variables
        if len(variables) <= MAX_ACTIVE:
            return list(range(len(variables)))
        squares = variables**2
        pair = ((variables * fit.residual.astype("f4")) @ variables.T) ** 2
        pair /= (squares * fit.spread) @ squares.T + 1e-6 * fit.noise
        merit = np.maximum(pair.max(axis=1) - 2 * self.log_p, 0).astype(float)
        merit[self.smooth] += np.maximum(cut_gain - 4, 0)
        lines = fit.posterior.coef[1 : fit.basis.first_curve] ** 2
        merit[: len(lines)] += lines * (squares[: len(lines)] @ fit.spread) / fit.noise**2
        merit[list(fit.basis.curves)] += 10
        merit[[f.variable for product in fit.basis.products for f in product]] += 20
        return np.sort((-merit).argsort(kind="stable")[:MAX_ACTIVE]).tolist()

    def dictionary(self) -> tuple[list[Factor], np.ndarray, list[Product]]:
        fit = self.fit
        cuts, cut_gain = self.best_cuts()
        factors, rows, steps = [], [], []
        used = {(j, v) for p in fit.basis.products for j, kind, v in p if kind >= ABOVE}
        for j in self.active(cut_gain):
            x = fit.variables[j]
            if self.binary[j]:
                factors.append(Factor(j, ABOVE, 0.0))
                rows.append(x[None] > 0)
                continue
            factors.append(Factor(j, LINE))
            rows.append(x[None])
            if self.is_smooth[j]:
                s = self.position[j]
                values = sorted({float(cuts[s]), *self.grid[s], *(v for i, v in used if i == j)})
                factors += [Factor(j, WAVE, 0), Factor(j, WAVE, 1)]
                factors += [Factor(j, ABOVE, v) for v in values]
                rows += [self.waves[s, :2], x > np.array(values, dtype="f4")[:, None]]
                if j in fit.basis.curves or cut_gain[s] > 6:
                    steps.append((Factor(j, ABOVE, float(cuts[s])),))
        return factors, np.concatenate(rows, dtype="f4"), steps

    def shortlist(self) -> list[Product]:
        fit = self.fit
        factors, values, candidates = self.dictionary()
        values -= ((values @ fit.curvature.astype("f4")) / float(fit.curvature.sum()))[:, None]
        stems = [p for p in fit.basis.products if len(p) < MAX_ORDER]
        stems += [p[:i] + p[i + 1 :] for p in fit.basis.products for i in range(len(p))]
        stems = [p for p in dict.fromkeys(stems) if p]
        parents = [(f,) for f in factors] + stems
        left = np.concatenate(
            [values, *(fit.basis.evaluate(p, fit.variables)[None] for p in stems)]
        )
        score = (left * fit.residual.astype("f4")) @ values.T
        mass = left**2 * fit.spread
        information = mass @ (values**2).T
        k = len(factors)
        floor = 1e-3 * information + 1e-6 * fit.noise
        information[k:] -= (mass[k:] @ values.T) ** 2 / (mass[k:].sum(axis=1)[:, None] + 1e-20)
        costs = np.array([self.factor_cost(f) for f in factors])
        parent_costs = np.concatenate([costs, [max(map(self.factor_cost, p)) for p in stems]])
        gain = score**2 / (information + floor) - 0.6 * (BASE_COST + parent_costs[:, None] + costs)
        owner = np.array([f.variable for f in factors])
        gain[:k][owner[:, None] >= owner] = 0
        starts = np.flatnonzero(np.diff(owner, prepend=-1))
        best = np.maximum.reduceat(gain, starts, axis=1)
        seen: dict[frozenset[int], int] = {}
        n_taken = 0
        for flat in (-best).argsort(axis=None)[: min(np.count_nonzero(best > 0), 60)].tolist():
            i, block = divmod(flat, len(starts))
            key = frozenset([*(f.variable for f in parents[i]), owner[starts[block]]])
            seen[key] = seen.get(key, 0) + 1
            if seen[key] > 3:
                continue
            j = starts[block] + (gain[i, starts[block] :] == best[i, block]).argmax()
            firsts = [(f,) for f in sides(factors[i])] if i < k else [parents[i]]
            candidates += [tuple(sorted((*p, f))) for p in firsts for f in sides(factors[j])]
            candidates += [
                p
                for p in (parents[i], (factors[j],))
                if len(p) > 1 or (p[0].kind >= ABOVE and not self.binary[p[0].variable])
            ]
            n_taken += 1
            if n_taken == SHORTLIST:
                break
        return [p for p in dict.fromkeys(candidates) if p not in fit.basis.products]

    def add_products(self) -> int:
        fit = self.fit
        candidates = self.shortlist()
        if not candidates:
            return 0
        columns = np.array([fit.basis.evaluate(p, fit.variables) for p in candidates], dtype=float)
        weighted = columns * fit.curvature
        overlap = (weighted @ fit.design.T) @ fit.posterior.root.T
        information = weighted @ columns.T
        ridge = 1e-6 * information.diagonal() + fit.noise / 100
        information -= overlap @ overlap.T
        information[np.diag_indices_from(information)] += ridge
        score = columns @ fit.residual
        novel = columns - (overlap @ fit.posterior.root) @ fit.design
        parts = novel * fit.residual
        if fit.response.people is not None:
            parts = np.array([np.bincount(fit.response.people, part) for part in parts])
        noise = np.maximum(
            fit.noise, np.einsum("ij,ij->i", parts, parts) / (novel**2 @ fit.curvature + ridge)
        )
        costs = np.array([self.cost(p) for p in candidates])
        chosen = forward(score, information, noise, costs, ridge)
        if not chosen:
            return 0
        coef = np.linalg.solve(information[np.ix_(chosen, chosen)], score[chosen])
        fit.residual = fit.residual - fit.curvature * (coef @ novel[chosen])
        old = fit.posterior.coef[len(fit.posterior.coef) - len(fit.basis.products) :]
        shift = (coef @ overlap[chosen] @ fit.posterior.root)[len(fit.posterior.coef) - len(old) :]
        products = [*fit.basis.products, *(candidates[i] for i in chosen)]
        sharp = [self.sharpen(p, c) for p, c in zip(products, [*(old - shift), *coef], strict=True)]
        fit.basis = replace(fit.basis, products=tuple(sharp))
        fit.variances = np.concatenate([fit.variances, coef**2 + 1e-10])
        return len(chosen)

    def sharpen(self, product: Product, coef: float) -> Product:
        """Move each cut-off to the place where the term fits best."""
        fit = self.fit
        for i, (j, kind, value) in enumerate(product):
            if kind < ABOVE or self.binary[j]:
                continue
            s, x = self.position[j], fit.variables[j]
            effect = coef * fit.basis.evaluate(product[:i] + product[i + 1 :], fit.variables)
            weighted = fit.curvature * effect
            partial = fit.residual + weighted * (x > value if kind == ABOVE else x <= value)
            gain = (effect * (2 * partial - weighted))[self.order[s]].cumsum()[:-1]
            at = np.where(self.can_cut[s], -gain if kind == ABOVE else gain, -np.inf).argmax()
            value = float((self.sorted[s, at] + self.sorted[s, at + 1]) / 2)
            fit.residual = partial - weighted * (x > value if kind == ABOVE else x <= value)
            product = (*product[:i], Factor(j, kind, value), *product[i + 1 :])
        return product

    def prune(self) -> bool:
        fit, basis = self.fit, self.fit.basis
        keep = np.ones(len(fit.variances), dtype=bool)
        curves = slice(basis.first_curve, basis.first_product)
        keep[curves] = fit.posterior.freedom[curves] > 0.3
        if basis.products:
            k = len(basis.products)
            coef, root = fit.posterior.coef[-k:].copy(), fit.posterior.root[:, -k:]
            covariance = fit.noise * root.T @ root
            bars = np.array([self.cost(p) / 2 for p in basis.products])
            alive = keep[-k:]
            while alive.any():
                merit = np.where(
                    alive, coef**2 / np.maximum(covariance.diagonal(), 1e-30) / bars, np.inf
                )
                i = merit.argmin()
                if merit[i] > 1:
                    break
                alive[i] = False
                slope = covariance[i] / max(covariance[i, i], 1e-30)
                coef -= slope * coef[i]
                covariance -= np.outer(slope, covariance[i])
        fit.basis, fit.variances = basis.select(keep), fit.variances[keep]
        return not keep.all()


def sides(factor: Factor) -> list[Factor]:
    return [factor, factor._replace(kind=BELOW)] if factor.kind == ABOVE else [factor]


def forward(
    score: np.ndarray,
    information: np.ndarray,
    noise: np.ndarray,
    costs: np.ndarray,
    ridge: np.ndarray,
) -> list[int]:
    chosen: list[int] = []
    while len(chosen) < MAX_NEW:
        drop = score**2 / np.maximum(information.diagonal(), ridge)
        net = np.where(drop > noise * costs, drop - noise.min() * costs, 0)
        best = int(net.argmax())
        if net[best] <= 0:
            break
        chosen.append(best)
        slope = information[best] / information[best, best]
        score = score - slope * score[best]
        information = information - np.outer(slope, information[best])
    return chosen
