"""Three claims of the theory, checked by simulation and drawn in doc/figures/theory.png.

python benchmarks/theory.py
"""

import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from tqdm import tqdm, trange

from sklearn_aipw import AIPWMeanEstimator, LocalLinearRegressor
from sklearn_aipw.datasets import make_quadratic
from sklearn_aipw.theory import decompose_error

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#666666"
POPULATION = make_quadratic(2_000, random_state=10**6)


def slope(x, y):
    return np.polyfit(np.log(x), np.log(y), 1)[0]


def local_line_rate(ax, n_draws=20):
    """The L2 error of a local line whose bandwidth is tuned inside each fold."""
    grid = {"bandwidth": np.geomspace(0.04, 0.64, 9)}
    search = GridSearchCV(LocalLinearRegressor(), grid, cv=3, scoring="neg_mean_squared_error")
    sizes, errors = np.array([250, 500, 1_000, 2_000, 4_000, 8_000, 16_000]), []
    for n in tqdm(sizes, "local line"):
        squares = []
        for seed in range(n_draws):
            study = make_quadratic(n, random_state=[n, seed])
            aipw = AIPWMeanEstimator(search, LogisticRegression(), cv=2, random_state=seed)
            squares.append(
                decompose_error(aipw.fit(study.X, study.y), study, POPULATION).outcome_l2_error ** 2
            )
        errors.append(np.sqrt(np.mean(squares)))
    guide = sizes**-0.4 * stats.gmean(errors * sizes**0.4)
    ax.loglog(sizes, errors, "o", color=BLUE, label=f"Measured: slope {slope(sizes, errors):.2f}")
    ax.loglog(sizes, guide, "--", color=GREY, label="Slope -2/5")
    ax.minorticks_off()
    ax.set_xticks(sizes[::2], [f"{n:,}" for n in sizes[::2]])
    ax.set_yticks([0.025, 0.05, 0.1, 0.2], ["0.025", "0.05", "0.1", "0.2"])
    ax.set(title="A local line's error", xlabel="Rows", ylabel="L2 error")


class PerturbedMean(RegressorMixin, BaseEstimator):
    """The true regression, which is the first column of X, plus an error of a given size."""

    def __init__(self, size):
        self.size = size

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, 0] + self.size


class PerturbedProbability(ClassifierMixin, BaseEstimator):
    """The true probability, which is the second column of X, moved towards 1."""

    def __init__(self, size):
        self.size = size

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        missing = (1 - X[:, 1]) * (1 - self.size)
        return np.column_stack([missing, 1 - missing])


def bias_order(ax):
    """Exact biases: every possible record is in the data, weighted by its chance."""
    m, pi = POPULATION.outcome_mean, POPULATION.observation_probability
    X, y, chance = np.tile(np.c_[m, pi], (2, 1)), np.r_[m, m * np.nan], np.r_[pi, 1 - pi]
    sizes, biases = np.geomspace(0.002, 0.2, 7), []
    for size in sizes:
        aipw = AIPWMeanEstimator(PerturbedMean(size), PerturbedProbability(size), min_probability=0)
        estimates = aipw.fit(X, y, sample_weight=chance).diagnostics_.estimates
        biases.append([estimates[name] - m.mean() for name in ("regression_only", "aipw")])
    styles = ("Regression", "s-", ORANGE), ("AIPW", "o-", BLUE)
    for bias, (name, style, color) in zip(np.transpose(biases), styles, strict=True):
        ax.loglog(sizes, bias, style, color=color, label=f"{name}: slope {slope(sizes, bias):.2f}")
    ax.set(title="Bias from wrong learners", xlabel="Size of both learners' errors", ylabel="Bias")


def cross_fitting(ax, n_draws=2_000):
    """One nearest neighbour has no residuals on its own rows, so nothing corrects or widens it."""
    covered = []
    for seed in trange(n_draws, desc="cross-fitting"):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(500, 2))
        seen = rng.random(500) < expit(0.7 * X[:, 0])
        y = np.where(seen, X[:, 0] + 2 * rng.normal(size=500), np.nan)
        learners = KNeighborsRegressor(1), LogisticRegression()
        honest = AIPWMeanEstimator(*learners, random_state=seed).fit(X, y)
        trained_on_all = learners[0].fit(X[seen], y[seen]), learners[1].fit(X, seen)
        reused = AIPWMeanEstimator(*map(FrozenEstimator, trained_on_all), random_state=seed).fit(
            X, y
        )
        covered.append(
            [low <= 0 <= high for low, high in (a.confidence_interval() for a in (reused, honest))]
        )
    bars = ax.bar(
        ["Same rows", "Cross-fitted"], 100 * np.mean(covered, axis=0), 0.6, color=[ORANGE, BLUE]
    )
    ax.bar_label(bars, fmt="%.1f%%", label_type="center", color="white")
    ax.axhline(95, color=GREY, linestyle="--", label="Nominal 95%")
    ax.set(title="A learner that overfits", ylabel="Coverage (%)", ylim=(0, 112))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    figure, axes = plt.subplots(1, 3, figsize=(11, 3.6), layout="constrained")
    for ax, panel in zip(axes, (local_line_rate, bias_order, cross_fitting), strict=True):
        panel(ax)
        ax.legend(frameon=False)
        ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(Path(__file__).parents[1] / "doc" / "figures" / "theory.png", dpi=130)
