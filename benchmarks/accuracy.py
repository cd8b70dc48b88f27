"""Accuracy of the default estimator, the oracle and DoubleML, on the same draws.

    OMP_NUM_THREADS=1 python benchmarks/accuracy.py

Prints the tables of doc/accuracy.rst and redraws its figure. DoubleML's results are cached in
benchmarks/.cache; ours are always computed afresh.
"""

import argparse
import warnings
from pathlib import Path

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from peers import LEARNER_PAIRS, doubleml_interval
from real_populations import POPULATIONS
from scipy import stats
from tqdm import tqdm

from sklearn_aipw import AIPWMeanEstimator, AIPWWarning
from sklearn_aipw.datasets import SCENARIOS

HERE = Path(__file__).parent
STUDIES = SCENARIOS | POPULATIONS
cached_doubleml = joblib.Memory(HERE / ".cache", verbose=0).cache(doubleml_interval)


def peer_draws(name, pair):
    """Return how many draws DoubleML gets with a learner pair."""
    if name == "informative_sizes":
        return 0  # DoubleML averages over rows, which is a different mean there
    if (name, pair) == ("few_labels", "forest"):
        return 15
    if pair in ("lasso", "forest"):
        return 40 if name in SCENARIOS else 60
    return 100


def default(study, seed):
    with warnings.catch_warnings(action="ignore", category=AIPWWarning):
        aipw = AIPWMeanEstimator(random_state=seed).fit(study.X, study.y, groups=study.groups)
    return aipw.estimate_, *aipw.confidence_interval()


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
    results = {"oracle": oracle(study), "default": default(study, seed)}
    for pair in LEARNER_PAIRS:
        if with_peers and seed < peer_draws(name, pair):
            X = pd.get_dummies(pd.DataFrame(study.X), drop_first=True)
            X = np.ascontiguousarray(X, dtype=float)
            results[pair] = cached_doubleml(pair, X, study.y, study.groups, seed)
    return [(name, method, seed, *np.subtract(r, study.mean)) for method, r in results.items()]


def run(names, n_draws, with_peers, n_jobs):
    tasks = [(name, seed, with_peers) for name in names for seed in range(n_draws)]
    parallel = joblib.Parallel(n_jobs, return_as="generator")
    batches = tqdm(parallel(joblib.delayed(run_draw)(*task) for task in tasks), total=len(tasks))
    columns = ["study", "method", "seed", "error", "low", "high"]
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


def draw_figure(table, path):
    names = table.index.unique("study")
    figure, axes = plt.subplots(1, 3, figsize=(11, 6.5), sharey=True, layout="constrained")
    panels = {
        "rmse/oracle": "RMSE over the oracle's",
        "score/oracle": "Interval score over the oracle's",
        "coverage": "Coverage of the 95% interval (%)",
    }
    for ax, (column, title) in zip(axes, panels.items(), strict=True):
        for pair, marker in zip(LEARNER_PAIRS, "sD^v", strict=True):
            values = table.xs(pair, level="method")[column].reindex(names)
            ax.plot(values, names, marker, fillstyle="none", label=f"DoubleML, {pair}")
        ours = table.xs("default", level="method")
        ax.errorbar(ours[column], names, xerr=2 * ours[f"{column} ±"], fmt="ko", label="Default")
        ax.axvline(95 if column == "coverage" else 1, color="grey", linewidth=1, zorder=0)
        ax.axhline(len(SCENARIOS) - 0.5, color="grey", linewidth=1, linestyle="--")
        ax.grid(axis="y", alpha=0.3)
        ax.set_title(title)
    for ax in axes[:2]:
        ax.set_xscale("log", base=2)
        ax.xaxis.set_major_formatter("{x:g}")
    axes[0].invert_yaxis()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--no-peers", action="store_true", help="leave DoubleML out")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    table = summarise(run(args.studies, args.draws, not args.no_peers, args.jobs))
    report(table)
    if args == parser.parse_args(["--jobs", str(args.jobs)]):  # only a full run redraws the figure
        draw_figure(table, HERE.parent / "doc" / "figures" / "accuracy.png")


if __name__ == "__main__":
    main()
