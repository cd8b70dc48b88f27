"""The table reader: each column of covariates, from any container, is a quantity or a category.

The default learners, the check for leaks and the reports all read through it, so they agree on
what is missing, what is a number and what is a level. In a column with a text or categorical
dtype, only the distinct values are looked at.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import (
    is_pandas_dataframe,
    is_pandas_series,
    is_polars_dataframe,
    is_polars_series,
)
from scipy import sparse

from sklearn_aipw._data.values import (
    ISO_MONTH,
    MISSING_TEXTS,
    NUMBER_KINDS,
    TIME_KINDS,
    factorize,
    is_frame,
    is_missing_value,
    is_quantity,
    label_of,
    object_array,
    quantities_of,
)

MISSING_CODE = -1

# Evenly spaced rows, or levels, that decide what a column's text spells. Parsing is slow, and so
# many settle any clear majority.
_MOST_JUDGED = 100

# So many different numbers are a measurement, however many words stand beside them.
_NUMBERS_OF_A_MEASUREMENT = 10

# In a shorter column, hashing each cell in Python costs less than a call to pandas' `factorize`.
_ROWS_WORTH_PANDAS = 2_000


@dataclass(frozen=True)
class Quantity:
    """A column of numbers, dates, times of day or durations."""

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
        return self.by_row(self.level_numbers, if_missing=np.nan)

    @cached_property
    def level_numbers(self) -> np.ndarray:
        """By level, the quantity that it is or spells, and otherwise NaN."""
        return quantities_of(self.levels)

    @property
    def missing(self) -> np.ndarray:
        """By row, whether there is no value, or only the text that a missing value prints as.

        Such text keeps a level of its own in `codes`, in case it means something else. "None"
        surely does if the column has true gaps as well.
        """
        is_gap = self.codes == MISSING_CODE
        texts = MISSING_TEXTS if is_gap.any() else MISSING_TEXTS | {"None"}
        if texts.isdisjoint(self.labels):
            return is_gap
        is_missing_text = np.fromiter(map(texts.__contains__, self.labels), bool)
        return self.by_row(is_missing_text, if_missing=True)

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
        return np.bincount(self.codes[self.codes != MISSING_CODE], minlength=len(self.labels))

    def spells_quantities(self) -> bool:
        """Whether the levels are largely quantities, as in a file that was read untyped.

        Levels are counted as well as rows: most rows of an assay may say "<5" or ".".
        """
        n_numbers, n_words = _count_kinds(evenly_spaced(self.levels))
        if n_numbers > n_words or n_numbers >= _NUMBERS_OF_A_MEASUREMENT:
            return True
        if n_numbers == 0 and len(self.levels) <= _MOST_JUDGED:
            return False
        codes = evenly_spaced(self.codes)
        n_numbers, n_words = _count_kinds(self.levels[codes[codes != MISSING_CODE]])
        return n_numbers > n_words

    def possible_codes(self) -> "Category":
        """Of a column that spells quantities, the levels that may say more than their number.

        A word such as "refused" may, and so may a whole number, which could be the code of a site.
        In a categorical dtype, the caller has said that any level may.
        """
        is_code = np.isnan(self.level_numbers) | self.declared
        is_code |= np.fromiter(map(_looks_like_code, self.labels), bool)
        is_code &= ~np.fromiter(map(MISSING_TEXTS.__contains__, self.labels), bool)
        return self.keeping(is_code)


def evenly_spaced(items: Any) -> Any:
    """Enough of a list or an array to judge it by."""
    step = len(items) // _MOST_JUDGED + 1
    return items[::step]


def _count_kinds(levels: np.ndarray) -> tuple[int, int]:
    """How many of the levels are or spell quantities, and how many are words."""
    others = levels[np.isnan(quantities_of(levels))]
    n_words = sum(label_of(level) not in MISSING_TEXTS for level in others)
    return len(levels) - len(others), n_words


def _looks_like_code(label: str) -> bool:
    # What reads as an ISO month may be a school year, such as "2010-11".
    return label.isdigit() or ISO_MONTH.fullmatch(label) is not None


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
        self._is_frame = is_frame(X)
        self._columns: dict[int, Quantity | Category] = {}

    def column(self, position: int) -> Quantity | Category:
        """One column, as what it is. It is read once, however often it is asked for."""
        if position not in self._columns:
            self._columns[position] = self._read_column(position)
        return self._columns[position]

    def categories(self) -> dict[int, Category]:
        """The columns that are categories, by position. All others are quantities."""
        categories = {}
        for position in np.flatnonzero(~self.has_number_dtype).tolist():
            column = self.column(position)
            if isinstance(column, Category):
                categories[position] = column
        return categories

    def numbers(self, positions: Sequence[int] | np.ndarray) -> np.ndarray:
        """The columns' `numbers`, shaped (row, column), with each column contiguous.

        The result may share its memory with `X`.
        """
        positions = np.asarray(positions, dtype=np.intp)
        in_block = self.has_number_dtype[positions]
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
        in_block = self.has_number_dtype
        missing = np.empty((self.n_rows, self.n_columns), dtype=bool)
        missing[:, in_block] = np.isnan(self.numbers(np.flatnonzero(in_block)))
        for position in np.flatnonzero(~in_block).tolist():
            missing[:, position] = self.column(position).missing
        return missing

    @cached_property
    def has_number_dtype(self) -> np.ndarray:
        """By column, whether its dtype says that it holds numbers or booleans."""
        if not self._is_frame:
            return np.full(self.n_columns, self._X.dtype.kind in NUMBER_KINDS)
        if is_pandas_dataframe(self._X):
            dtypes = self._X.dtypes.tolist()
            return np.array([dtype.kind in NUMBER_KINDS for dtype in dtypes])
        if self._is_plain_polars:
            return np.ones(self.n_columns, dtype=bool)
        return np.array([dtype.is_numeric() or dtype == nw.Boolean for dtype in self._dtypes])

    @cached_property
    def _is_plain_polars(self) -> bool:
        """Whether this is a polars frame of plain numbers, which NumPy can take whole."""
        if not is_polars_dataframe(self._X):
            return False
        kinds: set[Any] = set(map(type, self._X.dtypes))  # instances are slow to compare
        return all(kind.is_float() or _is_short_integer(kind) for kind in kinds)

    @cached_property
    def _frame(self) -> nw.DataFrame:
        """The frame in a form common to all libraries. For a wide one, it is slow to make."""
        return nw.from_native(self._X, eager_only=True)

    @cached_property
    def _dtypes(self) -> list[nw.dtypes.DType]:
        """By column of a frame. In a wide one they are slow to get."""
        return self._frame.schema.dtypes()

    def _read_block(self, positions: np.ndarray) -> np.ndarray:
        """Columns with a number dtype, in one call: in a wide frame the calls are the cost."""
        if sparse.issparse(self._X):
            return self._X[:, positions].toarray()
        if not self._is_frame:
            return self._X[:, positions]
        is_whole = np.array_equal(positions, np.arange(self.n_columns))
        if is_pandas_dataframe(self._X):
            block = self._X if is_whole else self._X.take(positions, axis=1)
            return block.to_numpy(dtype=float, na_value=np.nan)
        if is_whole and self._is_plain_polars:
            return self._X.to_numpy()
        # Without the cast, decimals and booleans with gaps would come as Python objects.
        return self._frame[:, positions.tolist()].select(nw.all().cast(nw.Float64)).to_numpy()

    def _read_column(self, position: int) -> Quantity | Category:
        if sparse.issparse(self._X):
            return _read_array(self._X[:, [position]].toarray().ravel())
        if not self._is_frame:
            return _read_array(self._X[:, position])
        if is_pandas_dataframe(self._X):
            return _read_series(nw.from_native(self._X.iloc[:, position], series_only=True))
        return _read_series(self._frame[:, position])


def _is_short_integer(dtype: Any) -> bool:
    """Whether a polars dtype holds integers of a width that NumPy has too."""
    return dtype.is_integer() and "128" not in str(dtype)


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
    if is_polars_series(native) and dtype.is_numeric() and not _is_short_integer(native.dtype):
        return _read_array(series.cast(nw.Float64).to_numpy())
    if is_pandas_series(native) and not (dtype.is_numeric() or dtype.is_temporal()):
        return _read_array(native.to_numpy())  # such as periods, which narwhals does not know
    return _read_array(series.to_numpy())


def _read_array(values: np.ndarray) -> Quantity | Category:
    """Read a column of an array. One cell that is no quantity makes it a category."""
    if values.dtype.kind in NUMBER_KINDS + TIME_KINDS:
        return Quantity(values)
    if values.dtype.kind == "O" and all(map(_is_quantity_or_missing, values)):
        return Quantity(values)
    return _category_of_cells(values)


def _is_quantity_or_missing(cell: object) -> bool:
    if isinstance(cell, str):
        return cell in MISSING_TEXTS
    return is_quantity(cell) or is_missing_value(cell)


def _category_of_cells(values: np.ndarray) -> Category:
    """Cells with the same label are one level. So 7, 7.0 and "7" are, but 1 and True are not."""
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
    """Turn the level that has no label into missing rows."""
    if None not in category.labels:
        return category
    return category.keeping(np.array([label is not None for label in category.labels]))


def _factorize_series(series: nw.Series) -> tuple[np.ndarray, list]:
    """`factorize` for a series. A missing value is one of the values."""
    native = series.to_native()
    if is_pandas_series(native) and len(native) >= _ROWS_WORTH_PANDAS:
        codes, index = native.factorize(use_na_sentinel=False)
        return codes, index.tolist()
    return factorize(series.to_list())
