"""The fit's warnings: signs that a number should not be published as it stands, and what to do.

Each check gives a message, or None if all is well. The summary repeats the messages, and is pasted
into reports, so none may quote an id.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._crossfit.nesting import final_step
from sklearn_aipw._data.alignment import partial_overlaps
from sklearn_aipw._data.messages import counted, listed
from sklearn_aipw._data.outcomes import Outcomes
from sklearn_aipw._data.sample import plural
from sklearn_aipw._reports.covariate_checks import Suspects
from sklearn_aipw._reports.id_checks import id_warnings
from sklearn_aipw._reports.input_checks import (
    gaps_filled,
    missing_value_codes,
    nothing_missing,
    weightless_gaps,
)
from sklearn_aipw._reports.overall import Overall
from sklearn_aipw._reports.remainder import bias_warning
from sklearn_aipw._reports.support import Unsupported
from sklearn_aipw._reports.weights import MeanWeight, effective_people, mean_weight
from sklearn_aipw._targets.nuisances import observation_task
from sklearn_aipw._targets.remainder.treatment import Remainder
from sklearn_aipw.learners import AdaptiveClassifier

# Below these counts, a variance is too rough to rely on.
_FEWEST_PEOPLE = 10
_FEWEST_EFFECTIVE_PEOPLE = 5
_FEWEST_EVENTS = 5
_LEAST_EFFICIENCY = 0.05  # the effective people, as a share of the observed ones
_LITTLE_GAIN = 2  # in effective people, were all the probabilities equal

# One unit dominates past this share of the variance, plus so many average units' shares: among few
# units, one is bound to stand out.
_DOMINANT_SHARE = 0.75
_AVERAGE_SHARES = 3

_EQUAL_WEIGHTS = 1e-9  # weights that differ by less do so through rounding


def fit_warnings(
    overall: Overall, X: Any, unsupported: Sequence[Unsupported], remainders: Sequence[Remainder]
) -> list[str]:
    """One message for each kind of trouble, however many outcomes have it. Causes come first."""
    crossfit = overall.crossfit
    sample = crossfit.sample
    outcomes = sample.outcomes
    suspects = Suspects.of(X, sample)
    weights = mean_weight(crossfit, overall.everyone.cells)
    never_observed = list(map(_never_observed, unsupported, outcomes.observed))
    few_people = [_few_people(crossfit, pattern) for pattern in range(outcomes.n_patterns)]

    by_outcome = []
    for outcome, pattern in enumerate(outcomes.pattern):
        causes = [weightless_gaps(sample, pattern), suspects.revealing_column(outcome)]
        is_explained = any(causes)  # then the usual remedies for the symptoms would mislead
        by_outcome.append(
            [
                missing_value_codes(sample, outcome, overall.everyone.outcome_range),
                gaps_filled(sample, outcome),
                *causes,
                None if is_explained else never_observed[pattern],
                _uncalibrated(crossfit, weights, pattern, is_explained=is_explained),
                few_people[pattern],
                _few_events(overall, outcome),
                _dominated(overall, outcome),
                bias_warning(overall, outcome, remainders[outcome]),
            ]
        )
    by_check = zip(*by_outcome, strict=True)
    of_outcomes = [_for_outcomes(messages, outcomes) for messages in by_check if any(messages)]
    of_sample = [
        next(partial_overlaps(sample.indexes), None),
        suspects.blank_rows(),
        *id_warnings(overall),
        nothing_missing(sample),
    ]
    return [*filter(None, of_sample), *of_outcomes]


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
    which = f"{counted(np.sum(observed & rows), 'outcome')} in {rows.sum():,} rows"
    if unsupported.rule:
        which += f", mostly those with {unsupported.rule}"
    return (
        f"Part of the population is almost never observed: {which}. There the estimate is "
        "extrapolated by the outcome model, and the interval does not allow for that. If X has a "
        "column derived from the outcome, or one that stops when people drop out, such as an "
        "earlier visit's outcome, remove that column and keep the rows. Otherwise report a "
        "sensitivity analysis, or narrow the population to the other rows and say so "
        "(diagnostics_.unsupported marks these)."
    )


def _uncalibrated(
    crossfit: CrossFit, weights: MeanWeight, pattern: int, *, is_explained: bool
) -> str | None:
    if not weights.misfits[pattern, 0]:
        return None
    remedy = "The warning before this one names the likely cause."
    if not is_explained:
        remedy = _how_to_calibrate(crossfit, pattern)
    return (
        "The observation probabilities are not calibrated: the mean of R / pi is "
        f"{weights.mean[pattern, 0]:.2f} where it should be 1, so the estimate may be biased. "
        f"{remedy}"
    )


def _how_to_calibrate(crossfit: CrossFit, pattern: int) -> str:
    sample = crossfit.sample
    if sample.outcomes.known_probability is not None:
        return "Check that observation_probability is each row's chance of being observed."
    model = crossfit[observation_task(pattern)]
    remedy = "Keep out of X any flag of observation, and any column derived from the outcome."
    if not any(isinstance(final_step(fit.model), AdaptiveClassifier) for fit in model.fits):
        remedy += (
            " Use a calibrated classifier, such as the default: class_weight and unpruned trees "
            "distort probabilities."
        )
    if model.clipped.any():
        remedy += " Check that min_probability is not too high."
    saw_weights = model.fits[0].weight_scale is not None
    if saw_weights or np.ptp(sample.design.weight) <= _EQUAL_WEIGHTS:
        return remedy
    causes = []
    if sample.weighted:
        has_zeros = not sample.design.weight.all()
        causes.append(
            "sample_weight (any constant where it is 0)" if has_zeros else "sample_weight"
        )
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
            f"of {n_observed:,} observed {people}. {_how_to_even(crossfit, pattern, n_effective)}"
        )
    return None


def _how_to_even(crossfit: CrossFit, pattern: int, n_effective: float) -> str:
    """No learner or floor can even out weights that come from the design."""
    sample = crossfit.sample
    observed_weight = sample.design.weight * sample.outcomes.observed[pattern]
    by_person = np.bincount(sample.people.codes, observed_weight)
    n_by_design = by_person.sum() ** 2 / np.sum(by_person**2)
    if n_by_design < _LITTLE_GAIN * n_effective:
        source = "sample_weight" if sample.weighted else "the numbers of observed rows per person"
        return f"They come from {source}. If there is no slip there, treat the interval as rough."
    if sample.outcomes.known_probability is not None:
        return (
            "They come from observation_probability (see diagnostics_.largest_weights). Check it, "
            "and if it is right treat the interval as rough."
        )
    return (
        "See diagnostics_.largest_weights, and use a smoother observation_model. A higher "
        "min_probability evens them too, but leaves those rows to the outcome model."
    )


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
    elif n_events == 1:
        finding = "Only 1 event is observed"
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
        f"One {sample.unit_noun} carries {shares[largest]:.0%} of the variance, so the estimate "
        "and its interval hang on it. diagnostics_.most_influential names it. Check its outcome "
        "and its weight, and keep it if they are right: dropping a real value biases the mean."
    )
