"""Simulated studies whose population mean and true nuisance functions are known.

Each generator draws the covariates, states the true `regression` and observation `probability`,
works out the population `mean`, and draws the outcome. Its coefficients define the study. The
order of the draws is part of that definition: changing it changes what a seed gives.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, ndtr, sici

Seed = int | np.random.Generator | None


@dataclass(frozen=True, eq=False)
class Study:
    """One sample with missing outcomes, and the truth behind it.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_features)
        The covariates.
    y : ndarray of shape (n_samples,)
        The outcome, NaN where it was not observed.
    groups : ndarray of shape (n_samples,) or None
        Person ids, or None when rows are independent.
    mean : float
        The population mean of the outcome, each person counting once.
    outcome_mean : ndarray of shape (n_samples,)
        The true regression of the outcome on the covariates, at each row.
    observation_probability : ndarray of shape (n_samples,)
        The true probability that each row's outcome is observed.

    Examples
    --------
    >>> from sklearn_aipw.datasets import make_quadratic
    >>> study = make_quadratic(random_state=0)
    >>> round(study.mean, 3), study.groups
    (2.333, None)
    """

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    mean: float
    outcome_mean: np.ndarray
    observation_probability: np.ndarray


def _hide_outcomes(
    rng: np.random.Generator,
    X: np.ndarray,
    y: np.ndarray,
    *,
    mean: float,
    regression: np.ndarray,
    probability: np.ndarray,
    groups: np.ndarray | None = None,
) -> Study:
    """Observe each outcome independently, with its row's probability."""
    observed = rng.random(len(y)) < probability
    return Study(
        X=X,
        y=np.where(observed, y, np.nan),
        groups=groups,
        mean=float(mean),
        outcome_mean=regression,
        observation_probability=probability,
    )


def make_quadratic(n_samples: int = 500, *, random_state: Seed = None) -> Study:
    """Draw a parabola in one covariate, with uniform noise.

    Parameters
    ----------
    n_samples : int, default=500
        The number of rows.
    random_state : int, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    Study
        The sample and its truth.

    Examples
    --------
    >>> from sklearn_aipw.datasets import make_quadratic
    >>> make_quadratic(random_state=0).X.shape
    (500, 1)
    """
    rng = np.random.default_rng(random_state)
    X = rng.uniform(-1, 1, (n_samples, 1))
    x = X[:, 0]
    regression = 2 + x * (1 + x)
    probability = expit(0.3 + 1.5 * x)
    mean = 2 + 1 / 3  # E[x] = 0 and E[x^2] = 1/3
    y = regression + rng.uniform(-1, 1, n_samples)
    return _hide_outcomes(rng, X, y, mean=mean, regression=regression, probability=probability)


def _kang_schafer(n_samples: int, direction: int, random_state: Seed) -> Study:
    """Draw the study as published if `direction` is 1, or with its log-odds negated if it is -1."""
    rng = np.random.default_rng(random_state)
    z1, z2, z3, z4 = rng.standard_normal((4, n_samples))  # the analyst never sees these
    x1 = np.exp(z1 / 2)
    x2 = 10 + z2 * expit(-z1)
    x3 = (0.6 + z1 * z3 / 25) ** 3
    x4 = (20 + z2 + z4) ** 2
    X = np.column_stack([x1, x2, x3, x4])
    regression = 210 + 13.7 * (2 * z1 + z2 + z3 + z4)
    log_odds = -z1 + 0.5 * z2 - 0.25 * z3 - 0.1 * z4
    probability = expit(direction * log_odds)
    y = rng.normal(regression)
    return _hide_outcomes(rng, X, y, mean=210, regression=regression, probability=probability)


def make_kang_schafer(n_samples: int = 1000, *, random_state: Seed = None) -> Study:
    """Draw the study of Kang and Schafer (2007).

    Both true models are linear in four normal variables, but `X` holds only nonlinear
    transformations of them. A few rows have a very small chance of being observed.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of rows.
    random_state : int, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    Study
        The sample and its truth.

    References
    ----------
    Kang and Schafer (2007). Demystifying double robustness: a comparison of alternative strategies
    for estimating a population mean from incomplete data. Statistical Science 22, 523-539.

    Examples
    --------
    >>> from sklearn_aipw.datasets import make_kang_schafer
    >>> make_kang_schafer(random_state=0).X.shape
    (1000, 4)
    """
    return _kang_schafer(n_samples, 1, random_state)


def make_kang_schafer_reversed(n_samples: int = 1000, *, random_state: Seed = None) -> Study:
    """Draw the study of Kang and Schafer (2007) with observed and missing rows swapped.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of rows.
    random_state : int, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    Study
        The sample and its truth.

    Examples
    --------
    >>> from sklearn_aipw.datasets import make_kang_schafer_reversed
    >>> make_kang_schafer_reversed(random_state=0).X.shape
    (1000, 4)
    """
    return _kang_schafer(n_samples, -1, random_state)


def make_friedman(n_samples: int = 1000, *, random_state: Seed = None) -> Study:
    """Draw Friedman's first function: five of ten covariates matter, two of them jointly.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of rows.
    random_state : int, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    Study
        The sample and its truth.

    References
    ----------
    Friedman (1991). Multivariate adaptive regression splines. Annals of Statistics 19, 1-67.

    Examples
    --------
    >>> from sklearn_aipw.datasets import make_friedman
    >>> make_friedman(random_state=0).X.shape
    (1000, 10)
    """
    rng = np.random.default_rng(random_state)
    X = rng.random((n_samples, 10))
    ripple = np.sin(np.pi * X[:, 0] * X[:, 1])
    dip = (X[:, 2] - 0.5) ** 2
    regression = 10 * ripple + 20 * dip + 10 * X[:, 3] + 5 * X[:, 4]
    probability = expit(1.8 - 1.5 * ripple - 6 * dip - X[:, 3])
    # Over the unit square, sin(pi u v) integrates to (gamma + log(pi) - Ci(pi)) / pi.
    _, cosine_integral = sici(np.pi)
    mean_ripple = (np.euler_gamma + np.log(np.pi) - cosine_integral) / np.pi
    # The dip's mean is a uniform variable's variance, 1/12; each line's is half its slope.
    mean = 10 * mean_ripple + 20 / 12 + (10 + 5) / 2
    y = rng.normal(regression)
    return _hide_outcomes(rng, X, y, mean=mean, regression=regression, probability=probability)


def make_sparse(n_samples: int = 500, *, n_features: int = 100, random_state: Seed = None) -> Study:
    """Draw many correlated covariates whose linear effects fade quickly.

    Parameters
    ----------
    n_samples : int, default=500
        The number of rows.
    n_features : int, default=100
        The number of covariates.
    random_state : int, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    Study
        The sample and its truth.

    Examples
    --------
    >>> from sklearn_aipw.datasets import make_sparse
    >>> make_sparse(random_state=0).X.shape
    (500, 100)
    """
    rng = np.random.default_rng(random_state)
    # The columns are an autoregression, X[j] = correlation X[j - 1] + shock[j], of variance one.
    correlation = 0.5
    shocks = rng.standard_normal((n_samples, n_features))
    shocks[:, 1:] *= np.sqrt(1 - correlation**2)
    X = lfilter([1], [1, -correlation], shocks)
    effects = np.arange(1.0, n_features + 1) ** -2  # 1, 1/4, 1/9, ...
    signal = X @ effects
    regression = 1.5 * signal
    probability = expit(0.5 + 0.8 * signal)
    y = rng.normal(regression)
    return _hide_outcomes(rng, X, y, mean=0, regression=regression, probability=probability)


def make_thresholds(n_samples: int = 2000, *, random_state: Seed = None) -> Study:
    """Draw a study driven by cut-offs, in combinations of two and three.

    Parameters
    ----------
    n_samples : int, default=2000
        The number of rows.
    random_state : int, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    Study
        The sample and its truth.

    Examples
    --------
    >>> from sklearn_aipw.datasets import make_thresholds
    >>> make_thresholds(random_state=0).X.shape
    (2000, 8)
    """
    rng = np.random.default_rng(random_state)
    cut_off = 0.5
    share_flagged = 0.4
    measurements = rng.standard_normal((n_samples, 5))
    flags = rng.random((n_samples, 3)) < share_flagged
    X = np.hstack([measurements, flags])

    high = measurements[:, 0] > cut_off
    positive = measurements[:, 1] > 0
    flagged = flags[:, 0]
    first_rule = high & positive
    second_rule = flagged & ~positive
    third_rule = high & flagged
    third_rule_acts = third_rule & (measurements[:, 2] > 0)
    regression = 3.0 * first_rule + 2.0 * second_rule + 2.0 * third_rule_acts
    probability = 0.8 - 0.45 * first_rule - 0.3 * second_rule - 0.15 * third_rule

    # The conditions are independent, and each sign holds for half of the rows.
    share_high = ndtr(-cut_off)
    share_first = share_high / 2
    share_second = share_flagged / 2
    share_third_acts = share_high * share_flagged / 2
    mean = 3 * share_first + 2 * share_second + 2 * share_third_acts
    y = rng.normal(regression)
    return _hide_outcomes(rng, X, y, mean=mean, regression=regression, probability=probability)


def make_specimens(n_people: int = 200, *, random_state: Seed = None) -> Study:
    """Draw several specimens from each person.

    Four covariates are fixed for a person, so a flexible learner can recognise people by them;
    the fifth changes with the specimen. The number of specimens is unrelated to the outcome.

    Parameters
    ----------
    n_people : int, default=200
        The number of people.
    random_state : int, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    Study
        The sample and its truth.

    Examples
    --------
    >>> from sklearn_aipw.datasets import make_specimens
    >>> len(set(make_specimens(random_state=0).groups))
    200
    """
    rng = np.random.default_rng(random_state)
    sizes = 1 + rng.negative_binomial(2, 0.3, n_people)  # 5.7 on average, with a long tail
    groups = np.repeat(np.arange(n_people), sizes)
    baseline = rng.standard_normal((n_people, 4))[groups]
    X = np.column_stack([baseline, rng.standard_normal(len(groups))])
    regression = X[:, 0] + 0.5 * X[:, 1] ** 2 + np.sin(X[:, 4])
    probability = 0.1 + 0.85 * expit(1 - X[:, 0] - 0.4 * X[:, 1] ** 2 + 0.5 * X[:, 4])
    mean = 0.5  # from the square; the line and the sine average zero
    person_effect = rng.standard_normal(n_people)
    y = rng.normal(regression + person_effect[groups], scale=0.5)
    return _hide_outcomes(
        rng, X, y, mean=mean, regression=regression, probability=probability, groups=groups
    )


def make_few_people(n_people: int = 20, *, random_state: Seed = None) -> Study:
    """Draw the study of :func:`make_specimens` with a handful of people.

    Parameters
    ----------
    n_people : int, default=20
        The number of people.
    random_state : int, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    Study
        The sample and its truth.

    Examples
    --------
    >>> from sklearn_aipw.datasets import make_few_people
    >>> len(set(make_few_people(random_state=0).groups))
    20
    """
    return make_specimens(n_people, random_state=random_state)


def make_informative_sizes(n_people: int = 300, *, random_state: Seed = None) -> Study:
    """Draw people whose number of specimens predicts their outcome and its observation.

    People with more specimens have higher outcomes and are assayed less often, so the mean over
    people is below the mean over rows. The number is not a column of `X`; the true nuisance
    functions condition on it too.

    Parameters
    ----------
    n_people : int, default=300
        The number of people.
    random_state : int, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    Study
        The sample and its truth.

    Examples
    --------
    >>> from sklearn_aipw.datasets import make_informative_sizes
    >>> len(set(make_informative_sizes(random_state=0).groups))
    300
    """
    rng = np.random.default_rng(random_state)
    possible_sizes = np.arange(1, 11)
    sizes = rng.choice(possible_sizes, n_people)
    groups = np.repeat(np.arange(n_people), sizes)
    baseline = rng.standard_normal((n_people, 2))[groups]
    X = np.column_stack([baseline, rng.standard_normal(len(groups))])
    log_size = np.log(sizes)[groups]
    regression = log_size + 0.7 * X[:, 0] + 0.5 * X[:, 2]
    probability = expit(2 - 1.2 * log_size - 0.4 * X[:, 0])
    mean = np.log(possible_sizes).mean()  # over people, among whom each size is equally likely
    person_effect = rng.normal(0, 0.5, n_people)
    y = rng.normal(regression + person_effect[groups], scale=0.7)
    return _hide_outcomes(
        rng, X, y, mean=mean, regression=regression, probability=probability, groups=groups
    )


def make_rare_event(n_samples: int = 1000, *, random_state: Seed = None) -> Study:
    """Draw a 0/1 outcome with a rate of 3%, highest where it is least observed.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of rows.
    random_state : int, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    Study
        The sample and its truth.

    Examples
    --------
    >>> from sklearn_aipw.datasets import make_rare_event
    >>> make_rare_event(random_state=0).X.shape
    (1000, 5)
    """
    rng = np.random.default_rng(random_state)
    X = rng.standard_normal((n_samples, 5))
    regression = ndtr(0.6 * X[:, 0] + 0.4 * X[:, 1] - 2.3)
    probability = expit(0.7 - 0.6 * X[:, 0] + 0.3 * X[:, 2])
    # For a normal Z with mean m and variance v, E[Phi(Z)] = Phi(m / sqrt(1 + v)).
    mean = ndtr(-2.3 / np.sqrt(1 + 0.6**2 + 0.4**2))
    y = rng.binomial(1, regression)
    return _hide_outcomes(rng, X, y, mean=mean, regression=regression, probability=probability)


def make_costs(n_samples: int = 1000, *, random_state: Seed = None) -> Study:
    """Draw a positive outcome with a long right tail, largest where it is least observed.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of rows.
    random_state : int, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    Study
        The sample and its truth.

    Examples
    --------
    >>> from sklearn_aipw.datasets import make_costs
    >>> make_costs(random_state=0).X.shape
    (1000, 5)
    """
    rng = np.random.default_rng(random_state)
    X = rng.standard_normal((n_samples, 5))
    regression = np.exp(0.6 * X[:, 0] + 0.4 * X[:, 1])
    probability = expit(0.5 - 0.7 * X[:, 0] + 0.3 * X[:, 2])
    # For a normal Z with mean zero and variance v, E[exp(Z)] = exp(v / 2).
    mean = np.exp((0.6**2 + 0.4**2) / 2)
    shape = 2  # the standard deviation is the regression over sqrt(2)
    y = rng.gamma(shape, scale=regression / shape)
    return _hide_outcomes(rng, X, y, mean=mean, regression=regression, probability=probability)


def make_few_labels(n_samples: int = 20_000, *, random_state: Seed = None) -> Study:
    """Draw a large study in which 0.6% of the outcomes are observed.

    Parameters
    ----------
    n_samples : int, default=20000
        The number of rows.
    random_state : int, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    Study
        The sample and its truth.

    Examples
    --------
    >>> from sklearn_aipw.datasets import make_few_labels
    >>> make_few_labels(random_state=0).X.shape
    (20000, 3)
    """
    rng = np.random.default_rng(random_state)
    X = rng.standard_normal((n_samples, 3))
    regression = X[:, 0] + 0.5 * np.tanh(X[:, 1])
    probability = 0.012 * expit(0.8 * X[:, 0])  # by symmetry, the logistic part averages 1/2
    y = rng.normal(regression, scale=0.7)
    return _hide_outcomes(rng, X, y, mean=0, regression=regression, probability=probability)


#: Every generator by name; each can be called as ``generator(random_state=seed)``.
SCENARIOS: dict[str, Callable[..., Study]] = {
    "quadratic": make_quadratic,
    "kang_schafer": make_kang_schafer,
    "kang_schafer_reversed": make_kang_schafer_reversed,
    "friedman": make_friedman,
    "sparse": make_sparse,
    "thresholds": make_thresholds,
    "specimens": make_specimens,
    "few_people": make_few_people,
    "informative_sizes": make_informative_sizes,
    "rare_event": make_rare_event,
    "costs": make_costs,
    "few_labels": make_few_labels,
}
