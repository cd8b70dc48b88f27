"""Coverage of 95% intervals for the mean of very skewed costs.

    OMP_NUM_THREADS=1 python benchmarks/skewed.py [--draws 1000] [--jobs 1]

Every fit uses the default learners. Draw k uses seed k. In every study, the rows that are expected
to cost the most are observed the least. Prints the table of skewed costs in doc/accuracy.rst.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from real_populations import load, z
from scipy.special import expit
from tqdm import tqdm

from sklearn_aipw import AIPWMeanEstimator, AIPWWarning
from sklearn_aipw.datasets import Study

# Each noise is positive or zero, and has the mean 1.


def lognormal(rng, size, *, sigma):
    return rng.lognormal(-(sigma**2) / 2, sigma, size)


def mostly_zero(rng, size, *, share, sigma):
    """Lognormal in this share of the rows, and zero in the rest."""
    return (rng.random(size) < share) * lognormal(rng, size, sigma=sigma) / share


def gamma(rng, size, *, shape):
    return rng.gamma(shape, 1 / shape, size)


def pareto(rng, size, *, index):
    """Pareto's second kind, whose moments are finite only below the index."""
    return rng.pareto(index, size) * (index - 1)


def simulated(n_units, noise, *, slope=0.5, rows_each=1, random_state):
    """Draw costs with the mean 1: a lognormal regression on three covariates, times the noise.

    A person's rows share their covariates and their noise, and differ by a milder factor.
    """
    rng = np.random.default_rng(random_state)
    person = np.repeat(np.arange(n_units), rows_each)
    X = rng.standard_normal((n_units, 3))[person]
    risk = 0.8 * X[:, 0] + 0.6 * X[:, 1]  # standard normal
    regression = np.exp(slope * risk - slope**2 / 2)
    y = regression * noise(rng, n_units)[person]
    groups = None
    if rows_each > 1:
        y *= gamma(rng, len(y), shape=2)
        groups = person
    probability = expit(0.5 - 0.7 * X[:, 0] + 0.3 * X[:, 2])
    seen = np.where(rng.random(len(y)) < probability, y, np.nan)
    return Study(X, seen, groups, 1.0, regression, probability)


def medical_costs(n_rows, *, random_state):
    """Draw person-years, with replacement, from the RAND Health Insurance Experiment."""
    rng = np.random.default_rng(random_state)
    data = load("sampleSelection", "RandHIE")
    rows = rng.integers(len(data), size=n_rows)
    X = data[["xage", "female", "disea", "physlm", "logc"]].to_numpy()[rows]
    y = data.meddol.to_numpy()[rows]
    probability = expit(0.5 - 0.5 * z(data.xage) - 0.4 * z(data.disea)).to_numpy()[rows]
    seen = np.where(rng.random(n_rows) < probability, y, np.nan)
    return Study(X, seen, None, data.meddol.mean(), y, probability)


STUDIES = {
    "lognormal 1.25": partial(simulated, 200, partial(lognormal, sigma=1.25)),
    "lognormal 1.5": partial(simulated, 1000, partial(lognormal, sigma=1.5)),
    "lognormal 2": partial(simulated, 5000, partial(lognormal, sigma=2)),
    "gamma 0.1": partial(simulated, 300, partial(gamma, shape=0.1)),
    "steep mean": partial(simulated, 500, partial(lognormal, sigma=1), slope=1.2),
    "mostly zero": partial(simulated, 1000, partial(mostly_zero, share=0.2, sigma=1.5)),
    "Pareto 2": partial(simulated, 1000, partial(pareto, index=2)),
    "people": partial(simulated, 200, partial(lognormal, sigma=1.5), rows_each=3),
    # The rule was fixed before its coverage on these was measured.
    "gamma 0.3": partial(simulated, 200, partial(gamma, shape=0.3), slope=1),
    "medical costs": partial(medical_costs, 500),
}


def run_draw(name, seed):
    """Return a row for each kind of interval, with its ends less the truth."""
    study = STUDIES[name](random_state=seed)
    with warnings.catch_warnings(action="ignore", category=AIPWWarning):
        aipw = AIPWMeanEstimator(random_state=seed).fit(study.X, study.y, groups=study.groups)
    return [
        (name, method, *np.subtract(aipw.confidence_interval(method=method), study.mean))
        for method in ("t", "auto")
    ]


def summarise(draws):
    """Return the percentages covered and missed on each side, and the mean width and score."""
    miss = draws.low.clip(lower=0) - draws.high.clip(upper=0)
    width = draws.high - draws.low
    figures = {
        "coverage": 100 * (miss == 0),
        "too low": 100 * (draws.high < 0),
        "too high": 100 * (draws.low > 0),
        "width": width,
        "score": width + 40 * miss,
    }
    return pd.DataFrame(figures).groupby([draws.study, draws.method], sort=False).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    tasks = [(name, seed) for name in args.studies for seed in range(args.draws)]
    parallel = Parallel(args.jobs, return_as="generator")
    batches = tqdm(parallel(delayed(run_draw)(*task) for task in tasks), total=len(tasks))
    rows = [row for batch in batches for row in batch]
    draws = pd.DataFrame(rows, columns=["study", "method", "low", "high"])
    print(summarise(draws).round(3).to_string())


if __name__ == "__main__":
    main()
