"""The log of the weight and the stratum, as more covariates for the default learners.

A weighted or stratified mean is doubly robust only if the learners can tell how the design bears
on the outcome and on its observation. The columns are added at the learner itself, after any
preprocessing, which does not expect them. The fitted learner still takes the caller's own columns.
"""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from joblib import parallel_config
from scipy import sparse

from sklearn_aipw._data.covariates import count_rows, read_covariates, with_column
from sklearn_aipw._data.table import CodeColumn, read_table
from sklearn_aipw._stats.design import Design
from sklearn_aipw.learners import AdaptiveClassifier, AdaptiveRegressor

UNKNOWN_STRATUM = -1

# Weights that agree to this many digits differ only by rounding, which must not become a signal.
_DIGITS = 9

# A row of unknown design is predicted as if it had that of each of so many training rows.
_N_TYPICAL = 32

# A default learner tells this many values of a number apart about as well as so many levels.
_MOST_NUMBERED_STRATA = 8
_MOST_COLUMNS_COMPARED = 200  # a wider table is not searched for a copy of the strata

# The table reader takes text with digits for a quantity, so a stratum's number is spelled out.
_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")


@dataclass(frozen=True)
class RowDesign:
    """Some rows' weights and strata."""

    weight: np.ndarray  # by row
    stratum: np.ndarray | None = None  # by row; None if there are none, or they are not known

    @classmethod
    def of(cls, design: Design) -> Self:
        if design.stratum is None:
            return cls(design.weight)
        return cls(design.weight, design.stratum[design.unit])

    def __len__(self) -> int:
        return len(self.weight)

    def __getitem__(self, rows: np.ndarray) -> Self:
        if self.stratum is None:
            return replace(self, weight=self.weight[rows])
        return replace(self, weight=self.weight[rows], stratum=self.stratum[rows])

    @property
    def weight_scale(self) -> float | None:
        """The weight that the others are measured against, or None if they are all equal."""
        largest = self.weight.max()
        if self.weight.min() < largest * (1 - 10.0**-_DIGITS):
            return largest
        return None

    @property
    def has_strata(self) -> bool:
        return self.stratum is not None and bool(np.ptp(self.stratum))

    @property
    def varies(self) -> bool:
        """Whether it tells any two rows apart."""
        return self.weight_scale is not None or self.has_strata


@dataclass
class DesignColumns:
    """The columns that one learner was fitted with."""

    weight_scale: float | None  # None if the weight is not among them
    strata: np.ndarray | None  # those of the training rows; None if the stratum is not among them
    typical: RowDesign
    expected: tuple[RowDesign, ...] = ()  # while a wrapper is fitted: the test rows of its splits

    @classmethod
    def of(cls, X: Any, design: RowDesign) -> Self:
        stratum = np.zeros(len(design), dtype=int)
        strata = None
        if design.stratum is not None and design.has_strata:
            stratum = design.stratum
            if not _is_among_columns(stratum, X):
                strata = np.unique(stratum)
        in_order = np.lexsort([design.weight, stratum])
        if design.weight.any():
            in_order = in_order[design.weight[in_order] > 0]
        middles = (np.arange(_N_TYPICAL) + 0.5) / _N_TYPICAL
        typical = design[in_order[(middles * len(in_order)).astype(int)]]
        return cls(design.weight_scale, strata, typical)

    def added_to(self, X: Any, design: RowDesign) -> Any:
        """The weight's column is missing where the weight is zero."""
        if self.weight_scale is not None:
            relative = np.where(design.weight > 0, design.weight / self.weight_scale, np.nan)
            X = with_column(X, "log_weight", np.log(relative).round(_DIGITS))
        if self.strata is None:
            return X
        assert design.stratum is not None
        if sparse.issparse(X):
            return sparse.hstack([X, _indicators(design.stratum, self.strata)], format="csr")
        return with_column(X, "stratum", _as_labels(design.stratum))

    def designs_for(self, n_rows: int) -> list[RowDesign]:
        """The design of the rows being predicted, or else several to average over."""
        known = _PREDICTED.get() or self.expected
        design = next((each for each in known if len(each) == n_rows), None)
        if design is None:
            return [self.typical[np.full(n_rows, row)] for row in range(_N_TYPICAL)]
        if self.strata is None or design.stratum is not None:
            return [design]
        assert self.typical.stratum is not None
        return [RowDesign(design.weight, np.full(n_rows, each)) for each in self.typical.stratum]


def _is_among_columns(stratum: np.ndarray, X: Any) -> bool:
    """Whether a covariate divides the rows just as the strata do. A copy would share its effect."""
    if sparse.issparse(X) or X.shape[1] > _MOST_COLUMNS_COMPARED:
        return False
    _, first_row, number = np.unique(stratum, return_index=True, return_inverse=True)
    for column in read_table(X):
        if isinstance(column, CodeColumn):
            values = column.codes
        elif len(first_row) <= _MOST_NUMBERED_STRATA:
            values = column.values
        else:
            continue
        by_stratum = values[first_row]
        are_distinct = len(np.unique(by_stratum)) == len(by_stratum)
        if are_distinct and np.array_equal(by_stratum[number], values):
            return True
    return False


def _as_labels(stratum: np.ndarray) -> np.ndarray:
    distinct, position = np.unique(stratum, return_inverse=True)
    labels = [f"stratum_{number}".translate(_AS_LETTERS) for number in distinct]
    return np.array(labels, dtype=object)[position]


def _indicators(stratum: np.ndarray, strata: np.ndarray) -> sparse.csr_array:
    """A sparse matrix cannot hold a category."""
    rows = np.flatnonzero(np.isin(stratum, strata))
    columns = np.searchsorted(strata, stratum[rows])
    shape = (len(stratum), len(strata))
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)


_PREDICTED: ContextVar[tuple[RowDesign, ...]] = ContextVar("predicted", default=())


@contextmanager
def predicting(design: RowDesign) -> Iterator[None]:
    """Tell the default learners, at any depth of a model, the design of the rows that it is given.

    A wrapper's `predict` answers for each row in its place, so the rows reach them in order.
    """
    token = _PREDICTED.set((design,))
    try:
        with parallel_config(backend="sequential"):  # another thread would not be told
            yield
    finally:
        _PREDICTED.reset(token)


class WithDesign:
    """A fitted learner's `predict` or `predict_proba`, which adds the columns that it lacks.

    It is set on the instance, so that the learner keeps its class inside any wrapper.
    """

    def __init__(self, learner: Any, method: str, columns: DesignColumns, n_own: int) -> None:
        self.__name__ = method  # scikit-learn's scorers read it
        self.learner = learner
        self.columns = columns
        self.n_own = n_own
        self.n_fitted = getattr(learner, "n_features_in_", None)

    def __call__(self, X: Any) -> np.ndarray:
        method = getattr(type(self.learner), self.__name__)
        X = read_covariates(X, table_only=True)
        is_refitted = getattr(self.learner, "n_features_in_", None) != self.n_fitted
        if is_refitted or X.shape[1] != self.n_own:
            return method(self.learner, X)
        designs = self.columns.designs_for(count_rows(X))
        total = sum(method(self.learner, self.columns.added_to(X, each)) for each in designs)
        return np.asarray(total) / len(designs)


def is_adaptive(estimator: Any) -> bool:
    """Whether it is a default learner, or of a subclass of one."""
    return isinstance(estimator, AdaptiveRegressor | AdaptiveClassifier)


def fit_with_design(
    learner: Any,
    X: Any,
    y: Any,
    groups: np.ndarray | None,
    design: RowDesign | None,
    expected: tuple[RowDesign, ...] = (),
) -> Any:
    """Fit a default learner on its rows' people, weights and strata."""
    method = "predict_proba" if isinstance(learner, AdaptiveClassifier) else "predict"
    vars(learner).pop(method, None)  # from an earlier fit
    params = {"groups": groups} if _accepts_groups(learner) else {}
    if design is None or not design.varies:
        learner.fit(X, y, **params)
        return learner

    X = read_covariates(X, table_only=True)
    columns = DesignColumns.of(X, design)
    columns.expected = expected
    learner.fit(columns.added_to(X, design), y, **params)
    if columns.weight_scale is not None or columns.strata is not None:
        setattr(learner, method, WithDesign(learner, method, columns, n_own=X.shape[1]))
    return learner


def _accepts_groups(learner: Any) -> bool:
    """A subclass may have a `fit` that takes none."""
    parameters = inspect.signature(learner.fit).parameters.values()
    return any(each.name == "groups" or each.kind is each.VAR_KEYWORD for each in parameters)
