"""The covariates, kept in the caller's own container so that learners see names and types."""

import datetime
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import (
    is_pandas_dataframe,
    is_polars_dataframe,
    is_polars_lazyframe,
)
from scipy import sparse
from sklearn.utils import check_array

from sklearn_aipw._data.columns import as_array
from sklearn_aipw._data.messages import listed
from sklearn_aipw._data.reader import MISSING_CODE, Category, Quantity, TableReader
from sklearn_aipw._data.values import NUMBER_KINDS, TIME_KINDS, is_frame, is_quantity, object_array

# pandas may hold each column apart, as after `read_csv`, and then takes rows column by column.
# With more columns than this, one copy that joins them costs less than that does in every fold.
_COLUMNS_WORTH_JOINING = 256


def read_covariates(X: Any, *, table_only: bool = False) -> Any:
    """A data frame as it is, a sparse matrix in CSR form, and anything else as an array.

    A user's learners may also take a list of documents, or an array of images. `table_only`
    refuses those.
    """
    if is_polars_lazyframe(X):
        raise TypeError("X is a lazy frame. Call X.collect() first.")
    if is_frame(X):
        _check_frame(X)
        if is_pandas_dataframe(X) and X.shape[1] > _COLUMNS_WORTH_JOINING and not table_only:
            return X.copy()
        return X
    is_documents = False
    if not sparse.issparse(X):
        X = _as_dense(X)
        if X.ndim == 2 and X.size and X.dtype.kind == "f":
            return X  # check_array would find nothing, and take a twentieth of a small fit
        is_documents = X.ndim == 1 and X.size > 0 and isinstance(X[0], str)
    return check_array(
        X,
        accept_sparse="csr",
        dtype=None,
        ensure_all_finite=False,
        ensure_2d=table_only or not is_documents,
        allow_nd=not table_only,
        input_name="X",
    )


def _check_frame(X: Any) -> None:
    if 0 in X.shape:
        raise ValueError(f"X needs at least one row and one column; its shape is {X.shape}.")
    if is_pandas_dataframe(X) and not X.columns.is_unique:
        repeated = [name for name, n_columns in Counter(X.columns).items() if n_columns > 1]
        raise ValueError(
            f"X has duplicate column names: {listed(repeated)}. If those columns are copies, keep "
            "one of each with `X = X.loc[:, ~X.columns.duplicated()]`. If they differ, number "
            'them with `X.columns = [f"{name}_{i}" for i, name in enumerate(X.columns)]`.'
        )


def _as_dense(X: Any) -> np.ndarray:
    """As `np.asarray`, which would drop a mask, and turn the numbers beside text into text."""
    if np.ma.isMaskedArray(X):
        if X.dtype.kind in "biu" and np.ma.is_masked(X):
            X = X.astype(float)  # to hold NaN
        return as_array(X)
    array = np.asarray(X)
    if array.dtype.kind in "US":
        return as_array(X)
    return array


def count_rows(X: Any) -> int:
    """Also of a sparse matrix, which has no length, and of a list, which has no shape."""
    if hasattr(X, "shape"):
        return X.shape[0]
    return len(X)


def column_names(X: Any) -> list[Hashable] | range:
    """A frame's column names, or else the positions. Documents are one column."""
    if is_pandas_dataframe(X):
        return X.columns.tolist()
    if is_frame(X):
        return list(nw.from_native(X).columns)
    if X.ndim == 1:
        return range(1)
    return range(X.shape[1])


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """A copy of the rows, which a learner may change as it likes."""
    if isinstance(X, np.ndarray) and X.flags.c_contiguous:
        return X.take(rows, axis=0)  # quicker than indexing, but only in this memory order
    if isinstance(X, np.ndarray) or sparse.issparse(X):
        return X[rows]
    if is_pandas_dataframe(X):
        return X.take(rows)  # narwhals would check every column's name each time
    if is_polars_dataframe(X):
        return X[rows]
    return nw.from_native(X)[rows].to_native()


def with_column(X: Any, name: str, values: np.ndarray) -> Any:
    """The covariates with one more, numeric, column."""
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(values[:, None])], format="csr")
    if not is_frame(X):
        if X.dtype.kind not in NUMBER_KINDS:
            X = X.astype(object)  # or the new numbers would become text
        return np.column_stack([X, values])
    frame = nw.from_native(X)
    # scikit-learn refuses a frame whose names are only partly text.
    frame = frame.rename({old: str(old) for old in frame.columns if not isinstance(old, str)})
    while name in frame.columns:
        name += "_"
    column = nw.new_series(name, values, backend=frame.implementation)
    return frame.with_columns(column).to_native()


@dataclass(frozen=True)
class Covariate:
    """One column, for reports: numbers, dates, or positions in `levels`."""

    name: str
    values: np.ndarray
    missing: np.ndarray
    levels: np.ndarray | None = None


def sampled_covariates(X: Any, rows: np.ndarray, most: int) -> Iterator[Covariate]:
    """The first `most` columns of a table, in the given rows. Documents and images have none."""
    if len(X.shape) != 2:
        return
    table = TableReader(take_rows(X, rows))
    for position, name in enumerate(column_names(X)[:most]):
        if not isinstance(name, str):
            name = f"X[:, {position}]"
        yield _as_covariate(name, table.column(position))


def _as_covariate(name: str, column: Quantity | Category) -> Covariate:
    """A column as a report shows it: times as times, and levels by their labels."""
    missing = column.missing
    if isinstance(column, Category):
        if not all(map(_is_point, column.levels)):
            is_gap = column.codes == MISSING_CODE  # a level called "None" is shown as such
            return Covariate(name, column.codes, is_gap, object_array(column.labels))
        # Levels that are all quantities have an order, so a report can give a range of them.
        return Covariate(name, _in_own_units(column.numbers, column.levels), missing)
    if column.values.dtype.kind in TIME_KINDS:
        return Covariate(name, column.values, missing)
    return Covariate(name, _in_own_units(column.numbers, column.values[~missing]), missing)


def _is_point(level: object) -> bool:
    """Whether a level is a quantity, other than a band such as `pandas.cut` makes."""
    return is_quantity(level) and not hasattr(level, "mid")


def _in_own_units(numbers: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Turn seconds back into dates or durations, if that is what all the present values are."""
    if len(present) == 0:
        return numbers
    if all(map(_is_date, present)):
        return numbers.astype("datetime64[s]")
    durations = datetime.timedelta | np.timedelta64 | datetime.time
    if all(isinstance(value, durations) for value in present):
        return numbers.astype("timedelta64[s]")
    return numbers


def _is_date(value: object) -> bool:
    """Whether a value is a date, or a pandas period."""
    return isinstance(value, datetime.date | np.datetime64) or hasattr(value, "asfreq")
