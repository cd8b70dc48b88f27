"""The interval of a linear combination, built from the intervals of its terms (MOVER).

A rare proportion's standard error is smallest just when its estimate is too low, and so misleads
about any contrast that it enters. Its interval does not. With ``d[i]`` the distance from term ``i``
to the end of its interval that lowers the sum, ``c`` the coefficients and ``r`` the correlations::

    low = estimate - sqrt(sum over i and j of c[i] d[i] r[i, j] c[j] d[j])

and likewise for the high end.

References
----------
Zou and Donner (2008). Construction of confidence limits about effect measures: a general approach.
Statistics in Medicine 27, 1693-1702.
"""

import numpy as np

from sklearn_aipw._stats.intervals import Ends
from sklearn_aipw._stats.variance import Estimates


def mover_margins(
    terms: Estimates, ends: Ends, one_valued: np.ndarray, coefficients: np.ndarray
) -> Ends:
    """By combination: how far its interval reaches below its estimate, and above.

    `coefficients` is by combination and term. A term with no events has no correlation to estimate,
    and counts as independent of the others.
    """
    low, high = ends
    below = terms.estimate - low
    above = high - terms.estimate
    lowering = np.where(coefficients > 0, below, above)
    raising = np.where(coefficients > 0, above, below)
    return (
        _margin(terms, one_valued, coefficients, lowering),
        _margin(terms, one_valued, coefficients, raising),
    )


def _margin(
    terms: Estimates, one_valued: np.ndarray, coefficients: np.ndarray, distance: np.ndarray
) -> np.ndarray:
    """The double sum is the variance of the terms, each rescaled to the standard error ``c d``."""
    reach = np.where(coefficients != 0, coefficients * distance, 0)
    varies = (terms.standard_error > 0) & ~one_valued
    slopes = reach / np.where(varies, terms.standard_error, np.inf)
    correlated = terms.linearised(np.zeros(len(slopes)), np.nan_to_num(slopes)).standard_error
    independent = np.hypot.reduce(np.where(varies, 0, np.abs(reach)), axis=1)
    return np.hypot(correlated, independent)
