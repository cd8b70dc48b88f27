"""Coverage of 95% intervals beyond the overall mean, and how often healthy studies warn.

    python benchmarks/intervals.py [--draws 1000] [--jobs 2]

Every fit uses the default learners. Draw k uses seed k.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special
from scipy.stats import norm
from tqdm import tqdm

from sklearn_aipw import AIPWMeanEstimator
from sklearn_aipw.datasets import SCENARIOS


def fit(rng, X, y, probability, **design):
    y = np.where(rng.random(len(y)) < probability, y, np.nan)
    return AIPWMeanEstimator(random_state=int(rng.integers(2**31))).fit(X, y, **design)


def visits(rng, n_people):
    """One to six rows a person: the person, a covariate, and noise that a person's rows share."""
    person = np.repeat(np.arange(n_people), rng.integers(1, 7, n_people))
    x = 0.7 * rng.normal(size=n_people)[person] + 0.7 * rng.normal(size=len(person))
    return person, x, rng.normal(size=n_people)[person] + 0.5 * rng.normal(size=len(person))


def contrast(rng):
    """30 people against 270, who have half the spread."""
    person, x, noise = visits(rng, 300)
    few = person < 30
    y = x + few * (1 + noise) + noise
    aipw = fit(rng, np.c_[x, few], y, special.expit(0.7 + 0.6 * x - 0.4 * few), groups=person)
    return aipw.means(few).contrast({True: 1, False: -1}).confidence_interval(), 1


def simultaneous(rng):
    """Six visits that share 300 people."""
    person, x, noise = visits(rng, 300)
    visit = rng.integers(6, size=len(x))
    aipw = fit(
        rng,
        np.c_[x, visit],
        x + 0.2 * visit + noise,
        special.expit(1.2 + 0.6 * x - 0.1 * visit),
        groups=person,
    )
    return aipw.means(visit).confidence_interval(simultaneous=True), 0.2 * np.arange(6)


def survey(rng):
    """Two clusters of 40 from each of 15 strata, with high outcomes sampled twice as often."""
    cluster = np.repeat(np.arange(30), 40)
    stratum, high, x = cluster // 2, rng.random(1200) < 2 / 3, rng.normal(size=1200)
    y = 0.1 * stratum + high + x + 0.4 * rng.normal(size=30)[cluster] + rng.normal(size=1200)
    size = np.linspace(1, 2, 15)
    design = {
        "sample_weight": size[stratum] * np.where(high, 1, 2),
        "clusters": cluster,
        "strata": stratum,
    }
    aipw = fit(rng, np.c_[x, stratum], y, special.expit(0.5 + 0.6 * x + 0.5 * high), **design)
    return aipw.confidence_interval(), 0.5 + np.average(0.1 * np.arange(15), weights=size)


def shifted(rng, scale, shift):
    """1,000 rows whose unobserved outcomes really are shifted."""

    def mean_given(x, missing):
        index = -0.5 + x + shift * missing
        return special.expit(index) if scale == "log-odds" else index

    x, grid = rng.normal(size=1000), norm.ppf(np.arange(0.5, 10_000) / 10_000)
    missing = rng.random(1000) > special.expit(0.5 + 0.7 * x)
    m = mean_given(x, missing)
    y = rng.random(1000) < m if scale == "log-odds" else m + rng.normal(size=1000)
    seen = special.expit(0.5 + 0.7 * grid)
    truth = np.mean(seen * mean_given(grid, 0) + (1 - seen) * mean_given(grid, 1))
    return fit(rng, x[:, None], y, ~missing).sensitivity(
        [shift], scale=scale
    ).confidence_interval(), truth


def rare(rng, n_first, rates, is_count=False):
    """The difference between the first of 1,000 rows and the rest, in a rare event or count."""
    first, x = np.arange(1000) < n_first, rng.normal(size=1000)
    rate = np.where(first, *rates) * 2 * special.expit(x)  # the last factor averages 1
    y = rng.poisson(rate * rng.exponential(size=1000)) if is_count else rng.random(1000) < rate
    aipw = fit(rng, np.c_[x, first], y, special.expit(0.8 + 0.5 * x))
    difference = aipw.means(first).contrast({True: 1, False: -1})
    return difference.confidence_interval(), rates[0] - rates[1]


STUDIES = {
    "4% of 50 rows against 4% of 950": lambda rng: rare(rng, 50, (0.04, 0.04)),
    "10% of 50 rows against 3% of 950": lambda rng: rare(rng, 50, (0.1, 0.03)),
    "4% of 500 rows against 2% of 500": lambda rng: rare(rng, 500, (0.04, 0.02)),
    "counts of 0.08, 50 rows against 950": lambda rng: rare(rng, 50, (0.08, 0.08), is_count=True),
    "contrast of 30 and 270 people": contrast,
    "six simultaneous intervals": simultaneous,
    "stratified cluster sample": survey,
    "true shift, outcome units": lambda rng: shifted(rng, "outcome", 1.5),
    "true shift, log-odds": lambda rng: shifted(rng, "log-odds", 1.5),
}


def covers(name, seed):
    with warnings.catch_warnings(action="ignore"):
        (low, high), truth = STUDIES[name](np.random.default_rng(seed))
    return np.all((low <= truth) & (truth <= high))


def warns(name, seed):
    study = SCENARIOS[name](random_state=seed)
    with warnings.catch_warnings(record=True, action="always") as caught:
        AIPWMeanEstimator(random_state=seed).fit(study.X, study.y, groups=study.groups)
    return bool(caught)


def rates(event, names, n_draws, n_jobs):
    rate = pd.Series(
        {
            name: np.mean(Parallel(n_jobs)(delayed(event)(name, seed) for seed in range(n_draws)))
            for name in tqdm(names, event.__name__)
        }
    )
    return 100 * pd.DataFrame(
        {"percent": rate, "Monte Carlo error": np.sqrt(rate * (1 - rate) / n_draws)}
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=1000, help="a fifth as many for the warnings")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    print("Coverage", rates(covers, STUDIES, args.draws, args.jobs).round(1), sep="\n")
    print("Fits that warn", rates(warns, SCENARIOS, args.draws // 5, args.jobs).round(1), sep="\n")
