"""What each row contributes to a mean.

Throughout, ``R`` says whether the outcome ``Y`` was observed, ``m`` predicts ``Y`` and ``pi``
predicts ``R``. Where `observed` is false, the value of `y` is never used.
"""

import numpy as np

# Stands in for a floor of zero, so that an unobserved row with probability 0 gives 0 and not 0 / 0.
_TINY = 1e-300


def inverse_probability(observed: np.ndarray, probability: np.ndarray, floor: float) -> np.ndarray:
    """``R / max(pi, floor)``, which is zero on unobserved rows whatever their probability."""
    return observed / np.maximum(probability, max(floor, _TINY))


def residuals(y: np.ndarray, observed: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """``R (Y - m)``."""
    return np.where(observed, y - prediction, 0)


def contributions(
    y: np.ndarray, observed: np.ndarray, prediction: np.ndarray, inverse: np.ndarray
) -> np.ndarray:
    """``m + R (Y - m) / pi``, arranged to be exactly ``Y`` where ``pi`` is 1.

    References
    ----------
    Robins, Rotnitzky and Zhao (1994). Estimation of regression coefficients when some regressors
    are not always observed. Journal of the American Statistical Association 89, 846-866.
    """
    filled = np.where(observed, y, prediction)
    return filled + (inverse - 1) * (filled - prediction)


def bias_removed(inverse: np.ndarray, addition: np.ndarray) -> np.ndarray:
    """By row, over the repeats: how far an addition to ``m`` lowers the contribution."""
    return np.mean((inverse - 1) * addition, axis=0)


def change_under_log_odds_shift(
    y: np.ndarray,
    observed: np.ndarray,
    prediction: np.ndarray,
    inverse: np.ndarray,
    shift: float | np.ndarray,
    correction: float | np.ndarray = 0.0,
) -> np.ndarray:
    """The change in contributions when the log-odds of the unobserved 0/1 outcomes move by `shift`.

    The target is ``E[R Y + (1 - R) f(m)]`` with ``f(m) = expit(logit(m) + shift)``. Its influence
    function is ``R Y + (1 - R) f(m) + (R / pi - R) f'(m) (Y - m)``, whose last term cancels the
    first-order effect of an error in ``m``. With no shift, this is the ordinary contribution.
    A `correction` to ``m`` lowers it by ``(R / pi - 1) f'(m) correction``.

    References
    ----------
    Scharfstein, Rotnitzky and Robins (1999). Adjusting for nonignorable drop-out using
    semiparametric nonresponse models. Journal of the American Statistical Association 94,
    1096-1120.
    """
    risk = np.clip(prediction, 0, 1)
    odds_ratio = np.exp(shift)
    normaliser = (1 - risk) + risk * odds_ratio
    shifted_risk = risk * odds_ratio / normaliser  # f(m)
    slope = odds_ratio / normaliser**2  # f'(m)
    augmentation = (inverse - 1) * (y - prediction)
    change = np.where(observed, (slope - 1) * augmentation, shifted_risk - risk)
    return change - (slope - 1) * (inverse - 1) * correction
