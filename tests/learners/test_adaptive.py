import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_aipw.learners import AdaptiveClassifier, AdaptiveRegressor


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def regress(X, y, groups=None):
    return AdaptiveRegressor(random_state=0).fit(X, y, groups)


def classify(X, y, groups=None):
    return AdaptiveClassifier(random_state=0).fit(X, y, groups)


def rmse(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2))


@parametrize_with_checks([AdaptiveRegressor(), AdaptiveClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


# What they learn

TRUTHS = {
    "nothing": (lambda x: 0 * x[0], 0.08),
    "line": (lambda x: x[0] - 0.5 * x[1], 0.08),
    "curves": (lambda x: np.sin(3 * x[0]) + np.abs(x[1]), 0.15),
    "step": (lambda x: 2.0 * (x[0] > 0.37), 0.12),
    "rule": (lambda x: 3.0 * ((x[0] > 0.3) & (x[1] < 0.6)), 0.2),
    "pair": (lambda x: x[0] * x[1], 0.08),
    "triple": (lambda x: x[0] * x[1] * x[2], 0.1),
    "link": (lambda x: 2 * np.tanh(x.sum(axis=0)), 0.15),
}


@pytest.mark.parametrize(("truth", "tolerance"), TRUTHS.values(), ids=TRUTHS)
def test_regressor_recovers(rng, truth, tolerance):
    X, new = rng.normal(size=(2, 2000, 6))
    model = regress(X, rng.normal(truth(X.T), 0.5))
    assert rmse(model.predict(new), truth(new.T)) < tolerance


@pytest.mark.parametrize("name", TRUTHS)
def test_classifier_recovers(rng, name):
    truth = TRUTHS[name][0]
    X, new = rng.normal(size=(2, 4000, 6))
    model = classify(X, rng.random(4000) < expit(truth(X.T)))
    assert rmse(model.predict_proba(new)[:, 1], expit(truth(new.T))) < 0.06


def test_skewed_covariate_may_act_raw_or_logged(rng):
    X, new = rng.lognormal(0, 1.2, size=(2, 1000, 2))
    model = regress(X, rng.normal(X[:, 0] + np.log(X[:, 1]), 0.5))
    assert np.abs(model.predict(new) - new[:, 0] - np.log(new[:, 1])).mean() < 0.08


def test_one_wild_value_does_not_hide_a_covariate(rng):
    x = rng.normal(size=500)
    y = rng.normal(x, 0.3)
    x[0] = 1e9
    assert rmse(regress(x[:, None], y).predict(x[1:, None]), x[1:]) < 0.15


def test_trend_continues_a_little_beyond_the_data_and_then_stops(rng):
    X = rng.random((300, 1))
    near, far, farther = regress(X, X[:, 0]).predict([[1.2], [1e3], [1e300]])
    assert near == pytest.approx(1.2, abs=1e-3)
    assert far == farther < 3


def test_coefficients_use_the_rows_left_out_of_the_search(rng):
    X = rng.normal(size=(200_000, 12))
    truth = 0.02 * X.sum(axis=1)
    assert rmse(regress(X, rng.normal(truth)).predict(X), truth) < 0.015


@pytest.mark.parametrize("rare_label", [True, False])
def test_rare_class_is_calibrated(rng, rare_label):
    X = rng.normal(size=(60_000, 3))
    truth = expit(X[:, 0] - 5.5)
    rare = rng.random(len(X)) < truth
    predicted = classify(X, rare == rare_label).predict_proba(X)[:, int(rare_label)]
    assert predicted.mean() == pytest.approx(rare.mean(), rel=0.05)
    assert rmse(np.log(predicted), np.log(truth)) < 0.2


def test_a_window_without_events_gets_a_probability_near_zero(rng):
    day = rng.uniform(0, 4000, 2000) * (rng.random(2000) < 0.85)
    window = (day > 0) & (day < 500)
    y = rng.random(2000) < np.select([day == 0, window], [0.9, 0.0], 0.6)
    X = np.column_stack([day, rng.normal(size=(2000, 5))])
    assert np.median(classify(X, y).predict_proba(X[window])[:, 1]) < y.mean() / 20


def test_a_few_separable_rows_do_not_give_certainty():
    model = classify(np.arange(10.0)[:, None], np.arange(10) > 4)
    low, high = model.predict_proba([[-100], [100]])[:, 1]
    assert 0.005 < low < 0.3
    assert 0.7 < high < 0.995


def test_three_classes(rng):
    X = rng.normal(size=(600, 2))
    y = np.array(["low", "middle", "high"])[np.digitize(X[:, 0], [-0.5, 0.5])]
    assert classify(X, y).predict([[-1, 0], [0, 0], [1, 0]]).tolist() == ["low", "middle", "high"]


# People


def test_people_are_not_memorised(rng):
    people = np.arange(40).repeat(25)
    X, y = rng.normal(size=(40, 4))[people], rng.normal(size=40)[people] + rng.normal(0, 0.2, 1000)
    new = rng.normal(size=(1000, 4))
    assert regress(X, y, people).predict(new).std() < 0.3 < regress(X, y).predict(new).std()


def test_ids_may_be_text_and_rows_in_any_order(rng):
    people = np.arange(100).repeat(4)
    X = rng.normal(size=(400, 2))
    y = X[:, 0] + rng.normal(size=100)[people] + rng.normal(size=400)
    order = rng.permutation(400)
    shuffled = regress(X[order], y[order], [f"id{i}" for i in people[order]])
    np.testing.assert_allclose(shuffled.predict(X), regress(X, y, people).predict(X), atol=1e-4)


def test_groups_of_the_wrong_length_are_refused():
    with pytest.raises(ValueError, match="groups needs shape"):
        regress(np.eye(3), [1, 2, 3], groups=[1, 2])


# Targets


@pytest.mark.parametrize(("shift", "scale"), [(1e12, 1), (0, 1e-12), (0, -1e200)])
def test_shift_and_scale_carry_through(rng, shift, scale):
    X = rng.normal(size=(300, 3))
    y = rng.normal(X[:, 0] ** 2 + X[:, 1])
    moved = (regress(X, shift + scale * y).predict(X) - shift) / scale
    np.testing.assert_allclose(moved, regress(X, y).predict(X), atol=1e-3)


@pytest.mark.parametrize("n_rows", [1, 2, 50, 3000])
def test_constant_target(rng, n_rows):
    X = rng.normal(size=(n_rows, 2))
    assert (regress(X, np.full(n_rows, 0.1)).predict(X) == 0.1).all()


def test_two_rows():
    X = [[0.0, 5.0], [1.0, 3.0]]
    assert (np.abs(regress(X, [1, 3]).predict(X) - 2) <= 1).all()
    assert (np.abs(classify(X, [0, 1]).predict_proba(X) - 0.5) < 0.45).all()


# Covariates


@pytest.fixture
def records(rng):
    """Columns of plain Python values, and a target that depends on each."""
    age, days = rng.normal(50, 10, 400), rng.integers(0, 1000, (2, 400))
    site, unknown = rng.choice(["north", "south", None], 400), rng.random(400) < 0.2
    start = datetime.datetime(2020, 1, 1, tzinfo=datetime.timezone(datetime.timedelta(hours=0)))
    columns = {
        "age": np.where(unknown, None, age).tolist(),
        "site": site.tolist(),
        "seen": [start + datetime.timedelta(int(d)) for d in days[0]],
        "wait": [datetime.timedelta(int(d)) if d > 20 else None for d in days[1]],
        "smoker": rng.choice([True, False, None], 400).tolist(),
    }
    y = np.where(unknown, 2, age / 10) + (site == "north") + days.sum(axis=0) / 300
    return columns, y + [value is True for value in columns["smoker"]]


CONTAINERS = {
    "pandas": pd.DataFrame,
    "nullable": lambda c: pd.DataFrame(c).convert_dtypes(),
    "categorical": lambda c: pd.DataFrame(c).astype({"site": "category"}),
    "objects": lambda c: pd.DataFrame(c).convert_dtypes().astype(object),
    "time zone": lambda c: pd.DataFrame(c).assign(
        seen=lambda d: d.seen.dt.tz_convert("Asia/Tokyo")
    ),
    "polars": pl.DataFrame,
    "polars categorical": lambda c: pl.DataFrame(c).cast({"site": pl.Categorical}),
    "array": lambda c: np.array(list(c.values()), dtype=object).T,
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_numbers(records, container):
    columns, y = records
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    expected = regress(rows, y).predict(rows)
    assert rmse(expected, y) < 0.1
    X = container(columns)
    np.testing.assert_allclose(regress(X, y).predict(X), expected, atol=1e-6)


def test_dates_decimals_and_epoch_seconds_are_numbers(rng):
    day = rng.integers(0, 500, 200)
    y = rng.normal(day / 100)
    expected = regress(day[:, None], y).predict(day[:, None])
    dates = np.datetime64("2020-01-01") + day[:, None].astype("m8[D]")
    decimals = [[Decimal(int(d))] for d in day]
    for X in (dates, dates.tolist(), pl.DataFrame(dates), decimals, 1.6e9 + 86400 * day[:, None]):
        np.testing.assert_allclose(regress(X, y).predict(X), expected, atol=1e-4)


def test_masked_cells_are_missing(rng):
    X = np.ma.masked_greater(rng.normal(size=(100, 2)), 1)
    y = rng.normal(X.data[:, 0])
    filled = X.filled(np.nan)
    np.testing.assert_allclose(regress(X, y).predict(X), regress(filled, y).predict(filled))


def test_columns_without_information_change_nothing(rng):
    X = pd.DataFrame({"x": rng.normal(size=200)})
    y = rng.normal(X.x**2)
    padded = X.assign(same=3, empty=np.nan, none=None, text="a", id=[f"r{i}" for i in range(200)])
    np.testing.assert_allclose(regress(padded, y).predict(padded), regress(X, y).predict(X))
    blank = padded.drop(columns="x")
    np.testing.assert_allclose(regress(blank, y).predict(blank), y.mean())


@pytest.mark.parametrize("n_levels", [10, 2000])
def test_levels_are_learned_and_an_unseen_one_is_average(rng, n_levels):
    level, effect = rng.integers(n_levels, size=20_000), rng.normal(size=n_levels)
    X = level.astype(str)[:, None]
    model = regress(X, rng.normal(effect[level]))
    assert rmse(model.predict(X), effect[level]) < 0.35
    assert model.predict([["new"]])[0] == pytest.approx(effect.mean(), abs=0.3)


def test_a_category_that_only_names_the_person_is_ignored(rng):
    people = np.arange(200).repeat(5)
    X = people.astype(str)[:, None]
    y = rng.normal(rng.normal(size=200)[people], 0.1)
    assert regress(X, y, people).predict(X).std() < 0.2


def test_more_columns_than_rows(rng):
    X, new = rng.normal(size=(2, 150, 3000))
    model = regress(X, rng.normal(2 * X[:, 7] - X[:, 2500], 0.5))
    assert rmse(model.predict(new), 2 * new[:, 7] - new[:, 2500]) < 0.3


def test_wide_sparse_input_stays_sparse(rng):
    noise = sparse.random_array((20_000, 1_000_000), density=2e-6, rng=rng)  # 160 GB if dense
    words = sparse.random_array((20_000, 500), density=0.02, rng=rng)
    truth = words @ rng.normal(size=500)
    X = sparse.hstack([noise, words], format="csr")
    model = regress(X[:15_000], rng.normal(truth[:15_000], 0.5))
    assert rmse(model.predict(X[15_000:]), truth[15_000:]) < 0.3 * truth.std()


@pytest.mark.parametrize("n_columns", [8, 300])
def test_sparse_and_dense_agree(rng, n_columns):
    X = sparse.random_array((500, n_columns), density=0.3, rng=rng)
    y = rng.normal(X @ rng.normal(size=n_columns))
    dense = X.toarray()
    np.testing.assert_allclose(
        regress(X, y).predict(X), regress(dense, y).predict(dense), atol=1e-4
    )


def test_infinity_is_refused_by_column():
    X = pd.DataFrame({"age": [1.0, 2.0, 3.0], "dose": [1.0, np.inf, 2.0]})
    with pytest.raises(ValueError, match=r"infinity in 1 cell.*'dose'"):
        regress(X, [1, 2, 3])


def test_fitted_model_keeps_no_training_rows(rng):
    X = rng.normal(size=(50_000, 5))
    assert len(pickle.dumps(regress(X, rng.normal(X[:, 0] * X[:, 1])))) < 50_000


def test_wide_columns_may_have_gaps_or_be_empty(rng):
    X = rng.normal(5, 1, size=(1000, 200))
    truth = X[:, 1:] @ rng.normal(0, 0.1, 199)
    X[rng.random(X.shape) < 0.02] = np.nan
    X[:, 0] = np.nan
    model = regress(X[:800], rng.normal(truth[:800], 0.3))
    assert rmse(model.predict(X[800:]), truth[800:]) < 0.5 * truth.std()
