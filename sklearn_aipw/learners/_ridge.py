"""A cross-fitted ridge regression that sums up wide columns in one prediction.

The prediction becomes a variable of the model. Training rows get theirs from the other folds, or
the model would trust it too far.
"""

from typing import NamedTuple

import numpy as np

from sklearn_aipw._data.dealing import deal

from ._wide import CONSTANT_COLUMN_GUARD, WideColumns

#: Each fit sees four fifths of the people, so its predictions are nearly as good as the whole's.
N_FOLDS = 5
#: Each step is two passes over the matrix, and the first few bring most of the gain.
MAX_STEPS = 10
#: A step must leave at most this share of the held-out error. Stopping early shrinks the fit
#: further where the penalty was too small.
MAX_ERROR_RATIO = 0.999
#: Avoids 0 / 0 for a fold that has converged.
CONVERGED_GUARD = 1e-100


class RidgeFit(NamedTuple):
    """Coefficients on the raw columns, and what stands for ``matrix @ coef`` on training rows."""

    coef: np.ndarray  # (column,): the mean over the folds' fits
    held_out: np.ndarray  # (row,)


def inner_folds(people: np.ndarray | None, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Return a fold for each row, the same for all rows of a person."""
    if people is None:
        return deal(n_rows, N_FOLDS, rng)
    n_people = people.max() + 1
    return deal(n_people, N_FOLDS, rng)[people]


def cross_fit_ridge(
    columns: WideColumns, residual: np.ndarray, fold: np.ndarray
) -> RidgeFit | None:
    """Regress the residual on the columns, or return None if they predict nothing."""
    residual = residual - np.average(residual, weights=columns.weight)
    sizes = columns.sums_of_squares(columns.weight)  # (column,)
    penalty = _moment_penalty(columns, residual, sizes)
    if penalty is None:
        return None
    coef_by_fold, held_out = _solve(columns, residual, fold, sizes, penalty)
    coef = coef_by_fold.mean(axis=1) * columns.scale
    if not coef.any():  # not even the first step helped
        return None
    return RidgeFit(coef, held_out + columns.mean @ coef)


def _moment_penalty(columns: WideColumns, residual: np.ndarray, sizes: np.ndarray) -> float | None:
    """Return ``noise / tau^2``, with `tau^2` a moment estimate of the variance of the effects.

    If the columns are uncorrelated and their effects random, then a column whose sum of squares is
    `size` has ``E[score^2 / size] = noise + tau^2 size``. Summing over the columns gives::

        tau^2 = sum(score^2 / size - noise) / sum(size)

    The residual's whole variance stands in for the noise. There is no penalty, and no fit, unless
    the estimate is positive.
    """
    noise = columns.weight @ residual**2 / len(residual)
    score = columns.scores((columns.weight * residual)[:, None])[:, 0]
    explained = score**2 / (sizes + CONSTANT_COLUMN_GUARD)
    excess = (explained - noise)[sizes > 0].sum()
    if excess <= 0:
        return None
    return noise * sizes.sum() / excess


def _solve(
    columns: WideColumns, residual: np.ndarray, fold: np.ndarray, sizes: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each fold's coefficients, shaped (column, fold), and the held-out predictions.

    With `W` the weights of a fold's training rows, its coefficients solve::

        (Z' W Z + penalty I) coef = Z' W residual

    Conjugate gradients, preconditioned by the diagonal, run on all folds at once for as long as
    the held-out error falls. A `Ridge` for each fold would nearly double the learner's time.

    References
    ----------
    Hestenes and Stiefel (1952). Methods of conjugate gradients for solving linear systems. Journal
    of Research of the National Bureau of Standards 49, 409-436.
    """
    rows = np.arange(len(residual))
    is_training = fold[:, None] != np.arange(N_FOLDS)  # (row, fold)
    training_weight = columns.weight[:, None] * is_training
    training_share = 1 - 1 / N_FOLDS
    diagonal = sizes[:, None] * training_share + penalty  # (column, 1)

    gradient = columns.scores(training_weight * residual[:, None])  # (column, fold)
    coef = np.zeros(gradient.shape)
    direction = np.zeros(gradient.shape)
    previous_norm = np.ones(N_FOLDS)
    held_out = np.zeros(len(residual))
    error = columns.weight @ residual**2
    for _ in range(MAX_STEPS):
        norm = (gradient**2 / diagonal).sum(axis=0) + CONVERGED_GUARD  # (fold,)
        direction = gradient / diagonal + norm / previous_norm * direction
        prediction_change = columns.times(direction)  # (row, fold)
        gradient_change = columns.scores(training_weight * prediction_change) + penalty * direction
        curvature = (direction * gradient_change).sum(axis=0)
        step = norm / (curvature + CONVERGED_GUARD)  # (fold,)

        trial = held_out + step[fold] * prediction_change[rows, fold]
        # A fold's mean prediction mirrors its own mean residual, which would be a leak.
        trial -= _fold_means(trial, fold)[fold]
        trial_error = columns.weight @ (residual - trial) ** 2
        if trial_error > MAX_ERROR_RATIO * error:
            break

        coef += step * direction
        gradient -= step * gradient_change
        held_out = trial
        error = trial_error
        previous_norm = norm
    return coef, held_out


def _fold_means(values: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Return each fold's mean. Dealing leaves no fold empty before the last that has rows."""
    return np.bincount(fold, values) / np.bincount(fold)
