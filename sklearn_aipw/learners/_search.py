"""Growing the basis: look for structure in the residuals, add it, prune, and repeat.

Blocks are chosen here, and products in `_products`. Both go by `Fit.strength` or a refinement of
it, which is about 1 for a column that explains nothing.
"""

import numpy as np

from ._blocks import Bend, Curve, Pairs, all_pairs, make_curves
from ._candidates import Candidates
from ._costs import best_by_chance
from ._fit import FEW_UPDATES, MANY_UPDATES, SOME_UPDATES, Fit
from ._products import add_products, surviving_products

#: A curve or a bend starts with the response's whole variance, and shrinks from there.
FIRST_CURVE_VARIANCE = 1.0
#: Each curve adds a dozen or more columns, and a refit takes time as their square.
MAX_CURVES = 16
#: A curve needs this much more strength than the best of as many idle variables would show.
CURVE_MARGIN = 1
#: Wave `k` needs ``3 log(k)`` more than the first. Fast waves are less likely, and each is one more
#: chance of a false find.
FAST_WAVE_COST = 3

#: A bend is judged on its slowest waves, which are enough to draw an S or a U.
N_BEND_WAVES = 4
#: Almost four standard errors: the direction was fitted to the same rows.
MIN_BEND_STRENGTH = 15
#: One curved variable bends the sum as well, so a bend must beat the best curve by this factor.
BEND_ADVANTAGE = 1.5
#: New values of the sum may lie this share of its range beyond each end.
BEND_REACH = 0.1
#: A linear predictor with a standard deviation below this is flat, and gives no direction.
MIN_INDEX_SCALE = 1e-6

#: Two variables make only one pair, which can enter as a product.
MIN_VARIABLES_FOR_PAIRS = 3
#: No pair adds more than this to the joint test, so that one strong pair cannot carry it.
MAX_PAIR_STRENGTH = 6
#: The pairs' mean strength must exceed 1 by this many standard errors.
PAIRS_Z = 2.5
#: The pairs are weak: together they start with a tenth of the response's variance.
FIRST_PAIRS_VARIANCE = 0.1

#: A block that uses fewer degrees of freedom than this hardly moves the fit.
MIN_BLOCK_FREEDOM = 0.3


def grow(fit: Fit, smooth: np.ndarray, binary: np.ndarray, n_rounds: int) -> None:
    """Add blocks and products to a linear fit for as long as the residuals ask for them.

    `smooth` and `binary` describe each variable, as in `Scaler`.
    """
    curves, waves = make_curves(fit.variables, np.flatnonzero(smooth))  # (curve, wave, row)
    candidates = Candidates(fit, smooth, binary)

    # Broad shapes come first, or many products would be spent on imitating them.
    if _add_bend(fit, waves):
        fit.refit(MANY_UPDATES)
    n_new_curves = _add_curves(fit, curves, waves)
    added_pairs = _add_pairs(fit, candidates.active_variables())
    if n_new_curves or added_pairs:
        fit.refit(MANY_UPDATES)

    for _ in range(n_rounds):
        n_new_products = add_products(fit, candidates)
        n_new_curves = _add_curves(fit, curves, waves)
        if not n_new_products and not n_new_curves:
            break
        fit.refit(SOME_UPDATES)
        _prune(fit, candidates)


def _add_bend(fit: Fit, waves: np.ndarray) -> bool:
    """Add a curve in the linear predictor if it is clearly better than one in any variable."""
    slopes = fit.posterior.coef[fit.basis.line_terms]
    index = slopes @ fit.variables  # (row,)
    scale = index.std()
    if scale < MIN_INDEX_SCALE:
        return False
    index /= scale

    as_variables = index.astype(np.float32)[None]
    (curve,), own_waves = make_curves(as_variables, chosen=np.array([0]))
    strength = fit.strength(own_waves[:, :N_BEND_WAVES]).max()
    best_rival = fit.strength(waves[:, :N_BEND_WAVES]).max(initial=0)
    if strength < max(MIN_BEND_STRENGTH, BEND_ADVANTAGE * best_rival):
        return False

    reach = BEND_REACH * np.ptp(index)
    bend = Bend(slopes / scale, index.min() - reach, index.max() + reach, curve)
    fit.add_block(bend, FIRST_CURVE_VARIANCE)
    return True


def _add_curves(fit: Fit, curves: list[Curve], waves: np.ndarray) -> int:
    """Add the curves that have a wave stronger than idle variables would show; say how many."""
    wave_numbers = np.arange(1, waves.shape[1] + 1)
    wave_strength = fit.strength(waves) - FAST_WAVE_COST * np.log(wave_numbers)  # (curve, wave)
    strength = wave_strength.max(axis=1)
    needed = CURVE_MARGIN + best_by_chance(len(fit.variables))
    n_strong = np.count_nonzero(strength > needed)
    strongest_first = (-strength).argsort()[:n_strong]

    present = fit.basis.curved
    absent = [curves[i] for i in strongest_first if curves[i].variable not in present]
    new = absent[: MAX_CURVES - len(present)]
    for curve in new:
        fit.add_block(curve, FIRST_CURVE_VARIANCE)
    return len(new)


def _add_pairs(fit: Fit, active: list[int]) -> bool:
    """Add all pairs if together they beat chance. One strong pair is left to enter alone.

    The mean of `m` independent chi-squared strengths has expectation 1 and variance ``2 / m``.
    """
    if len(active) < MIN_VARIABLES_FOR_PAIRS:
        return False
    pairs = all_pairs(fit.variables[active])  # (pair, row)
    pairs -= pairs.mean(axis=1, keepdims=True)
    mean_strength = fit.strength(pairs).clip(max=MAX_PAIR_STRENGTH).mean()
    standard_error = np.sqrt(2 / len(pairs))
    if mean_strength < 1 + PAIRS_Z * standard_error:
        return False
    fit.add_block(Pairs(active), FIRST_PAIRS_VARIANCE / len(pairs))
    return True


def _prune(fit: Fit, candidates: Candidates) -> None:
    """Drop blocks shrunk to almost nothing, and products that later terms have made needless."""
    kept_blocks = fit.posterior.freedom[fit.basis.block_terms] > MIN_BLOCK_FREEDOM
    kept_products = surviving_products(fit, candidates.costs)
    if kept_blocks.all() and kept_products.all():
        return
    fit.keep(kept_blocks, kept_products)
    fit.refit(FEW_UPDATES)
