"""The result object: labelled means with their joint uncertainty."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from sklearn_aipw._data.parameters import check_choice, check_confidence_level
from sklearn_aipw._results.contrasts import formula, read_terms
from sklearn_aipw._results.tables import Table, estimate_cells, label_text
from sklearn_aipw._stats.influence import Axis, Influence
from sklearn_aipw._stats.simultaneous import max_t_alpha, sidak_alpha

MOST_IN_COVARIANCE = 10_000  # which is 800 MB
_MOST_SIMULATED = 300  # past which simulating the largest statistic takes over a second
_MOST_SHOWN = 20


class Interval(NamedTuple):
    """The ends of a confidence interval: floats, or arrays with one entry for each mean."""

    low: Any
    high: Any


class Means:
    """Labelled means from one fit, with their joint uncertainty.

    Get one from `AIPWMeanEstimator.means`, `~AIPWMeanEstimator.sensitivity` or
    `~AIPWMeanEstimator.worst_case_bounds`. People, weights, clusters, strata and repeats are
    honoured throughout.

    Examples
    --------
    >>> from sklearn_aipw import AIPWMeanEstimator
    >>> from sklearn_aipw.datasets import load_nhefs
    >>> study = load_nhefs()
    >>> aipw = AIPWMeanEstimator(random_state=0).fit(study.data, study.target)
    >>> by_sex = aipw.means(by=["f" if female else "m" for female in study.data[:, 0]])
    >>> by_sex.labels
    ['f', 'm']
    >>> by_sex.contrast({"f": 1, "m": -1}).standard_error.round(1)
    array([0.4])
    """

    def __init__(self, influence: Influence) -> None:
        self._influence = influence
        self._labels = tuple(influence.labels)

    @property
    def labels(self) -> list[Hashable]:
        """One for each mean: an outcome, a shift or a subgroup.

        Where more than one of these varies, or `by` has several columns, each is a flat tuple in
        that order.
        """
        return list(self._labels)

    @property
    def label_names(self) -> list[str]:
        """What the labels, or their parts, stand for."""
        return self._influence.label_names

    @property
    def estimate(self) -> np.ndarray:
        """The means. NaN marks a subgroup with no observed outcome."""
        return self._influence.estimate.copy()

    @property
    def standard_error(self) -> np.ndarray:
        """Their standard errors. NaN marks a subgroup of one person or cluster too."""
        return self._influence.standard_error

    @property
    def degrees_of_freedom(self) -> np.ndarray:
        """Each mean's own degrees of freedom."""
        return self._influence.estimates.degrees_of_freedom.copy()

    @property
    def targeted(self) -> np.ndarray:
        """Whether each rests on a targeted (TMLE) estimate, as plain AIPW was out of range."""
        return np.full(len(self), self._influence.targeted)

    @property
    def at_bound(self) -> np.ndarray:
        """Whether each rests on a shift that was stopped at a worst-case bound."""
        return np.full(len(self), self._influence.at_bound)

    @property
    def covariance(self) -> np.ndarray:
        """The covariance matrix of the means. Each read computes a new one."""
        if len(self) > MOST_IN_COVARIANCE:
            raise ValueError(
                f"A covariance matrix of {len(self):,} means is past the limit of "
                f"{MOST_IN_COVARIANCE:,}. standard_error and contrast have no such limit."
            )
        return self._influence.estimates.covariance

    def __len__(self) -> int:
        return len(self._labels)

    def confidence_interval(
        self, confidence_level: float = 0.95, *, method: str = "auto", simultaneous: bool = False
    ) -> Interval:
        """Return an interval for each mean.

        Parameters
        ----------
        confidence_level : float, default=0.95
            Between 0 and 1.
        method : {"auto", "t"}, default="auto"
            ``"t"`` is symmetric. ``"auto"`` allows for skew, and stays in the outcome's range.
            A declared ``outcome_range`` cuts off both.
        simultaneous : bool, default=False
            Widen the intervals so that all hold together, using the means' correlation. Past 300
            means Šidák's slightly wider bound is used.

        Returns
        -------
        Interval
            A named tuple of two arrays, ``low`` and ``high``.
        """
        check_confidence_level(confidence_level)
        check_choice(method, "method", "auto", "t")
        alpha = 1 - confidence_level
        if simultaneous and len(self) > _MOST_SIMULATED:
            alpha = sidak_alpha(alpha, len(self))
        elif simultaneous:
            alpha = max_t_alpha(alpha, self._influence.estimates.correlation)
        return Interval(*self._influence.interval(alpha, method))

    def contrast(self, coefficients: Mapping[Any, float]) -> "Means":
        """Return a linear combination of these means, such as a difference.

        Parameters
        ----------
        coefficients : dict
            From label to coefficient, such as ``{"f": 1, "m": -1}``. Labels left out count as 0.

        Returns
        -------
        Means
            One mean, with its own standard error and degrees of freedom. The automatic interval of
            a contrast of proportions or rare counts is built from the intervals of its terms.
        """
        position = {label: k for k, label in enumerate(self.labels)}
        terms = read_terms(coefficients, self.labels)
        by_result = np.zeros((1, len(self)))
        for label, coefficient in terms.items():
            by_result[0, position[label]] = coefficient
        return Means(self._influence.combine(by_result, Axis("contrast", [formula(terms)])))

    def to_frame(
        self, confidence_level: float = 0.95, *, method: str = "auto", simultaneous: bool = False
    ) -> Any:
        """Return a pandas table with a row for each mean, indexed by label.

        Parameters
        ----------
        confidence_level, method, simultaneous
            As in `confidence_interval`.

        Returns
        -------
        pandas.DataFrame
            With columns estimate, standard_error, degrees_of_freedom, low and high.
        """
        import pandas as pd

        if len(self.label_names) > 1:
            index = pd.MultiIndex.from_tuples(self.labels, names=self.label_names)
        else:
            index = pd.Index(self.labels, name=self.label_names[0], tupleize_cols=False)
        low, high = self.confidence_interval(
            confidence_level, method=method, simultaneous=simultaneous
        )
        columns = {
            "estimate": self.estimate,
            "standard_error": self.standard_error,
            "degrees_of_freedom": self.degrees_of_freedom,
            "low": low,
            "high": high,
        }
        return pd.DataFrame(columns, index=index)

    def __repr__(self) -> str:
        return means_table(self).text()

    def _repr_html_(self) -> str:
        return means_table(self).html()


def means_table(means: Means, most: int = _MOST_SHOWN) -> Table:
    """The first few means, with their 95% intervals."""
    estimate = means.estimate
    error = means.standard_error
    degrees = means.degrees_of_freedom
    low, high = means.confidence_interval()
    notes = {"targeted": means.targeted, "at bound": means.at_bound}
    rows = []
    for k, label in enumerate(means.labels[:most]):
        name = label_text(label) + "".join(f" ({note})" for note in notes if notes[note][k])
        numbers = estimate_cells(estimate[k], error[k], low[k], high[k])
        rows.append([name, *numbers, f"{degrees[k]:,.1f}"])
    if len(means) > most:
        rows.append([f"and {len(means) - most:,} more", "", "", "", ""])
    header = [", ".join(means.label_names), "estimate", "std. error", "95% interval", "df"]
    return Table(rows, header)
