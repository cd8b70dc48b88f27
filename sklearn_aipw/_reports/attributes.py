"""The public attributes of a fitted estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sklearn_aipw._crossfit.crossfit import HeldOut
from sklearn_aipw._reports.overall import Overall
from sklearn_aipw._targets.nuisances import Nuisances


def fitted_attributes(overall: Overall) -> dict[str, Any]:
    """By name. With one outcome, the axis of outcomes is dropped."""
    influence = overall.influence
    each = Nuisances.of_each(overall.crossfit)
    by_outcome: dict[str, Any] = {
        "estimate_": influence.estimate.copy(),
        "standard_error_": influence.standard_error.copy(),
        "degrees_of_freedom_": influence.estimates.degrees_of_freedom.copy(),
        "contributions_": _over_repeats([n.contributions() for n in each]),
        "outcome_predictions_": _over_repeats([n.prediction for n in each]),
        "corrections_": _over_repeats(
            [np.broadcast_to(n.correction, n.prediction.shape) for n in each]
        ),
        "observation_probabilities_": _over_repeats([n.probability for n in each]),
        "n_clipped_": np.array([n.observation_model.clipped.sum() for n in each]),
        "outcome_models_": [_models(n.outcome_model) for n in each],
        "observation_models_": [_models(n.observation_model) for n in each],
    }
    attributes = {name: one_or_all(values) for name, values in by_outcome.items()}

    columns = overall.crossfit.sample.column_names
    attributes["n_features_in_"] = len(columns)
    if all(isinstance(name, str) for name in columns):
        attributes["feature_names_in_"] = np.array(columns, dtype=object)
    return attributes


def one_or_all(by_outcome: Any) -> Any:
    """The only entry, as a plain number if it is one. Or else all, with outcomes last."""
    if len(by_outcome) > 1:
        return by_outcome.T if isinstance(by_outcome, np.ndarray) else by_outcome
    only = by_outcome[0]
    return only.item() if isinstance(only, np.generic) else only


def _over_repeats(by_outcome: Sequence[np.ndarray]) -> np.ndarray:
    averaged = np.empty((len(by_outcome), by_outcome[0].shape[-1]))
    for outcome, values in enumerate(by_outcome):
        values.mean(axis=0, out=averaged[outcome])
    return averaged


def _models(held_out: HeldOut) -> list[Any]:
    return [fit.model for fit in held_out.fits]
