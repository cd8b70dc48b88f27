"""Ambiguous or impossible input gets an error that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import ColumnRegressor, linear, study
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from sklearn_aipw import LearnerError

S = study()
N = len(S.y)
FRAME = pd.DataFrame(S.X, columns=[*"abc"])


class NeverFitted(LinearRegression):
    def fit(self, X, y):
        pytest.fail("the error should come before any fit")


def with_first(values, *first):
    return [*first, *values[len(first) :].tolist()]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": FRAME, "y": pd.Series(S.y).sort_values()}, r"X and y .* y.loc\[X.index\]"),
        ({"y": pd.Series(S.y), "groups": pd.Series(S.person).sort_values()}, "y and groups"),
        ({"X": FRAME.assign(chol=S.y)}, "'chol' is missing in exactly the rows"),
        ({"X": pl.DataFrame({"hdl": 2 * S.y, "sex": S.sex}, nan_to_null=True)}, "'hdl' is missing"),
        ({"X": FRAME.assign(lab=pd.Series(S.sex).where(S.y > -99))}, "'lab' is missing"),
        ({"X": sparse.csr_array(np.column_stack([S.X, S.y]))}, "column 3 is missing"),
        ({"X": FRAME.assign(filled=np.nan_to_num(S.y))}, "'filled' copies y"),
        ({"X": FRAME.assign(filled=np.nan_to_num(S.binary)), "y": S.binary}, "'filled' copies y"),
        ({"X": np.c_[S.X, np.nan_to_num(S.y, nan=5) / 3 - 1].astype("f4")}, "column 3 copies y"),
        ({"X": FRAME.iloc[:, :0]}, "at least one row and one column"),
        ({"y": with_first(S.y, "NA", "<0.5", "NA")}, "3 values .*'NA', '<0.5'.* detection limit"),
        ({"y": pd.Series(S.sex, dtype="category")}, f"{N} values that are text"),
        ({"y": S.person.astype("M8[ns]")}, "dates .*1970"),
        ({"y": pd.to_datetime(pd.Series(S.person), utc=True)}, "dates .*1970"),
        ({"y": with_first(S.y, np.inf)}, "1 value .*'inf'"),
        ({"y": S.y[1:]}, f"y has {N - 1} rows but X has {N}"),
        ({"y": np.full(N, np.nan)}, "observed in 0 rows"),
        ({"y": np.where(S.person == 3, 1, np.nan)}, "from 1 of 120 people"),
        ({"y": pd.DataFrame({"a": S.y, "b": np.nan})}, "y column 'b' is observed in 0"),
        ({"groups": with_first(S.person, None, np.nan)}, "groups has missing labels in 2 rows"),
        ({"groups": pd.array(with_first(S.person, None), dtype="Int64")}, "missing labels in 1"),
        ({"groups": pd.Series(with_first(S.sex, pd.NA), dtype="string")}, "missing labels in 1"),
        ({"groups": with_first(S.person.astype(str), "")}, "missing labels: some are blank"),
        ({"groups": with_first(S.person.astype(str), "7 ")}, "spaces around them: '7 '"),
        ({"groups": with_first(S.person, "7")}, "mixes labels of different types.*'7'"),
        ({"groups": S.person + 1e17}, r"floats above 2\*\*53"),
        ({"groups": (S.person + 1e8).astype(np.float32)}, r"floats above 2\*\*24"),
        ({"groups": "id"}, "groups needs a value for each row"),
        ({"clusters": np.arange(N) % 7}, "within one of the clusters"),
        ({"strata": np.arange(N) % 2}, "within one of the strata"),
        ({"clusters": S.site, "strata": S.site == 4}, "single cluster in stratum True"),
        ({"clusters": S.site % 3}, "3 clusters but 5 folds"),
        ({"sample_weight": -S.weight}, "sample_weight is negative"),
        ({"sample_weight": with_first(S.weight, np.nan)}, "sample_weight is negative or NaN in 1"),
        ({"sample_weight": np.zeros(N)}, "sample_weight is zero"),
        ({"sample_weight": np.isnan(S.y)}, "0 rows of positive weight"),
        ({"observation_probability": np.zeros(N)}, r"observation_probability must lie in \(0, 1\]"),
        ({"observation_probability": 50}, r"observation_probability must lie in \(0, 1\]"),
        ({"observation_probability": np.ones((N, 2))}, "observation_probability has 2 columns"),
    ],
)
def test_bad_data(arguments, message):
    with pytest.raises(ValueError, match=message):
        linear(outcome_model=NeverFitted()).fit(
            **{"X": S.X, "y": S.y, "groups": S.person} | arguments
        )


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (
            {"observation_model": LinearSVC()},
            "observation_model is a classifier without predict_proba",
        ),
        (
            {"outcome_model": LogisticRegression(), "observation_model": LinearRegression()},
            "swapped",
        ),
        ({"outcome_model": LogisticRegression()}, "outcome_model is a classifier, but y has"),
        ({"outcome_model": LinearRegression}, r"outcome_model .* pass LinearRegression\(\)"),
        ({"outcome_model": "ridge"}, "outcome_model must be a scikit-learn estimator"),
        ({"n_repeats": 10**6}, "limit of 1,000"),
        ({"n_repeats": 0}, "n_repeats"),
        ({"average": "people"}, "average must be 'person' or 'row'"),
        ({"min_probability": 1}, "min_probability"),
        ({"min_probability": None}, "min_probability"),
        (
            {"observation_model": DecisionTreeClassifier(), "min_probability": 0},
            r"zero to \d+ observed",
        ),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises((ValueError, TypeError), match=message):
        linear(**params).fit(S.X, S.y)


def test_a_failing_learner_is_named_with_its_fold_and_error():
    with pytest.raises(
        LearnerError, match=r"observation_model \(LogisticRegression\) failed in fold 0"
    ) as error:
        linear().fit(FRAME.assign(sex=S.sex), S.y)
    assert "could not convert" in str(error.value.__cause__)


def test_a_learner_that_predicts_nan():
    X = np.column_stack([with_first(S.full, np.nan)])
    with pytest.raises(LearnerError, match=r"outcome_model .* fold \d: it predicted NaN"):
        linear(outcome_model=ColumnRegressor()).fit(X, S.y, observation_probability=0.7)


def test_a_failed_fit_leaves_nothing_behind():
    aipw = linear().fit(FRAME, S.y)
    aipw.summary()
    with pytest.raises(LearnerError):
        aipw.fit(FRAME.assign(sex=S.sex), S.y)
    assert vars(aipw).keys() == vars(linear()).keys()
    for call in (aipw.summary, aipw.means, aipw.confidence_interval):
        with pytest.raises(NotFittedError):
            call()
