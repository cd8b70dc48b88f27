"""Find a part of the population whose outcomes are never observed, and say what marks it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sklearn_aipw._data.covariates import Covariate, sampled_covariates
from sklearn_aipw._data.messages import listed
from sklearn_aipw._targets.analysis import Analysis

_MOST_ROWS, _MOST_COLUMNS = 20_000, 500


def unsupported_rows(analysis: Analysis, pattern: int) -> np.ndarray:
    """Rows far less likely to be observed than most, by the model and in fact, if they are many."""
    observed, weight = analysis.outcomes.observed[pattern], analysis.sample.design.weight
    probability, share = analysis.observation.predictions[pattern].mean(axis=0), observed.mean()
    # Under each probability, the least share of the population and the fewest outcomes expected at
    # the usual rate. The thin tail of an ordinary logistic model meets none. The last is for a
    # rigid model, which may rank such rows lowest and still give them fair probabilities.
    criteria = [
        (share / 10, 0.04, 8),
        (share / 100, 0.005, 8),
        (probability[np.flatnonzero(observed)].min(), 0.05, 25),
    ]
    for cut, population, fewest in criteria if analysis.outcomes.known_probability is None else ():
        low = probability < cut
        many = np.count_nonzero(low) * share >= fewest and weight @ low >= population * weight.sum()
        if many and observed[low].mean() < cut:
            return low
    return np.zeros_like(observed)


def describe_rows(X: Any, marked: np.ndarray) -> str | None:
    """Up to two conditions on the covariates that pick out the marked rows, if any do."""
    if not marked.any():
        return None
    step = len(marked) // _MOST_ROWS + 1
    rows = np.arange(0, len(marked), step)
    marked = marked[rows]
    conditions = [
        c
        for column in sampled_covariates(X, rows, _MOST_COLUMNS)
        for c in _conditions(column, marked)
    ]
    chosen: list[str] = []
    picked, best = np.ones_like(marked), 0.0
    for _ in range(2 if conditions else 0):
        text, mask = max(
            conditions, key=lambda condition: _agreement(condition[1] & picked, marked)
        )
        if (agreement := _agreement(mask & picked, marked)) > best + 0.05:
            chosen, picked, best = [*chosen, text], mask & picked, agreement
    return " and ".join(chosen) if best >= 0.5 else None


def _agreement(picked: np.ndarray, marked: np.ndarray) -> float:
    return 2 * np.sum(picked & marked) / max(picked.sum() + marked.sum(), 1)


def _conditions(column: Covariate, marked: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    name, values, missing = column.name, column.values, column.missing
    if missing[marked].any():
        yield f"{name} is missing", missing
    if not len(seen := values[marked & ~missing]):
        return
    if column.levels is not None:
        counts = np.bincount(seen, minlength=len(column.levels))
        codes = np.flatnonzero(counts > np.bincount(values[~missing]) / 4)
        yield f"{name} in ({listed(column.levels[codes])})", np.isin(values, codes)
        return
    ordered, show = np.sort(seen), "{:.4g}" if values.dtype.kind == "f" else "{}"
    for trim in (0, len(seen) // 50, len(seen) // 10):
        low, high = ordered[trim], ordered[-1 - trim]
        text = f"{show.format(low)} <= {name} <= " if low < high else f"{name} = "
        yield text + show.format(high), (low <= values) & (values <= high)
