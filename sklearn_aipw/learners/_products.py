"""Exact tests of shortlisted products against the current model, to add them and to drop them."""

import numpy as np
from scipy import sparse

from ._basis import ABOVE, Product, multiply
from ._candidates import Candidates
from ._fit import Fit
from ._posterior import VARIANCE_RANGE

MAX_NEW = 8  # in one round


def add_products(fit: Fit, candidates: Candidates) -> int:
    """Add the shortlisted products that are worth their cost; say how many."""
    products = candidates.shortlist()
    if not products:
        return 0
    columns = multiply(products, fit.variables).astype(float)
    weighted, root, penalty = columns * fit.curvature, fit.posterior.root, fit.posterior.penalty
    absorbed = ((weighted @ fit.design.T) @ root.T) @ root
    novel = columns - absorbed @ fit.design  # what the model's own terms cannot imitate
    ridge = 1e-6 * np.vecdot(weighted, columns) + fit.noise / VARIANCE_RANGE[1]
    score = novel @ fit.residual + (absorbed * penalty) @ fit.posterior.coef
    information = (novel * fit.curvature) @ novel.T + (absorbed * penalty) @ absorbed.T
    information += np.diag(ridge)
    costs = np.array([candidates.cost(product) for product in products])
    chosen = _forward(score, information, ridge, _noise_along(novel, fit, ridge), costs)
    if not chosen:
        return 0

    new = np.linalg.solve(information[np.ix_(chosen, chosen)], score[chosen])
    old = (fit.posterior.coef - new @ absorbed[chosen])[len(root) - len(fit.basis.products) :]
    fit.residual -= fit.curvature * (new @ novel[chosen])
    terms = zip([*fit.basis.products, *(products[i] for i in chosen)], [*old, *new], strict=True)
    fit.basis.products = [_sharpen(fit, candidates, product, coef) for product, coef in terms]
    fit.variances = np.concatenate([fit.variances, (new**2).clip(*VARIANCE_RANGE)])
    return len(chosen)


def _noise_along(novel: np.ndarray, fit: Fit, ridge: np.ndarray) -> np.ndarray:
    """Return the noise that each column meets: the model's, or a jackknife by person if larger.

    A term that rests on a few people, or on a noisy region, must then be that much stronger.
    """
    scores, leverage = novel * fit.residual, novel**2 * fit.curvature
    if fit.people is not None:
        n_rows = len(fit.people)
        members = sparse.csr_array((np.ones(n_rows), fit.people, np.arange(n_rows + 1)))
        scores, leverage = scores @ members, leverage @ members
    information = leverage.sum(axis=1) + ridge
    leverage /= information[:, None]
    scores -= leverage * scores.sum(axis=1, keepdims=True)
    scores /= np.maximum(1 - leverage, 0.02)
    return np.maximum(fit.noise, np.einsum("ij,ij->i", scores, scores) / information)


def _forward(
    score: np.ndarray,
    information: np.ndarray,
    ridge: np.ndarray,
    noise: np.ndarray,
    costs: np.ndarray,
) -> list[int]:
    """Choose columns one at a time, each by what it adds to those before it."""
    chosen: list[int] = []
    while len(chosen) < MAX_NEW:
        drop = score**2 / np.maximum(information.diagonal(), ridge)
        net = np.where(drop > noise * costs, drop - noise.min() * costs, 0)
        best = int(net.argmax())
        if net[best] <= 0:
            break
        chosen.append(best)
        score, information = _eliminate(score, information, best)
    return chosen


def _eliminate(vector: np.ndarray, matrix: np.ndarray, i: int) -> tuple[np.ndarray, np.ndarray]:
    """Condition a normal vector and its covariance on entry `i` being zero."""
    slope = matrix[i] / max(matrix[i, i], 1e-30)
    return vector - slope * vector[i], matrix - slope[:, None] * matrix[i]


def _sharpen(fit: Fit, candidates: Candidates, product: Product, coef: float) -> Product:
    """Move each cut-off to the place where the term fits best, and update the residuals."""
    for i, factor in enumerate(product):
        j, before, after = factor.variable, product[:i], product[i + 1 :]
        if not (factor.is_step and candidates.smooth[j]):
            continue
        effect = coef * multiply([before + after], fit.variables)[0]
        weighted = fit.curvature * effect
        partial = fit.residual + weighted * factor(fit.variables)
        gain_below = (effect * (2 * partial - weighted))[candidates.order[j]].cumsum()[:-1]
        gain = -gain_below if factor.kind == ABOVE else gain_below
        rank = int(np.where(candidates.can_cut[j], gain, -np.inf).argmax())
        moved = factor._replace(cut=candidates.cut_after(j, rank))
        fit.residual = partial - weighted * moved(fit.variables)
        product = (*before, moved, *after)
    return product


def surviving_products(fit: Fit, candidates: Candidates) -> np.ndarray:
    """Drop the weakest product until all are worth half their cost; return which remain."""
    first = len(fit.design) - len(fit.basis.products)
    coef, root = fit.posterior.coef[first:], fit.posterior.root[:, first:]
    covariance = fit.noise * root.T @ root
    bars = np.array([candidates.cost(product) / 2 for product in fit.basis.products])
    alive = np.ones(len(bars), dtype=bool)
    while alive.any():
        merit = np.where(alive, coef**2 / np.maximum(covariance.diagonal(), 1e-30) / bars, np.inf)
        weakest = int(merit.argmin())
        if merit[weakest] > 1:
            break
        alive[weakest] = False
        coef, covariance = _eliminate(coef, covariance, weakest)
    return alive
