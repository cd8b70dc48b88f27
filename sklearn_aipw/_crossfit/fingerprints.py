"""A number for each row of covariates, by which it is known again without being kept."""

import zlib
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from sklearn_aipw._data.values import NUMBER_KINDS, is_frame

_MOST_COLUMNS = 32  # of a frame, evenly spaced: enough to tell rows apart, at a cost that is fixed
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying by it loses no bit
_BLOCK_CELLS = 2**20  # bounds the memory for a large array


def fingerprints(X: Any) -> np.ndarray:
    """By row. Equal rows in the same kind of container have equal fingerprints."""
    if sparse.issparse(X):
        cells = sparse.csr_array((_bits(X.data), X.indices, X.indptr), shape=X.shape)
        return cells @ _multipliers(X.shape[1])
    if is_frame(X):
        frame = nw.from_native(X)
        columns = [frame[:, position].to_numpy() for position in _spread(frame.shape[1])]
        return _of_columns(columns)
    X = X.reshape(len(X), -1)
    if X.dtype.kind not in NUMBER_KINDS:
        return _of_columns([X[:, position] for position in _spread(X.shape[1])])
    multipliers = _multipliers(X.shape[1])
    n_blocks = X.size // _BLOCK_CELLS + 1
    return np.concatenate([_bits(block) @ multipliers for block in np.array_split(X, n_blocks)])


def with_outcomes(of_covariates: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The fingerprints of whole rows. `y` is by outcome and row."""
    return of_covariates * _MIXER + _bits(y.T) @ _multipliers(len(y))


def _spread(n_columns: int) -> range:
    return range(0, n_columns, n_columns // _MOST_COLUMNS + 1)


def _of_columns(columns: list[np.ndarray]) -> np.ndarray:
    numbers = np.column_stack([_as_numbers(column) for column in columns])
    return _bits(numbers) @ _multipliers(len(columns))


def _as_numbers(column: np.ndarray) -> np.ndarray:
    if column.dtype.kind in NUMBER_KINDS + "mM":
        return column.astype(float)
    texts = list(map(str, column.tolist()))
    checksum = {text: zlib.crc32(text.encode(errors="replace")) for text in set(texts)}
    return np.fromiter(map(checksum.__getitem__, texts), float, len(texts))


def _bits(numbers: np.ndarray) -> np.ndarray:
    """Integers, whose sums are exact in any order. Small numbers differ in the high bits alone."""
    bits = np.where(np.isnan(numbers), np.nan, numbers).astype(float, copy=False).view(np.uint64)
    bits ^= bits >> np.uint64(32)
    return bits


def _multipliers(n_columns: int) -> np.ndarray:
    return np.cumprod(np.full(n_columns, _MIXER))
