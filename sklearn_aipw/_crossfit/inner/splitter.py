"""The splitter that an estimator holds as its `cv` while it is fitted."""

from collections.abc import Iterator
from typing import Any

from sklearn.model_selection import BaseCrossValidator

from sklearn_aipw._crossfit.inner.people import Split
from sklearn_aipw._crossfit.inner.record import Record
from sklearn_aipw._data.covariates import count_rows


class ReadySplits(BaseCrossValidator):
    """Splits made in advance, for an estimator that splits just the rows it is fitted on."""

    def __init__(self, stands_for: Any, splits: list[Split]) -> None:
        self.stands_for = stands_for  # the user's own `cv`
        self.splits = splits
        self.n_splits = len(splits)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        yield from self.splits


class CheckedSplits(ReadySplits):
    """The same, for an estimator from elsewhere, which may pick rows before it splits them."""

    def __init__(self, stands_for: Any, record: Record) -> None:
        super().__init__(stands_for, record.splits)
        self.record = record

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        people = self.record.people_in(X, y, self.record.people.path)
        if people.is_proven and count_rows(X) == count_rows(self.record.X):
            yield from self.splits
        else:
            yield from people.split(self.stands_for, X, y)
