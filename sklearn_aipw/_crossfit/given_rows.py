"""Predict any rows after a fit, each by learners that never saw its person."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._crossfit.design_columns import UNKNOWN_STRATUM, RowDesign
from sklearn_aipw._crossfit.fingerprints import fingerprints, with_outcomes
from sklearn_aipw._crossfit.folds import Fold
from sklearn_aipw._data.alignment import check_aligned, pandas_indexes
from sklearn_aipw._data.columns import as_numbers, one_column
from sklearn_aipw._data.covariates import read_covariates
from sklearn_aipw._data.labels import Labels, read_ids
from sklearn_aipw._data.outcomes import Outcomes, read_outcomes
from sklearn_aipw._data.sample import Sample
from sklearn_aipw._data.sampling import read_weight, share_within_people

_NEW = -1


@dataclass(frozen=True)
class GivenRows:
    """Rows that may or may not belong to the people of a fit."""

    X: Any
    outcomes: Outcomes
    design: RowDesign  # on the scale, and in the numbering, of the fit
    fitted_row: np.ndarray  # by row: a row of the fit with the same unit, or -1 if it is new

    @classmethod
    def read(cls, crossfit: CrossFit, weight_unit: float, X: Any, y: Any, **arguments: Any) -> Self:
        """`arguments` are the rest of those of `fit`, and `weight_unit` its largest weight."""
        sample = crossfit.sample
        X = read_covariates(X)
        n_rows = X.shape[0]
        check_aligned(pandas_indexes(X=X, y=y, **arguments))
        outcomes = read_outcomes(y, arguments["observation_probability"], n_rows)
        if len(outcomes) != len(sample.outcomes):
            raise ValueError(
                f"y has {len(outcomes)} columns, but had {len(sample.outcomes)} in fit."
            )
        ids = {
            name: read_ids(arguments[name], name, n_rows)
            for name in sample.ids
            if arguments[name] is not None
        }

        fitted_row = _by_ids(sample, ids, n_rows)
        if "groups" not in ids:
            fitted_row = np.where(fitted_row == _NEW, _by_values(crossfit, X, outcomes), fitted_row)
        weight = _weight(sample, arguments["sample_weight"], weight_unit, ids, fitted_row)
        return cls(X, outcomes, RowDesign(weight, _stratum(sample, ids, fitted_row)), fitted_row)

    def unseen_in(self, fold: Fold) -> np.ndarray:
        """The rows of people who are new, or whom this fold held out."""
        return np.flatnonzero((self.fitted_row == _NEW) | np.isin(self.fitted_row, fold.test))


def largest_weight(sample_weight: Any, n_rows: int) -> float:
    """What a sample's weights are divided by when they are read."""
    if sample_weight is None:
        return 1.0
    column = one_column(sample_weight, "sample_weight", n_rows)
    return float(as_numbers(column, "sample_weight").max())


def _by_ids(sample: Sample, ids: dict[str, Labels], n_rows: int) -> np.ndarray:
    """A known person decides. A new one may still belong to a known cluster."""
    fitted_row = np.full(n_rows, _NEW)
    if "clusters" in ids and "strata" in ids:
        fitted_row = _row_with_label(ids["strata"].crossed_with(ids["clusters"]), sample.units)
    elif "clusters" in ids and "strata" not in sample.ids:
        fitted_row = _row_with_label(ids["clusters"], sample.units)
    if "groups" not in ids:
        return fitted_row
    of_person = _row_with_label(ids["groups"], sample.people)
    return np.where(of_person == _NEW, fitted_row, of_person)


def _row_with_label(given: Labels, fitted: Labels) -> np.ndarray:
    _, first_row = np.unique(fitted.codes, return_index=True)
    row_of = dict(zip(fitted.names.tolist(), first_row.tolist(), strict=True))
    return np.array([row_of.get(name, _NEW) for name in given.names.tolist()])[given.codes]


def _by_values(crossfit: CrossFit, X: Any, outcomes: Outcomes) -> np.ndarray:
    """Without ids, a row is known by its covariates and outcomes, or else by its covariates."""
    assert crossfit.fingerprints is not None
    covariates = fingerprints(X)
    whole = with_outcomes(covariates, outcomes.values)
    fitted_whole = with_outcomes(crossfit.fingerprints, crossfit.sample.outcomes.values)
    if np.array_equal(whole, fitted_whole):
        return np.arange(len(whole))
    same_row = _position(whole, fitted_whole)
    return np.where(same_row == _NEW, _position(covariates, crossfit.fingerprints), same_row)


def _position(given: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    distinct, first_row = np.unique(fitted, return_index=True)
    place = np.minimum(np.searchsorted(distinct, given), len(distinct) - 1)
    return np.where(distinct[place] == given, first_row[place], _NEW)


def _weight(
    sample: Sample,
    sample_weight: Any,
    weight_unit: float,
    ids: dict[str, Labels],
    fitted_row: np.ndarray,
) -> np.ndarray:
    n_rows = len(fitted_row)
    lacks_weights = sample.weighted and sample_weight is None
    lacks_people = sample.average == "person" and "groups" not in ids
    if lacks_weights or lacks_people:
        # A search around a pipeline passes neither of them on, under scikit-learn 1.7.
        fitted_weight = sample.design.weight
        return np.where(fitted_row == _NEW, fitted_weight.mean(), fitted_weight[fitted_row])

    weight = read_weight(sample_weight, n_rows)
    if sample.weighted:
        weight *= largest_weight(sample_weight, n_rows) / weight_unit
    if sample.average == "person":
        weight = share_within_people(weight, ids["groups"].codes)
    return weight


def _stratum(sample: Sample, ids: dict[str, Labels], fitted_row: np.ndarray) -> np.ndarray | None:
    stratum = RowDesign.of(sample.design).stratum
    if stratum is None:
        return None
    if "strata" in ids:
        fitted_row = _row_with_label(ids["strata"], sample.ids["strata"])
    elif np.any(fitted_row == _NEW):
        return None
    return np.where(fitted_row == _NEW, UNKNOWN_STRATUM, stratum[fitted_row])
