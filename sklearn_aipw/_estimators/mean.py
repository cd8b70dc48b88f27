"""The estimator: inputs, folds, learners, held-out predictions, contributions, means, reports."""

from collections.abc import Hashable, Mapping
from copy import deepcopy
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from sklearn_aipw._crossfit.crossfit import cross_fit
from sklearn_aipw._crossfit.cv import make_folds
from sklearn_aipw._crossfit.listening import sheltered
from sklearn_aipw._data.messages import warn
from sklearn_aipw._data.outcome_range import read_outcome_range
from sklearn_aipw._data.parameters import check_choice, check_min_probability, check_n_repeats
from sklearn_aipw._data.sample import read_sample
from sklearn_aipw._estimators.two_learners import TwoLearnersMixin
from sklearn_aipw._reports.attributes import fitted_attributes, one_or_all
from sklearn_aipw._reports.diagnostics import Diagnostics, diagnose
from sklearn_aipw._reports.findings import Findings
from sklearn_aipw._reports.fold_results import fold_results
from sklearn_aipw._reports.overall import Overall
from sklearn_aipw._reports.subgroup_checks import subgroup_warnings
from sklearn_aipw._reports.summary import Summary, summarise
from sklearn_aipw._results.means import Interval, Means
from sklearn_aipw._results.tipping import TippingPoint, tipping_point
from sklearn_aipw._targets.bounds import WorstCaseBounds, check_finite
from sklearn_aipw._targets.mean import Mean
from sklearn_aipw._targets.nuisances import check_finite_weights
from sklearn_aipw._targets.remainder.treatment import treat_remainder
from sklearn_aipw._targets.shifts import ShiftedMeans, check_scale, read_shifts
from sklearn_aipw._targets.subgroups import Subgroups, divide


class AIPWMeanEstimator(TwoLearnersMixin, BaseEstimator):
    """The population mean of an outcome that is observed for only some rows.

    Each row contributes ``m + R (Y - m) / max(pi, floor)``. Here ``R`` says whether the outcome
    ``Y`` was observed, ``m`` predicts it and ``pi`` is its probability of being observed, both
    from learners trained outside the row's fold. The estimate is the weighted mean of the
    contributions. It assumes that outcomes are missing at random given the covariates.

    Parameters
    ----------
    outcome_model : estimator, default=None
        Any regressor, pipeline or search, fitted on the observed training rows. A classifier is
        accepted for a discrete outcome, and gives its expected value. None means
        `AdaptiveRegressor`, or `AdaptiveClassifier` for a two-valued outcome. A pipeline whose
        last step is None ends in that default.
    observation_model : estimator, default=None
        Any classifier with ``predict_proba``, fitted on all training rows. None means
        `AdaptiveClassifier`.
    cv : int, splitter or iterable of (train, test), default=5
        A fold count for `PersonKFold`, or any split that tests each row once and keeps people
        whole. A splitter is given the observed flag as its target.
    n_repeats : int, default=1
        Fresh splits, at most 1,000. Contributions are averaged over them, and the variance of
        that average is added to every result's. Refused with fixed folds.
    average : {"person", "row"}, default="person"
        Whether each person counts once, their weight shared among their rows, or each row does.
    min_probability : "auto" or float, default="auto"
        A floor under the probabilities. ``"auto"`` scales with the observed share and shrinks as
        data grow. 0 turns it off.
    remainder : {"auto", "correct", "check", "ignore"}, default="auto"
        What to do about the bias that comes from both learners missing the same structure.
        ``"correct"`` removes it and widens the interval for what is left. ``"check"`` changes no
        number, and warns if it matters. ``"auto"`` corrects under the default outcome model, and
        checks under your own. See :doc:`/remainder`.
    outcome_range : (float, float) or array-like of shape (n_outcomes, 2), default=None
        The lowest and highest possible outcome; an end may be infinite. Values outside are refused.
        Estimates and intervals stay inside: where plain AIPW would not, the targeted (TMLE)
        estimate is reported. None means the two values of a two-valued outcome, 0 and up for a
        count, and otherwise no limit. See :doc:`/method`.
    n_jobs : int, default=None
        Fits to run at once through joblib. -1 means all cores.
    random_state : int, RandomState instance or None, default=None
        Fixes the folds and every unseeded learner, for any `n_jobs`.
    verbose : bool, default=False
        Show a progress bar over the fits.

    Attributes
    ----------
    estimate_, standard_error_, degrees_of_freedom_ : float or ndarray
        Arrays when `y` has several columns.
    targeted_ : bool or ndarray
        Whether `estimate_` is the targeted estimate, because plain AIPW was out of range.
    contributions_, outcome_predictions_, observation_probabilities_ : ndarray
        Held-out values shaped like `y`, in its row order, averaged over repeats. The
        probabilities are before the floor.
    corrections_ : ndarray
        What the contributions add to `outcome_predictions_` against the product bias, or in
        targeting. Shaped like `y`, and zero where neither was done.
    outcome_models_, observation_models_ : list
        The fitted learners in the order of `fold_results_`; a list for each outcome if there are
        several. Classifiers see classes numbered from 0. A fold with one class gets a
        ``DummyClassifier``.
    n_clipped_ : int or ndarray
        Rows whose probability fell below the floor, in any repeat.
    n_features_in_ : int
        The number of covariates.
    feature_names_in_ : ndarray of str
        Their names, if `X` is a frame with text names.
    crossfit_ : object
        The held-out values and fitted learners, for the displays and for new targets. Its parts
        may change between releases.

    Examples
    --------
    >>> from sklearn_aipw import AIPWMeanEstimator
    >>> from sklearn_aipw.datasets import load_nhefs
    >>> study = load_nhefs()
    >>> aipw = AIPWMeanEstimator(random_state=0).fit(study.data, study.target)
    >>> aipw.estimate_, aipw.standard_error_  # kg gained
    (2.5..., 0.2...)
    """

    __metadata_request__fit: ClassVar = dict.fromkeys(
        ["groups", "sample_weight", "clusters", "strata", "observation_probability"], True
    )

    def __init__(
        self,
        outcome_model: Any = None,
        observation_model: Any = None,
        *,
        cv: Any = 5,
        n_repeats: int = 1,
        average: str = "person",
        min_probability: str | float = "auto",
        remainder: str = "auto",
        outcome_range: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.outcome_model = outcome_model
        self.observation_model = observation_model
        self.cv = cv
        self.n_repeats = n_repeats
        self.average = average
        self.min_probability = min_probability
        self.remainder = remainder
        self.outcome_range = outcome_range
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @sheltered
    def fit(
        self,
        X: Any,
        y: Any,
        *,
        groups: Any = None,
        sample_weight: Any = None,
        clusters: Any = None,
        strata: Any = None,
        observation_probability: Any = None,
    ) -> Self:
        """Cross-fit the learners and estimate the mean.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Covariates of every row. A frame reaches the learners with its names and types.
        y : array-like of shape (n_samples,) or (n_samples, n_outcomes)
            Outcomes, with NaN, None or a null where they were not observed.
        groups : array-like of shape (n_samples,), default=None
            Person ids. They drive the folds, the inner splits, the average and the variance.
        sample_weight : array-like of shape (n_samples,), default=None
            Sampling weights, on any scale. They are not passed to a learner's ``fit``.
        clusters : array-like of shape (n_samples,), default=None
            Clinics or sampling units that people nest in. They take over the folds, the inner
            splits and the variance, and leave the average alone.
        strata : array-like of shape (n_samples,), default=None
            Survey strata. Cluster labels may repeat across them.
        observation_probability : float or array-like, default=None
            Probabilities known by design: one column, or one for each outcome. No observation
            model is fitted and no automatic floor applied.

        Returns
        -------
        AIPWMeanEstimator
            The fitted estimator. If `fit` fails, it is left unfitted.
        """
        self._forget()
        check_n_repeats(self.n_repeats)
        check_choice(self.average, "average", "person", "row")
        check_min_probability(self.min_probability)
        check_choice(self.remainder, "remainder", "auto", "correct", "check", "ignore")
        rng = check_random_state(self.random_state)

        sample = read_sample(
            X,
            y,
            average=self.average,
            groups=groups,
            sample_weight=sample_weight,
            clusters=clusters,
            strata=strata,
            observation_probability=observation_probability,
        )
        outcome_range = read_outcome_range(self.outcome_range, sample.outcomes)
        folds = make_folds(self.cv, self.n_repeats, sample, rng)
        learners = self._prepare_learners(sample, rng)
        tasks = Mean().tasks(sample, learners)
        crossfit = cross_fit(tasks, sample, folds, n_jobs=self.n_jobs, verbose=self.verbose)
        check_finite_weights(crossfit)
        crossfit, remainders = treat_remainder(
            crossfit, sample.covariates, learners, self.remainder, self.n_jobs
        )

        overall = Overall.of(crossfit, outcome_range)
        findings = Findings.of(overall, sample.covariates, remainders, learners.limits)
        warn(findings.warnings)

        for name, value in fitted_attributes(overall).items():
            setattr(self, name, value)
        self.targeted_ = one_or_all(overall.targeted)
        self._keep_weight_unit(sample_weight, sample)
        self._overall = overall
        self._findings = findings
        self.crossfit_ = overall.crossfit
        return self

    def confidence_interval(
        self, confidence_level: float = 0.95, *, method: str = "auto"
    ) -> Interval:
        """Return an interval for the mean.

        Parameters
        ----------
        confidence_level : float, default=0.95
            Between 0 and 1.
        method : {"auto", "t"}, default="auto"
            ``"t"`` is symmetric. ``"auto"`` allows for skew, and stays in the outcome's range.
            A declared `outcome_range` cuts off both.

        Returns
        -------
        Interval
            A named tuple ``(low, high)`` of floats, or of arrays for several outcomes.
        """
        ends = self.means().confidence_interval(confidence_level, method=method)
        return Interval(*map(one_or_all, ends))

    def means(self, by: Any = None) -> Means:
        """Return a mean for each outcome and subgroup.

        Parameters
        ----------
        by : array-like of shape (n_samples,) or (n_samples, n_variables), default=None
            Each row's subgroup, of at most 10,000. A person may fall in several, and under
            ``average="person"`` counts once in each. The variable should be among the covariates.

        Returns
        -------
        Means
            Labelled by outcome, by subgroup, or with both by ``(outcome, subgroup)``.
        """
        subgroups = self._checked_subgroups(by)
        if by is None:
            return Means(self._overall.influence)
        return Means(Mean().influence(self.crossfit_, subgroups))

    def sensitivity(self, shifts: Any, *, scale: str = "outcome", by: Any = None) -> Means:
        """Return the mean if unobserved outcomes differ from observed ones with like covariates.

        Parameters
        ----------
        shifts : array-like of float
            How much higher the unobserved outcomes are. 0 is missing at random. A mean stops at the
            worst-case bound that the outcome's range sets.
        scale : {"outcome", "log-odds"}, default="outcome"
            The units of the shifts. Log-odds are for a two-valued outcome.
        by : array-like, default=None
            Subgroups, as in `means`.

        Returns
        -------
        Means
            Labelled by ``(outcome, shift, subgroup)``, less the parts that do not vary.
        """
        subgroups = self._checked_subgroups(by)
        check_scale(scale, self.crossfit_.sample.outcomes)
        target = ShiftedMeans(read_shifts(shifts, scale), scale)
        return Means(target.influence(self.crossfit_, subgroups))

    def tipping_point(
        self,
        value: float,
        *,
        scale: str = "outcome",
        by: Any = None,
        contrast: Mapping[Any, float] | None = None,
        confidence_level: float = 0.95,
    ) -> TippingPoint:
        """Return the shifts at which the estimate and the ends of its interval reach a value.

        Parameters
        ----------
        value : float
            The value that would change the conclusion.
        scale : {"outcome", "log-odds"}, default="outcome"
            As in `sensitivity`.
        by : array-like, default=None
            Subgroups, as in `means`.
        contrast : dict, default=None
            A contrast of ``means(by)`` to follow, with one shift for all of its terms.
        confidence_level : float, default=0.95
            The level of the interval.

        Returns
        -------
        TippingPoint
            A named tuple ``(estimate, low, high)`` of floats, or of arrays in the order of
            ``means(by).labels``. Each is the shift nearest zero, or NaN if no shift gets there.
        """
        subgroups = self._checked_subgroups(by)
        shifts = tipping_point(self.crossfit_, subgroups, value, scale, contrast, confidence_level)
        return TippingPoint(*map(one_or_all, shifts))

    def worst_case_bounds(self, outcome_range: Any = None, *, by: Any = None) -> Means:
        """Return the mean with every unobserved outcome at each end of its range.

        These bounds use no learner, and assume nothing about why outcomes are missing.

        Parameters
        ----------
        outcome_range : (float, float) or array-like of shape (n_outcomes, 2), default=None
            The lowest and highest possible outcome, both finite. None means the fit's own range.
        by : array-like, default=None
            Subgroups, as in `means`.

        Returns
        -------
        Means
            Labelled as by `sensitivity`, with ``"low"`` and ``"high"`` in place of shifts.
        """
        subgroups = self._subgroups(by)
        outcomes = self.crossfit_.sample.outcomes
        possible = subgroups.outcome_range
        if outcome_range is not None:
            possible = read_outcome_range(outcome_range, outcomes)
        check_finite(possible, outcomes)
        return Means(WorstCaseBounds(possible).influence(self.crossfit_, subgroups))

    @property
    def fold_results_(self) -> dict[str, np.ndarray]:
        """A dict of columns, like ``cv_results_``, with a row for each fold of each repeat.

        The columns are ``repeat``, ``fold``, ``n_train``, ``n_test``, ``weight`` (the fold's share,
        summing to 1 in each repeat), ``n_test_observed``, ``estimate``, ``outcome_loss`` (squared
        error), ``observation_loss`` (log loss), ``outcome_time``, ``observation_time`` (seconds)
        and ``test_indices``. With several outcomes, those that depend on the outcome are 2-D.
        """
        check_is_fitted(self)
        return fold_results(self.crossfit_)

    @property
    def diagnostics_(self) -> Diagnostics | dict[Hashable, Diagnostics]:
        """The `Diagnostics`, or a dict of them for several outcomes. Computed when first read."""
        check_is_fitted(self)
        copies = deepcopy(self._diagnostics)  # the summary and the plots read the originals
        if len(copies) == 1:
            return copies[0]
        return dict(zip(self.crossfit_.sample.outcomes.names, copies, strict=True))

    def summary(self) -> Summary:
        """Return the result, its diagnostics and any warnings on one screen.

        Returns
        -------
        str
            Text to print. A notebook shows it as tables.
        """
        check_is_fitted(self)
        return summarise(self._overall, self._diagnostics, self._findings)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "crossfit_")

    def _forget(self) -> None:
        for name in list(vars(self)):
            if name.endswith("_") or name in (
                "_weight_unit",
                "_overall",
                "_findings",
                "_diagnostics",
            ):
                delattr(self, name)

    @cached_property
    def _diagnostics(self) -> list[Diagnostics]:
        return diagnose(self._overall, self._findings)

    def _subgroups(self, by: Any) -> Subgroups:
        check_is_fitted(self)
        if by is None:
            return self._overall.everyone
        return divide(self.crossfit_, by, self._overall.everyone.outcome_range)

    def _checked_subgroups(self, by: Any) -> Subgroups:
        """With a warning for each that the learners or the outcomes serve badly."""
        subgroups = self._subgroups(by)
        warn(subgroup_warnings(self.crossfit_, subgroups))
        return subgroups
