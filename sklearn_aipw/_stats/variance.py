"""The one variance routine: from columns of contributions to means with their uncertainty.

Every result comes through `weighted_means`, so none can forget the people, the weights, the strata
or the repeats. With contributions ``D``, averaged over the repeats, and weights ``w``::

    estimate = sum(w D) / sum(w)
    U        = inflation * sum(w (D - estimate)) / sum(w), the top sum being over one unit's rows
    variance = sum(U**2) - what the strata explain + var(the repeats' estimates) / n_repeats

References
----------
Binder (1983). On the variances of asymptotically normal estimators from complex surveys.
International Statistical Review 51, 279-292.

Chernozhukov and others (2018). Double/debiased machine learning for treatment and structural
parameters. The Econometrics Journal 21, C1-C68.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from sklearn_aipw._stats.cells import Cells
from sklearn_aipw._stats.degrees import degrees_of_combination, degrees_of_means
from sklearn_aipw._stats.on_demand import Arrays, OnDemand
from sklearn_aipw._stats.scaling import unit_for
from sklearn_aipw._stats.scores import Scores, strips


@dataclass(frozen=True)
class Estimates:
    """Results with their scores. One that cannot be estimated is NaN, and leaves the rest alone."""

    estimate: np.ndarray  # by result
    repeat_scores: np.ndarray  # repeat, result: their squares sum to the variance due to the split
    degrees_of_freedom: np.ndarray  # by result; NaN where there is no variance either
    scores: Scores
    cells: Cells
    are_means: bool = True  # of the cells' subgroups in turn, and not functions of such means

    @cached_property
    def standard_error(self) -> np.ndarray:
        """It is summed in a unit of its own size, so it exists where its square does not."""
        sums = self.scores.power_sums
        unit = unit_for(np.maximum(sums.scale, np.abs(self.repeat_scores).max(axis=0)))
        variance = sums.squares * (sums.scale / unit) ** 2
        variance += np.sum((self.repeat_scores / unit) ** 2, axis=0)
        if self._split_by_strata:
            between = self._split_by_strata[0].power_sums
            variance = np.maximum(variance - between.squares * (between.scale / unit) ** 2, 0)
        return np.where(np.isnan(self.degrees_of_freedom), np.nan, unit * np.sqrt(variance))

    @property
    def variance(self) -> np.ndarray:
        return self.standard_error**2

    @property
    def covariance(self) -> np.ndarray:
        return self._covariance(np.ones(len(self.estimate)))

    @property
    def correlation(self) -> np.ndarray:
        """A result that does not vary has 0 throughout, on the diagonal too."""
        varies = self.standard_error > 0
        return self._covariance(np.where(varies, self.standard_error, np.inf))

    def _covariance(self, divisor: np.ndarray) -> np.ndarray:
        """Of the results, each over its divisor."""
        n_results = len(divisor)
        covariance = np.empty((n_results, n_results))
        repeats = self.repeat_scores / divisor
        for rows in strips(n_results):
            covariance[rows] = repeats[:, rows].T @ repeats
        for rows, products in self.scores.cross_products(divisor):
            covariance[rows] += products
        if self._split_by_strata:
            between, _ = self._split_by_strata
            for rows, products in between.cross_products(divisor):
                covariance[rows] -= products
        unknown = np.isnan(self.degrees_of_freedom)
        covariance[unknown, :] = np.nan
        covariance[:, unknown] = np.nan
        return covariance

    @property
    def skewness(self) -> np.ndarray:
        """``sum(U**3) / sum(U**2)**1.5``, within any strata: the skewness of the estimate."""
        scores = self.scores
        if self._split_by_strata:
            _, scores = self._split_by_strata
        sums = scores.power_sums
        return sums.cubes / np.where(sums.squares > 0, sums.squares, 1) ** 1.5

    @cached_property
    def _split_by_strata(self) -> tuple[Scores, Scores] | None:
        stratum = self.cells.design.stratum
        if stratum is None:
            return None
        return self.scores.split_by(stratum)

    def unit_scores(self, result: int) -> np.ndarray:
        """By unit: the scores of one result."""
        only_this = np.zeros(len(self.estimate))
        only_this[result] = 1
        return self.scores.of_combination(only_this)

    def without(self, unknown: np.ndarray) -> "Estimates":
        """The same, with NaN for the marked results."""
        return replace(
            self,
            estimate=np.where(unknown, np.nan, self.estimate),
            degrees_of_freedom=np.where(unknown, np.nan, self.degrees_of_freedom),
        )

    def linearised(self, estimate: np.ndarray, jacobian: np.ndarray) -> "Estimates":
        """Functions of these results, given their values and their slopes by function and result.

        This is the delta method: the new scores are the old ones times the slopes.
        """
        return Estimates(
            estimate=estimate,
            repeat_scores=self.repeat_scores @ jacobian.T,
            degrees_of_freedom=np.array([self._degrees_of(slopes) for slopes in jacobian]),
            scores=self.scores.combine(jacobian),
            cells=self.cells,
            are_means=False,
        )

    def _degrees_of(self, slopes: np.ndarray) -> float:
        terms = np.flatnonzero(slopes)
        fewest = float(self.degrees_of_freedom[terms].min(initial=np.inf))
        if len(terms) < 2 or np.isnan(fewest) or not self.are_means:
            return fewest
        subgroups = terms % self.cells.n_subgroups
        relative = slopes[terms] / np.abs(slopes[terms]).max()  # their fourth powers are taken
        return float(degrees_of_combination(self.cells, subgroups, relative))


def weighted_means(columns: Arrays, cells: Cells, mixing: np.ndarray | None = None) -> Estimates:
    """The weighted mean of each column in each subgroup.

    Parameters
    ----------
    columns : list of ndarray of shape (n_repeats, n_rows)
        The contributions.
    cells : Cells
        The design and the subgroups.
    mixing : ndarray of shape (n_mixtures, n_base), default=None
        Take the columns `n_base` at a time, and give the means of these weighted sums of them.

    Returns
    -------
    Estimates
        In order of column, or of panel and mixture, and then of subgroup.
    """
    if mixing is None:
        mixing = np.ones((1, 1))
    n_mixtures, n_base = mixing.shape
    n_panels = len(columns) // n_base

    of_columns = np.stack([_means(column, cells) for column in columns], axis=1)
    n_repeats = len(of_columns)
    of_panels = of_columns.reshape(n_repeats, n_panels, n_base, cells.n_subgroups)
    by_repeat = (mixing @ of_panels).reshape(n_repeats, -1)
    estimate = by_repeat.mean(axis=0)

    panels = OnDemand(partial(_panel_of_scores, columns, n_base, cells), n_panels)
    return Estimates(
        estimate=estimate,
        repeat_scores=(by_repeat - estimate) / np.sqrt(max(n_repeats * (n_repeats - 1), 1)),
        degrees_of_freedom=np.tile(degrees_of_means(cells), n_panels * n_mixtures),
        scores=Scores(panels, mixing, cells.blocks),
        cells=cells,
    )


def _means(column: np.ndarray, cells: Cells) -> np.ndarray:
    """By repeat and subgroup."""
    origin = _origin(column, cells)
    by_row = cells.by_row(origin)
    return origin + np.array([cells.mean(repeat - by_row) for repeat in column])


def _panel_of_scores(columns: Arrays, n_base: int, cells: Cells, panel: int) -> np.ndarray:
    """By base column and cell."""
    first = panel * n_base
    return np.array([_scores(columns[first + k], cells) for k in range(n_base)])


def _scores(column: np.ndarray, cells: Cells) -> np.ndarray:
    """By cell: its part of the mean, less the part that it would supply if it were average."""
    averaged = np.mean(column - cells.by_row(_origin(column, cells)), axis=0)
    parts = cells.shares_of(averaged)
    means = cells.blocks.total(parts)
    centred = parts - cells.share * cells.blocks.spread(means)
    return centred * cells.inflation


def _origin(column: np.ndarray, cells: Cells) -> np.ndarray:
    """By subgroup: one of its values.

    Sums are taken from there, which keeps the digits of a far-off outcome, and gives a constant
    subgroup its very value with no variance.
    """
    return column[0, cells.typical_row]
