"""Encode a table as numbers and category codes, in the same way in `predict` as in `fit`."""

from dataclasses import dataclass
from itertools import compress, repeat
from typing import Any, Self

import numpy as np
from scipy import sparse

from sklearn_aipw._data.covariates import column_names
from sklearn_aipw._data.reader import MISSING_CODE, Category, TableReader
from sklearn_aipw._data.unreadable import check_readable, check_still_quantities
from sklearn_aipw._data.values import LARGEST_EXACT, MISSING_TEXTS, NUMBER_KINDS, quantities_of

# The code of a level that was rare or unseen in `fit`. It gets no indicator.
NO_LEVEL = -1

# A lone row says nothing about its level, and an id column would have a level for each row.
MIN_ROWS_IN_LEVEL = 2


@dataclass(frozen=True)
class Table:
    """Covariates as numbers (dense or CSR, NaN if missing) and codes (-1 if rare or unseen)."""

    numbers: Any  # row, column that is read as a quantity
    codes: np.ndarray  # row, column that has levels

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | np.ndarray) -> "Table":
        return Table(self.numbers[rows], self.codes[rows])


@dataclass(frozen=True)
class Levels:
    """The levels of one column that `fit` saw often enough, in sorted order, with missing last.

    scikit-learn's `OrdinalEncoder(min_frequency=2)` takes two to four times as long: it works
    through text cell by cell, where this looks up each distinct label once.
    """

    code_by_label: dict[str, int]
    missing_code: int
    code_by_number: dict[float, int]  # for a level that comes back in another type or spelling

    @classmethod
    def of_category(cls, category: Category) -> Self:
        """Every repeated label is a level, and so is being missing."""
        code_by_label = _number_in_order(_repeated_labels(category))
        if np.count_nonzero(category.codes == MISSING_CODE) < MIN_ROWS_IN_LEVEL:
            return cls(code_by_label, NO_LEVEL, {})
        return cls(code_by_label, len(code_by_label), {})

    @classmethod
    def of_spelled_quantity(cls, category: Category) -> Self:
        """Being missing is no level here: the column's numbers already show it."""
        codes = category.possible_codes()
        code_by_label = _number_in_order(_repeated_labels(codes))
        code_by_number = {}
        for label, number in sorted(zip(codes.labels, codes.level_numbers.tolist(), strict=True)):
            if label in code_by_label and abs(number) < LARGEST_EXACT:
                code_by_number[number] = code_by_label[label]
        return cls(code_by_label, NO_LEVEL, code_by_number)

    def __len__(self) -> int:
        if self.missing_code == NO_LEVEL:
            return len(self.code_by_label)
        return len(self.code_by_label) + 1

    def encode(self, category: Category) -> np.ndarray:
        """Return the code of each row."""
        codes = _look_up(self.code_by_label, category.labels)
        unknown = np.flatnonzero(codes == NO_LEVEL)
        if self.code_by_number:
            numbers = quantities_of(category.levels[unknown])
            codes[unknown] = _look_up(self.code_by_number, numbers.tolist())
        gap_code = self._gap_code()
        for text in MISSING_TEXTS.intersection(category.labels).difference(self.code_by_label):
            codes[category.labels.index(text)] = gap_code
        return category.by_row(codes, if_missing=gap_code)

    def _gap_code(self) -> int:
        """The level of missing values, or failing that, of the text that they print as."""
        texts = MISSING_TEXTS.intersection(self.code_by_label)
        if self.missing_code == NO_LEVEL and texts:
            return self.code_by_label[min(texts)]
        return self.missing_code


def _look_up(code_by_key: dict, keys: list) -> np.ndarray:
    return np.fromiter(map(code_by_key.get, keys, repeat(NO_LEVEL)), np.int32)


def _repeated_labels(category: Category) -> list[str]:
    is_repeated = category.counts() >= MIN_ROWS_IN_LEVEL
    return list(compress(category.labels, is_repeated.tolist()))


def _number_in_order(labels: list[str]) -> dict[str, int]:
    """Sorting makes the codes the same for any order of the rows."""
    return {label: code for code, label in enumerate(sorted(labels))}


class Encoder:
    """Remembers which columns gave numbers in `fit`, and the levels of those that gave codes.

    A category that spells quantities may give both. `X` is a table as `read_covariates` returns it.
    """

    def fit_transform(self, X: Any) -> Table:
        """Learn how to encode each column, and encode them."""
        reader = TableReader(X)
        check_readable(X, reader)
        self.had_number_dtype = reader.has_number_dtype
        self.gives_numbers = np.ones(reader.n_columns, dtype=bool)
        self.levels: dict[int, Levels] = {}
        for position, category in reader.categories().items():
            if category.spells_quantities():
                levels = Levels.of_spelled_quantity(category)
            else:
                levels = Levels.of_category(category)
                self.gives_numbers[position] = False
            if len(levels):
                self.levels[position] = levels
        return self._encode(X, reader)

    def transform(self, X: Any) -> Table:
        """Encode each column as in `fit`, whatever its type is now."""
        reader = TableReader(X)
        check_still_quantities(X, reader, self.had_number_dtype)
        return self._encode(X, reader)

    @property
    def n_levels(self) -> np.ndarray:
        """The number of levels in each column of the codes."""
        return np.array([len(levels) for levels in self.levels.values()], dtype=int)

    def _encode(self, X: Any, reader: TableReader) -> Table:
        numbers = self._numbers(X, reader)
        self._refuse_infinity(X, numbers)
        codes = np.empty((reader.n_rows, len(self.levels)), dtype=np.int32, order="F")
        for place, (position, levels) in enumerate(self.levels.items()):
            codes[:, place] = levels.encode(reader.column(position).as_category())
        return Table(numbers, codes)

    def _numbers(self, X: Any, reader: TableReader) -> Any:
        """A matrix of numbers is not copied, and a sparse one stays sparse."""
        if self.gives_numbers.all():
            if sparse.issparse(X):
                return sparse.csr_array(X, dtype=float)
            if isinstance(X, np.ndarray) and X.dtype.kind in NUMBER_KINDS:
                return X
        return reader.numbers(np.flatnonzero(self.gives_numbers))

    def _refuse_infinity(self, X: Any, numbers: Any) -> None:
        is_sparse = sparse.issparse(numbers)
        infinite = np.isinf(numbers.data if is_sparse else numbers)
        if not infinite.any():
            return
        if is_sparse:
            places = numbers.indices[infinite]
        else:
            _, places = infinite.nonzero()
        position = np.flatnonzero(self.gives_numbers)[places.min()]
        raise ValueError(
            f"X contains infinity in {len(places)} cell(s), first in column "
            f"{column_names(X)[position]!r}. Replace it with NaN or a finite value."
        )
