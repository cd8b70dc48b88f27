"""The log of the weight, as one more covariate for the default learners.

A weighted mean is doubly robust only if the learners can tell how the weight bears on the outcome
and on its observation. The column is added after any preprocessing, which does not expect it.
"""

from typing import Any

import numpy as np

from sklearn_aipw._crossfit.nesting import preprocessed
from sklearn_aipw._data.covariates import with_column

# Weights that agree to this many digits differ only by rounding, which must not become a signal.
_DIGITS = 9


def scale_of(weight: np.ndarray) -> float | None:
    """The training weight that the others are measured against, or None if they are all equal."""
    largest = weight.max()
    if weight.min() < largest * (1 - 10.0**-_DIGITS):
        return largest
    return None


def with_weight(X: Any, weight: np.ndarray, scale: float | None) -> Any:
    """Add the column, if there is a scale. It is missing where the weight is zero."""
    if scale is None:
        return X
    relative = np.where(weight > 0, weight / scale, np.nan)
    return with_column(X, "log_weight", np.log(relative).round(_DIGITS))


def final_step_input(model: Any, X: Any, weight: np.ndarray, scale: float) -> Any:
    """New rows, as the last step of a fitted model expects them."""
    return with_weight(preprocessed(model, X), weight, scale)
