"""The bias that a correction is likely to leave. The constants were set on real tables."""

from collections.abc import Sequence

import numpy as np

from sklearn_aipw._stats.cells import Cells
from sklearn_aipw._stats.design import Design
from sklearn_aipw._stats.remainder.components import Component
from sklearn_aipw._stats.remainder.grid import Grid
from sklearn_aipw._stats.variance import weighted_means

# As shares of the bias removed. More is left where the cells are bins, and not exact levels.
_LEFT_BY_CATEGORIES = 0.2
_LEFT_BY_NUMBERS = 0.3
_FAINT = 0.7  # in standard errors of the bias removed


def share_too_fine(grid: Grid, components: Sequence[Component]) -> float:
    """Structure finer than any cell leaves a bias on the same side as the one removed."""
    shares = []
    for component in components:
        is_number = [grid.columns[cut.column].is_ordered for cut in component.division]
        shares.append(np.where(is_number, _LEFT_BY_NUMBERS, _LEFT_BY_CATEGORIES).mean())
    return float(np.average(shares, weights=[abs(component.bias) for component in components]))


def too_faint(
    removed: np.ndarray, prediction: np.ndarray, probability: np.ndarray, design: Design
) -> float:
    """Structure too faint to be found leaves a bias of the order of the correction's own noise.

    What the learners missed is as a rule related as what they found is. So the bias is taken to be
    positive if the rows with high predictions are the likelier to be observed. Arrays are by row.
    """
    noise = np.sqrt(weighted_means([removed[None]], Cells(design)).variance[0])
    covariance = design.mean((prediction - design.mean(prediction)) * probability)
    return float(_FAINT * noise * np.sign(covariance))
