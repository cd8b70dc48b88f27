"""The outer folds, checked: in each repeat every row is tested once, with its whole unit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_aipw._data.messages import listed
from sklearn_aipw._data.sample import Sample


@dataclass(frozen=True)
class Fold:
    repeat: int
    number: int
    test: np.ndarray  # row positions
    unused: np.ndarray  # rows that a splitter left out of both sides

    def in_training(self, n_rows: int) -> np.ndarray:
        """By row: whether it may train this fold's learners."""
        mask = np.ones(n_rows, dtype=bool)
        mask[self.test] = False
        mask[self.unused] = False
        return mask

    def __str__(self) -> str:
        if self.repeat:
            return f"fold {self.number} of repeat {self.repeat}"
        return f"fold {self.number}"


class Folds:
    """Every fold of every repeat, in order. Each has some observed outcomes to learn from."""

    def __init__(self, repeats: list[list[Fold]], sample: Sample) -> None:
        self.n_repeats = len(repeats)
        self.n_per_repeat = len(repeats[-1])
        self._folds = [fold for repeat in repeats for fold in repeat]
        for fold in self._folds:
            _check_trainable(fold, sample)

    def __len__(self) -> int:
        return len(self._folds)

    def __getitem__(self, position: int) -> Fold:
        return self._folds[position]

    def __iter__(self) -> Iterator[Fold]:
        return iter(self._folds)


def read_partition(pairs: Iterable, repeat: int, sample: Sample) -> list[Fold]:
    """One repeat's folds from (train, test) pairs, which are judged by their indices alone."""
    folds = []
    times_tested = np.zeros(sample.n_rows, dtype=int)
    for number, pair in enumerate(pairs):
        if not hasattr(pair, "__len__") or len(pair) != 2:
            raise ValueError(
                "cv must give (train, test) pairs of row positions. For a column of fold labels, "
                "pass PredefinedSplit(labels)."
            )
        train, test = (_times_listed(rows, number, sample.n_rows) for rows in pair)
        fold = Fold(repeat, number, np.flatnonzero(test), np.flatnonzero(train + test == 0))
        _check_held_out(fold, train > 0)
        _check_units_whole(fold, sample)
        folds.append(fold)

        times_tested += test
        again = np.flatnonzero(times_tested > 1)
        if len(again):
            raise ValueError(
                f"cv must test each row once, but {fold} tests rows again: {listed(again)}. Use a "
                "partition such as PersonKFold, and n_repeats for repeated splits."
            )
    never = np.flatnonzero(times_tested == 0)
    if len(never):
        raise ValueError(
            f"cv must test each row once, but no fold tests rows {listed(never)}. Use a partition "
            "such as PersonKFold."
        )
    return folds


def _times_listed(rows: Any, number: int, n_rows: int) -> np.ndarray:
    """By row: how often one side of a fold names it."""
    rows = np.asarray(rows)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if not rows.size or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows:
        raise ValueError(
            f"Each side of fold {number} of cv must hold row positions from 0 to {n_rows - 1}, and "
            f"at least one; got {rows}."
        )
    return np.bincount(rows.astype(np.intp), minlength=n_rows)


def _check_held_out(fold: Fold, in_training: np.ndarray) -> None:
    on_both_sides = fold.test[in_training[fold.test]]
    if len(on_both_sides):
        raise ValueError(
            f"In {fold} of cv the training and test rows overlap: {listed(on_both_sides)}. Test "
            "rows must be held out."
        )


def _check_units_whole(fold: Fold, sample: Sample) -> None:
    unit = sample.design.unit
    n_rows = np.bincount(unit)
    n_tested = np.bincount(unit[fold.test], minlength=len(n_rows))
    divided = sample.units.names[(n_tested > 0) & (n_tested < n_rows)]
    if len(divided):
        raise ValueError(
            f"In {fold} of cv the rows of one {sample.unit_noun} are divided between the sides: "
            f"{listed(divided)}. Pass a fold count, or a splitter that uses groups such as "
            "PersonKFold."
        )


def _check_trainable(fold: Fold, sample: Sample) -> None:
    in_training = fold.in_training(sample.n_rows)
    for pattern, observed in enumerate(sample.outcomes.observed):
        if not np.any(observed & in_training):
            raise ValueError(
                f"{sample.outcomes.describe_pattern(pattern)} is observed in 0 of the "
                f"{in_training.sum():,} training rows of {fold}: all its {observed.sum():,} "
                "observed rows are held out. Use more folds, or collect more outcomes."
            )


def shuffles(splitter: Any) -> bool:
    """Whether a splitter draws at random, and so can be seeded and repeated."""
    return hasattr(splitter, "random_state") and getattr(splitter, "shuffle", True)
