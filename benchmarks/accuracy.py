"""Accuracy of the default estimator, the oracle and DoubleML, on the same draws.

    OMP_NUM_THREADS=1 python benchmarks/accuracy.py

Prints the tables of doc/accuracy.rst. DoubleML's results are cached in benchmarks/.cache;
ours are always computed afresh.
"""

import argparse
import warnings
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from unittest import mock

import joblib
import numpy as np
import pandas as pd
from peers import LEARNER_PAIRS, doubleml_interval
from real_populations import POPULATIONS
from scipy import stats
from scipy.special import expit, logit
from tqdm import tqdm

from sklearn_aipw import AIPWMeanEstimator, AIPWWarning
from sklearn_aipw.datasets import SCENARIOS, Study
from sklearn_aipw.learners._link import Link

HERE = Path(__file__).parent
STUDIES = SCENARIOS | POPULATIONS
cached_doubleml = joblib.Memory(HERE / ".cache", verbose=0).cache(doubleml_interval)


def peer_draws(name, pair):
    """Return how many draws DoubleML gets with a learner pair."""
    if name == "informative_sizes":
        return 0  # DoubleML averages over rows, which is a different mean there
    if (name, pair) == ("few_labels", "forest"):
        return 15
    if name in POPULATIONS and pair != "lightgbm":
        return 200  # the close rivals
    return 40 if pair in ("lasso", "forest") else 100


def default(study, seed):
    """Return the estimate and the ends of its interval, and whether the fit warned."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        aipw = AIPWMeanEstimator(random_state=seed).fit(study.X, study.y, groups=study.groups)
    warned = any(warning.category is AIPWWarning for warning in caught)
    return (aipw.estimate_, *aipw.confidence_interval()), warned


def oracle(study):
    """AIPW with the true nuisance functions, and the t interval on people's means."""
    residual = np.nan_to_num(study.y - study.outcome_mean)
    values = study.outcome_mean + residual / study.observation_probability
    if study.groups is not None:
        values = np.bincount(study.groups, values) / np.bincount(study.groups)
    return values.mean(), *stats.t.interval(0.95, len(values) - 1, values.mean(), stats.sem(values))


def run_draw(name, seed, with_peers):
    """Return a row for each method, with its estimate and interval less the truth."""
    study = STUDIES[name](random_state=seed)
    ours, warned = default(study, seed)
    results = {"oracle": oracle(study), "default": ours}
    for pair in LEARNER_PAIRS:
        if with_peers and seed < peer_draws(name, pair):
            X = pd.get_dummies(pd.DataFrame(study.X), drop_first=True)
            X = np.ascontiguousarray(X, dtype=float)
            results[pair] = cached_doubleml(pair, X, study.y, study.groups, seed)
    return [
        (name, method, seed, *np.subtract(r, study.mean), warned and method == "default")
        for method, r in results.items()
    ]


def run(names, n_draws, with_peers, n_jobs):
    tasks = [(name, seed, with_peers) for name in names for seed in range(n_draws)]
    parallel = joblib.Parallel(n_jobs, return_as="generator")
    batches = tqdm(parallel(joblib.delayed(run_draw)(*task) for task in tasks), total=len(tasks))
    columns = ["study", "method", "seed", "error", "low", "high", "warned"]
    draws = pd.DataFrame([row for batch in batches for row in batch], columns=columns)
    miss = draws.low.clip(lower=0) - draws.high.clip(upper=0)
    width = draws.high - draws.low
    return draws.assign(
        square=draws.error**2, covered=miss == 0, width=width, score=width + 40 * miss
    )


def ratio(top, bottom):
    """Return a ratio of means over the same draws, and its Monte Carlo error."""
    top, bottom = top.align(bottom, join="inner")
    value = top.mean() / bottom.mean()
    return value, (top - value * bottom).sem() / bottom.mean()


def measure(own, others):
    """Return one method's figures on one study, each with its Monte Carlo error."""
    rmse = np.sqrt(own.square.mean())
    squares, squares_error = ratio(own.square, others["oracle"].square)
    figures = {
        "bias": (own.error.mean(), own.error.sem()),
        "rmse": (rmse, own.square.sem() / (2 * rmse)),
        "coverage": (100 * own.covered.mean(), 100 * own.covered.sem()),
        "warned": (100 * own.warned.mean(), 100 * own.warned.sem()),
        "width": (own.width.mean(), own.width.sem()),
        "score": (own.score.mean(), own.score.sem()),
        "rmse/oracle": (np.sqrt(squares), squares_error / (2 * np.sqrt(squares))),
        "score/oracle": ratio(own.score, others["oracle"].score),
        "score/default": ratio(own.score, others["default"].score),
    }
    errors = {f"{name} ±": error for name, (_, error) in figures.items()}
    return {"draws": len(own)} | {name: value for name, (value, _) in figures.items()} | errors


def summarise(draws):
    rows = {}
    for name, study in draws.groupby("study", sort=False):
        methods = dict(list(study.set_index("seed").groupby("method", sort=False)))
        rows |= {(name, method): measure(own, methods) for method, own in methods.items()}
    return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=["study", "method"]))


def with_errors(table):
    names = [name for name in table if f"{name} ±" in table]
    cells = {
        n: table[n].map("{:.4g} ± ".format) + table[f"{n} ±"].map("{:.2g}".format) for n in names
    }
    return table[["draws"]].assign(**cells)


def overall(table):
    """Return each method's geometric mean ratios, and its mean and lowest coverage."""
    by_method = table.groupby("method", sort=False)
    ratios = by_method[["rmse/oracle", "score/oracle", "score/default"]].agg(stats.gmean)
    return ratios.join(by_method.coverage.agg(["mean", "min"]).add_suffix(" coverage")).round(3)


def report(table):
    print(with_errors(table).to_string())
    for title, names in (("Simulations", SCENARIOS), ("Real populations", POPULATIONS)):
        part = table[table.index.isin(names, level="study")]
        peers = part[part.index.isin(LEARNER_PAIRS, level="method")]
        if len(part):
            print(f"\n{title}\n{overall(part).to_string()}")
        if len(peers):
            best = stats.gmean(peers["score/default"].groupby("study").min())
            print(f"Interval score of the best pair for each study, over the default's: {best:.3f}")


def normal_study(regression, log_odds, *, random_state):
    """Draw 1,000 rows of eight normal covariates, with probabilities between 0.1 and 0.9."""
    rng = np.random.default_rng(random_state)
    X = rng.standard_normal((1000, 8))
    mean, probability = regression(X.T), 0.1 + 0.8 * expit(log_odds(X.T))
    y = np.where(rng.random(1000) < probability, rng.normal(mean), np.nan)
    return Study(X, y, None, np.nan, mean, probability)


def index(x):
    return x.sum(axis=0) / 1.5


def weak_pairs(x):
    return sum(a * b * (-1) ** i for i, (a, b) in enumerate(combinations(x, 2))) / 4


def triple(x):
    return x[0] * x[1] * x[2]


def skewed_covariates(*, random_state):
    study = normal_study(index, index, random_state=random_state)
    return replace(study, X=np.exp(1.5 * study.X))


saturating = partial(normal_study, lambda x: 3 * np.tanh(index(x)), index)
many_pairs = partial(normal_study, weak_pairs, weak_pairs)
three_way = partial(normal_study, triple, triple)

#: Part of the default learners -> a study that needs it, and the stand-in that switches it off.
COMPONENTS = {
    "warps": (skewed_covariates, "_warps._misfit", lambda q: np.zeros(q.shape[:-1])),
    "curves": (SCENARIOS["quadratic"], "_search.MAX_CURVES", 0),
    "bend": (saturating, "_search._add_bend", lambda *_: False),
    "pairs": (many_pairs, "_search._add_pairs", lambda *_: False),
    "products": (SCENARIOS["thresholds"], "_search.add_products", lambda *_: 0),
    "triples": (three_way, "_candidates.Candidates._triples", lambda *_: []),
    "moved cut-offs": (SCENARIOS["thresholds"], "_products._sharpen", lambda *args: args[2]),
    "person weights": (SCENARIOS["few_people"], "_fit.correlation", lambda *_: 0.0),
    "noise weights": (SCENARIOS["costs"], "_fit._noise_weights", lambda *_: 1.0),
    "link": (three_way, "_model.fit_link", lambda *args: Link(0, 0, 1, logit(args[3]))),
}


def report_components(n_draws):
    """Print the estimate's RMS distance from the oracle's, in oracle standard errors."""

    def distance(studies):
        estimate, low, high = np.transpose([oracle(study) for study in studies])
        ours = [default(study, seed)[0][0] for seed, study in enumerate(studies)]
        return np.sqrt(np.mean((ours - estimate) ** 2) / np.mean(((high - low) / 3.92) ** 2))

    for name, (generate, target, stand_in) in COMPONENTS.items():
        studies = [generate(random_state=seed) for seed in range(n_draws)]
        with mock.patch(f"sklearn_aipw.learners.{target}", stand_in):
            without = distance(studies)
        print(f"{name:15} with {distance(studies):.2f}  without {without:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--no-peers", action="store_true", help="leave DoubleML out")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--components", action="store_true", help="switch off each part in turn")
    args = parser.parse_args()
    if args.components:
        report_components(args.draws)
        return
    table = summarise(run(args.studies, args.draws, not args.no_peers, args.jobs))
    report(table)


if __name__ == "__main__":
    main()
