"""Simulated studies in which many small sites drive both the outcome and its observation."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from sklearn_aipw.datasets import Study


def make_sites(spread, n_people=2000, rows_each=1, n_sites=400, *, random_state):
    """People lie in sites whose normal effects have this spread. The sites are the population's.

    With several rows a person, half of the noise is the person's own.
    """
    rng = np.random.default_rng(random_state)
    effects = rng.normal(0, spread, n_sites)
    person = np.repeat(np.arange(n_people), rows_each)
    site = rng.integers(n_sites, size=n_people)[person]
    x = rng.normal(size=len(person))
    noise = (rng.normal(size=n_people)[person] + rng.normal(size=len(person))) / np.sqrt(2)

    mean = x + effects[site]
    probability = expit(0.3 + 0.5 * x + effects[site])
    y = np.where(rng.random(len(person)) < probability, mean + noise, np.nan)
    X = pd.DataFrame({"x": x, "site": pd.Categorical(site)})
    return Study(X, y, person if rows_each > 1 else None, effects.mean(), mean, probability)


SITES = {
    "2,000 rows, weak sites": partial(make_sites, 0.5),
    "2,000 rows, strong sites": partial(make_sites, 1),
    "2,000 people of 3 rows, weak sites": partial(make_sites, 0.5, rows_each=3),
    "2,000 people of 3 rows, strong sites": partial(make_sites, 1, rows_each=3),
    "700 people of 3 rows, weak sites": partial(make_sites, 0.5, 700, 3),
    "700 people of 3 rows, strong sites": partial(make_sites, 1, 700, 3),
}
