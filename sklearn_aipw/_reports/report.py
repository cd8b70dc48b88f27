"""Everything that a fitted estimator shows of its analysis."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from sklearn_aipw._data.covariates import column_names
from sklearn_aipw._reports.checks import fit_warnings
from sklearn_aipw._reports.diagnostics import Diagnostics, diagnose
from sklearn_aipw._reports.fold_results import fold_results
from sklearn_aipw._reports.support import describe_rows, unsupported_rows
from sklearn_aipw._targets.analysis import Analysis


class Report:
    """What needs the covariates is worked out at once, so that they need not be kept."""

    def __init__(self, analysis: Analysis, X: Any, learner_warnings: Iterable[str]) -> None:
        self.analysis, self.columns = analysis, column_names(X)
        patterns = range(len(analysis.outcomes.observed))
        self.rules = [describe_rows(X, unsupported_rows(analysis, p)) for p in patterns]
        self.warnings = [*learner_warnings, *fit_warnings(analysis, self.rules)]

    @cached_property
    def fold_results(self) -> dict[str, np.ndarray]:
        return fold_results(self.analysis)

    @cached_property
    def diagnostics(self) -> list[Diagnostics]:
        return diagnose(self.analysis, self.fold_results["estimate"], self.rules)

    def attributes(self) -> dict[str, Any]:
        """The public fitted attributes. With one outcome, the axis of outcomes is dropped."""
        analysis, pattern = self.analysis, self.analysis.outcomes.pattern
        outcome, observation, overall = analysis.outcome, analysis.observation, analysis.overall
        by_outcome: dict[str, Any] = {
            "estimate_": overall.estimate,
            "standard_error_": overall.standard_error,
            "degrees_of_freedom_": overall.degrees_of_freedom,
            "contributions_": analysis.contributions.mean(axis=1),
            "outcome_predictions_": outcome.predictions.mean(axis=1),
            "observation_probabilities_": observation.predictions.mean(axis=1)[pattern],
            "n_clipped_": analysis.clipped.sum(axis=1)[pattern],
            "outcome_models_": [[fit.model for fit in fits] for fits in outcome.fits],
            "observation_models_": [[fit.model for fit in observation.fits[p]] for p in pattern],
        }
        attributes = {name: one_or_all(values) for name, values in by_outcome.items()}
        attributes["n_features_in_"] = len(self.columns)
        if all(isinstance(name, str) for name in self.columns):
            attributes["feature_names_in_"] = np.array(self.columns, dtype=object)
        return attributes


def one_or_all(values: Any) -> Any:
    """The only entry, as a plain number, or else all, with outcomes on the last axis."""
    if len(values) > 1:
        return values.T if isinstance(values, np.ndarray) else values
    return values[0].item() if isinstance(values[0], np.generic) else values[0]
