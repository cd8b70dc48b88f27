"""Growing the basis: look for structure in the residuals, add it, prune, and repeat."""

import numpy as np

from ._basis import Bend, Curve, Pairs, all_pairs, make_curves
from ._candidates import Candidates
from ._fit import Fit
from ._products import add_products, surviving_products

MAX_CURVES = 16


def grow(fit: Fit, smooth: np.ndarray, binary: np.ndarray, n_rounds: int) -> None:
    """Add blocks and products to a linear fit for as long as the residuals ask for them."""
    curves, waves = make_curves(fit.variables, np.flatnonzero(smooth))
    candidates = Candidates(fit, smooth, binary)
    if _add_bend(fit, waves):
        fit.refit(n_updates=6)
    if _add_curves(fit, curves, waves) + _add_pairs(fit, candidates.active_variables()):
        fit.refit(n_updates=6)
    for _ in range(n_rounds):
        if not add_products(fit, candidates) + _add_curves(fit, curves, waves):
            break
        fit.refit()
        _prune(fit, candidates)


def _strength(fit: Fit, columns: np.ndarray) -> np.ndarray:
    """Return each centred column's squared score statistic: about 1 if it explains nothing."""
    residual, spread = fit.scores()
    return (columns @ residual) ** 2 / (columns**2 @ spread + 1e-6 * fit.noise)


def _add_bend(fit: Fit, waves: np.ndarray) -> bool:
    """Add a curve in the linear predictor if it is clearly better than one in any variable."""
    slopes = fit.posterior.coef[1:]
    index = slopes @ fit.variables
    scale = index.std()
    if scale < 1e-6:
        return False
    index /= scale
    (curve,), own_waves = make_curves(index.astype("f4")[None], np.array([0]))
    rival = _strength(fit, waves[:, :4]).max(initial=0)
    if _strength(fit, own_waves[:, :4]).max() < max(15, 1.5 * rival):
        return False
    limits = np.array([index.min(), index.max()]) + np.array([-0.1, 0.1]) * np.ptp(index)
    fit.add_block(Bend(slopes / scale, limits, curve), 1.0)
    return True


def _add_curves(fit: Fit, curves: list[Curve], waves: np.ndarray) -> int:
    """Add the curves that have a wave stronger than idle variables would show; say how many."""
    strength = (_strength(fit, waves) - 3 * np.log(np.arange(1, waves.shape[1] + 1))).max(axis=1)
    n_strong = np.count_nonzero(strength > 1 + 2 * np.log(len(fit.variables)))
    present = fit.basis.curved
    strong = [curves[i] for i in (-strength).argsort()[:n_strong]]
    new = [curve for curve in strong if curve.variable not in present][: MAX_CURVES - len(present)]
    for curve in new:
        fit.add_block(curve, 1.0)
    return len(new)


def _add_pairs(fit: Fit, active: list[int]) -> bool:
    """Add all pairs if together they beat chance. One strong pair is left to enter alone."""
    if len(active) < 3:
        return False
    pairs = all_pairs(fit.variables[active])
    pairs -= pairs.mean(axis=1, keepdims=True)
    if _strength(fit, pairs).clip(max=6).mean() < 1 + 2.5 * np.sqrt(2 / len(pairs)):
        return False
    fit.add_block(Pairs(active), 0.1 / len(pairs))
    return True


def _prune(fit: Fit, candidates: Candidates) -> None:
    """Drop blocks shrunk to almost nothing, and products that later terms have made needless."""
    blocks = fit.posterior.freedom[fit.basis.first_block : fit.basis.first_product] > 0.3
    products = surviving_products(fit, candidates)
    if not (blocks.all() and products.all()):
        fit.keep(blocks, products)
        fit.refit(n_updates=2)
