"""The bias that a correction is likely to leave. The two constants were set on real tables."""

import numpy as np

from sklearn_aipw._stats.cells import Cells
from sklearn_aipw._stats.design import Design
from sklearn_aipw._stats.variance import weighted_means

_TOO_FINE = 0.2  # as a share of the bias removed
_TOO_FAINT = 1.0  # in standard errors of the bias removed


def bias_left(
    removed: np.ndarray, prediction: np.ndarray, probability: np.ndarray, design: Design
) -> np.ndarray:
    """By row, as are the arguments: a value whose mean is the bias likely left.

    Structure finer than any cell leaves a bias on the same side as the one removed. Structure too
    faint to be found leaves one of the order of the correction's own noise. What the learners
    missed is as a rule related as what they found is, so that one is taken to be positive if the
    rows with high predictions are the likelier to be observed.
    """
    noise = weighted_means([removed[None]], Cells(design)).standard_error[0]
    covariance = design.mean((prediction - design.mean(prediction)) * probability)
    return _TOO_FINE * removed + _TOO_FAINT * noise * np.sign(covariance)
