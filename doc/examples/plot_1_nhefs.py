"""
Weight gain in NHEFS
====================

How much weight did smokers gain between 1971 and 1982? Of 1,629 who were examined in 1971, 63 were
not weighed again. The data are from the US National Center for Health Statistics; see
`~sklearn_aipw.datasets.load_nhefs`.
"""

import numpy as np
import pandas as pd

from sklearn_aipw import AIPWMeanEstimator, plots
from sklearn_aipw.datasets import load_nhefs

study = load_nhefs(as_frame=True)
X, gain = study.data, study.target.rename("weight gain (kg)")
aipw = AIPWMeanEstimator(n_repeats=5, random_state=0).fit(X, gain)
aipw.summary()

# %%
# Can it be trusted?
# ------------------
# Those not weighed were older, and older people gained less, so the estimate is below the
# complete-case mean. Everyone had a good chance of being weighed, and no weight is large.
_ = plots.OverlapDisplay.from_estimator(aipw)

# %%
# Who gained?
# -----------
# The intervals are simultaneous: all of them hold together.
age = pd.cut(X["age"], [24, 39, 54, 74], labels=["25 to 39", "40 to 54", "55 to 74"])
by_age = aipw.means(by=age)
_ = plots.ForestDisplay.from_means(by_age, simultaneous=True)

# %%
by_age.contrast({"25 to 39": 1, "55 to 74": -1})

# %%
# What if the missing were different?
# -----------------------------------
# Illness could cause both weight loss and a missed examination. The curve shows how much less they
# must have gained than similar people for the mean gain to be 2 kg.
_ = plots.SensitivityDisplay.from_estimator(aipw, np.linspace(-20, 10, 31), value=2)

# %%
# The result
# ----------
low, high = aipw.confidence_interval()
print(
    f"Smokers gained {aipw.estimate_:.1f} kg on average (95% interval {low:.1f} to {high:.1f}).\n"
    f"The interval stays above 2 kg unless those not weighed gained "
    f"{-aipw.tipping_point(2).low:.0f} kg less than similar people who were."
)
