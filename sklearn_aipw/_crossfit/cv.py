"""From whatever was passed as `cv` to the outer folds."""

import copy
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from sklearn_aipw._crossfit.folds import Fold, Folds, read_partition, shuffles
from sklearn_aipw._crossfit.listening import listening, pass_on
from sklearn_aipw._crossfit.splitter import PersonKFold, check_enough_units
from sklearn_aipw._data.dealing import deal
from sklearn_aipw._data.sample import Sample, plural

MOST_FOLDS = 10_000


def make_folds(cv: Any, n_repeats: int, sample: Sample, rng: np.random.RandomState) -> Folds:
    """A fold count means `PersonKFold`. Any other splitter, or list of pairs, is checked."""
    if isinstance(cv, Integral) and int(cv) >= 2:
        cv = PersonKFold(int(cv))
    if type(cv) is not PersonKFold:
        return Folds(_from_splitter(cv, n_repeats, sample, rng), sample)

    # The units are numbered already, and folds that are dealt need no check.
    _check_count(cv.n_splits * n_repeats)
    check_enough_units(len(sample.units), cv.n_splits, plural(sample.unit_noun))
    rng = _own_or(cv, rng)
    return Folds([_dealt(cv.n_splits, repeat, sample, rng) for repeat in range(n_repeats)], sample)


def _own_or(splitter: Any, rng: np.random.RandomState) -> np.random.RandomState:
    """A splitter's own seed comes before the estimator's."""
    if splitter.random_state is None:
        return rng
    return check_random_state(splitter.random_state)


def _dealt(n_folds: int, repeat: int, sample: Sample, rng: np.random.RandomState) -> list[Fold]:
    fold_of_row = deal(len(sample.units), n_folds, rng)[sample.design.unit]
    no_rows = np.empty(0, dtype=int)
    return [Fold(repeat, k, np.flatnonzero(fold_of_row == k), no_rows) for k in range(n_folds)]


def _from_splitter(
    cv: Any, n_repeats: int, sample: Sample, rng: np.random.RandomState
) -> list[list[Fold]]:
    is_splitter = hasattr(cv, "split")
    if isinstance(cv, str) or not (is_splitter or isinstance(cv, Iterable)):
        raise ValueError(
            f"cv must be a fold count of at least 2, a splitter or (train, test) pairs; got {cv!r}."
        )
    if shuffles(cv):
        cv = copy.copy(cv)
        cv.random_state = _own_or(cv, rng)  # a generator, so that each repeat draws afresh

    repeats = [read_partition(_pairs(cv, sample), 0, sample)]
    _check_count(len(repeats[0]) * n_repeats)
    if is_splitter:
        for repeat in range(1, n_repeats):
            repeats.append(read_partition(_pairs(cv, sample), repeat, sample))

    partitions = {frozenset(fold.test.tobytes() for fold in folds) for folds in repeats}
    if n_repeats > 1 and len(partitions) == 1 and not shuffles(cv):
        raise ValueError(
            f"n_repeats={n_repeats} needs fresh splits, but cv gives fixed folds. Use n_repeats=1, "
            "a fold count or a splitter that shuffles."
        )
    return repeats


def _pairs(cv: Any, sample: Sample) -> Iterable:
    """A splitter sees the observed flag as its target, and the units as its groups."""
    if isinstance(cv, Iterator):
        return _unspent(cv)
    if not hasattr(cv, "split"):
        return cv
    groups = _groups(sample)
    if hasattr(cv, "get_n_splits"):
        _check_count(cv.get_n_splits(sample.covariates, None, groups))
    observed = sample.outcomes.observed[0].astype(int)
    with listening() as heard:
        pairs = list(cv.split(sample.covariates, observed, groups))
    pass_on(each for each in heard if "The groups parameter is ignored" not in each.message)
    return pairs


def _unspent(generator: Iterator) -> list:
    pairs = list(generator)
    if not pairs:
        raise ValueError(
            "cv is a generator that has been used up, as by an earlier fit. Pass the splitter "
            "itself, or list(splitter.split(...))."
        )
    return pairs


def _groups(sample: Sample) -> np.ndarray | None:
    if sample.unit_noun == "row":
        return None
    if sample.design.stratum is not None:
        return sample.units.codes  # a cluster's name is then a pair, which no splitter takes
    return sample.units.names[sample.units.codes]


def _check_count(n_folds: int) -> None:
    if n_folds > MOST_FOLDS:
        raise ValueError(
            f"cv and n_repeats ask for {n_folds:,} folds in all; the limit is {MOST_FOLDS:,}. "
            "Five or ten folds are enough."
        )
