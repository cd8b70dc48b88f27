"""Several pairs of learners side by side."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from sklearn_aipw._data.messages import warn
from sklearn_aipw._estimators.mean import AIPWMeanEstimator
from sklearn_aipw._results.tables import Table, estimate_cells

_DIAGNOSTICS = (
    "outcome_loss",
    "reweighted_outcome_loss",
    "observation_loss",
    "effective_sample_size",
)


class Comparison(dict):
    """A dict of columns, with a row for each pair and outcome, that prints as a table."""

    def to_frame(self) -> Any:
        """Return the columns as a pandas table."""
        import pandas as pd

        return pd.DataFrame(dict(self))

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()

    def _table(self) -> Table:
        several = len(set(self["outcome"])) > 1
        rows = [
            [
                f"{name}, {self['outcome'][i]}" if several else str(name),
                *estimate_cells(
                    *(self[c][i] for c in ("estimate", "standard_error", "low", "high"))
                ),
                *(f"{self[c][i]:.4g}" for c in _DIAGNOSTICS[:3]),
            ]
            for i, name in enumerate(self["learners"])
        ]
        header = [
            "learners",
            "estimate",
            "std. error",
            "95% interval",
            "MSE",
            "reweighted",
            "log loss",
        ]
        return Table(rows, header)


def compare_learners(
    learners: Mapping[Any, tuple[Any, Any]],
    X: Any,
    y: Any,
    *,
    estimator: AIPWMeanEstimator | None = None,
    random_state: Any = None,
    **fit_params: Any,
) -> Comparison:
    """Fit several pairs of learners on the same folds, and report them in the order given.

    Estimates that agree are reassuring. If you must choose, choose by held-out loss: picking by
    the estimate invalidates its interval.

    Parameters
    ----------
    learners : dict
        From a name to ``(outcome_model, observation_model)``. None means the default learner.
    X, y : array-like
        As in `AIPWMeanEstimator.fit`.
    estimator : AIPWMeanEstimator, default=None
        Supplies the other settings, such as ``cv``, ``n_repeats`` and ``n_jobs``.
    random_state : int, RandomState instance or None, default=None
        Fixes the folds, in place of the estimator's own seed. They are shared even without one.
    **fit_params : dict
        Passed to `AIPWMeanEstimator.fit`, such as ``groups``.

    Returns
    -------
    dict
        Columns ``learners``, ``outcome``, ``estimate``, ``standard_error``, ``low``, ``high``,
        ``outcome_loss``, ``reweighted_outcome_loss``, ``observation_loss``,
        ``effective_sample_size`` and the fitted ``estimator``. It prints as a table, and has
        ``to_frame()``.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn_aipw import compare_learners
    >>> from sklearn_aipw.datasets import load_nhefs
    >>> study = load_nhefs()
    >>> pairs = {"default": (None, None), "linear outcome": (LinearRegression(), None)}
    >>> compare_learners(pairs, study.data, study.target, random_state=0)["estimate"]
    array([2.5..., 2.5...])
    """
    pairs = learners.values() if isinstance(learners, Mapping) else ()
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise TypeError("learners must be a dict from names to (outcome_model, observation_model).")
    template = AIPWMeanEstimator() if estimator is None else clone(estimator)
    if random_state is not None:
        template.set_params(random_state=random_state)
    if template.random_state is None:
        template.set_params(random_state=int(np.random.default_rng().integers(2**31)))

    rows = []
    for name, (outcome_model, observation_model) in learners.items():
        aipw = clone(template).set_params(
            outcome_model=outcome_model, observation_model=observation_model
        )
        with warnings.catch_warnings(record=True, action="always") as caught:
            aipw.fit(X, y, **fit_params)
        for warning in caught:
            warn([f"With learners {name!r}: {warning.message}"], warning.category)
        rows += _rows(name, aipw)
    columns: dict[str, Any] = {column: [row[column] for row in rows] for column in rows[0]}
    labels = "learners", "outcome", "estimator"
    return Comparison({c: v if c in labels else np.array(v) for c, v in columns.items()})


def _rows(name: Any, aipw: AIPWMeanEstimator) -> list[dict[str, Any]]:
    means = aipw.means()
    numbers = {"estimate": means.estimate, "standard_error": means.standard_error}
    numbers |= means.confidence_interval()._asdict()
    return [
        {"learners": name, "outcome": outcome}
        | {column: values[j] for column, values in numbers.items()}
        | {column: getattr(aipw._report.diagnostics[j], column) for column in _DIAGNOSTICS}
        | {"estimator": aipw}
        for j, outcome in enumerate(means.labels)
    ]
