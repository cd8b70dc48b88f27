"""
Repeated measures with a tuned pipeline
=======================================

How often does a person see a doctor, and how much does free care change that? The RAND Health
Insurance Experiment followed 5,912 people for up to five years.
`~sklearn_aipw.datasets.load_rand_hie` hides a third of the yearly counts, most often for the ill,
so the answer can be checked.
"""

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler

from sklearn_aipw import AIPWMeanEstimator, compare_learners, plots
from sklearn_aipw.datasets import load_rand_hie

study = load_rand_hie(as_frame=True)
visits, person = study.target, study.groups

# %%
# The learners
# ------------
# Each person counts once, so our own learners should know how many years each has. Imputation,
# splines and the search all run inside each training fold, and the search splits by person too.
X = study.data.assign(log_n_years=np.log(person.groupby(person).transform("size")))
counts = GridSearchCV(
    make_pipeline(
        SimpleImputer(), SplineTransformer(n_knots=4), PoissonRegressor(solver="newton-cholesky")
    ),
    {"poissonregressor__alpha": [3e-4, 3e-3, 3e-2]},
    scoring="neg_mean_squared_error",
    cv=3,
)
observation = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
aipw = AIPWMeanEstimator(counts, observation, random_state=0).fit(X, visits, groups=person)
aipw.summary()

# %%
[search.best_params_["poissonregressor__alpha"] for search in aipw.outcome_models_]

# %%
# Can it be trusted?
# ------------------
# The probabilities are calibrated, and weighting by them restores the ill to their true share.
_ = plots.CalibrationDisplay.from_estimator(aipw)
_ = plots.BalanceDisplay.from_estimator(aipw, X)

# %%
# The default learners give much the same answer.
pairs = {"tuned pipeline": (counts, observation), "default": (None, None)}
compare_learners(pairs, X, visits, groups=person, random_state=0)

# %%
# The result
# ----------
plan = np.where(X["coinsurance"] == 0, "free care", "cost sharing")
by_plan = aipw.means(by=plan)
_ = plots.ForestDisplay.from_means(by_plan)
by_plan.contrast({"free care": 1, "cost sharing": -1})

# %%
# The same means with nothing hidden, and from the observed rows alone:
for name, y in {"nothing hidden": study.complete_target, "observed only": visits}.items():
    print(name, y.groupby([plan, person]).mean().groupby(level=0).mean().round(2).to_dict())
