"""What a fit found wrong. It is worked out at once, so that the covariates need not be kept."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from sklearn_aipw._reports.checks import fit_warnings
from sklearn_aipw._reports.learner_checks import observation_model_warnings, outcome_model_warnings
from sklearn_aipw._reports.overall import Overall
from sklearn_aipw._reports.support import Unsupported, find_unsupported
from sklearn_aipw._targets.remainder.treatment import Remainder


@dataclass(frozen=True)
class Findings:
    unsupported: list[Unsupported]  # by pattern
    remainders: list[Remainder]  # by outcome
    warnings: list[str]

    @classmethod
    def of(
        cls, overall: Overall, X: Any, remainders: list[Remainder], learner_warnings: Iterable[str]
    ) -> Self:
        crossfit = overall.crossfit
        patterns = range(crossfit.sample.outcomes.n_patterns)
        unsupported = [find_unsupported(crossfit, pattern, X) for pattern in patterns]
        of_result = fit_warnings(overall, X, unsupported, remainders)
        for cause in observation_model_warnings(crossfit, X):
            of_result = _with_cause(of_result, cause)
        of_outcome_model = outcome_model_warnings(crossfit, X)
        return cls(unsupported, remainders, [*learner_warnings, *of_outcome_model, *of_result])


def _with_cause(messages: list[str], cause: str) -> list[str]:
    """One fault gets one warning: a cause joins the message that shows its effect, if any does."""
    for position, message in enumerate(messages):
        if "not calibrated" in message:
            return [*messages[:position], f"{cause} {message}", *messages[position + 1 :]]
    return [cause, *messages]
