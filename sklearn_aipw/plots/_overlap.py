"""The probabilities of observed and missing rows, and the weights that they give."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from sklearn_aipw._estimators.lookup import nuisances_of
from sklearn_aipw._estimators.mean import AIPWMeanEstimator
from sklearn_aipw.plots._common import BLUE, GUIDE, ORANGE, axes

_N_EDGES = 41
_HEADROOM = 1.05  # the last bin ends this far past the largest value


class OverlapDisplay:
    """Observation probabilities among observed and missing rows, and the weights ``1 / pi``.

    Missing rows to the left of nearly all observed ones have no one to stand for them.

    Parameters
    ----------
    probability : ndarray
        Each row's held-out probability, before the floor.
    observed : ndarray of bool
        Whether each row's outcome was observed.
    floor : float, default=0
        The lower bound on the probabilities.

    Attributes
    ----------
    observed_, missing_, weights_ : matplotlib StepPatch
        The three histograms.
    ax_, weights_ax_ : matplotlib Axes
        The two panels.
    figure_ : matplotlib Figure
        The figure that holds them.

    Examples
    --------
    >>> from sklearn_aipw import AIPWMeanEstimator
    >>> from sklearn_aipw.datasets import make_costs
    >>> from sklearn_aipw.plots import OverlapDisplay
    >>> study = make_costs(random_state=0)
    >>> aipw = AIPWMeanEstimator(random_state=0).fit(study.X, study.y)
    >>> display = OverlapDisplay.from_estimator(aipw)
    >>> display.ax_.get_xlabel()
    'Probability of being observed'
    """

    def __init__(self, probability: np.ndarray, observed: np.ndarray, floor: float = 0) -> None:
        self.probability = probability
        self.observed = observed
        self.floor = floor

    @classmethod
    def from_estimator(
        cls, estimator: AIPWMeanEstimator, *, outcome: Hashable = None, ax: Any = None
    ) -> Self:
        """Draw the overlap and the weights of a fit.

        Parameters
        ----------
        estimator : AIPWMeanEstimator
            A fitted estimator.
        outcome : label, default=None
            Which outcome, if there are several.
        ax : two matplotlib Axes, default=None
            Where to draw. Given one, only the probabilities are drawn. None makes a new figure.

        Returns
        -------
        OverlapDisplay
            The drawn display.
        """
        nuisances = nuisances_of(estimator, outcome)
        probability = nuisances.probability.mean(axis=0)
        return cls(probability, nuisances.observed, nuisances.observation_model.task.floor).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : two matplotlib Axes, default=None
            Where to draw. Given one, only the probabilities are drawn. None makes a new figure.

        Returns
        -------
        OverlapDisplay
            The drawn display.
        """
        panels = np.ravel(axes(ax, (9, 3.6), n_panels=2))
        self.ax_ = panels[0]
        self.figure_ = self.ax_.figure
        self._plot_probabilities(self.ax_)
        self.weights_ax_ = None
        self.weights_ = None
        if len(panels) > 1:
            self.weights_ax_ = panels[1]
            self.weights_ = self._plot_weights(self.weights_ax_)
        return self

    def _percentages(self, rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
        counts, _ = np.histogram(np.minimum(self.probability[rows], 1), edges)
        return 100 * counts / max(rows.sum(), 1)

    def _plot_probabilities(self, ax: Any) -> None:
        edges = np.linspace(0, min(_HEADROOM * self.probability.max(), 1), _N_EDGES)
        observed = self._percentages(self.observed, edges)
        missing = self._percentages(~self.observed, edges)
        label = f"Observed ({self.observed.sum():,})"
        self.observed_ = ax.stairs(observed, edges, fill=True, color=BLUE, alpha=0.45, label=label)
        label = f"Missing ({np.sum(~self.observed):,})"
        self.missing_ = ax.stairs(missing, edges, color=ORANGE, linewidth=1.6, label=label)
        if self.floor:
            ax.axvline(self.floor, label="Floor", **GUIDE)
        ax.set(xlabel="Probability of being observed", ylabel="Percent of rows")
        ax.set_ylim(0, 1.3 * max(observed.max(), missing.max()))
        ax.legend(
            frameon=False,
            loc="upper center",
            ncols=3,
            columnspacing=1,
            handlelength=1.4,
            fontsize="small",
        )

    def _plot_weights(self, ax: Any) -> Any:
        weights = 1 / np.maximum(self.probability[self.observed], self.floor)
        counts, edges = np.histogram(weights, np.linspace(1, _HEADROOM * weights.max(), _N_EDGES))
        ax.set(xlabel="Weight, 1 / probability", ylabel="Observed rows", yscale="log")
        ax.set_ylim(0.5, 2 * counts.max())
        return ax.stairs(counts, edges, fill=True, color=BLUE)
