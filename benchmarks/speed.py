"""Time and memory, beside DoubleML and a bare loop of the same learners' fits.

    python benchmarks/speed.py                 # every table, in about 20 minutes
    python benchmarks/speed.py linear results  # some of them

Every contender gets one thread, except in `jobs` and `huge`. Contenders take turns, and each
figure is the best of several wall-clock runs. Run nothing else on the machine meanwhile.
"""

import argparse
import subprocess
import sys
import time
import tracemalloc
import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import rich_tables
from lightgbm import LGBMClassifier, LGBMRegressor
from peers import LEARNER_PAIRS, as_codes, doubleml
from scipy import sparse, stats
from sklearn import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

from sklearn_aipw import AIPWMeanEstimator, plots
from sklearn_aipw.datasets import SCENARIOS, make_friedman

LINEAR = LinearRegression(), LogisticRegression()
SEARCH = (
    GridSearchCV(Ridge(), {"alpha": [0.1, 1, 10]}, cv=3),
    GridSearchCV(LogisticRegression(), {"C": [0.1, 1, 10]}, cv=3),
)
BOOSTING = LEARNER_PAIRS["lightgbm"]


def make_data(n_rows, container="numpy", people=None):
    """Friedman's study. Returns X in its container, X as DoubleML needs it, y and the ids."""
    study, rng = make_friedman(n_rows, random_state=0), np.random.default_rng(0)
    X = dense = study.X
    if container in ("pandas", "polars"):
        site = rng.integers(8, size=n_rows)
        columns = {f"x{j}": column for j, column in enumerate(X.T)}
        X = {"pandas": pd, "polars": pl}[container].DataFrame(
            columns | {"site": [f"site {s}" for s in site]}
        )
        dense = np.column_stack([dense, np.eye(8)[site, 1:]])
    if container == "sparse":
        X = sparse.hstack([X, sparse.random_array((n_rows, 40), density=0.02, rng=rng)], "csr")
        dense = X.toarray()
    ids = rng.integers(n_rows // 5, size=n_rows) if people else None
    if people == "text":
        ids = pd.Series([f"person {i}" for i in ids])
    return X, dense, study.y, ids


def with_encoder(learners, container):
    if container not in ("pandas", "polars"):
        return learners
    encoder = make_column_transformer(
        (OneHotEncoder(drop="first"), ["site"]), remainder="passthrough"
    )
    return [make_pipeline(encoder, learner) for learner in learners]


def ours(X, y, learners=(None, None), groups=None, **params):
    return AIPWMeanEstimator(*learners, random_state=0, **params).fit(X, y, groups=groups)


def bare_loop(X, y, learners, folds):
    """The floor: ten fits and their predictions, on folds made beforehand."""
    observed, rows = ~np.isnan(y), X.iloc if isinstance(X, pd.DataFrame) else X
    for train, test in folds:
        known = train[observed[train]]
        clone(learners[0]).fit(rows[known], y[known]).predict(rows[test])
        clone(learners[1]).fit(rows[train], observed[train]).predict_proba(rows[test])


def best_times(*calls, seconds=4):
    times, start = [], time.perf_counter()
    while not times or (time.perf_counter() - start < seconds and len(times) < 30):
        times.append([elapsed(call) for call in calls])
    return np.min(times, axis=0)


def elapsed(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def peak_bytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def same_learners(name, learners, n_rows, container="numpy", people=None):
    X, dense, y, ids = make_data(n_rows, container, people)
    own = with_encoder(learners, container)
    tests = ours(dense, y, LINEAR, ids).fold_results_["test_indices"]
    folds = [(np.setdiff1d(np.arange(n_rows), test), test) for test in tests]
    calls = [partial(ours, X, y, own, ids), partial(bare_loop, X, y, own, folds)]
    if container == "numpy":  # DoubleML takes neither text nor sparse input
        codes = None if ids is None else pd.factorize(ids)[0]
        calls.append(partial(doubleml, X, y, *learners, groups=codes))
    us, bare, peer, *_ = *best_times(*calls, seconds=6), np.nan
    case = {"learners": name, "rows": n_rows, "input": container, "ids": people or "-"}
    return case | {
        "ours": us,
        "bare": bare,
        "DoubleML": peer,
        "ours / bare": us / bare,
        "speed-up": peer / us,
    }


def linear():
    """The same linear learners."""
    for n_rows in (1_000, 30_000, 300_000, 1_000_000):
        for people in (None, "integer", "text"):
            yield same_learners("linear", LINEAR, n_rows, people=people)
    for n_rows in (30_000, 300_000):
        for container in ("pandas", "polars", "sparse"):
            yield same_learners("linear", LINEAR, n_rows, container, "text")


def heavy():
    """The same boosting or grid search."""
    histogram = (
        HistGradientBoostingRegressor(random_state=0),
        HistGradientBoostingClassifier(random_state=0),
    )
    for name, learners in {"LightGBM": BOOSTING, "histogram": histogram, "search": SEARCH}.items():
        for n_rows, people in ((1_000, None), (30_000, None), (30_000, "integer")):
            yield same_learners(name, learners, n_rows, people=people)


def defaults():
    """Our defaults against DoubleML with LightGBM's, which is handed numbers ready made."""
    cases = [(n, "numpy", None) for n in (1_000, 3_000, 10_000, 30_000, 100_000, 1_000_000)]
    kinds = ("numpy", "integer"), ("pandas", "text"), ("polars", None), ("sparse", None)
    for n_rows, container, people in cases + [
        (n, *kind) for n in (1_000, 30_000, 300_000) for kind in kinds
    ]:
        X, dense, y, ids = make_data(n_rows, container, people)
        codes = None if ids is None else pd.factorize(ids)[0]
        us, peer = best_times(
            partial(ours, X, y, groups=ids), partial(doubleml, dense, y, *BOOSTING, groups=codes)
        )
        yield {
            "rows": n_rows,
            "input": container,
            "ids": people or "-",
            "ours": us,
            "DoubleML": peer,
            "speed-up": peer / us,
        }


def scenarios():
    """The same, on each simulated study and on Friedman's at 50,000 rows."""

    def speed_up(s):
        fits = partial(ours, s.X, s.y), partial(doubleml, s.X, s.y, *BOOSTING)
        us, peer = best_times(*(partial(fit, groups=s.groups) for fit in fits), seconds=2)
        return peer / us

    ratios = {name: speed_up(make(random_state=0)) for name, make in SCENARIOS.items()}
    ratios["geometric mean"] = stats.gmean(list(ratios.values()))
    ratios["50,000 rows"] = speed_up(make_friedman(50_000, random_state=0))
    return [{"study": name, "speed-up": ratio} for name, ratio in ratios.items()]


def remainder():
    """With the check or the correction, without it, and DoubleML, in seconds."""

    def timed(name, X, y, learners, peer_X, peer_learners):
        auto, ignore, peer = best_times(
            partial(ours, X, y, learners),
            partial(ours, X, y, learners, remainder="ignore"),
            partial(doubleml, peer_X, y, *peer_learners),
            seconds=2,
        )
        seconds = {"auto": auto, "ignore": ignore, "DoubleML": peer}
        return {"case": name, "rows": len(y)} | seconds | {"speed-up": peer / auto}

    cases = [("linear", LINEAR, LINEAR, n_rows) for n_rows in (1_000, 30_000, 300_000)]
    cases += [("LightGBM", BOOSTING, BOOSTING, 30_000)]
    cases += [("default", (None, None), BOOSTING, n_rows) for n_rows in (1_000, 50_000)]
    for name, learners, peer_learners, n_rows in cases:
        X, _, y, _ = make_data(n_rows)
        yield timed(name, X, y, learners, X, peer_learners)
    for name, n_rows in product(("flights", "lecturers", "films"), (3_000, 50_000)):
        X, y, _ = rich_tables.draw(name, "boosting", n_rows, seed=0)
        yield timed(f"default, {name}", X, y, (None, None), *as_codes(X))


def memory():
    """Peak allocations beyond the input, as a multiple of X, with linear learners."""
    for people in (None, "integer"):
        X, _, y, ids = make_data(300_000, people=people)
        calls = {
            "ours": partial(ours, X, y, LINEAR, ids),
            "DoubleML": partial(doubleml, X, y, *LINEAR, groups=ids),
        }
        yield {"ids": people or "-"} | {
            name: peak_bytes(call) / X.nbytes for name, call in calls.items()
        }


def growth():
    """Time and memory at ten times the work, as multiples."""

    def call(learners, n_rows=30_000, people=5, outcomes=1, n_repeats=1):
        X, _, y, _ = make_data(n_rows)
        y, ids = y[:, None] * np.arange(1, outcomes + 1), np.arange(n_rows) // people
        return partial(ours, X, y, learners, ids, n_repeats=n_repeats)

    for name, learners in {"linear": LINEAR, "default": (None, None)}.items():
        for what, small, large in [
            ("rows and people", {}, {"n_rows": 300_000}),
            ("people", {"people": 50}, {}),
            ("outcomes", {"outcomes": 2}, {"outcomes": 20}),
            ("repeats", {}, {"n_repeats": 10}),
        ]:
            calls = call(learners, **small), call(learners, **large)
            times, peaks = best_times(*calls), [peak_bytes(c) for c in calls]
            yield {
                "learners": name,
                "ten times the": what,
                "time": times[1] / times[0],
                "memory": peaks[1] / peaks[0],
            }


def results():
    """Each public call after a fit of a million rows, in seconds and peak megabytes."""
    X, _, y, ids = make_data(1_000_000, people="integer")
    binary, shifts = np.where(np.isnan(y), y, y > 14), np.linspace(-2, 2, 100)
    by = (X[:, 0] * 100).astype(int)
    text = pd.Series(by).astype(str)
    for groups in (None, ids):
        aipw = ours(X, binary, LINEAR, groups)

        def drawn(display, *args, aipw=aipw, **kwargs):
            return lambda: display.from_estimator(aipw, *args, **kwargs).figure_.canvas.draw()

        calls = {
            "confidence_interval": aipw.confidence_interval,
            "summary, first time": aipw.summary,
            "100 subgroups": lambda a=aipw: a.means(by).to_frame(),
            "100 subgroups, text labels": lambda a=aipw: a.means(text).to_frame(),
            "100 subgroups, simultaneous": lambda a=aipw: a.means(by).to_frame(simultaneous=True),
            "a contrast": lambda a=aipw: a.means(by).contrast({0: 1, 1: -1}).to_frame(),
            "100 shifts": lambda a=aipw: a.sensitivity(shifts / 10).to_frame(),
            "100 shifts, past the bounds": lambda a=aipw: a.sensitivity(shifts).to_frame(),
            "100 shifts in log-odds": lambda a=aipw: a.sensitivity(
                shifts, scale="log-odds"
            ).to_frame(),
            "tipping_point": partial(aipw.tipping_point, 0.45),
            "worst_case_bounds": lambda a=aipw: a.worst_case_bounds((0, 1)).to_frame(),
            "OverlapDisplay": drawn(plots.OverlapDisplay),
            "CalibrationDisplay": drawn(plots.CalibrationDisplay),
            "BalanceDisplay": drawn(plots.BalanceDisplay, X),
            "ForestDisplay": drawn(plots.ForestDisplay, by=by // 10),
            "SensitivityDisplay": drawn(plots.SensitivityDisplay, shifts[::4], value=0.45),
        }
        for name, call in calls.items():
            people = "-" if groups is None else "integer"
            yield {
                "call": name,
                "ids": people,
                "seconds": elapsed(call),
                "MB": peak_bytes(call) / 1e6,
            }


def panel():
    """200 outcomes that are missing in the same rows, with linear learners."""
    X, _, y, ids = make_data(10_000, people="integer")
    y = y[:, None] + np.random.default_rng(0).normal(size=(len(y), 200))
    aipw = ours(X, y, LINEAR, ids)
    fitted = len({id(model) for models in aipw.observation_models_ for model in models})
    fit, table = best_times(
        partial(ours, X, y, LINEAR, ids), lambda: aipw.means(ids % 2).to_frame()
    )
    yield {"fit": fit, "400 subgroup means": table, "observation models": fitted}


def two_jobs(name, n_rows, learners, single_threaded=None):
    X, _, y, _ = make_data(n_rows)
    single_threaded = single_threaded or learners
    n_repeats = int(np.ceil(11 / elapsed(partial(ours, X, y, single_threaded))))
    fit, fits = partial(ours, X, y, n_repeats=n_repeats), []
    one = elapsed(lambda: fits.append(fit(single_threaded, n_jobs=1)))
    ours(X[:1000], y[:1000], learners, n_jobs=2)  # starts the workers
    two = elapsed(lambda: fits.append(fit(learners, n_jobs=2)))
    same = np.array_equal(fits[0].contributions_, fits[1].contributions_)
    case = {"learners": name, "rows": n_rows, "repeats": n_repeats, "one job": one}
    return case | {"speed-up": one / two, "same": same}


def jobs():
    """Two jobs against one thread. The worker processes have already started."""
    yield two_jobs(
        "LightGBM", 400_000, (LGBMRegressor(verbose=-1), LGBMClassifier(verbose=-1)), BOOSTING
    )
    yield two_jobs("forest", 15_000, LEARNER_PAIRS["forest"])
    yield two_jobs("search", 300_000, SEARCH)
    yield two_jobs("default", 30_000, (None, None))
    yield two_jobs("default", 2_000_000, (None, None))


HUGE = """
import resource, time, numpy as np
from sklearn_aipw import AIPWMeanEstimator
from sklearn_aipw.datasets import make_friedman
study, rng = make_friedman(10_000_000, random_state=0), np.random.default_rng(1)
X, y, truth = np.hstack([study.X, rng.random(study.X.shape)]), study.y, study.mean
del study
person = rng.permutation(np.r_[np.arange(2_000_000), rng.integers(2_000_000, size=8_000_000)])
start = time.perf_counter()
aipw = AIPWMeanEstimator(random_state=0).fit(X, y, groups=person)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)
print((aipw.estimate_ - truth) / aipw.standard_error_)
"""


def huge():
    """10,000,000 rows of 20 covariates from 2,000,000 people, with defaults, in a fresh process."""
    figures = subprocess.check_output([sys.executable, "-c", HUGE], text=True).split()
    yield dict(
        zip(["seconds", "peak GB, with the data", "error / SE"], map(float, figures), strict=True)
    )


def imports():
    """Seconds to start Python and import."""
    names = "sklearn.linear_model", "sklearn_aipw", "doubleml"
    calls = (
        partial(subprocess.run, [sys.executable, "-c", f"import {name}"], check=True)
        for name in names
    )
    yield dict(zip(names, best_times(*calls, seconds=10), strict=True))


TABLES = {
    f.__name__: f
    for f in (
        linear,
        heavy,
        defaults,
        scenarios,
        remainder,
        memory,
        growth,
        results,
        panel,
        jobs,
        huge,
        imports,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tables", nargs="*", metavar="table", help=", ".join(TABLES))
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for table in parser.parse_args().tables or TABLES:
            frame = pd.DataFrame(TABLES[table]())
            print(
                f"\n{TABLES[table].__doc__}\n{frame.to_string(index=False, float_format='%.3g')}",
                flush=True,
            )
