"""The result object: labelled means with their joint uncertainty."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sklearn_aipw._data.messages import listed
from sklearn_aipw._data.parameters import check_choice, check_confidence_level
from sklearn_aipw._results.tables import Table, estimate_cells
from sklearn_aipw._stats.intervals import Shape, auto_interval, max_t_alpha, sidak_alpha, t_interval
from sklearn_aipw._stats.variance import Estimates

MOST_IN_COVARIANCE = 10_000
_MOST_SIMULATED = 300


class Interval(NamedTuple):
    """The ends of a confidence interval: floats, or arrays with one entry for each mean."""

    low: Any
    high: Any


class Means:
    """Labelled means from one fit, with their joint uncertainty.

    Get one from `AIPWMeanEstimator.means`, `~AIPWMeanEstimator.sensitivity` or
    `~AIPWMeanEstimator.worst_case_bounds`. People, weights, clusters, strata and repeats are
    honoured throughout.

    Attributes
    ----------
    labels : list
        One for each mean: an outcome, a shift or a subgroup. Where more than one of these varies,
        a tuple of them in that order.
    label_names : list of str
        What the labels, or their parts, stand for.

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

    def __init__(
        self,
        estimates: Estimates,
        labels: list[Hashable],
        label_names: list[str],
        facts: dict[str, np.ndarray],
    ) -> None:
        self._estimates, self._facts = estimates, facts
        self.labels, self.label_names = labels, label_names

    @property
    def estimate(self) -> np.ndarray:
        """The means. NaN marks a subgroup with no observed outcome."""
        return self._estimates.estimate

    @property
    def standard_error(self) -> np.ndarray:
        """Their standard errors. NaN marks a subgroup of one person or cluster too."""
        return np.sqrt(self._estimates.variance)

    @property
    def degrees_of_freedom(self) -> np.ndarray:
        """Each mean's own degrees of freedom."""
        return self._estimates.degrees_of_freedom.copy()

    @cached_property
    def covariance(self) -> np.ndarray:
        """The covariance matrix of the means."""
        if len(self) > MOST_IN_COVARIANCE:
            raise ValueError(
                f"A covariance matrix of {len(self):,} means is past the limit of "
                f"{MOST_IN_COVARIANCE:,}. standard_error and contrast have no such limit."
            )
        return self._estimates.covariance

    def __len__(self) -> int:
        return len(self.labels)

    def confidence_interval(
        self, confidence_level: float = 0.95, *, method: str = "auto", simultaneous: bool = False
    ) -> Interval:
        """Return an interval for each mean.

        Parameters
        ----------
        confidence_level : float, default=0.95
            Between 0 and 1.
        method : {"auto", "t"}, default="auto"
            ``"t"`` is symmetric. ``"auto"`` allows for skew, and stays in range for a proportion.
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
            alpha = max_t_alpha(alpha, self.covariance)
        basics = self.estimate, self.standard_error, self.degrees_of_freedom, alpha
        if method == "t":
            return Interval(*t_interval(*basics))
        shape = Shape(self._estimates.skewness, **self._facts)
        return Interval(*auto_interval(*basics, shape))

    def contrast(self, coefficients: Mapping[Any, float]) -> "Means":
        """Return a linear combination of these means, such as a difference.

        Parameters
        ----------
        coefficients : dict
            From label to coefficient, such as ``{"f": 1, "m": -1}``. Labels left out count as 0.

        Returns
        -------
        Means
            One mean, with its own standard error and degrees of freedom.
        """
        terms = self._read_terms(coefficients)
        results = np.array([self._positions[label] for label in terms])
        estimates = self._estimates.contrast(results, np.array([*terms.values()], dtype=float))
        facts = {name: values[results].min(keepdims=True) for name, values in self._facts.items()}
        if [*terms.values()] != [1]:  # no longer a proportion
            facts["lowest"] = facts["highest"] = np.array([np.nan])
        return Means(estimates, [formula(terms)], ["contrast"], facts)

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
        columns = {
            n: getattr(self, n) for n in ("estimate", "standard_error", "degrees_of_freedom")
        }
        interval = self.confidence_interval(
            confidence_level, method=method, simultaneous=simultaneous
        )
        return pd.DataFrame(columns | interval._asdict(), index=index)

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()

    def _table(self, most: int = 20) -> Table:
        columns = self.estimate, self.standard_error, *self.confidence_interval()
        rows = [
            [label_text(label), *estimate_cells(*numbers), f"{degrees:,.1f}"]
            for label, degrees, *numbers in zip(
                self.labels[:most], self.degrees_of_freedom, *columns, strict=False
            )
        ]
        if len(self) > most:
            rows.append([f"and {len(self) - most:,} more", "", "", "", ""])
        header = [", ".join(self.label_names), "estimate", "std. error", "95% interval", "df"]
        return Table(rows, header)

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {label: position for position, label in enumerate(self.labels)}

    def _read_terms(self, coefficients: Mapping[Any, float]) -> dict[Any, float]:
        if not hasattr(coefficients, "items"):
            raise TypeError(
                f"A contrast is a dict from label to coefficient; got {coefficients!r}."
            )
        given = dict(coefficients.items())
        if unknown := [label for label in given if label not in self._positions]:
            raise ValueError(
                f"The contrast names {listed(unknown)}, but the labels are "
                f"{listed(self.labels, 10)}."
            )
        if not all(isinstance(c, Real) and np.isfinite(c) for c in given.values()) or not any(
            given.values()
        ):
            raise ValueError(f"A contrast needs finite coefficients, not all zero; got {given}.")
        return {label: c for label, c in given.items() if c}


def label_text(label: object) -> str:
    if isinstance(label, tuple):
        return ", ".join(map(label_text, label))
    return f"{label:.10g}" if isinstance(label, float) else str(label)


def formula(terms: Mapping[Any, float]) -> str:
    text = ""
    for label, c in terms.items():
        name = f"({label_text(label)})" if isinstance(label, tuple | Real) else label_text(label)
        text += (" - " if c < 0 else " + ") + (name if abs(c) == 1 else f"{abs(c):g} * {name}")
    return text.removeprefix(" + ").strip()
