"""Data as people hold it gives the answer of clean data."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import exact_logistic, linear, pairs, quiet, result, study
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from sklearn_aipw import AIPWMeanEstimator, AIPWWarning

S = study()
MISSING = np.isnan(S.y)
WITH_NONE = [None if np.isnan(v) else v for v in S.y]
CLEAN = result(linear().fit(S.X, S.y, groups=S.person))


@pytest.mark.parametrize(
    "y",
    [
        WITH_NONE,
        pd.Series(WITH_NONE, dtype="Float64"),
        pd.Series([pd.NA if v is None else v for v in WITH_NONE], dtype=object),
        pd.Series([None if v is None else str(v) for v in WITH_NONE]),
        pl.Series(WITH_NONE),
        np.ma.array(np.nan_to_num(S.y, nan=-999), mask=MISSING),
        pd.DataFrame({"y": S.y}),
        pl.DataFrame({"y": WITH_NONE}),
        S.y[:, None],
    ],
)
def test_missingness_spelled_otherwise(y):
    aipw = linear().fit(S.X, y, groups=S.person)
    assert_allclose(result(aipw), CLEAN)
    assert isinstance(aipw.estimate_, float)


@pytest.mark.parametrize(
    "container", [np.ndarray.tolist, np.asfortranarray, pd.DataFrame, pl.DataFrame, np.ma.array]
)
def test_containers(container):
    assert_allclose(result(linear().fit(container(S.X), S.y, groups=S.person)), CLEAN)
    default = AIPWMeanEstimator(random_state=0, cv=2)
    expected = result(default.fit(S.X, S.y, groups=S.person))
    assert_allclose(result(default.fit(container(S.X), S.y, groups=S.person)), expected, rtol=1e-5)


@pytest.mark.parametrize("container", [sparse.coo_array, sparse.csc_matrix])
def test_sparse_input_stays_sparse(container):
    def insist(X):
        assert sparse.issparse(X)
        return X.toarray()

    model = make_pipeline(FunctionTransformer(insist), LinearRegression())
    assert_allclose(
        result(linear(outcome_model=model).fit(container(S.X), S.y, groups=S.person)), CLEAN
    )
    default = AIPWMeanEstimator(random_state=0).fit(container(S.X), S.y, groups=S.person)
    assert abs(default.estimate_ - CLEAN[0]) < CLEAN[1]


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_reach_the_learners_with_their_names(library):
    X = library.DataFrame({"x": S.X[:, 0], "sex": S.sex.tolist()})
    encode = make_column_transformer(
        (OneHotEncoder(drop="first", sparse_output=False), ["sex"]), ("passthrough", ["x"])
    )
    aipw = AIPWMeanEstimator.from_pipeline(make_pipeline(encode, linear())).fit(X, S.y)
    expected = linear().fit(np.column_stack([S.sex == "m", S.X[:, 0]]), S.y)
    assert_allclose(result(aipw), result(expected))


def test_documents_as_covariates():
    notes = ["feels very well" if x > 0 else "feels ill" for x in S.X[:, 0]]
    pipeline = make_pipeline(
        CountVectorizer(), AIPWMeanEstimator(Ridge(), LogisticRegression(), random_state=0)
    )
    assert AIPWMeanEstimator.from_pipeline(pipeline).fit(notes, S.y).estimate_ == pytest.approx(
        5, abs=0.4
    )


@pytest.mark.parametrize(
    "ids",
    [
        [f"p{i}" for i in S.person],
        np.array([f"{i:04}" for i in S.person]),
        pd.Categorical(S.person, categories=range(500, -1, -1)),
        pd.Series(S.person + 10**17, dtype="Int64"),
        (S.person + 10**17).tolist(),
        pl.Series(S.person.astype(str)).cast(pl.Categorical),
        S.person / 4,
        pd.Series(S.person, dtype="string"),
        pd.DataFrame({"clinic": S.person // 10, "number": S.person % 10}),
        S.person.astype("M8[D]"),
    ],
)
def test_any_id(ids):
    assert_allclose(result(linear().fit(S.X, S.y, groups=ids)), CLEAN)


def test_scale():
    assert_allclose(
        result(linear().fit(S.X, S.y + 1e12, groups=S.person)) - [1e12, 0, 0], CLEAN, rtol=1e-3
    )
    assert_allclose(
        result(linear().fit(S.X, S.y * 1e-12, groups=S.person)), CLEAN * [1e-12, 1e-12, 1]
    )
    single = linear().fit(S.X, S.y.astype(np.float32), groups=S.person)
    assert_allclose(result(single), CLEAN, rtol=1e-6)
    assert single.contributions_.dtype == np.float64


def test_nothing_missing_gives_the_sample_mean():
    with pytest.warns(AIPWWarning, match="No outcome is missing"):
        aipw = AIPWMeanEstimator(random_state=0).fit(S.X, S.full)
    n = len(S.full)
    assert_allclose(result(aipw), [S.full.mean(), S.full.std(ddof=1) / np.sqrt(n), n - 1])
    assert_array_equal(aipw.observation_probabilities_, 1)


def test_a_training_fold_with_no_missing_row():
    aipw = linear(cv=pairs(S.site % 3)).fit(S.X, np.where(S.site % 3 == 0, S.y, S.full))
    assert_array_equal(aipw.observation_probabilities_[S.site % 3 == 0], 1)


@pytest.mark.parametrize("model", [None, exact_logistic(), LinearRegression()])
def test_two_valued_codings(model):
    def fit(y):
        aipw = linear(outcome_model=model).fit(S.X, y)
        return np.array([aipw.estimate_, *aipw.confidence_interval()])

    expected = fit(S.binary)
    assert_allclose(fit(S.binary + 1), expected + 1)
    assert_allclose(fit(S.binary / 2 + 0.25), expected / 2 + 0.25)
    assert_allclose(fit(pd.Series(S.binary).astype("boolean")), expected)
    assert_allclose(fit(np.ma.array(S.binary == 1, mask=MISSING)), expected)


@quiet
@pytest.mark.parametrize("model", [None, LogisticRegression()])
def test_a_training_fold_with_no_event(model):
    aipw = linear(outcome_model=model, cv=pairs(S.site % 3)).fit(S.X, S.binary * (S.site == 0))
    assert_array_equal(aipw.outcome_predictions_[S.site % 3 == 0], 0)


def test_a_classifier_gives_the_expected_value_of_a_count():
    y = np.round(S.y / 3).clip(1, 3) ** 2
    aipw = linear(outcome_model=exact_logistic()).fit(S.X, y)
    test = aipw.fold_results_["test_indices"][0]
    assert_allclose(
        aipw.outcome_predictions_[test],
        aipw.outcome_models_[0].predict_proba(S.X[test]) @ [1, 4, 9],
    )


def test_learner_habits():
    class Column(LinearRegression):
        def predict(self, X):
            return super().predict(X)[:, None]

    X, y = S.X.copy(), S.y.copy()
    aipw = linear(outcome_model=make_pipeline(StandardScaler(copy=False), Column(copy_X=False)))
    assert_allclose(result(aipw.fit(X, y, groups=S.person)), CLEAN)
    assert_array_equal(X, S.X)
    assert_array_equal(y, S.y)


def test_results_do_not_follow_later_changes_to_the_callers_arrays():
    y, weight = S.y.copy(), S.weight.copy()
    aipw = linear().fit(S.X, y, sample_weight=weight)
    y[:], weight[:10], aipw.contributions_[:] = 0, 99, 0
    assert_allclose(aipw.sensitivity([0]).estimate, aipw.estimate_)


def test_a_complete_proxy_and_a_blank_record_are_fine():
    assert linear().fit(np.column_stack([S.X, S.full]), S.y).estimate_ == pytest.approx(
        S.full.mean()
    )
    X, y = S.X.copy(), S.full.copy()
    X[3], y[3] = np.nan, np.nan
    assert AIPWMeanEstimator(random_state=0).fit(X, y).estimate_ == pytest.approx(
        S.full.mean(), abs=0.05
    )


def test_unrelated_indexes_are_matched_by_position():
    X = pd.DataFrame(S.X, index=np.arange(len(S.y))[::-1] + 1000)
    assert_allclose(result(linear().fit(X, pd.Series(S.y), groups=S.person)), CLEAN)


def test_covariates_that_spell_numbers_and_dates():
    day = pd.to_datetime(np.round(1e4 + 1e3 * S.X[:, 1]), unit="D")
    typed = pd.DataFrame({"x": np.where(S.site == 0, np.nan, S.X[:, 0]), "day": day, "sex": S.sex})
    aipw = AIPWMeanEstimator(random_state=0)
    expected = result(aipw.fit(typed, S.y))
    assert_allclose(result(aipw.fit(typed.astype(str), S.y)), expected)
    noted = typed.assign(x=typed.x.astype(object).fillna("not done"))
    assert_allclose(result(aipw.fit(noted, S.y)), expected, rtol=0.02)
