"""One row of results for each fold of each repeat."""

import numpy as np

from sklearn_aipw._crossfit.crossfit import HeldOut
from sklearn_aipw._reports.losses import log_losses, squared_errors
from sklearn_aipw._targets.analysis import Analysis


def fold_results(analysis: Analysis) -> dict[str, np.ndarray]:
    """With several outcomes, the columns that depend on the outcome have a column for each."""
    folds, outcomes, weight = analysis.folds, analysis.outcomes, analysis.sample.design.weight
    n_test = np.array([len(fold.test) for fold in folds])

    def totals(values: np.ndarray) -> np.ndarray:
        by_repeat = np.broadcast_to(values, analysis.contributions.shape[1:])
        return np.array([by_repeat[fold.repeat].take(fold.test).sum() for fold in folds])

    def averages(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # NaN for a fold with nothing to average
            return totals(values * weights) / totals(weights)

    pattern, observed = outcomes.pattern, outcomes.observed
    log_loss = [
        averages(log_losses(seen, probability), weight)
        for seen, probability in zip(observed, analysis.observation.predictions, strict=True)
    ]
    by_outcome = {
        "n_test_observed": np.array([totals(seen) for seen in observed])[pattern],
        "estimate": np.array([averages(column, weight) for column in analysis.contributions]),
        "outcome_loss": np.array(
            [
                averages(squared_errors(y, prediction), weight * ~np.isnan(y))
                for y, prediction in zip(outcomes.values, analysis.outcome.predictions, strict=True)
            ]
        ),
        "observation_loss": np.array(log_loss)[pattern],
        "outcome_time": _seconds(analysis.outcome, len(folds)),
        "observation_time": _seconds(analysis.observation, len(folds))[pattern],
    }
    return {
        "repeat": np.array([fold.repeat for fold in folds]),
        "fold": np.array([fold.number for fold in folds]),
        "n_train": len(weight) - n_test - [len(fold.unused) for fold in folds],
        "n_test": n_test,
        "weight": totals(weight) / weight.sum(),
        **{name: v[0] if len(outcomes) == 1 else v.T for name, v in by_outcome.items()},
        "test_indices": np.fromiter((fold.test for fold in folds), object, len(folds)),
    }


def _seconds(held_out: HeldOut, n_folds: int) -> np.ndarray:
    return np.array([[fit.seconds for fit in fits] or [0.0] * n_folds for fits in held_out.fits])
