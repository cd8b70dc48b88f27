"""Exact tests of shortlisted products against the current model, to add them and to drop them."""

from typing import NamedTuple

import numpy as np

from ._candidates import Candidates
from ._costs import Costs
from ._cuts import Cuts
from ._factors import ABOVE, Factor, Product, multiply, without
from ._fit import Fit
from ._posterior import MAX_VARIANCE, MIN_VARIANCE

#: Products added in one round. Their tests hold the weights and penalties fixed until a refit.
MAX_NEW = 8
#: A product stays while it is worth this share of its cost. The gap keeps one that is near the bar
#: from entering and leaving by turns.
SHARE_OF_COST_TO_STAY = 0.5

#: This share of a candidate's sum of squares is added to its information, so that one which the
#: model already spans cannot enter on rounding error.
COLLINEARITY_GUARD = 1e-6
#: The jackknife divides by one less the leverage, which is zero if a term rests on one person.
MIN_LEVERAGE_COMPLEMENT = 0.02
#: Avoids 0 / 0 for an entry that has been eliminated.
MIN_PIVOT = 1e-30


class Adjusted(NamedTuple):
    """Candidate columns, adjusted for the model's own."""

    absorbed: np.ndarray  # (candidate, column): the ridge coefficients on the model's columns
    novel: np.ndarray  # (candidate, row): what the model's columns cannot imitate
    ridge: np.ndarray  # (candidate,): the least penalty that the candidate would get
    score: np.ndarray  # (candidate,)
    information: np.ndarray  # (candidate, candidate)


def add_products(fit: Fit, candidates: Candidates) -> int:
    """Add the shortlisted products that are worth their cost; say how many."""
    shortlist = candidates.shortlist()
    if not shortlist:
        return 0
    adjusted = _adjust(fit, shortlist)
    costs = np.array([candidates.costs.of_product(product) for product in shortlist])
    chosen = _select_forward(adjusted, _noise_along(adjusted, fit), costs)
    if not chosen:
        return 0

    # One Newton step gives the new coefficients. The old ones give up what they had imitated.
    information = adjusted.information[np.ix_(chosen, chosen)]
    new_coef = np.linalg.solve(information, adjusted.score[chosen])
    old_coef = fit.posterior.coef - new_coef @ adjusted.absorbed[chosen]
    fit.residual -= fit.curvature * (new_coef @ adjusted.novel[chosen])

    products = fit.basis.products + [shortlist[i] for i in chosen]
    product_coef = [*old_coef[fit.basis.product_columns(len(old_coef))], *new_coef]
    fit.basis.products = [
        _sharpen(fit, candidates.cuts, product, coef)
        for product, coef in zip(products, product_coef, strict=True)
    ]
    new_variances = (new_coef**2).clip(MIN_VARIANCE, MAX_VARIANCE)
    fit.variances = np.concatenate([fit.variances, new_variances])
    return len(chosen)


def _adjust(fit: Fit, products: list[Product]) -> Adjusted:
    """Return the products' score and information, with the model's coefficients free to move.

    Let `Z` be the products' values, `D` the design, `C` the diagonal matrix of curvatures and `P`
    that of penalties. Then::

        A           = Z C D' (D C D' + P)^-1       (absorbed)
        N           = Z - A D                      (novel)
        score       = N residual + A P coef
        information = N C N' + A P A' + diag(ridge)

    But for the ridge, the information is the Schur complement ``Z C Z' - A D C Z'``. It is written
    as a sum of squares so that rounding cannot make it negative.
    """
    posterior = fit.posterior
    values = multiply(products, fit.variables).astype(float)  # (candidate, row)
    weighted = values * fit.curvature
    cross_products = weighted @ fit.design.T  # (candidate, column)
    absorbed = (cross_products @ posterior.root.T) @ posterior.root
    novel = values - absorbed @ fit.design

    sum_of_squares = np.vecdot(weighted, values)
    ridge = COLLINEARITY_GUARD * sum_of_squares + fit.noise / MAX_VARIANCE
    penalised = absorbed * posterior.penalty
    score = novel @ fit.residual + penalised @ posterior.coef
    information = (novel * fit.curvature) @ novel.T + penalised @ absorbed.T
    information += np.diag(ridge)
    return Adjusted(absorbed, novel, ridge, score, information)


def _noise_along(adjusted: Adjusted, fit: Fit) -> np.ndarray:
    """Return the noise that each candidate meets: the model's, or a jackknife by person if larger.

    A term that rests on a few people, or on a noisy region, must then be that much stronger. With
    ``s[i]`` person `i`'s part of the score, and ``h[i]`` their share of the information `I`::

        jackknife = sum_i ((s[i] - h[i] sum(s)) / (1 - h[i]))^2 / I

    This is `I` times the HC3 variance of the candidate's coefficient, with people for rows.

    References
    ----------
    MacKinnon and White (1985). Some heteroskedasticity-consistent covariance matrix estimators
    with improved finite sample properties. Journal of Econometrics 29, 305-325.
    """
    scores = _sum_by_person(adjusted.novel * fit.residual, fit.people)  # (candidate, person)
    leverage = _sum_by_person(adjusted.novel**2 * fit.curvature, fit.people)
    information = leverage.sum(axis=1) + adjusted.ridge
    leverage /= information[:, None]

    scores -= leverage * scores.sum(axis=1, keepdims=True)  # once the candidate is fitted
    scores /= np.maximum(1 - leverage, MIN_LEVERAGE_COMPLEMENT)  # had the person been left out
    jackknife = np.einsum("ij,ij->i", scores, scores) / information
    return np.maximum(fit.noise, jackknife)


def _sum_by_person(values: np.ndarray, people: np.ndarray | None) -> np.ndarray:
    """Sum values shaped (candidate, row) to (candidate, person)."""
    if people is None:
        return values
    n_people = people.max() + 1
    place = n_people * np.arange(len(values))[:, None] + people  # in the flattened result
    totals = np.bincount(place.ravel(), values.ravel(), len(values) * n_people)
    return totals.reshape(-1, n_people)


def _select_forward(adjusted: Adjusted, noise: np.ndarray, costs: np.ndarray) -> list[int]:
    """Choose candidates one at a time, each by what it adds to those before it.

    A candidate lowers the penalised sum of squares by ``score^2 / information``. It qualifies if
    that exceeds its cost times its own noise. Those that qualify are ranked under one common
    noise, so that the order goes by fit and cost and not by the jackknife's own error.
    """
    score = adjusted.score
    information = adjusted.information
    chosen: list[int] = []
    while len(chosen) < MAX_NEW:
        improvement = score**2 / np.maximum(information.diagonal(), adjusted.ridge)
        qualifies = improvement > noise * costs
        if not qualifies.any():
            break
        net_gain = np.where(qualifies, improvement - noise.min() * costs, 0)
        best = int(net_gain.argmax())
        chosen.append(best)
        score, information = _eliminate(score, information, best)
    return chosen


def _eliminate(vector: np.ndarray, matrix: np.ndarray, i: int) -> tuple[np.ndarray, np.ndarray]:
    """Condition a normal vector `v` and its covariance `M` on entry `i` being zero.

    With ``b = M[i] / M[i, i]``, they become ``v - b v[i]`` and ``M - b M[i]'``. For scores this
    adds term `i` to the model; for coefficients it drops it.

    References
    ----------
    Goodnight (1979). A tutorial on the SWEEP operator. The American Statistician 33, 149-158.
    """
    slope = matrix[i] / max(matrix[i, i], MIN_PIVOT)
    conditional_vector = vector - slope * vector[i]
    conditional_matrix = matrix - slope[:, None] * matrix[i]
    return conditional_vector, conditional_matrix


def _sharpen(fit: Fit, cuts: Cuts, product: Product, coef: float) -> Product:
    """Move each cut-off to the place where the term fits best, and update the residuals.

    Let `e` be a row's effect when the step is on, `c` its curvature, and `r` its weighted residual
    when the step is off. Turning the step on lowers the row's weighted squared error by
    ``e (2 r - c e)``. The best cut-off has the greatest sum of these on the step's side.
    """
    for position, step in enumerate(product):
        if not (step.is_step and cuts.smooth[step.variable]):
            continue
        other_factors = without(product, position)
        effect = coef * multiply([other_factors], fit.variables)[0]  # (row,)
        weighted_effect = fit.curvature * effect
        residual_if_off = fit.residual + weighted_effect * step(fit.variables)

        row_gain = effect * (2 * residual_if_off - weighted_effect)
        gain = cuts.sums_below(row_gain, step.variable)  # (gap,)
        if step.kind == ABOVE:
            gain = -gain  # the sum above a gap is a constant less the sum below it
        best_gap = int(np.where(cuts.allowed[step.variable], gain, -np.inf).argmax())

        moved = Factor(step.variable, step.kind, cuts.midpoint(step.variable, best_gap))
        fit.residual = residual_if_off - weighted_effect * moved(fit.variables)
        product = (*product[:position], moved, *product[position + 1 :])
    return product


def surviving_products(fit: Fit, costs: Costs) -> np.ndarray:
    """Drop the weakest product until all are worth keeping; return which remain.

    A product's strength here is its squared Wald statistic, ``coef^2 / posterior variance``, once
    those already dropped are set to zero.
    """
    columns = fit.basis.product_columns(len(fit.design))
    coef = fit.posterior.coef[columns]  # (product,)
    root = fit.posterior.root[:, columns]
    covariance = fit.noise * root.T @ root
    needed = SHARE_OF_COST_TO_STAY * np.array(list(map(costs.of_product, fit.basis.products)))

    remains = np.ones(len(needed), dtype=bool)
    while remains.any():
        strength = coef**2 / np.maximum(covariance.diagonal(), MIN_PIVOT)
        share_of_needed = np.where(remains, strength / needed, np.inf)
        weakest = int(share_of_needed.argmin())
        if share_of_needed[weakest] > 1:
            break
        remains[weakest] = False
        coef, covariance = _eliminate(coef, covariance, weakest)
    return remains
