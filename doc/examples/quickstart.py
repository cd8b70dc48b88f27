"""
Quickstart
==========

The main job on two real studies, with nothing but the package installed.
"""

import numpy as np

from sklearn_aipw import AIPWMeanEstimator
from sklearn_aipw.datasets import load_nhefs, load_rand_hie

# %%
# One row for each person. Weight change is NaN for those who were not weighed again.
nhefs = load_nhefs()
aipw = AIPWMeanEstimator(random_state=0).fit(nhefs.data, nhefs.target)
print("NHEFS: weight gained from 1971 to 1982, in kg\n")
print(aipw.summary())

# %%
# Several years for each person. The loader hid some outcomes, so the right answer is known.
rand = load_rand_hie()
aipw = AIPWMeanEstimator(random_state=0).fit(rand.data, rand.target, groups=rand.groups)
print("\n\nRAND Health Insurance Experiment: doctor visits a year\n")
print(aipw.summary())

_, person, n_years = np.unique(rand.groups, return_inverse=True, return_counts=True)
print(f"\nWith nothing hidden: {np.average(rand.complete_target, weights=1 / n_years[person]):.4f}")
