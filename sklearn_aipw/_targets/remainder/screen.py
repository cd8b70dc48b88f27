"""Look for the product bias in one outcome's held-out residuals."""

import numpy as np
from scipy.special import ndtri

from sklearn_aipw._data.ranks import rank_numbers
from sklearn_aipw._stats.remainder.grid import Division, Grid, RankedColumn
from sklearn_aipw._stats.remainder.pairs import PairStatistic, Residuals
from sklearn_aipw._stats.remainder.search import Search
from sklearn_aipw._targets.nuisances import Nuisances

_FALSE_ALARMS = 0.1  # of each of the three tests that call for a correction
_MANY_LEVELS = 32  # past which the default learners shrink a category's effects by design
# In standard errors. One division shows only a part of the bias, so this is small.
_NEGLIGIBLE = 0.1
_EQUAL_WEIGHTS = 1e-9  # weights that differ by less do so through rounding


def weight_column(weight: np.ndarray) -> list[RankedColumn]:
    """Uneven weights are one more column: they may bear on the outcome and on its observation."""
    if np.ptp(weight) < _EQUAL_WEIGHTS:
        return []
    return [rank_numbers("the weights", weight)]


def screen(
    grid: Grid, nuisances: Nuisances, rows: np.ndarray, weight: np.ndarray, hand: np.ndarray
) -> Search:
    """The pair statistics of the given rows, which are the grid's, averaged over the repeats."""
    residuals = Residuals.of(
        y=nuisances.y[rows],
        observed=nuisances.observed[rows],
        prediction=nuisances.prediction[:, rows].mean(axis=0),
        inverse=nuisances.inverse[:, rows].mean(axis=0),
        weight=weight[rows],
        hand=hand[rows],
    )
    return Search(grid, residuals)


def clear_divisions(search: Search, false_alarms: float) -> list[PairStatistic]:
    """The statistics that stand out, by Bonferroni's correction."""
    critical = _critical_z(false_alarms / 2, search)
    return [statistic for statistic in search.statistics.values() if abs(statistic.z) > critical]


def calls_for_correction(search: Search, standard_error: float) -> bool:
    """Whether some division gives grounds for suspicion, and cannot rule out a bias that matters.

    A bias of two standard errors often fails to show in any one pair statistic. So it is grounds
    enough that either learner misses something there, or that it is a category of many levels.
    Without any grounds, a correction would only add noise.
    """
    two_sided = _critical_z(_FALSE_ALARMS / 2, search)
    one_sided = _critical_z(_FALSE_ALARMS, search)
    for division, statistic in search.statistics.items():
        is_suspect = (
            abs(statistic.z) > two_sided
            or max(statistic.outcome_z, statistic.observation_z) > one_sided
            or _has_many_levels(search.grid, division)
        )
        if is_suspect and statistic.largest_plausible_bias > _NEGLIGIBLE * standard_error:
            return True
    return False


def _critical_z(tail: float, search: Search) -> float:
    return -ndtri(tail / max(len(search.statistics), 1))


def _has_many_levels(grid: Grid, division: Division) -> bool:
    if len(division) > 1 or grid.columns[division[0].column].is_ordered:
        return False
    return int(np.count_nonzero(np.bincount(grid.cells(division)))) > _MANY_LEVELS
