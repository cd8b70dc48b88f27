"""The mean as a function of the shift in the unobserved outcomes."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np

from sklearn_aipw._estimators.lookup import find_outcome
from sklearn_aipw._estimators.mean import AIPWMeanEstimator
from sklearn_aipw._results.contrasts import formula
from sklearn_aipw._results.tipping import TippingPoint
from sklearn_aipw.plots._common import AS_TYPED, BLUE, GUIDE, ORANGE, axes


class SensitivityDisplay:
    """The estimate and its interval as the unobserved outcomes shift, with the tipping points.

    Parameters
    ----------
    shifts, estimate, low, high : ndarray
        The curve and its band, in order of shift.
    value : float, default=None
        A value that would change the conclusion.
    tipping_point : tuple of float, default=None
        The shifts at which the estimate, the low end and the high end reach it.
    xlabel, ylabel, band_label : str
        The titles of the axes, and the band's name in the legend.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The estimate.
    band_ : matplotlib PolyCollection
        Its interval.
    markers_ : list of matplotlib Line2D
        The tipping points that lie among the shifts.
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure that holds them.

    Examples
    --------
    >>> from sklearn_aipw import AIPWMeanEstimator
    >>> from sklearn_aipw.datasets import make_costs
    >>> from sklearn_aipw.plots import SensitivityDisplay
    >>> study = make_costs(random_state=0)
    >>> aipw = AIPWMeanEstimator(random_state=0).fit(study.X, study.y)
    >>> display = SensitivityDisplay.from_estimator(aipw, [-2, -1, 0, 1], value=1)
    >>> len(display.markers_)
    3
    """

    def __init__(
        self,
        shifts: np.ndarray,
        estimate: np.ndarray,
        low: np.ndarray,
        high: np.ndarray,
        *,
        value: float | None = None,
        tipping_point: TippingPoint | None = None,
        xlabel: str = "Shift in the unobserved outcomes",
        ylabel: str = "Mean",
        band_label: str = "Confidence interval",
    ) -> None:
        self.shifts = shifts
        self.estimate = estimate
        self.low = low
        self.high = high
        self.value = value
        self.tipping_point = tipping_point
        self.xlabel = xlabel
        self.ylabel = ylabel
        self.band_label = band_label

    @classmethod
    def from_estimator(
        cls,
        estimator: AIPWMeanEstimator,
        shifts: Any,
        *,
        value: float | None = None,
        scale: str = "outcome",
        outcome: Hashable = None,
        by: Any = None,
        contrast: Mapping[Any, float] | None = None,
        confidence_level: float = 0.95,
        ax: Any = None,
    ) -> Self:
        """Draw the sensitivity of a mean, or of a contrast.

        Parameters
        ----------
        estimator : AIPWMeanEstimator
            A fitted estimator.
        shifts : array-like of float
            Where to evaluate the curve, such as ``np.linspace(-5, 5, 41)``.
        value : float, default=None
            Mark the shifts at which the curve and its band reach this value.
        scale : {"outcome", "log-odds"}, default="outcome"
            The units of the shifts.
        outcome : label, default=None
            Which outcome, if there are several.
        by, contrast, confidence_level
            As in `~sklearn_aipw.AIPWMeanEstimator.tipping_point`. For one subgroup's curve, pass
            ``contrast={label: 1}``.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        SensitivityDisplay
            The drawn display.
        """
        if contrast is None:
            if by is not None:
                raise ValueError("With by, pass a contrast too: {label: 1} for one subgroup.")
            position = find_outcome(estimator, outcome)
            contrast = {estimator.means().labels[position]: 1}
        shifts = np.unique(shifts)
        points = _curve(estimator, shifts, scale, by, contrast, confidence_level)
        xlabel = "Shift in the unobserved outcomes"
        if scale == "log-odds":
            xlabel += " (log-odds)"
        tipping = None
        if value is not None:
            tipping = estimator.tipping_point(
                value, scale=scale, by=by, contrast=contrast, confidence_level=confidence_level
            )
        return cls(
            shifts,
            *points,
            value=value,
            tipping_point=tipping,
            xlabel=xlabel,
            ylabel=f"Mean of {formula(contrast)}",
            band_label=f"{100 * confidence_level:g}% interval",
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        SensitivityDisplay
            The drawn display.
        """
        self.ax_ = ax = axes(ax, (6, 4))
        self.figure_ = ax.figure
        (self.line_,) = ax.plot(self.shifts, self.estimate, color=BLUE, label="Estimate")
        self.band_ = ax.fill_between(
            self.shifts,
            self.low,
            self.high,
            color=BLUE,
            alpha=0.2,
            linewidth=0,
            label=self.band_label,
        )
        ax.axvline(0, label="Missing at random", **GUIDE)
        if self.value is not None:
            ax.axhline(self.value, color=ORANGE, linewidth=1, zorder=1)
        self.markers_ = []
        for shift, name, marker in zip(
            self.tipping_point or (), ("Estimate", "Low end", "High end"), "o^v", strict=False
        ):
            if self.shifts[0] <= shift <= self.shifts[-1]:
                label = f"{name} reaches {self.value:g} at {shift:.3g}"
                self.markers_ += ax.plot(shift, self.value, marker, color=ORANGE, label=label)
        ax.set_xlabel(self.xlabel, **AS_TYPED)
        ax.set_ylabel(self.ylabel, **AS_TYPED)
        ax.legend(frameon=False, fontsize="small")
        return self


def _curve(
    estimator: AIPWMeanEstimator,
    shifts: np.ndarray,
    scale: str,
    by: Any,
    contrast: Mapping[Any, float],
    confidence_level: float,
) -> np.ndarray:
    """The contrast's estimate, low end and high end at each shift."""
    unshifted = estimator.means(by)
    shifted = estimator.sensitivity(shifts, scale=scale, by=by)
    unshifted.contrast(contrast)  # refuses labels that are not there
    n_outcomes = len(estimator.means())
    positions = np.arange(len(shifted)).reshape(n_outcomes, len(shifts), -1)
    labels = shifted.labels
    points = []
    for k in range(len(shifts)):
        at_this_shift = [labels[position] for position in positions[:, k].flat]
        new_label = dict(zip(unshifted.labels, at_this_shift, strict=True))
        point = shifted.contrast({new_label[label]: c for label, c in contrast.items()})
        points.append([point.estimate, *point.confidence_interval(confidence_level)])
    return np.hstack(points)
