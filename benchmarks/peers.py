"""DoubleML's estimate of the same mean, and the learner pairs usually given to it."""

import warnings

import numpy as np
from doubleml import DoubleMLAPO, DoubleMLData
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression, LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

#: Name -> (outcome model, observation model). DoubleML clones them.
LEARNER_PAIRS = {
    "linear": (
        make_pipeline(StandardScaler(), LinearRegression()),
        make_pipeline(StandardScaler(), LogisticRegression()),
    ),
    "lasso": (
        make_pipeline(StandardScaler(), LassoCV()),
        make_pipeline(StandardScaler(), LogisticRegressionCV()),
    ),
    "lightgbm": (LGBMRegressor(verbose=-1, n_jobs=1), LGBMClassifier(verbose=-1, n_jobs=1)),
    "forest": (
        RandomForestRegressor(min_samples_leaf=5, max_features=0.5, random_state=0),
        RandomForestClassifier(min_samples_leaf=5, random_state=0),
    ),
}


def as_codes(X):
    """Return numbers for DoubleML, and its LightGBM pair with the categories declared."""
    categories = [j for j, name in enumerate(X) if X[name].dtype == "category"]
    numbers = X.apply(lambda c: c.cat.codes if c.dtype == "category" else c).to_numpy(float)
    pair = [clone(m).set_params(categorical_column=categories) for m in LEARNER_PAIRS["lightgbm"]]
    return np.nan_to_num(numbers, nan=np.nanmin(numbers) - 1), pair


def doubleml(X, y, outcome_model, observation_model, *, groups=None, random_state=0):
    """Return a fitted five-fold `DoubleMLAPO`, with the observed flag as the treatment.

    `X` is a dense numeric array and `y` is NaN where unobserved. Read `coef`, `se` and
    `confint()` from the result.
    """
    observed = ~np.isnan(y)
    # The filler never reaches the estimate. With 0, DoubleML would refuse a 0/1 outcome.
    filled = np.where(observed, y, 0.5)
    np.random.seed(random_state)  # noqa: NPY002 (DoubleML draws its folds from the global state)
    with warnings.catch_warnings(action="ignore"):
        data = DoubleMLData.from_arrays(X, filled, observed.astype(int), cluster_vars=groups)
        return DoubleMLAPO(data, outcome_model, observation_model, treatment_level=1).fit()


def doubleml_interval(pair, X, y, groups, seed):
    """Return DoubleML's estimate and the ends of its 95% interval, for a named learner pair."""
    fitted = doubleml(X, y, *LEARNER_PAIRS[pair], groups=groups, random_state=seed)
    return fitted.coef[0], *fitted.confint().to_numpy()[0]
