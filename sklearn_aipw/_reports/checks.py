"""The fit's warnings: signs that a number should not be published as it stands, and what to do.

Each check gives a message, or None if all is well.
"""

from collections.abc import Sequence

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._data.messages import listed
from sklearn_aipw._data.outcomes import Outcomes
from sklearn_aipw._data.sample import plural
from sklearn_aipw._reports.overall import Overall
from sklearn_aipw._reports.remainder import bias_warning
from sklearn_aipw._reports.support import Unsupported
from sklearn_aipw._reports.weights import MeanWeight, effective_people, mean_weight
from sklearn_aipw._targets.nuisances import observation_task
from sklearn_aipw._targets.remainder.treatment import Remainder

# Below these counts, a variance is too rough to rely on.
_FEWEST_PEOPLE = 10
_FEWEST_EFFECTIVE_PEOPLE = 5
_FEWEST_EVENTS = 5
_LEAST_EFFICIENCY = 0.05  # the effective people, as a share of the observed ones

# One unit dominates past this share of the variance, plus so many average units' shares: among few
# units, one is bound to stand out.
_DOMINANT_SHARE = 0.75
_AVERAGE_SHARES = 3

_EQUAL_WEIGHTS = 1e-9  # weights that differ by less do so through rounding


def fit_warnings(
    overall: Overall, unsupported: Sequence[Unsupported], remainders: Sequence[Remainder]
) -> list[str]:
    """One message for each kind of trouble, however many outcomes have it."""
    crossfit = overall.crossfit
    outcomes = crossfit.sample.outcomes
    weights = mean_weight(crossfit, overall.everyone.cells)
    by_pattern = [
        [
            _never_observed(unsupported[pattern], observed),
            _uncalibrated(crossfit, weights, pattern),
            _few_people(crossfit, pattern),
        ]
        for pattern, observed in enumerate(outcomes.observed)
    ]
    by_outcome = [
        [
            *by_pattern[pattern],
            _few_events(overall, outcome),
            _dominated(overall, outcome),
            bias_warning(overall, outcome, remainders[outcome]),
        ]
        for outcome, pattern in enumerate(outcomes.pattern)
    ]
    by_check = zip(*by_outcome, strict=True)
    return [_for_outcomes(messages, outcomes) for messages in by_check if any(messages)]


def _for_outcomes(messages: Sequence[str | None], outcomes: Outcomes) -> str:
    """The first of one check's messages, with the names of all the outcomes that have one."""
    first = next(message for message in messages if message)
    if len(outcomes) == 1:
        return first
    names = [name for name, message in zip(outcomes.names, messages, strict=True) if message]
    noun = "column" if len(names) == 1 else "columns"
    return f"For y {noun} {listed(names)}: {first}"


def _never_observed(unsupported: Unsupported, observed: np.ndarray) -> str | None:
    rows = unsupported.rows
    if not rows.any():
        return None
    which = f"{np.sum(observed & rows):,} outcomes in {rows.sum():,} rows"
    if unsupported.rule:
        which += f", mostly those with {unsupported.rule}"
    return (
        f"Part of the population is almost never observed: {which}. There the estimate is "
        "extrapolated by the outcome model, and the interval does not allow for that. Leave those "
        "rows out of the population (diagnostics_.unsupported marks them), or report a sensitivity "
        "analysis."
    )


def _uncalibrated(crossfit: CrossFit, weights: MeanWeight, pattern: int) -> str | None:
    if not weights.misfits[pattern, 0]:
        return None
    return (
        "The observation probabilities are not calibrated: the mean of R / pi is "
        f"{weights.mean[pattern, 0]:.2f} where it should be 1, so the estimate may be biased. "
        f"{_how_to_calibrate(crossfit, pattern)}"
    )


def _how_to_calibrate(crossfit: CrossFit, pattern: int) -> str:
    sample = crossfit.sample
    if sample.outcomes.known_probability is not None:
        return "Check that observation_probability is each row's chance of being observed."
    remedy = (
        "Use a calibrated classifier (no class_weight, no unpruned trees), keep any flag of "
        "observation out of X, and check that min_probability is not too high."
    )
    saw_weights = crossfit[observation_task(pattern)].fits[0].weight_scale is not None
    if saw_weights or np.ptp(sample.design.weight) <= _EQUAL_WEIGHTS:
        return remedy
    causes = []
    if sample.weighted:
        causes.append("sample_weight")
    if sample.average == "person":
        causes.append("each person's number of rows")
    return f"Add the log of {' and of '.join(causes)} to X as a column. {remedy}"


def _few_people(crossfit: CrossFit, pattern: int) -> str | None:
    n_effective, n_observed = effective_people(crossfit, pattern)
    people = plural(crossfit.sample.person_noun)
    if n_observed < _FEWEST_PEOPLE:
        return (
            f"Very few outcomes are observed, from only {n_observed} {people}, so the interval may "
            "be too narrow. Treat it as rough, or collect more outcomes."
        )
    if n_effective < max(_FEWEST_EFFECTIVE_PEOPLE, _LEAST_EFFICIENCY * n_observed):
        return (
            f"A few large weights carry the result: the effective sample size is {n_effective:.1f} "
            f"of {n_observed:,} observed {people}. See diagnostics_.largest_weights, and use a "
            "smoother observation_model or a higher min_probability."
        )
    return None


def _few_events(overall: Overall, outcome: int) -> str | None:
    outcomes = overall.crossfit.sample.outcomes
    least = overall.everyone.least_observed[outcome, 0]
    greatest = overall.everyone.greatest_observed[outcome, 0]
    if not outcomes.is_two_valued[outcome]:
        if least < greatest:
            return None
        return (
            f"The outcome is constant: every observed value is {least:g}, so its variance cannot "
            "be estimated and the interval means nothing. Check that y is the right column."
        )

    y = outcomes.values[outcome]
    n_events = min(np.sum(y == least), np.sum(y == greatest))
    if least == greatest:
        finding = "The outcome is constant: no events are observed"
    elif n_events < _FEWEST_EVENTS:
        finding = f"Only {n_events} events are observed"
    else:
        return None
    return (
        f"{finding}, so the standard error is unreliable. Report confidence_interval(), which "
        "allows for this, and not the estimate plus or minus two standard errors."
    )


def _dominated(overall: Overall, outcome: int) -> str | None:
    sample = overall.crossfit.sample
    shares = overall.variance_shares(outcome)
    largest = int(np.argmax(shares))
    if shares[largest] < _DOMINANT_SHARE + _AVERAGE_SHARES / len(shares):
        return None
    return (
        f"One {sample.unit_noun} ({listed(sample.units.names[[largest]])}) carries "
        f"{shares[largest]:.0%} of the variance, so the estimate and its interval hang on it. "
        "Check its outcome and its weight; diagnostics_.most_influential lists the next."
    )
