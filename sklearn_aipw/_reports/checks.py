"""The warnings: signs that a number should not be published as it stands, and what to do."""

from collections.abc import Iterator

import numpy as np
from scipy.special import stdtr

from sklearn_aipw._data.messages import listed
from sklearn_aipw._data.sample import plural
from sklearn_aipw._reports.support import unsupported_rows
from sklearn_aipw._stats.variance import weighted_means
from sklearn_aipw._targets.analysis import Analysis, Subgroups

_FALSE_ALARMS = 0.002  # of the calibration test, over all patterns and subgroups together
_TOLERATED_MISFIT = 0.02
_FEWEST_OUTCOMES, _FEWEST_EVENTS = 10, 5
_LEAST_EFFICIENCY = 0.05


def fit_warnings(analysis: Analysis, rules: list[str | None]) -> list[str]:
    """One message for each kind of trouble, however many outcomes have it."""
    outcomes = analysis.outcomes
    misfit = _misfit(analysis, analysis.everyone)
    by_pattern = [
        (
            _unsupported(analysis, p, rules[p]),
            _uncalibrated(analysis, misfit[p, 0]),
            _few(analysis, p),
        )
        for p in range(len(outcomes.observed))
    ]
    by_outcome = [
        (*by_pattern[p], _few_events(analysis, j), _dominated(analysis, j))
        for j, p in enumerate(outcomes.pattern)
    ]
    messages = []
    for findings in zip(*by_outcome, strict=True):
        if affected := [j for j, finding in enumerate(findings) if finding]:
            names = listed([outcomes.names[j] for j in affected])
            prefix = f"For y {'column' if len(affected) == 1 else 'columns'} {names}: "
            messages.append(f"{prefix if len(outcomes) > 1 else ''}{findings[affected[0]]}")
    return messages


def subgroup_warnings(analysis: Analysis, subgroups: Subgroups) -> Iterator[str]:
    if subgroups.labels is None:
        return
    labels, unit = np.fromiter(subgroups.labels, object), analysis.sample.unit_noun
    empty = (subgroups.n_observed == 0).any(axis=0)
    alone = ~empty & (subgroups.cells.n_units == 1)
    thin = ~empty & ~alone & (subgroups.n_observed < _FEWEST_EVENTS).any(axis=0)
    merge = "Merge it with a similar subgroup."
    if empty.any():
        yield (
            f"No outcome is observed in subgroup {listed(labels[empty])}, so its mean is NaN. "
            f"{merge}"
        )
    if alone.any():
        yield (
            f"There is only one {unit} in subgroup {listed(labels[alone])}, so its standard error "
            f"is NaN. {merge}"
        )
    if thin.any():
        yield (
            f"Fewer than {_FEWEST_EVENTS} outcomes are observed in subgroup "
            f"{listed(labels[thin])}, so its interval may be too narrow. {merge}"
        )
    misfit = _misfit(analysis, subgroups)
    if (unfit := ~np.isnan(misfit).all(axis=0) & ~empty).any():
        yield (
            f"The observation model does not fit subgroup {listed(labels[unfit])}: the mean of "
            f"R / pi is {listed(np.fmax.reduce(misfit)[unfit].round(2))} where it should be 1, so "
            f"the mean may be biased. Add {subgroups.name} to X as a column and fit again; if it "
            "is there, use a more flexible observation_model."
        )


def inverse_probability_check(
    analysis: Analysis, subgroups: Subgroups
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By pattern and subgroup: the mean of R / pi, its distance from 1 as a z, and its df."""
    cells, shape = subgroups.cells, subgroups.n_observed.shape
    means = weighted_means(analysis.inverse, cells, len(analysis.inverse))
    # A small subgroup can be wholly observed by chance, and then its own spread is near zero.
    typical = np.array([cells.mean(p.mean(axis=0)) for p in analysis.observation.predictions])
    typical = np.maximum(typical, np.maximum(analysis.floor[:, None], 1e-12))
    by_chance = cells.mean(cells.row_share) * (1 / typical - 1)
    variance = np.maximum(means.variance.reshape(shape), np.maximum(by_chance, 1e-24))
    mean = means.estimate.reshape(shape)
    return mean, (mean - 1) / np.sqrt(variance), means.degrees_of_freedom.reshape(shape)


def _misfit(analysis: Analysis, subgroups: Subgroups) -> np.ndarray:
    """The mean of R / pi where it is clearly not 1, and NaN elsewhere."""
    mean, z, degrees = inverse_probability_check(analysis, subgroups)
    clear = 2 * stdtr(degrees, -np.abs(z)) < _FALSE_ALARMS / z.size
    return np.where(clear & (np.abs(mean - 1) > _TOLERATED_MISFIT), mean, np.nan)


def _unsupported(analysis: Analysis, pattern: int, rule: str | None) -> str | None:
    if not (rows := unsupported_rows(analysis, pattern)).any():
        return None
    n_observed = np.sum(analysis.outcomes.observed[pattern] & rows)
    marks = f", mostly those with {rule}" if rule else ""
    return (
        f"Part of the population is almost never observed: {n_observed:,} outcomes in "
        f"{rows.sum():,} rows{marks}. There the estimate is extrapolated by the outcome model, and "
        "the interval does not allow for that. Leave those rows out of the population "
        "(diagnostics_.unsupported marks them), or report a sensitivity analysis."
    )


def _uncalibrated(analysis: Analysis, mean: float) -> str | None:
    if np.isnan(mean):
        return None
    sample, weight = analysis.sample, analysis.sample.design.weight
    remedy = (
        "Use a calibrated classifier (no class_weight, no unpruned trees), keep any flag of "
        "observation out of X, and check that min_probability is not too high."
    )
    if analysis.outcomes.known_probability is not None:
        remedy = "Check that observation_probability is each row's chance of being observed."
    elif np.ptp(weight) > 1e-9 and not analysis.observation.fits[0][0].weight_scale:
        causes = ["sample_weight"] * sample.weighted
        causes += ["each person's number of rows"] * (sample.average == "person")
        remedy = f"Add the log of {' and of '.join(causes)} to X as a column. {remedy}"
    return (
        f"The observation probabilities are not calibrated: the mean of R / pi is {mean:.2f} where "
        f"it should be 1, so the estimate may be biased. {remedy}"
    )


def effective_sample_size(analysis: Analysis, pattern: int) -> tuple[float, int]:
    """Kish's size under the weights w / pi, and the number of people observed."""
    weight = analysis.sample.design.weight * analysis.inverse[pattern].mean(axis=0)
    by_person = np.bincount(analysis.sample.people.codes, weight)
    return float(by_person.sum() ** 2 / (by_person @ by_person)), int(np.count_nonzero(by_person))


def _few(analysis: Analysis, pattern: int) -> str | None:
    size, count = effective_sample_size(analysis, pattern)
    people = plural(analysis.sample.person_noun)
    if count < _FEWEST_OUTCOMES:
        return (
            f"Very few outcomes are observed, from only {count} {people}, so the interval may be "
            "too narrow. Treat it as rough, or collect more outcomes."
        )
    if size < max(_FEWEST_OUTCOMES / 2, _LEAST_EFFICIENCY * count):
        return (
            f"A few large weights carry the result: the effective sample size is {size:.1f} of "
            f"{count:,} observed {people}. See diagnostics_.largest_weights, and use a smoother "
            "observation_model or a higher min_probability."
        )
    return None


def _few_events(analysis: Analysis, outcome: int) -> str | None:
    low, high = analysis.everyone.observed_range[:, outcome, 0]
    y, is_proportion = (
        analysis.outcomes.values[outcome],
        ~np.isnan(analysis.outcomes.two_values[outcome, 0]),
    )
    if low == high and not is_proportion:
        return (
            f"The outcome is constant: every observed value is {low:g}, so its variance cannot be "
            "estimated and the interval means nothing. Check that y is the right column."
        )
    n_events = 0 if low == high else min(np.sum(y == low), np.sum(y == high))
    if is_proportion and n_events < _FEWEST_EVENTS:
        count = f"Only {n_events} events" if n_events else "The outcome is constant: no events"
        return (
            f"{count} are observed, so the standard error is unreliable. Report "
            "confidence_interval(), which allows for this, and not the estimate plus or minus two "
            "standard errors."
        )
    return None


def _dominated(analysis: Analysis, outcome: int) -> str | None:
    shares, sample = analysis.variance_shares(outcome), analysis.sample
    top = int(np.argmax(shares))
    if shares[top] < 0.75 + 3 / len(shares):  # among few units, one is bound to stand out
        return None
    return (
        f"One {sample.unit_noun} ({listed(sample.units.names[[top]])}) carries {shares[top]:.0%} "
        "of the variance, so the estimate and its interval hang on it. Check its outcome and its "
        "weight; diagnostics_.most_influential lists the next."
    )
