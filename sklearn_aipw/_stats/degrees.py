"""Degrees of freedom of a variance, for a subgroup's mean and for a combination of means.

Without strata they are Satterthwaite's, for the CR2 variance. Were the rows independent, with
variances inversely proportional to their weights, the estimated variance would be a quadratic form
in normal variables. With ``P`` its matrix, the degrees of freedom are ``tr(P)**2 / tr(P @ P)``.

With strata they are the number of units less the number of strata, as is usual for surveys.

References
----------
Pustejovsky and Tipton (2018). Small-sample methods for cluster-robust variance estimation and
hypothesis testing in fixed effects models. Journal of Business & Economic Statistics 36, 672-683.

Korn and Graubard (1999). Analysis of Health Surveys. Wiley.
"""

import numpy as np
from scipy.sparse import coo_array

from sklearn_aipw._stats.cells import Cells


def degrees_of_means(cells: Cells) -> np.ndarray:
    """By subgroup. They are at least 1, or NaN where a single unit leaves no variance at all."""
    if cells.design.stratum is None:
        degrees = _satterthwaite_of_means(cells)
    else:
        strata, of_cell = cells.blocks.within(cells.design.stratum)
        has_weight = np.bincount(of_cell, cells.share) > 0
        degrees = cells.n_units - strata.total(has_weight)
    return np.where(cells.n_units > 1, np.maximum(degrees, 1), np.nan)


def _satterthwaite_of_means(cells: Cells) -> np.ndarray:
    """``1 / (sum(h**2) + sum(q)**2 - sum(q**2))``, with ``q = h**2 / (1 - h)``."""
    total = cells.blocks.total
    h = cells.share
    q = (h * cells.inflation) ** 2
    trace_of_square = total(h**2) + total(q) ** 2 - total(q**2)
    return 1 / np.where(trace_of_square > 0, trace_of_square, 1)


def degrees_of_combination(cells: Cells, subgroups: np.ndarray, coefficients: np.ndarray) -> float:
    """Of a sum of terms, each the mean in one of the subgroups times its coefficient."""
    cells_by_term = [np.r_[cells.blocks.span(subgroup)] for subgroup in subgroups]
    cell = np.concatenate(cells_by_term)
    term = np.repeat(np.arange(len(subgroups)), [len(each) for each in cells_by_term])
    unit = cells.blocks.owner[cell]
    h = cells.share[cell]

    if cells.design.stratum is not None:
        units = np.unique(unit[h > 0])
        strata = np.unique(cells.design.stratum[units])
        return max(len(units) - len(strata), 1)

    # P = diag(d) - G G' has a row for each unit, so its traces are found without forming it.
    term_scale = coefficients / np.sqrt(cells.total_weight[subgroups])
    a = term_scale[term] * cells.inflation[cell]
    d = np.bincount(unit, a**2 * h)
    G = coo_array((a * h, (unit, term))).tocsr()
    diagonal_of_GG = np.bincount(unit, (a * h) ** 2)
    trace = d.sum() - diagonal_of_GG.sum()
    trace_of_square = d @ d - 2 * d @ diagonal_of_GG + np.sum((G.T @ G).data ** 2)
    return trace**2 / trace_of_square
