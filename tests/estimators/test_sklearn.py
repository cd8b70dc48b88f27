"""The estimator among scikit-learn's tools, with any learner."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import exact_logistic, linear, quiet, result, study
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_regressor
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_aipw import AdaptiveClassifier, AdaptiveRegressor, AIPWMeanEstimator, compare_learners

S = study()


@quiet
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [AIPWMeanEstimator(cv=2), AIPWMeanEstimator(Ridge(), sklearn.linear_model.LogisticRegression())]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_clone_pickle_and_set_params():
    aipw = (
        linear(outcome_model=Ridge())
        .set_params(outcome_model__alpha=7)
        .fit(S.X, S.y, groups=S.person)
    )
    assert not is_regressor(aipw)
    assert aipw.outcome_models_[0].alpha == 7
    assert not hasattr(aipw.outcome_model, "coef_")
    assert_array_equal(result(clone(aipw).fit(S.X, S.y, groups=S.person)), result(aipw))
    assert pickle.loads(pickle.dumps(aipw)).summary() == aipw.summary()


@pytest.mark.parametrize(("routing", "name"), [(False, "aipw__groups"), (True, "groups")])
def test_last_step_of_a_pipeline(routing, name):
    pipeline = Pipeline([("scale", StandardScaler()), ("aipw", linear())])
    with sklearn.config_context(enable_metadata_routing=routing):
        pipeline.fit(S.X, S.y, **{name: S.person})
    assert_allclose(result(pipeline[-1]), result(linear().fit(S.X, S.y, groups=S.person)))


def test_from_pipeline_fits_the_steps_inside_each_fold():
    pipeline = make_pipeline(PCA(2), linear(cv=3))
    aipw = AIPWMeanEstimator.from_pipeline(pipeline).fit(S.X, S.y)
    by_hand = linear(
        cv=3,
        outcome_model=make_pipeline(PCA(2), LinearRegression()),
        observation_model=make_pipeline(PCA(2), exact_logistic()),
    )
    assert_allclose(result(aipw), result(by_hand.fit(S.X, S.y)))
    assert isinstance(pipeline[-1].outcome_model, LinearRegression)
    with pytest.raises(TypeError, match="ends in AIPWMeanEstimator"):
        AIPWMeanEstimator.from_pipeline(make_pipeline(PCA(), Ridge()))


@pytest.mark.parametrize(
    ("y", "default"), [(S.y, AdaptiveRegressor), (S.binary, AdaptiveClassifier)]
)
def test_from_pipeline_keeps_the_defaults_and_their_weight_column(y, default):
    aipw = AIPWMeanEstimator.from_pipeline(make_pipeline(PCA(2), AIPWMeanEstimator(random_state=0)))
    steps = clone(aipw).fit(S.X, y, groups=S.person).outcome_models_[0]
    assert type(steps[-1]) is default
    assert (steps[0].n_features_in_, steps[-1].n_features_in_) == (3, 3)


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_enclosing_search_picks_by_loss_and_keeps_the_people(in_pipeline):
    model, key = linear(), "outcome_model"
    if in_pipeline:
        model, key = Pipeline([("same", "passthrough"), ("aipw", model)]), f"aipw__{key}"
    search = GridSearchCV(
        model, {key: [DummyRegressor(), LinearRegression()]}, cv=2, error_score="raise"
    )
    design = {"groups": S.person} | ({} if in_pipeline else {"sample_weight": S.weight})
    with sklearn.config_context(enable_metadata_routing=True):
        best = search.fit(S.X, S.y, **design).best_estimator_
    expected = linear().fit(S.X, S.y, **design)
    assert_allclose(result(best[-1] if in_pipeline else best), result(expected))


def test_enclosing_search_is_refused_without_routing():
    assert not hasattr(linear(), "score")
    with pytest.raises(TypeError, match="should have a 'score' method"):
        GridSearchCV(linear(), {"cv": [2]}).fit(S.X, S.y, groups=S.person)


def test_score_ignores_the_outcomes_level_and_units():
    with sklearn.config_context(enable_metadata_routing=True):
        scores = [linear().fit(S.X, y).score(S.X, y) for y in (S.y, 100 + 7 * S.y)]
    assert scores[0] == pytest.approx(scores[1])
    assert -2 < scores[0] < 0


def test_lightgbm_gets_the_frame_with_its_categories():
    X = pd.DataFrame(S.X, columns=[*"abc"]).assign(sex=pd.Categorical(S.sex))
    options = {"n_estimators": 15, "num_leaves": 3, "verbose": -1, "n_jobs": 1}
    aipw = AIPWMeanEstimator(LGBMRegressor(**options), LGBMClassifier(**options), random_state=0)
    low, high = aipw.fit(X, S.y, groups=S.person).confidence_interval()
    assert low < 5 < high
    assert aipw.outcome_models_[0].feature_name_ == [*aipw.feature_names_in_] == [*"abc", "sex"]


def test_the_seed_reaches_nested_learners_and_spares_seeded_ones():
    forest = make_pipeline(PCA(random_state=5), RandomForestRegressor(3))
    first, again, other = (
        linear(outcome_model=forest, random_state=r).fit(S.X, S.y) for r in (0, 0, 1)
    )
    assert first.estimate_ == again.estimate_ != other.estimate_
    assert first.outcome_models_[0][0].random_state == 5
    assert forest[-1].random_state is None


def test_frozen_models_are_used_as_they_are():
    others = study(seed=1)
    regressor = LinearRegression().fit(others.X, others.full)
    classifier = exact_logistic().fit(others.X, 1 + (others.full > 5))
    observation = FrozenEstimator(exact_logistic().fit(others.X, ~np.isnan(others.y)))
    aipw = linear(outcome_model=FrozenEstimator(regressor), observation_model=observation)
    assert_allclose(
        aipw.fit(S.X, S.y, groups=S.person).outcome_predictions_, regressor.predict(S.X)
    )
    assert_allclose(aipw.observation_probabilities_, observation.predict_proba(S.X)[:, 1])
    aipw.set_params(outcome_model=FrozenEstimator(classifier)).fit(S.X, 1 + S.binary)
    assert_allclose(aipw.outcome_predictions_, classifier.predict_proba(S.X) @ [1, 2])


def test_a_parameter_of_a_default_learner_is_refused_with_the_remedy():
    with pytest.raises(ValueError, match="Set outcome_model to an estimator that has 'alpha'"):
        AIPWMeanEstimator().set_params(outcome_model__alpha=1)
    moved = AIPWMeanEstimator.from_pipeline(make_pipeline(PCA(), AIPWMeanEstimator()))
    with pytest.raises(ValueError, match="observation_model__model is None"):
        moved.set_params(observation_model__model__C=1)
    advised = AIPWMeanEstimator().set_params(outcome_model=Ridge(), outcome_model__alpha=3)
    assert advised.outcome_model.alpha == 3


def test_a_generator_of_folds_serves_every_pair_of_learners():
    pair = (LinearRegression(), exact_logistic())
    template = linear(cv=KFold(3).split(S.X))
    estimates = compare_learners({"a": pair, "b": pair}, S.X, S.y, estimator=template)["estimate"]
    assert_array_equal(estimates, linear(cv=KFold(3)).fit(S.X, S.y).estimate_)


def test_a_spent_generator_is_named():
    aipw = linear(cv=KFold(3).split(S.X)).fit(S.X, S.y)
    with pytest.raises(ValueError, match="generator that has been used up"):
        aipw.fit(S.X, S.y)
