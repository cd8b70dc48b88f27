"""Share the bias out among overlapping divisions.

The model is that each division ``D`` gives its cells random effects on both learners' errors::

    E[a[i] b[j]] = sum over D of  c[D] size(cell)  if rows i and j share a cell of D

Setting ``i = j`` gives the bias. The ``c`` are fitted by least squares over the pairs of rows.
The normal equations are ``G c = T``: ``T`` holds the pair statistics, and ``G[D, E]`` sums the
product of the two sizes over the pairs that share a cell of both divisions.

References
----------
Haseman and Elston (1972). The investigation of linkage between a quantitative trait and a marker
locus. Behavior Genetics 2, 3-19.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from sklearn_aipw._stats.remainder.grid import Division
from sklearn_aipw._stats.remainder.pairs import N_HANDS, Residuals, effect_size
from sklearn_aipw._stats.remainder.search import TIE_DIGITS, Search
from sklearn_aipw._stats.scaling import unit_of

_MOST_DIVISIONS = 24
_LEAST_Z = 1.5
_DISCOUNT = 1.2  # standard errors taken off each statistic, for having been picked as large
_N_PAIRS = 1000  # drawn from each division, to estimate G
_RIDGE = 0.03  # on G as a correlation matrix, which is about the error of that estimate

_MOST_IN_BACKGROUND = 40
_MOST_BACKGROUND_ENTRIES = 10_000_000  # rows times divisions, which bounds the smoother's memory


@dataclass(frozen=True)
class Component:
    division: Division
    bias: float  # c times the mean size


def fit_components(
    search: Search, rng: np.random.Generator, most: int = _MOST_DIVISIONS
) -> list[Component]:
    """Those that carry some of the bias, from the largest down."""
    divisions = [d for d in search.strongest()[:most] if abs(search.statistics[d].z) > _LEAST_Z]
    if not divisions:
        return []
    weight = search.residuals.weight
    cell = np.array([search.grid.cells(division) for division in divisions])  # division, row
    size = np.array([effect_size(np.bincount(each, weight))[each] for each in cell])

    total = np.array([search.statistics[division].total for division in divisions])
    error = np.array([search.statistics[division].standard_error for division in divisions])
    sign = np.sign(total)
    gram = _gram(cell, size, search.residuals, rng)
    # Each coefficient is held to the sign of its own statistic.
    coefficient = sign * _solve_positive(
        gram * np.outer(sign, sign), abs(total) - _DISCOUNT * error
    )

    bias = coefficient * (size @ weight) / len(weight)
    if not bias.any():
        return []
    share = np.round(abs(bias) / abs(bias).sum(), TIE_DIGITS)
    order = np.argsort(-share, kind="stable")[: np.count_nonzero(share)]
    return [Component(divisions[k], float(bias[k])) for k in order]


def background(search: Search) -> list[Component]:
    """An even spread over the simple divisions, for structure that is too diffuse to single out.

    In all it is ``sd(a) sd(b) / sqrt(n)``, about the least bias that a pair statistic could show.
    So it counts where little else was found, and then keeps the smoother from chasing noise.
    """
    errors = search.residuals
    n_all_rows = len(search.grid.columns[0].rank)
    most = min(_MOST_IN_BACKGROUND, _MOST_BACKGROUND_ENTRIES // n_all_rows)
    divisions = [d for d in search.strongest() if d in search.simple and search.statistics[d].z]
    divisions = divisions[:most]
    spread_of_b = errors.weighted_b.std() * errors.b_unit
    total = errors.weighted_a.std() * spread_of_b / np.sqrt(len(errors.hand))
    return [Component(division, total / len(divisions)) for division in divisions]


def _gram(
    cell: np.ndarray, size: np.ndarray, residuals: Residuals, rng: np.random.Generator
) -> np.ndarray:
    gram = np.empty((len(cell), len(cell)))
    n_pairs = np.empty(len(cell))
    for k in range(len(cell)):
        first, second, stands_for = _draw_pairs(cell[k], residuals, rng)
        share_a_cell = cell[:, first] == cell[:, second]  # division, pair
        gram[k] = (share_a_cell * size[:, first]) @ (size[k, first] * stands_for)
        n_pairs[k] = stands_for.sum()
    # Each entry is estimated twice. The division with fewer pairs has more of them in common.
    gram = np.where(n_pairs[:, None] < n_pairs, gram, gram.T)
    return (gram + gram.T) / 2


def _draw_pairs(
    cell: np.ndarray, residuals: Residuals, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of rows in one cell and two hands, and the weight of pairs that each stands for."""
    place = cell * N_HANDS + residuals.hand
    n_rows = len(place)
    in_order = np.sort(place * n_rows + np.arange(n_rows)) % n_rows  # a stable argsort, but quicker
    n_in_place = np.bincount(place)
    n_in_cell = np.bincount(cell)
    n_partners = n_in_cell[cell] - n_in_place[place]  # by row

    candidates = np.flatnonzero((n_partners > 0) & (residuals.weight > 0))
    first = rng.choice(candidates, _N_PAIRS)
    # Count on from the end of the row's own hand, wrapping round within its cell.
    cell_start = (np.cumsum(n_in_cell) - n_in_cell)[cell[first]]
    after_own_hand = np.cumsum(n_in_place)[place[first]] - cell_start
    offset = (after_own_hand + rng.integers(n_partners[first])) % n_in_cell[cell[first]]
    second = in_order[cell_start + offset]

    n_pairs = n_partners[first] * len(candidates) / _N_PAIRS
    return first, second, n_pairs * residuals.weight[first] * residuals.weight[second]


def _solve_positive(gram: np.ndarray, moment: np.ndarray) -> np.ndarray:
    """The ``c >= 0`` that minimises ``c' gram c - 2 c' moment``."""
    scale = np.sqrt(np.diag(gram))
    values, vectors = np.linalg.eigh(gram / np.outer(scale, scale))
    root = np.sqrt(np.maximum(values, 0) + _RIDGE)
    unit = unit_of(moment)
    solution, _ = nnls(root[:, None] * vectors.T, vectors.T @ (moment / unit / scale) / root)
    return unit * solution / scale
