"""How an estimator with an outcome model and an observation model works with scikit-learn."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from sklearn_aipw._crossfit.crossfit import CrossFit
from sklearn_aipw._crossfit.given_rows import GivenRows, largest_weight
from sklearn_aipw._crossfit.parallel import threads_per_job
from sklearn_aipw._crossfit.prepare import prepare
from sklearn_aipw._data.sample import Sample
from sklearn_aipw._reports.losses import relative_loss
from sklearn_aipw._targets.nuisances import Learners
from sklearn_aipw.learners import AdaptiveClassifier, AdaptiveRegressor

_INSIDE_LEARNERS = ("outcome_model__", "observation_model__")


def _routing_is_on(estimator: "TwoLearnersMixin") -> bool:
    if not get_config()["enable_metadata_routing"]:
        raise AttributeError(
            "score needs sklearn.set_config(enable_metadata_routing=True). Without it a search "
            "keeps groups to itself, and its best estimator would report too narrow an interval."
        )
    return True


class TwoLearnersMixin(MetaEstimatorMixin):
    """Pipelines, searches and tags."""

    __metadata_request__score: ClassVar = dict.fromkeys(
        ["groups", "sample_weight", "clusters", "strata", "observation_probability"], True
    )

    outcome_model: Any
    observation_model: Any
    cv: Any
    min_probability: str | float
    n_jobs: int | None
    crossfit_: CrossFit
    _weight_unit: float  # the largest `sample_weight` of the fit

    @classmethod
    def from_pipeline(cls, pipeline: Pipeline) -> Self:
        """Move a pipeline's preprocessing inside both learners, and so inside the folds.

        Parameters
        ----------
        pipeline : Pipeline
            Preprocessing steps and then an `AIPWMeanEstimator`. It is left unchanged.

        Returns
        -------
        AIPWMeanEstimator
            Unfitted. Each learner is a pipeline of those steps and a last one named ``model``.
        """
        if not isinstance(pipeline, Pipeline) or not isinstance(pipeline[-1], cls):
            raise TypeError(
                f"pipeline must be a Pipeline that ends in {cls.__name__}; got {pipeline!r}."
            )
        estimator = clone(pipeline[-1])
        if len(pipeline) == 1:
            return estimator
        last = "final_model" if "model" in dict(pipeline.steps[:-1]) else "model"
        for name in ("outcome_model", "observation_model"):
            steps = [*clone(pipeline).steps[:-1], (last, getattr(estimator, name))]
            estimator.set_params(**{name: Pipeline(steps, memory=pipeline.memory)})
        return estimator

    @available_if(_routing_is_on)
    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        clusters: Any = None,
        strata: Any = None,
        observation_probability: Any = None,
    ) -> float:
        """Return minus the learners' loss on the given rows, for an enclosing search.

        Each row is scored by the folds whose learners never saw its person: all of them for a new
        person. Without `groups`, a row of the fit is known by its values. Each loss is divided by
        a constant predictor's, and the two are added. The estimate plays no part. The method exists
        only while metadata routing is on.

        Parameters
        ----------
        X, y : array-like
            The rows to score, as in `fit`.
        sample_weight, groups, clusters, strata, observation_probability : array-like, default=None
            Those that `fit` was given, for these rows. Without its `groups` or `sample_weight`, a
            new row gets the mean weight of the fit.

        Returns
        -------
        float
            0 for perfect learners, and about -2 for constants.
        """
        check_is_fitted(self)
        given = GivenRows.read(
            self.crossfit_,
            self._weight_unit,
            X,
            y,
            sample_weight=sample_weight,
            groups=groups,
            clusters=clusters,
            strata=strata,
            observation_probability=observation_probability,
        )
        return -relative_loss(self.crossfit_, given)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, also those of a learner, as in ``outcome_model__alpha``.

        Parameters
        ----------
        **params : dict
            From name to value.

        Returns
        -------
        self
            The estimator.
        """
        nested = [key for key in params if key.startswith(_INSIDE_LEARNERS)]
        if nested:
            _check_not_on_default(nested, self.get_params(), params)
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        if isinstance(self.cv, Iterator):  # it cannot be copied, and both must keep its folds
            self.cv = list(self.cv)
        return super().__sklearn_clone__()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        for kind in ("allow_nan", "sparse", "string", "categorical"):
            by_outcome_model = _accepts(self.outcome_model, AdaptiveRegressor, kind)
            by_observation_model = _accepts(self.observation_model, AdaptiveClassifier, kind)
            setattr(tags.input_tags, kind, by_outcome_model and by_observation_model)
        return tags

    def _keep_weight_unit(self, sample_weight: Any, sample: Sample) -> None:
        """`score` must put its rows' weights on the scale that the learners know."""
        self._weight_unit = largest_weight(sample_weight, sample.n_rows)

    def _prepare_learners(self, sample: Sample, rng: np.random.RandomState) -> Learners:
        threads = threads_per_job(self.n_jobs)
        observation = None
        if sample.outcomes.known_probability is None:
            observation = prepare(self.observation_model, "observation_model", sample, rng, threads)
        outcome = prepare(self.outcome_model, "outcome_model", sample, rng, threads)
        return Learners(outcome, observation, self.min_probability)


def _check_not_on_default(keys: list[str], old: dict[str, Any], new: dict[str, Any]) -> None:
    """None stands for a default learner, alone or at the end of a pipeline."""
    for key in keys:
        parts = key.split("__")
        owners = ["__".join(parts[:depth]) for depth in range(1, len(parts))]
        for owner in owners:
            if owner in new and new[owner] is not None:
                break  # what lay inside the old one no longer matters
            if owner in new or (owner in old and old[owner] is None):
                raise ValueError(
                    f"{key} cannot be set: {owner} is None, which stands for a default with "
                    f"nothing to tune. Set {owner} to an estimator that has {parts[-1]!r} first, "
                    "or in the same call."
                )


def _accepts(model: Any, default: type[BaseEstimator], kind: str) -> bool:
    """Whether a learner's tags say that it takes a kind of input."""
    if model is None:
        model = default()
    if isinstance(model, type) or not hasattr(model, "__sklearn_tags__"):
        return False
    return getattr(get_tags(model).input_tags, kind)
