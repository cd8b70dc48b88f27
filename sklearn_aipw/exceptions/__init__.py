"""The package's own warning and error."""


class AIPWWarning(UserWarning):
    """A result was computed, but should not be published without a closer look.

    Examples
    --------
    Turn every such warning into an error:

    >>> import warnings
    >>> from sklearn_aipw import AIPWWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", AIPWWarning)
    """


class LearnerError(ValueError, TypeError):
    """A learner failed in one fold. Its own error is chained to this one.

    Learners raise `ValueError` or `TypeError` on data that they cannot use, so this is both.

    Examples
    --------
    >>> from sklearn.linear_model import PoissonRegressor
    >>> from sklearn_aipw import AIPWMeanEstimator
    >>> from sklearn_aipw.datasets import load_nhefs
    >>> study = load_nhefs()
    >>> AIPWMeanEstimator(PoissonRegressor()).fit(study.data, study.target)
    Traceback (most recent call last):
    sklearn_aipw.exceptions.LearnerError: outcome_model (PoissonRegressor) failed in fold 0: ...
    """
