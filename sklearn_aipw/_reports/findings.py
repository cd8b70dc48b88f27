"""What a fit found wrong. It is worked out at once, so that the covariates need not be kept."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from sklearn_aipw._reports.checks import fit_warnings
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
        return cls(
            unsupported,
            remainders,
            [*learner_warnings, *fit_warnings(overall, X, unsupported, remainders)],
        )
