"""Row weights that keep a person's correlated rows from counting as independent evidence.

Throughout, `people` gives each row's person as a code from zero, or is None for independent rows.
"""

import numpy as np


def people_among(people: np.ndarray | None, rows: np.ndarray | slice) -> np.ndarray | None:
    """Return the people of some rows, numbered afresh from zero, or None if none repeats."""
    if people is None:
        return None
    distinct, codes = np.unique(people[rows], return_inverse=True)
    if len(distinct) == len(codes):
        return None
    return codes


def correlation(residual: np.ndarray, people: np.ndarray | None) -> float:
    """Estimate the correlation between two residuals of one person.

    With ``r[i, j]`` the residuals of person `i`, who has ``n[i]`` rows::

              sum_i (1 / n[i]) sum_{j != k} r[i, j] r[i, k]
        rho = ---------------------------------------------
                  sum_i (1 - 1 / n[i]) sum_j r[i, j]^2

    clipped to [0, 1]. It is a moment estimate of an exchangeable correlation, as in [1], but each
    person's pairs are divided by ``n[i]`` so that the largest people do not decide it.

    References
    ----------
    [1] Liang and Zeger (1986). Longitudinal data analysis using generalized linear models.
        Biometrika 73, 13-22.
    """
    if people is None:
        return 0.0
    sizes = np.bincount(people)  # (person,), as are the next three
    sums = np.bincount(people, residual)
    squares = np.bincount(people, residual**2)
    cross_products = sums**2 - squares
    denominator = squares @ (1 - 1 / sizes)
    if denominator > 0:
        numerator = cross_products @ (1 / sizes)
        return float(np.clip(numerator / denominator, 0, 1))
    return 0.0


def case_control_weights(
    correlation: float, people: np.ndarray | None, whole_sizes: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """Weight rows that were drawn by class, given their people's sizes in the whole table.

    `row_weights` would give a person's remaining rows the weight of those left out. Where a
    person's rows share a class, that undoes the thinning, and the intercept would be corrected
    for it a second time. So the weights are those of the whole table, times the largest factor
    that lets neither class count for more than the evidence that it holds.
    """
    in_table = 1 / (1 + correlation * (whole_sizes - 1))
    in_sample = row_weights(correlation, people, len(y))
    factor = min(in_sample[rows].sum() / in_table[rows].sum() for rows in (y == 0, y == 1))
    return factor * in_table


def row_weights(correlation: float, people: np.ndarray | None, n_rows: int) -> np.ndarray:
    """Weight each row by one over its person's design effect, ``1 + rho (n - 1)``.

    A person's `n` rows then count as `n` when they are uncorrelated, and as one when they are
    copies of each other.

    References
    ----------
    Kish (1965). Survey Sampling. Wiley.
    """
    if people is None:
        return np.ones(n_rows)
    sizes = np.bincount(people)
    design_effect = 1 + correlation * (sizes - 1)
    return 1 / design_effect[people]
