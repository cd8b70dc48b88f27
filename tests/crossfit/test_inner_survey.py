"""Splits that no ids could mend are found from the parameters."""

from types import SimpleNamespace

import pytest
from scipy.stats import randint
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import Ridge, SGDRegressor
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from sklearn_aipw._crossfit.inner.survey import survey_splits

REPEATED_ROWS = SimpleNamespace(unit_noun="person", grouped=True)


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (SGDRegressor(), []),
        (SGDRegressor(early_stopping=True), ["m__early_stopping"]),
        (SVC(probability=True), ["m__probability"]),
        (SVC(probability=False), []),
        (GridSearchCV(SGDRegressor(), {"early_stopping": [False], "n_iter_no_change": [2]}), []),
        (GridSearchCV(HistGradientBoostingRegressor(), {"early_stopping": [True]}), []),
        (
            RandomizedSearchCV(GradientBoostingRegressor(), {"n_iter_no_change": randint(1, 5)}),
            ["m__estimator__n_iter_no_change"],
        ),
        (
            GridSearchCV(
                Pipeline([("last", Ridge())]),
                [{"last": [SGDRegressor()], "last__early_stopping": [False, True]}],
            ),
            ["m__estimator__last__early_stopping"],
        ),
    ],
)
def test_switches_are_named(model, named):
    limits = survey_splits(model, "m", REPEATED_ROWS).limits
    assert [limit.split()[0] for limit in limits] == named
