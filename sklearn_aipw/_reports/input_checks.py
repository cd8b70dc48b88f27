"""Warnings about outcomes and weights that may not mean what they say.

Honest data can look the same, so none is refused. Each message names the call that settles it.
"""

import math

import numpy as np

from sklearn_aipw._data.codes import find_codes
from sklearn_aipw._data.messages import counted
from sklearn_aipw._data.outcome_range import OutcomeRange
from sklearn_aipw._data.sample import Sample

_KEEP_GAPS = (
    "A comparison such as y > 240, get_dummies and fillna all turn NaN into a value: keep the "
    "gaps, as np.where(np.isnan(y), np.nan, y > 240) does."
)

_COINCIDENCE = 1e-6  # a match is reported only if chance would give it less often than this
_NEGLIGIBLE_WEIGHT = 1e-6  # as a share of the mean weight: a stand-in for zero

# A domain leaves out observed and unobserved rows alike. Non-response weights leave out most of
# the unobserved rows, and almost no others.
_MOST_GAPS = 0.5
_FEW_OBSERVED = 0.01


def missing_value_codes(sample: Sample, outcome: int, possible: OutcomeRange) -> str | None:
    y = sample.outcomes.observed_values(outcome)
    codes = find_codes(y)
    if codes and possible.is_declared:
        # Values outside the range were refused. A finite end vouches for those on its side.
        low, high = possible.ends[outcome]
        middle = np.median(np.unique(y[~np.isin(y, codes)]))
        codes = [code for code in codes if np.isinf(low if code < middle else high)]
    if not codes:
        return None
    is_code = np.isin(y, codes)
    others = y[~is_code]
    shown = ", ".join(f"{code:.10g}" for code in codes)
    return (
        f"The outcome is {shown} in {counted(is_code.sum(), 'row')}, apart from all other values "
        f"({others.min():g} to {others.max():g}). That looks like a code for a missing value, but "
        f"was averaged as a number. If it is a code, pass np.where(np.isin(y, [{shown}]), np.nan, "
        "y). If it is real, declare a finite outcome_range that includes it."
    )


def nothing_missing(sample: Sample) -> str | None:
    outcomes = sample.outcomes
    if not outcomes.observed.all() or _is_census(sample):
        return None
    return (
        f"No outcome is missing, so nothing was adjusted for. {_KEEP_GAPS} Keep the rows that have "
        "no outcome, too. If every outcome really was observed, pass observation_probability=1."
    )


def _is_census(sample: Sample) -> bool:
    """Whether the caller has said that every outcome was sure to be observed."""
    known = sample.outcomes.known_probability
    return known is not None and bool(np.all(known == 1))


def gaps_filled(sample: Sample, outcome: int) -> str | None:
    """A complete outcome beside incomplete ones is common, but not one constant in their gaps."""
    outcomes = sample.outcomes
    if not outcomes.is_observed(outcome).all():
        return None
    known = outcomes.known_probability
    if known is not None and np.all(known[outcomes.pattern[outcome]] == 1):
        return None
    y = outcomes.values[outcome]
    for pattern, observed in enumerate(outcomes.observed):
        in_gaps = y[~observed]
        if not len(in_gaps) or np.any(in_gaps != in_gaps[0]):
            continue
        n_people = len(np.unique(sample.people.codes[~observed]))
        if (n_people - 1) * math.log(np.mean(y == in_gaps[0])) < math.log(_COINCIDENCE):
            return (
                f"No value is missing, yet it is {in_gaps[0]:g} wherever "
                f"{outcomes.describe_pattern(pattern)} is missing. {_KEEP_GAPS} If these values "
                "are real, fit this outcome by itself, with observation_probability=1."
            )
    return None


def weightless_gaps(sample: Sample, pattern: int) -> str | None:
    observed = sample.outcomes.observed[pattern]
    if not sample.weighted or observed.all():
        return None
    weight = sample.design.weight
    weightless = weight < _NEGLIGIBLE_WEIGHT * weight.mean()
    if not weightless.any():
        return None
    in_gaps = weightless[~observed]
    only_gaps = in_gaps.mean() > _MOST_GAPS and weightless[observed].mean() < _FEW_OBSERVED
    if not (in_gaps.all() or only_gaps):
        return None
    return (
        f"sample_weight is zero in {in_gaps.sum():,} of the {counted(len(in_gaps), 'row')} with a "
        "missing outcome, so the estimate does not stand for them and leans to the complete-case "
        "mean. Give them their weights from the sampling design. If the weights already allow "
        "for non-response, or those rows are outside the population, drop the rows of zero "
        "weight, and pass observation_probability=1 if no gap is left."
    )
