"""One row of results for each fold of each repeat."""

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit, HeldOut
from sklearn_aipw._crossfit.folds import Folds
from sklearn_aipw._reports.losses import log_losses
from sklearn_aipw._targets.nuisances import Nuisances


def fold_results(crossfit: CrossFit) -> dict[str, np.ndarray]:
    """With several outcomes, the columns that depend on the outcome have a column for each."""
    folds = crossfit.folds
    weight = crossfit.sample.design.weight
    n_test = np.array([len(fold.test) for fold in folds])
    n_unused = np.array([len(fold.unused) for fold in folds])
    columns = {
        "repeat": np.array([fold.repeat for fold in folds]),
        "fold": np.array([fold.number for fold in folds]),
        "n_train": len(weight) - n_test - n_unused,
        "n_test": n_test,
        "weight": _totals(weight, folds) / weight.sum(),
    }

    by_outcome = [_of_outcome(each, weight, folds) for each in Nuisances.of_each(crossfit)]
    if len(by_outcome) == 1:
        columns |= by_outcome[0]
    else:
        for name in by_outcome[0]:
            columns[name] = np.column_stack([each[name] for each in by_outcome])

    tests = (fold.test.copy() for fold in folds)  # the caller may edit them
    columns["test_indices"] = np.fromiter(tests, object, len(folds))
    return columns


def fold_means(values: np.ndarray, weight: np.ndarray, folds: Folds) -> np.ndarray:
    """By fold: the weighted mean of its test rows, or NaN if they have no weight."""
    with np.errstate(invalid="ignore"):
        return _totals(values * weight, folds) / _totals(weight, folds)


def _totals(values: np.ndarray, folds: Folds) -> np.ndarray:
    """By fold: the sum over its test rows of values by row, or by repeat and row."""
    by_repeat = np.broadcast_to(values, (folds.n_repeats, values.shape[-1]))
    return np.array([by_repeat[fold.repeat].take(fold.test).sum() for fold in folds])


def _of_outcome(nuisances: Nuisances, weight: np.ndarray, folds: Folds) -> dict[str, np.ndarray]:
    observed = nuisances.observed
    return {
        "n_test_observed": _totals(observed, folds),
        "estimate": fold_means(nuisances.contributions(), weight, folds),
        "outcome_loss": fold_means(nuisances.residuals() ** 2, weight * observed, folds),
        "observation_loss": fold_means(log_losses(observed, nuisances.probability), weight, folds),
        "outcome_time": _seconds(nuisances.outcome_model, folds),
        "observation_time": _seconds(nuisances.observation_model, folds),
    }


def _seconds(held_out: HeldOut, folds: Folds) -> np.ndarray:
    if not held_out.fits:
        return np.zeros(len(folds))
    return np.array([fit.seconds for fit in held_out.fits])
