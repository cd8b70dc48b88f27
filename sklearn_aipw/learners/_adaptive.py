"""The scikit-learn faces of the adaptive model."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, assert_all_finite, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sklearn_aipw._data.covariates import read_covariates
from sklearn_aipw._data.labels import read_ids
from sklearn_aipw._data.values import NUMBER_KINDS

from ._encoding import Encoder, Table
from ._model import Model


class _AdaptiveEstimator(BaseEstimator):
    """What the regressor and the classifier share: reading the input, and fitting the models."""

    def __init__(self, *, random_state: int | np.random.RandomState | None = None) -> None:
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        return tags

    def _fit_models(
        self, X: Any, responses: list[np.ndarray], groups: ArrayLike | None, *, logistic: bool
    ) -> None:
        """Encode the table once, and fit a model to each response."""
        X = read_covariates(X, table_only=True)
        n_rows = len(responses[0])
        if X.shape[0] != n_rows:
            raise ValueError(f"X has {X.shape[0]} rows but y has {n_rows}.")
        people = _read_people(groups, n_rows)
        encoder = Encoder()
        table = encoder.fit_transform(X)
        validate_data(self, X, skip_check_array=True)
        rng = _as_generator(self.random_state)
        self._models = [
            Model(logistic).fit(table, encoder.n_levels, y, people, rng) for y in responses
        ]
        self._encoder = encoder

    def _encode(self, X: Any) -> Table:
        """Check new rows against those of `fit`, and encode them alike."""
        check_is_fitted(self)
        X = read_covariates(X, table_only=True)
        validate_data(self, X, skip_check_array=True, reset=False)
        return self._encoder.transform(X)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_encoder")


class AdaptiveRegressor(RegressorMixin, _AdaptiveEstimator):
    """A regressor that finds its own lines, curves, cut-offs and interactions.

    It is one penalised linear model whose terms are grown from the residuals and whose penalties
    maximise the marginal likelihood, so there is nothing to tune. `X` may hold missing values,
    categories and typed dates, or be sparse. Numbers and dates in a local spelling are refused.
    See :doc:`/covariates` and :doc:`/default_learners`.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Seeds the choice of the rows that are searched for terms, when there are over 2,500, and
        the inner folds used for very many columns or levels.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `X` was a data frame with text for names.

    See Also
    --------
    AdaptiveClassifier : The same model for class probabilities.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_aipw.learners import AdaptiveRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(1000, 3))
    >>> y = X[:, 0] ** 2 + 2 * (X[:, 1] > 0) + rng.normal(0, 0.1, 1000)
    >>> AdaptiveRegressor().fit(X, y).predict([[1, -0.1, 0], [1, 0.1, 0]]).round(1)
    array([1., 3.])
    """

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose the terms and fit them.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The covariates.
        y : array-like of shape (n_samples,)
            The target.
        groups : array-like of shape (n_samples,), default=None
            Person ids. Rows of one person are not taken for independent evidence.

        Returns
        -------
        self
            The fitted regressor.
        """
        target = _check_target(y, dtype=float)
        centre, scale = _centre_and_scale(target)
        standardised = target - centre
        if scale > 0:
            standardised /= scale
        self._fit_models(X, [standardised], groups, logistic=False)
        self._centre = centre
        self._scale = scale
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the mean of the target.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The covariates.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        table = self._encode(X)
        return self._centre + self._scale * self._models[0].predict(table)


class AdaptiveClassifier(ClassifierMixin, _AdaptiveEstimator):
    """A classifier that finds its own terms and gives calibrated probabilities.

    It is the logistic form of :class:`AdaptiveRegressor`. Probabilities are averaged over the
    uncertainty in the coefficients, so they come near 0 or 1 only where the data support it. With
    more than two classes, each is modelled against the rest. See :doc:`/default_learners`.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Seeds the choice of the rows that are searched for terms, when there are over 2,500, and
        the inner folds used for very many columns or levels.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `X` was a data frame with text for names.

    See Also
    --------
    AdaptiveRegressor : The same model for a numeric target.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_aipw.learners import AdaptiveClassifier
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(2000, 3))
    >>> y = rng.random(2000) < np.where(X[:, 0] > 0, 0.9, 0.2)
    >>> AdaptiveClassifier().fit(X, y).predict_proba([[-1, 0, 0], [1, 0, 0]]).round(1)
    array([[0.8, 0.2],
           [0.1, 0.9]])
    """

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose the terms and fit them.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The covariates.
        y : array-like of shape (n_samples,)
            The class labels.
        groups : array-like of shape (n_samples,), default=None
            Person ids. Rows of one person are not taken for independent evidence.

        Returns
        -------
        self
            The fitted classifier.
        """
        labels = _check_target(y, dtype=None)
        if labels.dtype.kind not in "biu":  # booleans and integers are always classes
            check_classification_targets(labels)
        classes = np.unique(labels)
        if len(classes) < 2:
            raise ValueError(f"y has only one class, {classes[0]}; a classifier needs two.")
        modelled = classes
        if len(classes) == 2:
            modelled = classes[1:]  # the first class has whatever probability is left
        indicators = [(labels == label).astype(float) for label in modelled]
        self._fit_models(X, indicators, groups, logistic=True)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probability of each class.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The covariates.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`.
        """
        table = self._encode(X)
        chances = np.column_stack([model.predict(table) for model in self._models])
        if len(self._models) == 1:
            return np.hstack([1 - chances, chances])
        return chances / chances.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the most probable class.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The covariates.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


def _read_people(groups: ArrayLike | None, n_rows: int) -> np.ndarray | None:
    """Return each row's person as consecutive codes from zero, or None if no id repeats."""
    if groups is None:
        return None
    if np.shape(groups) != (n_rows,):
        raise ValueError(f"groups needs shape ({n_rows},), as y; got {np.shape(groups)}.")
    people = read_ids(groups, "groups", n_rows)
    if len(people) == n_rows:
        return None
    return people.codes


def _as_generator(random_state: int | np.random.RandomState | None) -> np.random.Generator:
    """Return a NumPy generator, seeded by any of scikit-learn's kinds of `random_state`."""
    if isinstance(random_state, int):
        return np.random.default_rng(random_state)
    seed = check_random_state(random_state).randint(np.iinfo(np.int32).max)
    return np.random.default_rng(seed)


def _centre_and_scale(target: np.ndarray) -> tuple[float, float]:
    """Return the mean and the standard deviation."""
    width = np.ptp(target)
    if width == 0:
        return target[0], 0.0  # the mean of a constant can be off by a rounding error
    centre = target.mean()
    # Dividing by the range first keeps the squares from overflowing or vanishing.
    return centre, width * ((target - centre) / width).std()


def _check_target(y: ArrayLike | None, dtype: type | None) -> np.ndarray:
    """Return y as one finite column, with the errors that scikit-learn's checks expect."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in NUMBER_KINDS:
        target = np.asarray(y, dtype=dtype)  # column_or_1d would find nothing, and slow a small fit
    else:
        target = column_or_1d(y, dtype=dtype, warn=True)
    if not len(target):
        raise ValueError("y is empty; at least one sample is required.")
    assert_all_finite(target, input_name="y")
    return target
