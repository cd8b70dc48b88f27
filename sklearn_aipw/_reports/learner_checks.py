"""Signs that a user's learner, as it was set up, spoils the result, and what mends it."""

from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.special import logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from sklearn_aipw._crossfit.crossfit import CrossFit, HeldOut
from sklearn_aipw._crossfit.design_columns import RowDesign
from sklearn_aipw._crossfit.listening import listening
from sklearn_aipw._crossfit.nesting import final_step, is_foreign, kind_of, replace_children
from sklearn_aipw._crossfit.prepare import Learner
from sklearn_aipw._data.covariates import take_rows
from sklearn_aipw._data.values import is_frame
from sklearn_aipw._stats.cells import Cells
from sklearn_aipw._stats.contributions import contributions, inverse_probability
from sklearn_aipw._stats.variance import weighted_means
from sklearn_aipw._targets.nuisances import Nuisances

# Parameters that make a classifier learn other class shares than the data's, in scikit-learn,
# XGBoost, LightGBM, CatBoost and imbalanced-learn.
_REWEIGHTING = (
    "class_weight",
    "scale_pos_weight",
    "is_unbalance",
    "class_weights",
    "auto_class_weights",
    "sampling_strategy",
)

_EXTREME = 1e-6  # probabilities are kept this far from 0 and 1, to have finite log-odds
_CLEAR_Z = 4.0  # seldom reached by chance, over many outcomes too
_TOLERATED_INFLATION = 1.25  # of the standard error; a smaller gain may be luck

_EXACT = 1e-12  # a loss below this share of the variance is rounding error
_MOST_NUDGED_ROWS = 2000
_NUDGE = 0.2  # in standard deviations: it crosses a tree's finest cuts, and hardly bends a curve
_FEWEST_NUDGED_VALUES = 20  # a column with fewer may hold codes, which must not be moved
_MEMORISED_LOSS_RATIO = 1.5
_MEMORISED_EXCESS = 0.3  # the share of rows that a nudge makes worse, less that made better


def outcome_model_warnings(crossfit: CrossFit, X: Any) -> list[str]:
    messages = []
    for nuisances in Nuisances.of_each(crossfit):
        model = nuisances.outcome_model
        messages += [_memorised(model, crossfit, X), _reweighted_outcome(model)]
    return _distinct(messages)


def observation_model_warnings(crossfit: CrossFit, X: Any) -> list[str]:
    """Each names a cause of probabilities that are not calibrated."""
    messages = []
    by_task = {each.observation_model.task.name: each for each in Nuisances.of_each(crossfit)}
    for nuisances in by_task.values():
        model = nuisances.observation_model
        message = _memorised(model, crossfit, X) or _reweighted_observation(model)
        message = message or _overconfident(nuisances, crossfit)
        if message:
            messages.append(message)
    return messages[:1]  # one learner serves every outcome, so one remedy does


def _distinct(messages: list[str | None]) -> list[str]:
    return [message for message in dict.fromkeys(messages) if message]


def _users_learner(model: HeldOut) -> Learner | None:
    learner = model.task.learner
    if isinstance(learner, Learner) and not (learner.is_adaptive and not learner.is_nested):
        return learner
    return None


def _reweighted_observation(model: HeldOut) -> str | None:
    if causes := _reweighting(model):
        return (
            f"{causes} changes the shares of the classes, so the observation probabilities are "
            "not calibrated and the estimate may be biased. Remove it: a rare class needs no "
            "balancing here."
        )
    return None


def _reweighted_outcome(model: HeldOut) -> str | None:
    if causes := _reweighting(model):
        return (
            f"{causes} changes the shares of the classes, so the predicted outcomes are biased. "
            "The estimate then rests on the observation model alone, and log-odds shifts are "
            "wrong. Remove it: a rare class needs no balancing here."
        )
    return None


def _reweighting(model: HeldOut) -> str:
    """The parameters and steps at fault, as `set_params` spells them."""
    learner = _users_learner(model)
    if learner is None or not learner.is_classifier:
        return ""
    if learner.is_nested:  # a search may choose differently in each fold
        paths = [path for fit in model.fits for path in _paths(fit.model, learner.name)]
    else:
        paths = list(_own_paths(learner.template, learner.name))
    return " and ".join(dict.fromkeys(paths))


def _paths(estimator: Any, path: str) -> Iterator[str]:
    """Those on the way to the probabilities, and not undone by a calibration above them."""
    if isinstance(estimator, FrozenEstimator):
        yield from _paths(estimator.estimator, f"{path}__estimator")
    elif hasattr(estimator, "best_estimator_"):
        yield from _paths(estimator.best_estimator_, f"{path}__estimator")
    elif isinstance(estimator, Pipeline):
        for name, step in estimator.steps[:-1]:
            if hasattr(step, "fit_resample"):
                yield f"{path}__{name}"
        name, step = estimator.steps[-1]
        yield from _paths(step, f"{path}__{name}")
    elif hasattr(estimator, "final_estimator"):  # it learns afresh from the others' predictions
        final = getattr(estimator, "final_estimator_", estimator.final_estimator)
        yield from _paths(final, f"{path}__final_estimator")
    elif kind_of(estimator) == "classifier" and not isinstance(estimator, CalibratedClassifierCV):
        yield from _own_paths(estimator, path)
        for child, child_path in _children(estimator, path):
            yield from _paths(child, child_path)


def _children(estimator: Any, path: str) -> list[tuple[Any, str]]:
    children = []

    def note(child: Any, child_path: str) -> Any:
        children.append((child, child_path))
        return child

    if hasattr(estimator, "get_params"):
        replace_children(estimator.get_params(deep=False), path, note)
    return children


def _own_paths(estimator: Any, path: str) -> Iterator[str]:
    params = vars(estimator)
    if is_foreign(estimator) and hasattr(estimator, "get_params"):  # it may keep them elsewhere
        params = estimator.get_params(deep=False)
    for name in _REWEIGHTING:
        if _is_uneven(params.get(name)):
            yield f"{path}__{name}"


def _is_uneven(value: Any) -> bool:
    if isinstance(value, dict):
        weights = list(value.values())
        if len(weights) == 1:
            weights.append(1)  # of a class that is left out
        return len(set(weights)) > 1
    if isinstance(value, list | tuple | np.ndarray):
        return len(set(value)) > 1
    if isinstance(value, bool | np.bool_):
        return bool(value)
    return value not in (None, 1)


def _overconfident(nuisances: Nuisances, crossfit: CrossFit) -> str | None:
    """Whether shrinking the log-odds, as Platt's calibration does, would narrow the interval."""
    model = nuisances.observation_model
    learner = _users_learner(model)
    observed = nuisances.observed
    if learner is None or learner.is_adaptive or observed.all():
        return None
    probability = np.clip(nuisances.probability[0], _EXTREME, 1 - _EXTREME)
    log_odds = logit(probability)

    # The score test of a calibration slope of 1. It is negative if the log-odds spread too far.
    score = (observed - probability) * (log_odds - log_odds.mean())
    by_unit = np.bincount(crossfit.sample.design.unit, score)
    if by_unit.sum() >= -_CLEAR_Z * np.linalg.norm(by_unit):
        return None

    with listening():
        platt = LogisticRegression().fit(log_odds[:, None], observed)
    calibrated = platt.predict_proba(log_odds[:, None])[:, 1]
    actual = _standard_error(nuisances, crossfit, nuisances.probability[0])
    attainable = _standard_error(nuisances, crossfit, calibrated)
    if not actual > _TOLERATED_INFLATION * attainable > 0:
        return None

    name = type(learner.template).__name__
    remedy = (
        f"Pass observation_model=CalibratedClassifierCV({name}(...)), from sklearn.calibration."
    )
    if isinstance(final_step(learner.template), CalibratedClassifierCV):
        remedy = (
            'Give CalibratedClassifierCV method="sigmoid", or use the default observation_model.'
        )
    return (
        f"observation_model ({name}) is overconfident: its probabilities are not calibrated, and "
        f"their noise makes the standard error about {actual / attainable:.1f} times what it need "
        f"be. {remedy}"
    )


def _standard_error(nuisances: Nuisances, crossfit: CrossFit, probability: np.ndarray) -> float:
    """Of the first repeat's estimate, under these probabilities."""
    floor = nuisances.observation_model.task.floor
    inverse = inverse_probability(nuisances.observed, probability[None], floor)
    values = contributions(nuisances.y, nuisances.observed, nuisances.prediction[:1], inverse)
    return float(np.sqrt(weighted_means([values], Cells(crossfit.sample.design)).variance[0]))


def _memorised(model: HeldOut, crossfit: CrossFit, X: Any) -> str | None:
    """A model that has seen a row predicts it far better than it predicts a point close by."""
    learner = _users_learner(model)
    if learner is None or not learner.is_nested or not _holds_frozen_predictor(learner.template):
        return None
    fold = crossfit.folds[0]
    rows = np.arange(crossfit.sample.n_rows)
    if not isinstance(final_step(learner.template), FrozenEstimator):
        rows = fold.test  # the part that is not frozen has learned from the others
    if model.task.eligible is not None:
        rows = rows[model.task.eligible[rows]]
    rows = rows[:: len(rows) // _MOST_NUDGED_ROWS + 1]
    target = np.asarray(model.task.target, dtype=float)[rows]
    if not len(rows) or not np.ptp(target):
        return None

    loss = (target - model.values[fold.repeat, rows]) ** 2
    if loss.mean() > _EXACT * target.var():
        design = RowDesign.of(crossfit.sample.design)[rows]
        nearby = _predict_nearby(model, take_rows(X, rows), design)
        if nearby is None or not _is_far_worse((target - nearby) ** 2, loss):
            return None
    return (
        f"{learner.name} holds a FrozenEstimator that seems to have been trained on these rows: "
        "it reproduces even their noise. Its predictions are then not held out, and the interval "
        "is wrong. Pass the model without FrozenEstimator, so that it is fitted in each fold."
    )


def _holds_frozen_predictor(model: Any) -> bool:
    parts = [model]
    if not isinstance(model, FrozenEstimator):
        parts += model.get_params().values()
    return any(isinstance(part, FrozenEstimator) and hasattr(part, "predict") for part in parts)


def _predict_nearby(model: HeldOut, X: Any, design: RowDesign) -> np.ndarray | None:
    """By row: the mean prediction at two opposite points beside it, in which slopes cancel."""
    fit = model.fits[0]
    try:
        with listening():
            sides = [fit.predict(_nudged(X, by), design.weight, design.stratum) for by in (1, -1)]
    except (ValueError, TypeError):  # it takes only the values that it knows
        return None
    return np.mean(sides, axis=0)


def _nudged(X: Any, direction: int) -> Any:
    """A copy, with the continuous columns moved a little, at random but alike in each call."""
    rng = np.random.default_rng(0)

    def moved(column: np.ndarray) -> np.ndarray:
        if column.dtype.kind != "f" or len(np.unique(column)) < _FEWEST_NUDGED_VALUES:
            return column
        step = direction * _NUDGE * np.nanstd(column) * rng.choice([-1, 1], len(column))
        return (column + step).astype(column.dtype)

    if is_frame(X):
        frame = nw.from_native(X)
        columns = [
            nw.new_series(
                name, moved(frame.get_column(name).to_numpy()), backend=frame.implementation
            )
            for name, dtype in frame.schema.items()
            if dtype.is_float()
        ]
        return frame.with_columns(*columns).to_native()
    if isinstance(X, np.ndarray) and X.ndim == 2:
        return np.column_stack([moved(column) for column in X.T])
    return X


def _is_far_worse(loss: np.ndarray, own_loss: np.ndarray) -> bool:
    """In size, and in so many rows that a few true jumps cannot explain it."""
    excess = np.sign(loss - own_loss).mean()
    is_clear = excess > max(_MEMORISED_EXCESS, _CLEAR_Z / np.sqrt(len(loss)))
    return bool(is_clear and loss.mean() > _MEMORISED_LOSS_RATIO * own_loss.mean())
