"""How far the observed rows' covariates are from everyone's, before and after weighting."""

from collections.abc import Hashable, Iterator
from typing import Any, Self

import numpy as np

from sklearn_aipw._data.alignment import check_aligned_with
from sklearn_aipw._data.covariates import Covariate, read_covariates, sampled_covariates
from sklearn_aipw._estimators.lookup import nuisances_of
from sklearn_aipw._estimators.mean import AIPWMeanEstimator
from sklearn_aipw.plots._common import BLUE, GREY, GUIDE, ORANGE, axes, label_rows

_MOST_COLUMNS = 2_000
_MOST_LEVELS = 20
_TINY = 1e-300  # stands in for a total weight of zero


class BalanceDisplay:
    """Each covariate's mean among observed rows minus everyone's, in standard deviations.

    Weighting by ``1 / pi`` should bring the differences near zero. Guides mark 0.1 each way.

    Parameters
    ----------
    names : list of str
        The covariates, the commonest levels of categories, and flags for missing values.
    before, after : ndarray
        Their standardised differences without and with the weights.

    Attributes
    ----------
    before_, after_ : matplotlib Line2D
        The two sets of points.
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure that holds them.

    Examples
    --------
    >>> from sklearn_aipw import AIPWMeanEstimator
    >>> from sklearn_aipw.datasets import make_costs
    >>> from sklearn_aipw.plots import BalanceDisplay
    >>> study = make_costs(random_state=0)
    >>> aipw = AIPWMeanEstimator(random_state=0).fit(study.X, study.y)
    >>> display = BalanceDisplay.from_estimator(aipw, study.X)
    >>> display.names[0]
    'X[:, 0]'
    """

    def __init__(self, names: list[str], before: np.ndarray, after: np.ndarray) -> None:
        self.names = names
        self.before = before
        self.after = after

    @classmethod
    def from_estimator(
        cls,
        estimator: AIPWMeanEstimator,
        X: Any,
        *,
        outcome: Hashable = None,
        max_covariates: int = 20,
        ax: Any = None,
    ) -> Self:
        """Draw the balance of the least balanced covariates.

        Parameters
        ----------
        estimator : AIPWMeanEstimator
            A fitted estimator.
        X : array-like or data frame
            Up to 2,000 covariates of the rows that were fitted. They need not be those in the fit.
        outcome : label, default=None
            Which outcome, if there are several.
        max_covariates : int, default=20
            How many to show.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        BalanceDisplay
            The drawn display.
        """
        nuisances = nuisances_of(estimator, outcome)
        sample = estimator.crossfit_.sample
        X = read_covariates(X)
        if X.shape[0] != sample.n_rows or X.shape[-1] > _MOST_COLUMNS:
            raise ValueError(
                f"X needs the {sample.n_rows:,} rows that were fitted, and at most "
                f"{_MOST_COLUMNS:,} columns; its shape is {X.shape}."
            )
        check_aligned_with(sample.indexes, covariates=X)

        everyone = np.ones(sample.n_rows)
        weightings = np.array([everyone, nuisances.observed, nuisances.inverse.mean(axis=0)])
        weightings *= sample.design.weight
        names = []
        differences = []
        for column in sampled_covariates(X, np.arange(sample.n_rows), _MOST_COLUMNS):
            for name, values in _as_numbers(column):
                names.append(name)
                differences.append(_differences(values, weightings))

        table = np.reshape(differences, (-1, 2))  # covariate; before or after
        worst = np.argsort(-np.abs(table).max(axis=1), kind="stable")[:max_covariates]
        before, after = table[worst].T
        return cls([names[k] for k in worst], before, after).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        BalanceDisplay
            The drawn display.
        """
        self.ax_ = ax = axes(ax, (6.4, 1.4 + 0.27 * len(self.names)))
        self.figure_ = ax.figure
        rows = np.arange(len(self.names))
        ax.axvline(0, color=GREY, linewidth=0.8, zorder=1)
        for guide in (-0.1, 0.1):
            ax.axvline(guide, **GUIDE)
        ax.hlines(rows, self.before, self.after, color="0.8", zorder=1)
        (self.before_,) = ax.plot(
            self.before, rows, "s", color=ORANGE, mfc="white", label="Unweighted"
        )
        (self.after_,) = ax.plot(self.after, rows, "o", color=BLUE, label="Weighted")
        label_rows(ax, self.names)
        ax.set_xlabel("Observed minus everyone (standard deviations)")
        ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
        return self


def _as_numbers(column: Covariate) -> Iterator[tuple[str, np.ndarray]]:
    if column.missing.any():
        yield f"{column.name} is missing", 1.0 * column.missing
    if column.levels is None:
        yield column.name, np.where(column.missing, np.nan, column.values.astype(float))
        return
    counts = np.bincount(column.values[~column.missing])
    n_shown = 1 if len(counts) == 2 else _MOST_LEVELS  # of two levels, one mirrors the other
    for level in np.argsort(-counts, kind="stable")[:n_shown]:
        yield f"{column.name} = {column.levels[level]}", 1.0 * (column.values == level)


def _differences(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The means under the last two weightings minus the first's, in its standard deviations."""
    known = np.isfinite(values)
    totals = np.maximum(weights @ known, _TINY)
    values = np.where(known, values - values[np.argmax(known)], 0)
    everyone, *others = weights @ values / totals
    spread = np.sqrt(weights[0] @ (known * (values - everyone) ** 2) / totals[0])
    if spread == 0:
        return np.zeros(2)
    return (others - everyone) / spread
