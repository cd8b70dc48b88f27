"""Predicted probabilities of observation against the shares that were observed."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from sklearn_aipw._estimators.lookup import diagnostics_of
from sklearn_aipw._estimators.mean import AIPWMeanEstimator
from sklearn_aipw.plots._common import BLUE, GUIDE, axes


class CalibrationDisplay:
    """The share observed in each decile of held-out probability. It should follow the diagonal.

    Parameters
    ----------
    predicted, observed : ndarray
        Each bin's mean probability, and its share of observed rows.
    standard_error : ndarray
        Of each observed share, allowing for weights and people. Bars reach two each way.

    Attributes
    ----------
    errorbar_ : matplotlib ErrorbarContainer
        The points and their bars.
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure that holds them.

    Examples
    --------
    >>> from sklearn_aipw import AIPWMeanEstimator
    >>> from sklearn_aipw.datasets import make_costs
    >>> from sklearn_aipw.plots import CalibrationDisplay
    >>> study = make_costs(random_state=0)
    >>> aipw = AIPWMeanEstimator(random_state=0).fit(study.X, study.y)
    >>> display = CalibrationDisplay.from_estimator(aipw)
    >>> len(display.predicted)
    10
    """

    def __init__(
        self, predicted: np.ndarray, observed: np.ndarray, standard_error: np.ndarray
    ) -> None:
        self.predicted = predicted
        self.observed = observed
        self.standard_error = standard_error

    @classmethod
    def from_estimator(
        cls, estimator: AIPWMeanEstimator, *, outcome: Hashable = None, ax: Any = None
    ) -> Self:
        """Draw the calibration of a fit's observation model.

        Parameters
        ----------
        estimator : AIPWMeanEstimator
            A fitted estimator.
        outcome : label, default=None
            Which outcome, if there are several.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        CalibrationDisplay
            The drawn display.
        """
        bins = diagnostics_of(estimator, outcome).calibration
        return cls(bins["predicted"], bins["observed"], bins["standard_error"]).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        CalibrationDisplay
            The drawn display.
        """
        self.ax_ = ax = axes(ax, (4.4, 4.2))
        self.figure_ = ax.figure
        room = [self.observed, 1 - self.observed]  # below and above: a share stays in [0, 1]
        margins = np.minimum(2 * self.standard_error, room).clip(0)
        self.errorbar_ = ax.errorbar(
            self.predicted, self.observed, margins, fmt="o", color=BLUE, markersize=5
        )
        ax.axline((self.predicted[0],) * 2, slope=1, label="Perfect calibration", **GUIDE)
        ends = [*ax.get_xlim(), *ax.get_ylim()]
        limits = (min(ends), max(ends))
        ax.set(xlim=limits, ylim=limits, xlabel="Predicted probability", ylabel="Share observed")
        ax.legend(frameon=False, loc="upper left")
        return self
