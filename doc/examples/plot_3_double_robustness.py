"""
Double robustness
=================

AIPW is centred on the truth if either learner is right. Here both the outcome and the log-odds of
observing it are quadratic in one covariate, and a wrong learner is one without the square.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_aipw import AIPWMeanEstimator, AIPWWarning

TRUTH = 2.0


def draw(rng, n_rows=1_000):
    x = rng.uniform(-1, 1, n_rows)
    y = 1 + x + 3 * x**2 + rng.normal(size=n_rows)
    return x[:, None], np.where(rng.random(n_rows) < expit(1.5 - 2.5 * x**2), y, np.nan)


def learner(model, right):
    return make_pipeline(
        PolynomialFeatures(2 if right else 1, include_bias=False), StandardScaler(), model
    )


# %%
# Every fit also gives the estimates from regression alone and from weighting alone.
cases = {
    "Both right": (True, True),
    "Outcome model right": (True, False),
    "Observation model right": (False, True),
    "Both wrong": (False, False),
}
rows = []
for seed in range(60):
    X, y = draw(np.random.default_rng(seed))
    for case, (outcome, observation) in cases.items():
        models = (
            learner(LinearRegression(), outcome),
            learner(LogisticRegression(), observation),
        )
        with warnings.catch_warnings(action="ignore", category=AIPWWarning):
            aipw = AIPWMeanEstimator(*models, random_state=seed).fit(X, y)
        rows.append({"case": case} | aipw.diagnostics_.estimates)
errors = pd.DataFrame(rows).set_index("case") - TRUTH
errors.groupby("case", sort=False).mean().round(3)

# %%
# Regression and weighting each fail with their own model. AIPW fails only with both.
names = {"regression_only": "Regression", "weighting_only": "Weighting", "aipw": "AIPW"}
figure, axes = plt.subplots(1, 4, figsize=(11, 3.4), sharey=True, layout="constrained")
for ax, case in zip(axes, cases, strict=True):
    ax.boxplot(
        errors.loc[case, list(names)], tick_labels=names.values(), medianprops={"color": "#0072B2"}
    )
    ax.axhline(0, color="grey", linestyle="--", linewidth=0.8)
    ax.set_title(case)
_ = axes[0].set_ylabel("Estimate minus truth")
