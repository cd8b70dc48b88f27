"""A forest plot of any means."""

from typing import Any, Self

import numpy as np

from sklearn_aipw._estimators.mean import AIPWMeanEstimator
from sklearn_aipw._results.means import Means
from sklearn_aipw._results.tables import label_text
from sklearn_aipw.plots._common import BLUE, axes, label_rows

_MOST_MEANS = 500


class ForestDisplay:
    """A row for each mean, with its confidence interval.

    Parameters
    ----------
    labels : list of str
        The names of the rows.
    estimate, low, high : ndarray
        The means and the ends of their intervals.
    xlabel : str, default="Mean"
        The title of the horizontal axis.

    Attributes
    ----------
    points_ : matplotlib Line2D
        The estimates.
    lines_ : matplotlib LineCollection
        The intervals.
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure that holds them.

    Examples
    --------
    >>> from sklearn_aipw import AIPWMeanEstimator
    >>> from sklearn_aipw.datasets import make_costs
    >>> from sklearn_aipw.plots import ForestDisplay
    >>> study = make_costs(random_state=0)
    >>> aipw = AIPWMeanEstimator(random_state=0).fit(study.X, study.y)
    >>> display = ForestDisplay.from_means(aipw.means(by=study.X[:, 0] > 0))
    >>> display.labels
    ['False', 'True']
    """

    def __init__(
        self,
        labels: list[str],
        estimate: np.ndarray,
        low: np.ndarray,
        high: np.ndarray,
        xlabel: str = "Mean",
    ) -> None:
        self.labels = labels
        self.estimate = estimate
        self.low = low
        self.high = high
        self.xlabel = xlabel

    @classmethod
    def from_means(
        cls,
        means: Means,
        *,
        confidence_level: float = 0.95,
        simultaneous: bool = False,
        ax: Any = None,
    ) -> Self:
        """Draw subgroups, outcomes, shifts, bounds or a contrast.

        Parameters
        ----------
        means : Means
            At most 500 means.
        confidence_level, simultaneous
            As in `~sklearn_aipw.Means.confidence_interval`.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        ForestDisplay
            The drawn display.
        """
        if len(means) > _MOST_MEANS:
            raise ValueError(
                f"A forest plot of {len(means):,} means is past the limit of {_MOST_MEANS}."
            )
        low, high = means.confidence_interval(confidence_level, simultaneous=simultaneous)
        kind = "simultaneous" if simultaneous else "confidence"
        xlabel = f"Estimate and {100 * confidence_level:g}% {kind} interval"
        return cls([*map(label_text, means.labels)], means.estimate, low, high, xlabel).plot(ax)

    @classmethod
    def from_estimator(
        cls, estimator: AIPWMeanEstimator, *, by: Any = None, **options: Any
    ) -> Self:
        """Draw ``estimator.means(by)``.

        Parameters
        ----------
        estimator : AIPWMeanEstimator
            A fitted estimator.
        by : array-like, default=None
            Each row's subgroup.
        **options : dict
            Passed to `from_means`.

        Returns
        -------
        ForestDisplay
            The drawn display.
        """
        return cls.from_means(estimator.means(by), **options)

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        ForestDisplay
            The drawn display.
        """
        self.ax_ = ax = axes(ax, (6, 1 + 0.3 * len(self.labels)))
        self.figure_ = ax.figure
        rows = np.arange(len(self.labels))
        self.lines_ = ax.hlines(rows, self.low, self.high, color=BLUE, linewidth=1.6)
        (self.points_,) = ax.plot(self.estimate, rows, "o", color=BLUE)
        label_rows(ax, self.labels)
        ax.grid(axis="x", color="0.9")
        ax.set(axisbelow=True, xlabel=self.xlabel)
        return self
