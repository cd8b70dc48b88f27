"""Row weights that keep a person's correlated rows from counting as independent evidence."""

import numpy as np


def number_people(groups: np.ndarray) -> np.ndarray | None:
    """Return consecutive codes from zero, or None if no id repeats."""
    if groups.dtype.kind == "O":
        groups = groups.astype(str)
    starts = np.flatnonzero(np.concatenate([[True], groups[1:] != groups[:-1]]))
    ids, run_codes = np.unique(groups[starts], return_inverse=True)
    if len(ids) == len(groups):
        return None
    return run_codes.repeat(np.diff(starts, append=len(groups)))


def correlation(residual: np.ndarray, people: np.ndarray | None) -> float:
    """Estimate the correlation between two residuals of one person."""
    if people is None:
        return 0.0
    sizes, squares = np.bincount(people), np.bincount(people, residual**2)
    products = np.bincount(people, residual) ** 2 - squares
    scale = squares @ (1 - 1 / sizes)
    return float(np.clip(products @ (1 / sizes) / scale, 0, 1)) if scale > 0 else 0.0


def row_weights(correlation: float, people: np.ndarray | None, n_rows: int) -> np.ndarray:
    """Return one over each person's design effect."""
    if people is None:
        return np.ones(n_rows)
    return (1 / (1 + correlation * (np.bincount(people) - 1)))[people]
