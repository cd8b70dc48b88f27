"""Which rows of a large table are searched for terms."""

from typing import NamedTuple

import numpy as np

#: Up to this many rows, the search is quick enough to see them all.
MIN_SEARCH_ROWS = 2500
#: Beyond that it sees ``40 sqrt(n)``: more data reveal finer terms, yet the search takes an ever
#: smaller share of the time.
SEARCH_ROWS_PER_ROOT = 40
#: Ten controls to a case give about 10/11 of the information that unlimited controls would.
COMMON_PER_RARE = 10
#: However few the cases, this many controls are needed to show the covariates' ranges and shapes.
MIN_COMMON = 1000


class SearchRows(NamedTuple):
    """A sample of the rows, and what to add to its log-odds to get those of the whole table."""

    rows: np.ndarray | slice
    shift: float = 0.0


def draw_search_rows(y: np.ndarray, logistic: bool, rng: np.random.Generator) -> SearchRows:
    """Return the rows that choose the terms, in their own order."""
    n_rows = len(y)
    size = int(max(MIN_SEARCH_ROWS, SEARCH_ROWS_PER_ROOT * np.sqrt(n_rows)))
    if n_rows <= size:
        return SearchRows(slice(None))
    if logistic:
        return _draw_by_class(y, size, rng)
    return SearchRows(np.sort(rng.choice(n_rows, size, replace=False)))


def _draw_by_class(y: np.ndarray, size: int, rng: np.random.Generator) -> SearchRows:
    """Draw a case-control sample, in which the rare class is kept whole if it fits in half.

    Sampling shares `f1` of the ones and `f0` of the zeros changes only the intercept of a logistic
    model, so ``shift = log(f0 / f1)`` undoes it.

    References
    ----------
    Prentice and Pyke (1979). Logistic disease incidence models and case-control studies.
    Biometrika 66, 403-411.
    """
    rare_class = int(y.mean() < 0.5)
    rare = np.flatnonzero(y == rare_class)
    common = np.flatnonzero(y != rare_class)
    n_rare = min(len(rare), size // 2)
    n_common_wanted = max(COMMON_PER_RARE * n_rare, MIN_COMMON)
    n_common = min(n_common_wanted, size - n_rare)

    drawn_rare = rng.choice(rare, n_rare, replace=False)
    drawn_common = rng.choice(common, n_common, replace=False)
    rows = np.sort(np.concatenate([drawn_rare, drawn_common]))

    log_enrichment = np.log(n_rare / len(rare) * len(common) / n_common)  # of the rare class
    if rare_class == 1:
        return SearchRows(rows, shift=-log_enrichment)
    return SearchRows(rows, shift=log_enrichment)
