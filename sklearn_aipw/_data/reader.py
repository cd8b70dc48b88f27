"""The table reader: each column of covariates, from any container, is a quantity or a category.

The default learners, the check for leaks and the reports all read through it, so they agree on
what is missing, what is a number and what is a level. In a column with a text or categorical
dtype, only the distinct values are looked at.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import is_into_dataframe, is_pandas_dataframe, is_pandas_series
from scipy import sparse

from sklearn_aipw._data.values import (
    MISSING_TEXTS,
    NUMBER_KINDS,
    TIME_KINDS,
    factorize,
    is_quantity,
    label_of,
    object_array,
    quantities_of,
    quantity_of,
)

MISSING_CODE = -1

# The labels of the cells that count as missing; see `label_of`.
_MISSING_LABELS = MISSING_TEXTS | {None}

# Evenly spaced rows that decide whether text spells quantities. Failing to parse is slow, and so
# many rows settle any clear majority.
_ROWS_TO_JUDGE_TEXT = 50

# In a shorter column, hashing each cell in Python costs less than a call to pandas' `factorize`.
_ROWS_WORTH_PANDAS = 2_000


@dataclass(frozen=True)
class Quantity:
    """A column of numbers, dates or durations."""

    values: np.ndarray  # by row, in the type that the caller gave

    @cached_property
    def numbers(self) -> np.ndarray:
        """By row, as float64: times in seconds, and NaN where missing."""
        return quantities_of(self.values)

    @property
    def missing(self) -> np.ndarray:
        """By row, whether there is no value."""
        return np.isnan(self.numbers)

    def as_category(self) -> "Category":
        """The column with a level for each distinct value."""
        return _category_of_cells(self.values)


@dataclass(frozen=True)
class Category:
    """A column of text, of a categorical dtype, or of anything else that is no quantity.

    The levels are those that occur, in order of first appearance.
    """

    codes: np.ndarray  # by row: a level's position, or MISSING_CODE
    labels: list[str]  # by level: the text that identifies it, in this table and any other
    levels: np.ndarray  # by level: its value, in the type that the caller gave
    declared: bool = False  # whether the dtype is categorical

    @property
    def numbers(self) -> np.ndarray:
        """By row, the quantity that the level is or spells, and otherwise NaN."""
        return self.by_row(quantities_of(self.levels), if_missing=np.nan)

    @property
    def missing(self) -> np.ndarray:
        """By row, whether there is no value."""
        return self.codes == MISSING_CODE

    def as_category(self) -> "Category":
        """The column itself, so that a caller need not ask which kind it holds."""
        return self

    def by_row(self, by_level: np.ndarray, if_missing: float) -> np.ndarray:
        """Give each row the entry of its level."""
        # As an index, MISSING_CODE picks the last entry.
        last = np.array([if_missing], dtype=by_level.dtype)
        return np.concatenate([by_level, last])[self.codes]

    def keeping(self, is_kept: np.ndarray) -> "Category":
        """The column with only these levels. The rows of the others become missing."""
        new_codes = np.where(is_kept, is_kept.cumsum() - 1, MISSING_CODE)
        return Category(
            codes=self.by_row(new_codes, if_missing=MISSING_CODE),
            labels=list(compress(self.labels, is_kept.tolist())),
            levels=self.levels[is_kept],
            declared=self.declared,
        )

    def counts(self) -> np.ndarray:
        """By level, the number of rows."""
        return np.bincount(self.codes[~self.missing], minlength=len(self.labels))

    def spells_quantities(self) -> bool:
        """Whether this is text that is mostly numbers or ISO dates, as in a file read untyped."""
        if self.declared:
            return False
        step = len(self.codes) // _ROWS_TO_JUDGE_TEXT + 1
        sample = Counter(self.codes[::step].tolist())
        del sample[MISSING_CODE]
        n_words = sum(n_rows for code, n_rows in sample.items() if _is_word(self.labels[code]))
        return n_words < sample.total() / 2


def may_be_code(label: str) -> bool:
    """Whether a label in text that spells quantities is a level too.

    A word such as "refused" is, and so is a whole number, which may be the code of a site.
    """
    return label.isdigit() or _is_word(label)


def _is_word(label: str) -> bool:
    """Whether a label spells neither a number nor an ISO date."""
    return math.isnan(quantity_of(label))


class TableReader:
    """Reads the columns of a table by position, when they are asked for.

    `X` is a data frame, a CSR matrix or a 2-D array, as `read_covariates` returns it.

    >>> table = TableReader(np.array([[1.5, "b"], [None, "a"], [3, None]], dtype=object))
    >>> table.numbers([0]).ravel()
    array([1.5, nan, 3. ])
    >>> category = table.categories()[1]
    >>> category.labels, category.codes
    (['b', 'a'], array([ 0,  1, -1]))
    """

    def __init__(self, X: Any) -> None:
        self.n_rows, self.n_columns = X.shape
        self._X = X
        self._frame = None
        if is_into_dataframe(X):
            self._frame = nw.from_native(X, eager_only=True)
            self._names = self._frame.columns
        self._columns: dict[int, Quantity | Category] = {}

    def column(self, position: int) -> Quantity | Category:
        """One column, as what it is. It is read once, however often it is asked for."""
        if position not in self._columns:
            self._columns[position] = self._read_column(position)
        return self._columns[position]

    def categories(self) -> dict[int, Category]:
        """The columns that are categories, by position. All others are quantities."""
        categories = {}
        for position in np.flatnonzero(~self._has_number_dtype).tolist():
            column = self.column(position)
            if isinstance(column, Category):
                categories[position] = column
        return categories

    def numbers(self, positions: Sequence[int] | np.ndarray) -> np.ndarray:
        """The columns' `numbers`, shaped (row, column), with each column contiguous.

        The result may share its memory with `X`.
        """
        positions = np.asarray(positions, dtype=np.intp)
        in_block = self._has_number_dtype[positions]
        if in_block.any() and in_block.all():
            return np.asfortranarray(self._read_block(positions), dtype=float)
        numbers = np.empty((self.n_rows, len(positions)), order="F")
        if in_block.any():
            numbers[:, in_block] = self._read_block(positions[in_block])
        for place in np.flatnonzero(~in_block):
            numbers[:, place] = self.column(int(positions[place])).numbers
        return numbers

    def missing(self) -> np.ndarray:
        """Which cells are missing, shaped (row, column)."""
        in_block = self._has_number_dtype
        missing = np.empty((self.n_rows, self.n_columns), dtype=bool)
        missing[:, in_block] = np.isnan(self.numbers(np.flatnonzero(in_block)))
        for position in np.flatnonzero(~in_block).tolist():
            missing[:, position] = self.column(position).missing
        return missing

    @cached_property
    def _has_number_dtype(self) -> np.ndarray:
        """By column, whether its dtype says that it holds numbers or booleans."""
        if self._frame is None:
            return np.full(self.n_columns, self._X.dtype.kind in NUMBER_KINDS)
        if is_pandas_dataframe(self._X):
            return np.array([dtype.kind in NUMBER_KINDS for dtype in self._X.dtypes])
        return np.array([dtype.is_numeric() or dtype == nw.Boolean for dtype in self._dtypes])

    @cached_property
    def _dtypes(self) -> list[nw.dtypes.DType]:
        """By column of a frame. In a wide one they are slow to get."""
        return nw.from_native(self._X, eager_only=True).schema.dtypes()

    def _read_block(self, positions: np.ndarray) -> np.ndarray:
        """Columns with a number dtype, in one call: in a wide frame the calls are the cost."""
        if sparse.issparse(self._X):
            return self._X[:, positions].toarray()
        if self._frame is None:
            return self._X[:, positions]
        if is_pandas_dataframe(self._X):
            return self._X.take(positions, axis=1).to_numpy(dtype=float, na_value=np.nan)
        block = self._frame[:, positions.tolist()]
        dtypes = {self._dtypes[position] for position in positions}
        if not all(dtype.is_float() or dtype.is_integer() for dtype in dtypes):
            # Decimals, and booleans with gaps, would come as Python objects.
            block = block.select(nw.all().cast(nw.Float64))
        return block.to_numpy()

    def _read_column(self, position: int) -> Quantity | Category:
        if self._frame is not None:
            return _read_series(self._frame.get_column(self._names[position]))
        if sparse.issparse(self._X):
            return _read_array(self._X[:, [position]].toarray().ravel())
        return _read_array(self._X[:, position])


def _read_series(series: nw.Series) -> Quantity | Category:
    """Read a column of a data frame, going by its dtype where that says what it holds."""
    native = series.to_native()
    if is_pandas_series(native) and native.dtype == object:
        return _read_array(native.to_numpy())  # narwhals would guess a dtype from the first cells
    dtype = series.dtype
    if isinstance(dtype, nw.Categorical | nw.Enum):
        return _category_of_categorical(series)
    if isinstance(dtype, nw.String):
        return _category_of_text(series)
    if dtype.is_nested():
        return _read_array(object_array(series.to_list()))  # `to_numpy` may give a second axis
    return _read_array(series.to_numpy())


def _read_array(values: np.ndarray) -> Quantity | Category:
    """Read a column of an array. One cell that is no quantity makes it a category."""
    if values.dtype.kind in NUMBER_KINDS + TIME_KINDS + "c":
        return Quantity(values)
    if values.dtype.kind == "O" and all(map(_is_quantity_or_missing, values)):
        return Quantity(values)
    return _category_of_cells(values)


def _is_quantity_or_missing(cell: object) -> bool:
    return is_quantity(cell) or label_of(cell) in _MISSING_LABELS


def _category_of_cells(values: np.ndarray) -> Category:
    """Cells with the same label are one level. So 7 and "7" are, but 1 and True are not."""
    codes, labels = factorize(_labels_of(values.tolist()))
    example_row = np.empty(len(labels), dtype=np.intp)
    example_row[codes] = np.arange(len(codes))
    return _without_missing(Category(codes, labels, values[example_row].astype(object)))


def _category_of_text(series: nw.Series) -> Category:
    """Read a text dtype, whose distinct values already have distinct labels."""
    codes, distinct = _factorize_series(series)
    return _without_missing(Category(codes, _labels_of(distinct), object_array(distinct)))


def _category_of_categorical(series: nw.Series) -> Category:
    """Read a categorical dtype, whose distinct values may be of any type."""
    codes, distinct = _factorize_series(series)
    category = _category_of_cells(object_array(distinct))
    return Category(category.codes[codes], category.labels, category.levels, declared=True)


def _labels_of(cells: list) -> list:
    # Text is its own label, and most cells are text: they need no call.
    return [cell if type(cell) is str else label_of(cell) for cell in cells]


def _without_missing(category: Category) -> Category:
    """Turn the levels whose labels mean a missing value into missing rows."""
    if _MISSING_LABELS.isdisjoint(category.labels):
        return category
    means_missing = np.fromiter(map(_MISSING_LABELS.__contains__, category.labels), bool)
    return category.keeping(~means_missing)


def _factorize_series(series: nw.Series) -> tuple[np.ndarray, list]:
    """`factorize` for a series. A missing value is one of the values."""
    native = series.to_native()
    if is_pandas_series(native) and len(native) >= _ROWS_WORTH_PANDAS:
        codes, index = native.factorize(use_na_sentinel=False)
        return codes, index.tolist()
    return factorize(series.to_list())
