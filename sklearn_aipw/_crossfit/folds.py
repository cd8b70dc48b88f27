"""The outer folds, from whatever was passed as `cv`, judged by their indices."""

import copy
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from sklearn_aipw._crossfit.splitter import PersonKFold, check_enough_units
from sklearn_aipw._data.dealing import deal
from sklearn_aipw._data.messages import listed
from sklearn_aipw._data.sample import Sample, plural

MOST_FOLDS = 10_000


@dataclass(frozen=True)
class Fold:
    repeat: int
    number: int
    test: np.ndarray
    unused: np.ndarray  # rows that a splitter left out of both sides

    def in_training(self, n_rows: int) -> np.ndarray:
        mask = np.ones(n_rows, dtype=bool)
        mask[self.test] = mask[self.unused] = False
        return mask

    def __str__(self) -> str:
        return f"fold {self.number}" + (f" of repeat {self.repeat}" if self.repeat else "")


def make_folds(
    cv: Any, n_repeats: int, X: Any, sample: Sample, rng: np.random.RandomState
) -> list[Fold]:
    """Every fold of every repeat. In each repeat each row is tested once, with its whole unit."""
    if isinstance(cv, Integral) and int(cv) >= 2:
        cv = PersonKFold(int(cv))
    if type(cv) is PersonKFold:
        _check_count(cv.n_splits * n_repeats)
        rng = rng if cv.random_state is None else check_random_state(cv.random_state)
        repeats = [_dealt(cv.n_splits, repeat, sample, rng) for repeat in range(n_repeats)]
    else:
        repeats = _from_splitter(cv, n_repeats, X, sample, rng)
    folds = [fold for repeat in repeats for fold in repeat]
    for fold in folds:
        _check_trainable(fold, sample)
    return folds


def _dealt(n_folds: int, repeat: int, sample: Sample, rng: np.random.RandomState) -> list[Fold]:
    check_enough_units(len(sample.units), n_folds, plural(sample.unit_noun))
    fold = deal(len(sample.units), n_folds, rng)[sample.design.unit]
    return [Fold(repeat, k, np.flatnonzero(fold == k), np.empty(0, int)) for k in range(n_folds)]


def _from_splitter(
    cv: Any, n_repeats: int, X: Any, sample: Sample, rng: np.random.RandomState
) -> list[list[Fold]]:
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            f"cv must be a fold count of at least 2, a splitter or (train, test) pairs; got {cv!r}."
        )
    if shuffles(cv):
        cv = copy.copy(cv)
        cv.random_state = rng if cv.random_state is None else check_random_state(cv.random_state)
    repeats = [_read_repeat(_split(cv, X, sample), 0, sample)]
    _check_count(len(repeats[0]) * n_repeats)
    if hasattr(cv, "split"):
        repeats += [_read_repeat(_split(cv, X, sample), r, sample) for r in range(1, n_repeats)]
    partitions = {frozenset(fold.test.tobytes() for fold in repeat) for repeat in repeats}
    if n_repeats > 1 and len(partitions) == 1 and not shuffles(cv):
        raise ValueError(
            f"n_repeats={n_repeats} needs fresh splits, but cv gives fixed folds. Use n_repeats=1, "
            "a fold count or a splitter that shuffles."
        )
    return repeats


def shuffles(splitter: Any) -> bool:
    return hasattr(splitter, "random_state") and getattr(splitter, "shuffle", True)


def _split(cv: Any, X: Any, sample: Sample) -> Iterable:
    """A splitter sees the observed flag as its target, and the units as its groups."""
    if not hasattr(cv, "split"):
        return cv
    groups = None
    if sample.unit_noun != "row":
        stratified = sample.design.stratum is not None
        groups = sample.units.codes if stratified else sample.units.names[sample.units.codes]
    if hasattr(cv, "get_n_splits"):
        _check_count(cv.get_n_splits(X, None, groups))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        return list(cv.split(X, sample.outcomes.observed[0].astype(int), groups))


def _read_repeat(pairs: Iterable, repeat: int, sample: Sample) -> list[Fold]:
    folds, times_tested = [], np.zeros(sample.n_rows, dtype=int)
    for number, pair in enumerate(pairs):
        if not hasattr(pair, "__len__") or len(pair) != 2:
            raise ValueError(
                "cv must give (train, test) pairs of row positions. For a column of fold labels, "
                "pass PredefinedSplit(labels)."
            )
        train, test = (_count_rows(rows, number, sample.n_rows) for rows in pair)
        fold = Fold(repeat, number, np.flatnonzero(test), np.flatnonzero(train + test == 0))
        _check_separate(fold, train > 0, sample)
        times_tested += test
        if len(again := np.flatnonzero(times_tested > 1)):
            raise ValueError(
                f"cv must test each row once, but {fold} tests rows again: {listed(again)}. Use a "
                "partition such as PersonKFold, and n_repeats for repeated splits."
            )
        folds.append(fold)
    if len(never := np.flatnonzero(times_tested == 0)):
        raise ValueError(
            f"cv must test each row once, but no fold tests rows {listed(never)}. Use a partition "
            "such as PersonKFold."
        )
    return folds


def _count_rows(rows: Any, number: int, n_rows: int) -> np.ndarray:
    rows = np.asarray(rows)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if not rows.size or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows:
        raise ValueError(
            f"Each side of fold {number} of cv must hold row positions from 0 to {n_rows - 1}, and "
            f"at least one; got {rows}."
        )
    return np.bincount(rows.astype(np.intp), minlength=n_rows)


def _check_separate(fold: Fold, in_training: np.ndarray, sample: Sample) -> None:
    if len(both := fold.test[in_training[fold.test]]):
        raise ValueError(
            f"In {fold} of cv the training and test rows overlap: {listed(both)}. Test rows must "
            "be held out."
        )
    unit = sample.design.unit
    tested = np.bincount(unit[fold.test], minlength=len(sample.units))
    if len(divided := sample.units.names[(tested > 0) & (tested < np.bincount(unit))]):
        raise ValueError(
            f"In {fold} of cv the rows of one {sample.unit_noun} are divided between the sides: "
            f"{listed(divided)}. Pass a fold count, or a splitter that uses groups such as "
            "PersonKFold."
        )


def _check_count(n_folds: int) -> None:
    if n_folds > MOST_FOLDS:
        raise ValueError(
            f"cv and n_repeats ask for {n_folds:,} folds in all; the limit is {MOST_FOLDS:,}. "
            "Five or ten folds are enough."
        )


def _check_trainable(fold: Fold, sample: Sample) -> None:
    in_training = fold.in_training(sample.n_rows)
    for pattern in np.flatnonzero(~(sample.outcomes.observed & in_training).any(axis=1)).tolist():
        raise ValueError(
            f"{sample.outcomes.describe(sample.outcomes.with_pattern(pattern)[0])} is observed in "
            f"0 of the {in_training.sum():,} training rows of {fold}: all its "
            f"{sample.outcomes.observed[pattern].sum():,} observed rows are held out. Use more "
            "folds, or collect more outcomes."
        )
