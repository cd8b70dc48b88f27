"""The covariates, kept in the caller's own container so that learners see names and types."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from numbers import Number
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import is_into_dataframe, is_polars_lazyframe
from scipy import sparse
from sklearn.utils import check_array

from sklearn_aipw._data.columns import as_array, factorize, is_missing


def read_covariates(X: Any) -> Any:
    """A data frame as it is, a sparse matrix in CSR form, and anything else as an array."""
    if is_polars_lazyframe(X):
        raise TypeError("X is a lazy frame. Call X.collect() first.")
    if is_into_dataframe(X):
        if 0 in nw.from_native(X).shape:
            raise ValueError(f"X needs at least one row and one column; its shape is {X.shape}.")
        return X
    is_text = False
    if not sparse.issparse(X):
        plain = np.asarray(X)
        X = as_array(X) if plain.dtype.kind in "US" or np.ma.isMaskedArray(X) else plain
        is_text = X.ndim == 1 and X.size > 0 and isinstance(X[0], str)
    return check_array(
        X,
        accept_sparse="csr",
        dtype=None,
        ensure_all_finite=False,
        ensure_2d=not is_text,
        allow_nd=True,
        input_name="X",
    )


def count_rows(X: Any) -> int:
    """Also of a sparse matrix, which has no length, and of a list, which has no shape."""
    return X.shape[0] if hasattr(X, "shape") else len(X)


def column_names(X: Any) -> list[Hashable] | range:
    """A frame's column names, or else the positions."""
    if is_into_dataframe(X):
        return list(nw.from_native(X).columns)
    return range(X.shape[1] if X.ndim > 1 else 1)


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """A copy of the rows, which a learner may change as it likes."""
    if isinstance(X, np.ndarray):
        return X.take(rows, axis=0) if X.flags.c_contiguous else X[rows]
    return X[rows] if sparse.issparse(X) else nw.from_native(X)[rows].to_native()


def take_column(X: Any, position: int) -> np.ndarray:
    if is_into_dataframe(X):
        return as_array(nw.from_native(X)[:, position].to_native())
    return X[:, [position]].toarray().ravel() if sparse.issparse(X) else X[:, position]


def with_column(X: Any, name: str, values: np.ndarray) -> Any:
    """The covariates with one more, numeric, column."""
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(values[:, None])], format="csr")
    if not is_into_dataframe(X):
        return np.column_stack([X if X.dtype.kind in "biuf" else X.astype(object), values])
    frame = nw.from_native(X)
    frame = frame.rename({c: str(c) for c in frame.columns if not isinstance(c, str)})
    while name in frame.columns:
        name += "_"
    return frame.with_columns(nw.new_series(name, values, backend=frame.implementation)).to_native()


@dataclass(frozen=True)
class Covariate:
    """One column, for reports: numbers, dates, or positions in `levels`."""

    name: str
    values: np.ndarray
    missing: np.ndarray
    levels: np.ndarray | None = None


def sampled_covariates(X: Any, rows: np.ndarray, most: int) -> Iterator[Covariate]:
    """The first columns of a table, in the given rows."""
    table = take_rows(X, rows)
    for position, name in enumerate(column_names(X)[:most] if len(X.shape) == 2 else ()):
        name = name if isinstance(name, str) else f"X[:, {position}]"
        values = take_column(table, position)
        missing = is_missing(values)
        if values.dtype.kind in "mM":
            yield Covariate(name, values, missing)
        elif values.dtype.kind in "biuf" or all(isinstance(v, Number) for v in values[~missing]):
            yield Covariate(name, np.where(missing, np.nan, values).astype(float), missing)
        else:
            codes = np.full(len(values), -1)
            codes[~missing], levels = factorize(list(map(str, values[~missing])))
            yield Covariate(name, codes, missing, np.array(levels, dtype=object))
