"""A split inside a learner, at any depth, keeps people whole or is named in a warning."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import complete, exact_logistic, linear, pairs, quiet, result, study
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    AdaBoostRegressor,
    BaggingRegressor,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    StackingClassifier,
    StackingRegressor,
)
from sklearn.feature_selection import SelectFromModel, SequentialFeatureSelector
from sklearn.linear_model import LassoCV, LinearRegression, Ridge, RidgeCV, SGDRegressor
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    TunedThresholdClassifierCV,
    cross_val_predict,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder

from sklearn_aipw import AdaptiveRegressor, AIPWWarning
from sklearn_aipw._crossfit.inner.ridge import held_out_loss

SPLITS = []  # the people trained on, and the people predicted


class Recorder(BaseEstimator):
    """Reads the person from the first column."""

    def __init__(self, option=0):
        self.option = option

    def fit(self, X, y):
        self.people_, self.mean_, self.classes_ = set(X[:, 0]), np.mean(y), np.unique(y)
        return self

    def _record(self, X):
        SPLITS.append((self.people_, set(X[:, 0])))
        return np.full(len(X), self.mean_)


class RecordingRegressor(RegressorMixin, Recorder):
    def predict(self, X):
        return self._record(X)


class RecordingClassifier(ClassifierMixin, Recorder):
    def predict(self, X):
        return (self._record(X) > 0.5).astype(int)

    def predict_proba(self, X):
        p = self._record(X)
        return np.column_stack([1 - p, p])


class Grouped(RecordingRegressor):
    """Refuses ids that are not the true people."""

    def fit(self, X, y, groups=None):
        self.has_groups_ = groups is not None
        if self.has_groups_:
            assert_array_equal(groups, pd.factorize(X[:, 0])[0])
        return super().fit(X, y)


class Wrapper(RegressorMixin, BaseEstimator):
    """From another library: it changes the data without telling anyone."""

    def __init__(self, estimator, change):
        self.estimator = estimator
        self.change = change

    def fit(self, X, y):
        self.estimator_ = sklearn.clone(self.estimator).fit(*self.change(X, y))
        return self

    def predict(self, X):
        return self.estimator_.predict(X)


class OwnSplits(RecordingRegressor):
    """From another library: it changes the data, and then splits them."""

    def __init__(self, change, cv=3):
        self.change = change
        self.cv = cv

    def fit(self, X, y):
        X, y = self.change(X, y)
        for train, test in self.cv.split(X, y):
            SPLITS.append((set(X[train, 0]), set(X[test, 0])))
        return super().fit(X, y)


def unchanged(X, y):
    return X, y


def drop_rows(X, y):
    return X[7:], y[7:]


def drop_columns(X, y):
    return X[:, :1], y


def shuffle_in_place(X, y):
    order = np.random.default_rng(0).permutation(len(y))
    X[:] = X[order]
    y[:] = y[order]
    return X, y


def rewriting(transformer):
    """Leaves the person in the first column."""
    return make_column_transformer(("passthrough", [0]), (transformer, [1, 2, 3]))


class Rewriter(ClassifierMixin, BaseEstimator):
    """From another library: it transforms X, and may then change the data that it trains on."""

    def __init__(self, estimator, transformer, change=unchanged):
        self.estimator = estimator
        self.transformer = transformer
        self.change = change

    def fit(self, X, y):
        self.transformer_ = rewriting(self.transformer)
        X = self.transformer_.fit_transform(X)
        self.estimator_ = sklearn.clone(self.estimator).fit(*self.change(X, y))
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X):
        return self.estimator_.predict(self.transformer_.transform(X))

    def predict_proba(self, X):
        return self.estimator_.predict_proba(self.transformer_.transform(X))


class Demanding(Rewriter):
    """Reads an attribute that only its real child has."""

    def fit(self, X, y):
        self.best_ = super().fit(X, y).estimator_.best_params_
        return self


class GroupedClassifier(RecordingClassifier):
    def fit(self, X, y, groups=None):
        self.has_groups_ = groups is not None
        if self.has_groups_:
            assert_array_equal(groups, pd.factorize(X[:, 0])[0])
        return super().fit(X, y)


class PipelineSubclass(Pipeline):
    pass


def signed_labels(X, y):
    return X, 2 * y - 1


def resample_within_classes(X, y):
    rows = np.arange(len(y))
    for label in np.unique(y):
        members = np.flatnonzero(y == label)
        rows[members] = np.random.default_rng(0).choice(members, len(members))
    return X[rows], y


def add_noise(X, y):
    X[:, 1] += np.random.default_rng(0).normal(size=len(y))
    return X, y


def search(model, cv=3, /, **grid):
    return GridSearchCV(model, grid or {"option": [0]}, cv=cv, error_score="raise")


def stack(model):
    return StackingRegressor([("inner", model)], cv=3)


R, C = RecordingRegressor(), RecordingClassifier()
NESTED = {
    "search": search(R),
    "shuffled splitter": search(R, KFold(3, shuffle=True)),
    "group splitter": search(R, GroupKFold(3)),
    "search in a pipeline": make_pipeline(FunctionTransformer(), search(R)),
    "search in a stack": stack(search(R)),
    "group splitter in a stack": stack(search(R, GroupKFold(3))),
    "three deep": search(stack(search(R, 2)), 2, passthrough=[False]),
    "search in a grid": search(Pipeline([("model", R)]), model=[search(R)]),
    "cv in a grid": search(stack(R), 2, cv=[2, 3]),
    "transformed target": stack(
        TransformedTargetRegressor(search(R), func=np.negative, inverse_func=np.negative)
    ),
    "columns and target rewritten": stack(
        TransformedTargetRegressor(
            make_pipeline(
                FunctionTransformer(np.take, kw_args={"indices": [0], "axis": 1}), search(R)
            ),
            func=np.negative,
            inverse_func=np.negative,
        )
    ),
    "foreign wrapper": stack(Wrapper(search(R), unchanged)),
    "foreign wrapper that drops columns": Wrapper(search(R), drop_columns),
    "foreign estimator with a cv": stack(OwnSplits(unchanged)),
    "foreign wrapper that scales": Rewriter(search(C), StandardScaler()),
    "foreign wrapper that projects": Rewriter(search(C), PCA(2)),
    "foreign wrapper that relabels": Rewriter(search(C), StandardScaler(), signed_labels),
    "two foreign wrappers": Rewriter(Rewriter(search(C), PCA(2)), StandardScaler()),
    "pipeline subclass": PipelineSubclass([("scale", rewriting(PCA(2))), ("model", search(C))]),
    "calibration": CalibratedClassifierCV(C, cv=3),
    "pooled calibration": CalibratedClassifierCV(search(C), cv=3, ensemble=False),
    "stacked classifier": StackingClassifier([("inner", search(C))], cv=3),
}


def audit(model, s):
    SPLITS.clear()
    role = "observation_model" if sklearn.base.is_classifier(model) else "outcome_model"
    X = np.column_stack([s.person, s.X])
    return linear(cv=2, **{role: model}).fit(X, s.y, groups=s.person)


@pytest.mark.filterwarnings("ignore:(?!.*inner split):sklearn_aipw.AIPWWarning")
@pytest.mark.parametrize("name", NESTED)
@settings(max_examples=3)
@given(seed=st.integers(0, 10_000))
def test_no_person_is_on_both_sides(name, seed):
    aipw = audit(NESTED[name], study(150, seed=seed))
    assert b"_crossfit.inner" not in pickle.dumps(aipw)  # no stand-in, and no training data
    assert len(SPLITS) > 4
    assert not any(trained & predicted for trained, predicted in SPLITS)


@quiet
def test_huge_people_cost_no_training_rows():
    audit(stack(search(R)), study(16, most_rows=200))
    assert not any(trained & predicted for trained, predicted in SPLITS)
    assert min(len(trained | predicted) for trained, predicted in SPLITS) >= 5  # 8 less a third


def test_a_group_splitter_works_when_each_person_has_one_row():
    aipw = audit(NESTED["group splitter"], study(most_rows=1))
    assert aipw.outcome_models_[0].n_splits_ == 3


@quiet
def test_holds_with_routing_on():
    with sklearn.config_context(enable_metadata_routing=True):
        audit(stack(search(R)), study())
    assert not any(trained & predicted for trained, predicted in SPLITS)


def test_fold_count_is_kept_and_cv_is_left_alone_without_groups():
    s, model = study(), GridSearchCV(Ridge(), {"alpha": [1]}, cv=4)
    assert (
        linear(outcome_model=model).fit(s.X, s.y, groups=s.person).outcome_models_[0].n_splits_ == 4
    )
    assert linear(outcome_model=model).fit(s.X, s.y).outcome_models_[0].cv == model.cv == 4


def fingerprinted():
    """Each person has a column to themselves, so tuning by row learns their noise."""
    rng = np.random.default_rng(0)
    person = rng.permutation(np.repeat(np.arange(60), 8))
    y = rng.normal(size=60)[person] + 0.1 * rng.normal(size=480)
    return rng.normal(size=(60, 40))[person], y, person


@pytest.mark.parametrize(
    "model",
    [LassoCV(alphas=[1e-3, 1e3], tol=0.05), RidgeCV([1e-3, 1e3]), RidgeCV([1e-3, 1e3], cv=3)],
)
@complete
def test_penalties_are_tuned_by_person(model):
    X, y, person = fingerprinted()
    by_row, by_person = (linear(outcome_model=model).fit(X, y, groups=g) for g in (None, person))
    assert {m.alpha_ for m in by_row.outcome_models_} == {1e-3}
    assert {m.alpha_ for m in by_person.outcome_models_} == {1e3}


@pytest.mark.parametrize("n_columns", [3, 400])
@pytest.mark.parametrize("fit_intercept", [True, False])
@complete
def test_quick_ridge_loss_matches_refitting(n_columns, fit_intercept, monkeypatch):
    recorded = []

    def recording_loss(X, y, splits, *args):
        recorded.append(splits)
        return held_out_loss(X, y, splits, *args)

    monkeypatch.setattr("sklearn_aipw._crossfit.inner.recipes.held_out_loss", recording_loss)
    s, ridge = study(), {"alphas": [30.0], "fit_intercept": fit_intercept}
    X = np.random.default_rng(0).normal(size=(len(s.y), n_columns)) + 1

    class Kept(RidgeCV):
        def fit(self, X, y):
            self.data_ = X, y
            return super().fit(X, y)

    X[:, 0] = s.person
    aipw = linear(outcome_model=Kept(**ridge), cv=2).fit(X, s.full, groups=s.person)
    model = aipw.outcome_models_[0]
    X, y = model.data_
    folds = recorded[0]
    assert len(folds) == 10
    refitted = cross_val_predict(Ridge(30, fit_intercept=fit_intercept), X, y, cv=folds)
    assert_allclose(-model.best_score_, np.mean((y - refitted) ** 2))


def test_stacking_tunes_its_hidden_ridge_by_person():
    s = study()
    by_default, by_ten_blocks = (
        linear(outcome_model=stack(LinearRegression()).set_params(final_estimator=final))
        .fit(s.X, s.y, groups=s.person)
        .outcome_models_[0]
        .final_estimator_
        for final in (None, RidgeCV())
    )
    assert type(by_default) is RidgeCV
    assert by_default.best_score_ == by_ten_blocks.best_score_


def test_fitted_learners_have_the_users_classes_and_parameters():
    s = study()
    model = search(make_pipeline(LassoCV(alphas=3, cv=4)), 2, lassocv__eps=[0.1])
    fitted = linear(outcome_model=model, cv=2).fit(s.X, s.y, groups=s.person).outcome_models_[0]
    assert fitted.cv == 2
    assert type(fitted.estimator) is type(fitted.best_estimator_) is Pipeline
    lasso = fitted.best_estimator_[0]
    assert type(lasso) is LassoCV
    assert lasso.cv == lasso.mse_path_.shape[1] == 4


def test_selection_by_a_lasso_keeps_its_own_threshold():
    s = study(400)
    model = make_pipeline(SelectFromModel(LassoCV(alphas=[1e-6])), Ridge())
    aipw = linear(outcome_model=model, cv=2).fit(s.X, s.y, groups=s.person)
    assert aipw.outcome_models_[0][-1].n_features_in_ == 3  # the mean would keep fewer


@quiet
def test_a_cv_that_is_a_share_holds_out_people():
    class Varied(RecordingClassifier):
        def _record(self, X):
            return super()._record(X) + 0.01 * np.tanh(X[:, 1])

    audit(TunedThresholdClassifierCV(Varied(), cv=0.25, refit=False), study(120))
    trained, tested = SPLITS[0]
    assert (len(trained), len(tested), len(trained | tested)) == (45, 15, 60)


@quiet
def test_early_stopping_trains_on_a_rare_class():
    s = study()
    rare = np.where(s.person < 2, 2.0, s.full > 5)
    folds = pairs(s.person % 2)  # so one person in each training fold has the rare class
    model = HistGradientBoostingClassifier(early_stopping=True, validation_fraction=0.5, max_iter=2)
    rare[s.person > 110] = np.nan
    for seed in range(4):
        aipw = linear(outcome_model=model, cv=folds, random_state=seed)
        aipw.fit(s.X, rare, groups=s.person)
        assert [len(fitted.classes_) for fitted in aipw.outcome_models_] == [3, 3]


@complete
def test_early_stopping_holds_out_people():
    X, y, person = fingerprinted()
    model = HistGradientBoostingRegressor(early_stopping=True, max_iter=40, validation_fraction=0.3)
    by_row, by_person = (
        linear(outcome_model=model, cv=2).fit(X, y, groups=g) for g in (None, person)
    )
    assert [m.n_iter_ for m in by_row.outcome_models_] == [40, 40]
    assert max(m.n_iter_ for m in by_person.outcome_models_) < 30
    restored = pickle.loads(pickle.dumps(by_person)).outcome_models_[0]
    assert_array_equal(restored.predict(X), by_person.outcome_models_[0].predict(X))


@pytest.mark.parametrize("output", ["default", "pandas"])
@complete
def test_target_encoding_cannot_read_a_persons_own_outcomes(output):
    _, y, person = fingerprinted()
    X = pd.DataFrame({"id": [f"p{i}" for i in person]})
    encoder = make_column_transformer((TargetEncoder(), ["id"])).set_output(transform=output)
    model = make_pipeline(encoder, Ridge())
    by_row, by_person = (linear(outcome_model=model).fit(X, y, groups=g) for g in (None, person))
    assert by_row.outcome_models_[0][-1].coef_[0] > 0.9
    assert by_person.outcome_models_[0][-1].coef_[0] <= 0
    assert_array_equal(result(by_row), result(linear(outcome_model=model).fit(X, y)))


def test_target_encoding_takes_classes():
    s = study()
    X = np.column_stack([s.site, s.person % 5])
    classifier = make_pipeline(TargetEncoder(), exact_logistic())
    aipw = linear(outcome_model=classifier, observation_model=classifier)
    aipw.fit(X, np.round(s.y / 3).clip(1, 3), groups=s.person)
    assert aipw.outcome_models_[0][-1].n_features_in_ == 6
    assert aipw.observation_models_[0][-1].n_features_in_ == 2


def test_a_learner_that_takes_groups_gets_them_at_any_depth():
    aipw = audit(search(stack(Grouped()), 2, passthrough=[False]), study())
    assert aipw.outcome_models_[0].best_estimator_.estimators_[0].has_groups_


def test_a_transformer_that_takes_groups_gets_them():
    class Step(TransformerMixin, Grouped):
        def transform(self, X):
            return X

        def fit_transform(self, X, y):
            return self.fit(X, y).transform(X)

    assert audit(make_pipeline(Step(), Ridge()), study()).outcome_models_[0][0].has_groups_


@pytest.mark.parametrize("wrapper", [BaggingRegressor, AdaBoostRegressor])
def test_resampled_rows_get_no_ids_rather_than_wrong_ones(wrapper):
    with pytest.warns(AIPWWarning, match="outcome_model__estimator is fitted without groups"):
        aipw = audit(wrapper(Grouped(), n_estimators=2), study())
    assert not any(model.has_groups_ for model in aipw.outcome_models_[0].estimators_)


@pytest.mark.parametrize("model", [Wrapper(search(R), drop_rows), OwnSplits(drop_rows)])
def test_rows_that_stay_in_order_are_kept_whole_by_gaps(model):
    with pytest.warns(AIPWWarning, match="__cv cannot tell whose rows"):
        audit(model, study(200))
    assert len(SPLITS) == 8
    assert not any(trained & predicted for trained, predicted in SPLITS)


def test_a_classifier_gets_groups_under_a_wrapper_that_rewrites_x():
    aipw = audit(Rewriter(GroupedClassifier(), PCA(2)), study())
    assert [model.estimator_.has_groups_ for model in aipw.observation_models_] == [True, True]


@pytest.mark.parametrize("change", [resample_within_classes, shuffle_in_place, drop_rows])
def test_a_wrapper_that_rewrites_and_moves_rows_gives_no_ids(change):
    with pytest.warns(AIPWWarning, match="observation_model__estimator is fitted without groups"):
        aipw = audit(Rewriter(GroupedClassifier(), StandardScaler(), change), study())
    assert [model.estimator_.has_groups_ for model in aipw.observation_models_] == [False, False]


@pytest.mark.parametrize("change", [shuffle_in_place, drop_rows])
def test_a_pipeline_subclass_that_moves_rows_gives_no_ids(change):
    class Moving(Pipeline):
        def fit(self, X, y):
            return super().fit(*change(X, y))

    with pytest.warns(AIPWWarning, match="outcome_model__model is fitted without groups"):
        aipw = audit(Moving([("scale", rewriting(PCA(2))), ("model", Grouped())]), study())
    assert [model[-1].has_groups_ for model in aipw.outcome_models_] == [False, False]


@pytest.mark.parametrize(
    "model", [Rewriter(search(C), PCA(2), add_noise), Demanding(search(C), PCA(2))]
)
def test_huge_people_stay_whole_without_proof_if_no_row_has_moved(model):
    with pytest.warns(AIPWWarning, match="__cv cannot tell whose rows"):
        audit(model, study(24, most_rows=100))
    assert len(SPLITS) == 8
    assert not any(trained & predicted for trained, predicted in SPLITS)


def test_a_pipeline_from_imbalanced_learn_without_a_sampler_keeps_its_people():
    imblearn = pytest.importorskip("imblearn")
    model = imblearn.pipeline.make_pipeline(rewriting(StandardScaler()), GroupedClassifier())
    assert audit(model, study()).observation_models_[0][-1].has_groups_


@quiet
def test_a_sampler_is_named():
    imblearn = pytest.importorskip("imblearn")
    model = imblearn.pipeline.make_pipeline(imblearn.over_sampling.RandomOverSampler(), search(C))
    with pytest.warns(AIPWWarning, match="observation_model__gridsearchcv__cv cannot tell"):
        audit(model, study())


def test_selection_and_adaptive_learners_nest():
    s = study()
    model = make_pipeline(
        SequentialFeatureSelector(Ridge(), n_features_to_select=1, cv=2),
        search(AdaptiveRegressor(), 2, random_state=[0]),
    )
    aipw = linear(outcome_model=model, cv=2).fit(s.X, s.y, groups=s.person)
    assert aipw.outcome_models_[0][0].get_support().tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("model", "path"),
    [
        (
            make_pipeline(GradientBoostingRegressor(n_estimators=3, n_iter_no_change=2)),
            "outcome_model__gradientboostingregressor__n_iter_no_change",
        ),
        (AdaBoostRegressor(LassoCV(alphas=3), n_estimators=2), "outcome_model__estimator__cv"),
        (Wrapper(RidgeCV(), shuffle_in_place), "outcome_model__estimator__cv"),
        (
            Wrapper(HistGradientBoostingRegressor(early_stopping=True, max_iter=2), drop_rows),
            "outcome_model__estimator__early_stopping",
        ),
        (
            BaggingRegressor(make_pipeline(RidgeCV()), n_estimators=2, n_jobs=2),
            "outcome_model__estimator__ridgecv__cv",
        ),
        (
            search(make_pipeline(SGDRegressor(tol=1)), 2, sgdregressor__early_stopping=[True]),
            "outcome_model__estimator__sgdregressor__early_stopping",
        ),
    ],
)
def test_a_split_that_stays_by_row_is_named_once(model, path):
    s = study()
    with pytest.warns(AIPWWarning, match=path) as caught:
        linear(outcome_model=model).fit(s.X, s.y, groups=s.person)
    assert len(caught) == 1
    linear(outcome_model=model).fit(s.X, s.y)


@pytest.mark.parametrize(
    "cv", [[([0], [1])], KFold(2).split([0, 1]), PredefinedSplit([0, 1]), "prefit"]
)
def test_inner_splits_by_position_are_refused(cv):
    s, model = study(), Pipeline([("stack", stack(Ridge()).set_params(cv=cv))])
    with pytest.raises(ValueError, match=r"outcome_model__stack__cv .* outside the training fold"):
        linear(outcome_model=model).fit(s.X, s.y)
