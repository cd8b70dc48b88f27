"""The product bias: intervals on rich tables and many sites, a competition, and the check.

    OMP_NUM_THREADS=1 python benchmarks/remainder.py tables sites check --jobs 2
    OMP_NUM_THREADS=1 python benchmarks/remainder.py acic --acic FOLDER

FOLDER holds the 2016 ACIC competition: covariates.csv.gz, and draws.npz with the arrays `treated`
and `y` (setting, row), `effect` (setting) and `entrants` (setting, method).
"""

import argparse
import warnings
from itertools import product
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import rich_tables
from peers import LEARNER_PAIRS, as_codes, doubleml
from scipy import stats
from site_studies import SITES

from sklearn_aipw import AIPWMeanEstimator
from sklearn_aipw.datasets import SCENARIOS

DRAWS_BY_SIZE = {3_000: 12, 50_000: 3}
CLEAR_BIAS = 3  # standard errors
NO_BIAS = 0.5


def fit(X, y, seed, learners=(), groups=None, **params):
    """Return the fitted estimator, and whether it warned of the product bias."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        aipw = AIPWMeanEstimator(*learners, random_state=seed, **params).fit(X, y, groups=groups)
    return aipw, any("Both learners miss" in str(warning.message) for warning in caught)


def grade(estimate, low, high, complete):
    """Return the expected squared error, coverage and 95% interval score.

    The unit is the standard error of the complete sample's mean. The truth is taken to be normal
    around that mean and is integrated out, so a few draws give steady figures.
    """
    error, low, high = (np.array([estimate, low, high]) - complete.mean()) / stats.sem(
        complete, ddof=0
    )
    shortfall = sum(stats.norm.pdf(end) + end * stats.norm.cdf(end) for end in (low, -high))
    coverage = stats.norm.cdf(high) - stats.norm.cdf(low)
    return {"square": error**2 + 1, "coverage": coverage, "score": high - low + 40 * shortfall}


def on_table(name, rule, methods):
    for size, n_draws in DRAWS_BY_SIZE.items():
        for seed in range(n_draws):
            X, y, complete = rich_tables.draw(name, rule, size, seed)
            for method in methods:
                if method == "DoubleML":
                    numbers, pair = as_codes(X)
                    peer = doubleml(numbers, y, *pair, random_state=seed)
                    result, warned = (peer.coef[0], *peer.confint().to_numpy()[0]), False
                else:
                    aipw, warned = fit(X, y, seed, remainder=method)
                    result = aipw.estimate_, *aipw.confidence_interval()
                row = grade(*result, complete) | {"warned": warned}
                row["silent miss"] = (1 - row["coverage"]) * (not warned)
                yield {"rule": rule, "method": method, "table": name, "size": size} | row


def tables(args):
    """Real tables, by case and then as means over the cases (geometric for RMSE and score)."""
    names = getattr(rich_tables, args.tables.upper())
    draws = collect(on_table, product(names, args.rules, [args.methods]), args)
    cases = draws.groupby(["rule", "method", "table", "size"]).mean()
    cases["rmse"] = np.sqrt(cases.pop("square"))
    print(cases.round(2).to_string())
    cases["often missed in silence"] = cases["silent miss"] > 0.2
    how = {"coverage": "mean", "rmse": stats.gmean, "score": stats.gmean, "warned": "mean"}
    return cases.groupby(["rule", "method"]).agg(how | {"often missed in silence": "sum"})


def on_sites(name, seed, methods):
    study = SITES[name](random_state=seed)
    for method in set(methods) - {"DoubleML"}:
        aipw, warned = fit(study.X, study.y, seed, groups=study.groups, remainder=method)
        low, high = aipw.confidence_interval()
        yield {
            "study": name,
            "method": method,
            "bias": aipw.estimate_ - study.mean,
            "coverage": low <= study.mean <= high,
            "width": high - low,
            "warned": warned,
        }


def sites(args):
    """400 sites."""
    draws = collect(on_sites, product(SITES, range(args.draws), [args.methods]), args)
    return draws.groupby(["study", "method"]).mean()


def on_setting(folder, setting):
    X = pd.read_csv(folder / "covariates.csv.gz")
    draws = np.load(folder / "draws.npz")
    treated, y = draws["treated"][setting].astype(bool), draws["y"][setting].astype(float)
    estimates = dict(enumerate(draws["entrants"][setting]))
    for method in ("auto", "ignore"):
        aipw, _ = fit(X, np.where(treated, np.nan, y), setting, remainder=method)
        estimates[method] = (y.mean() - aipw.estimate_) / treated.mean()
    yield {name: (value - draws["effect"][setting]) / y.std() for name, value in estimates.items()}


def acic(args):
    """RMSE of the effect among the treated, in standard deviations of the outcome."""
    n_settings = len(np.load(args.acic / "draws.npz")["effect"])
    errors = collect(on_setting, product([args.acic], range(n_settings)), args)
    rmse = np.sqrt((errors**2).mean())
    ours = rmse[["auto", "ignore"]]
    return pd.Series({**ours, "best entrant": rmse.drop(ours.index).min()})


def checked(study, pair, X, y, seed, probability, mean, groups=None):
    """Return the check's verdict beside the true bias given the learners, in standard errors."""
    aipw, warned = fit(X, y, seed, LEARNER_PAIRS[pair], groups)
    fitted = np.maximum(aipw.observation_probabilities_, aipw.diagnostics_.floor)
    weight = None if groups is None else 1 / np.bincount(groups)[groups]
    bias = np.average(
        (probability / fitted - 1) * (mean - aipw.outcome_predictions_), weights=weight
    )
    return {
        "study": study,
        "pair": pair,
        "bias": bias / aipw.standard_error_,
        "measured": aipw.diagnostics_.remainder / aipw.standard_error_,
        "warned": warned,
    }


def check_on_simulation(name, seed):
    s = SCENARIOS[name](random_state=seed)
    for pair in ("linear", "lightgbm"):
        yield checked(
            name, pair, s.X, s.y, seed, s.observation_probability, s.outcome_mean, s.groups
        )


def check_on_table(name):
    X, y, probability = rich_tables.population(name, "boosting")
    X, _ = as_codes(X)
    for size, pair, seed in product((3_000, 20_000), ("linear", "lightgbm"), range(3)):
        rng = np.random.default_rng(seed)
        rows = rng.permutation(len(y))[:size]
        seen = np.where(rng.random(len(rows)) < probability[rows], y[rows], np.nan)
        yield checked(f"{name} {size}", pair, X[rows], seen, seed, probability[rows], y[rows])


def check(args):
    """How often the check warns under a user's learners, by the size of the true bias."""
    simulated = collect(check_on_simulation, product(SCENARIOS, range(args.draws // 10)), args)
    real = collect(check_on_table, product(rich_tables.REPORTED), args)
    draws = pd.concat({"simulations": simulated, "tables": real}, names=["source"]).reset_index()
    print(
        draws.groupby(["study", "pair"])[["bias", "measured", "warned"]].mean().round(2).to_string()
    )
    band = pd.cut(draws.bias.abs(), [0, NO_BIAS, 1, CLEAR_BIAS, np.inf])
    return draws.groupby([band, "source"], observed=True).warned.agg(["mean", "size"])


def collect(generate, tasks, args):
    calls = (joblib.delayed(lambda task: list(generate(*task)))(task) for task in tasks)
    return pd.DataFrame([row for rows in joblib.Parallel(args.jobs)(calls) for row in rows])


PARTS = {part.__name__: part for part in (tables, sites, acic, check)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--tables", choices=["reported", "development"], default="reported")
    parser.add_argument(
        "--rules", nargs="+", choices=rich_tables.RULES, default=list(rich_tables.RULES)
    )
    methods = ["auto", "ignore", "DoubleML"]
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--acic", type=Path, metavar="FOLDER")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    for part in arguments.parts:
        print(f"\n{PARTS[part].__doc__}\n{PARTS[part](arguments).round(4).to_string()}", flush=True)
