"""Several pairs of learners side by side."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from sklearn_aipw._crossfit.listening import listening, pass_on
from sklearn_aipw._estimators.lookup import diagnostics_of
from sklearn_aipw._estimators.mean import AIPWMeanEstimator
from sklearn_aipw._results.tables import Table, estimate_cells

_LOSSES = ("outcome_loss", "reweighted_outcome_loss", "observation_loss")
_HEADER = ("learners", "estimate", "std. error", "95% interval", "MSE", "reweighted", "log loss")
_NOT_NUMBERS = ("learners", "outcome", "estimator")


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
        return Table([self._cells(row) for row in range(len(self["learners"]))], _HEADER)

    def _cells(self, row: int) -> list[str]:
        name = str(self["learners"][row])
        if len(set(self["outcome"])) > 1:
            name += f", {self['outcome'][row]}"
        numbers = [self[column][row] for column in ("estimate", "standard_error", "low", "high")]
        losses = [f"{self[column][row]:.4g}" for column in _LOSSES]
        return [name, *estimate_cells(*numbers), *losses]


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
    if (
        not isinstance(learners, Mapping)
        or not learners
        or not all(map(_is_pair, learners.values()))
    ):
        raise TypeError("learners must be a dict from names to (outcome_model, observation_model).")
    template = AIPWMeanEstimator() if estimator is None else clone(estimator)
    if random_state is not None:
        template.set_params(random_state=random_state)
    if template.random_state is None:
        template.set_params(random_state=int(np.random.default_rng().integers(2**31)))

    rows: list[dict[str, Any]] = []
    for name, (outcome_model, observation_model) in learners.items():
        aipw = clone(template).set_params(
            outcome_model=outcome_model, observation_model=observation_model
        )
        with listening() as heard:
            aipw.fit(X, y, **fit_params)
        pass_on(heard, prefix=f"With learners {name!r}: ")
        rows += _rows(name, aipw)

    comparison = Comparison()
    for column in rows[0]:
        values = [row[column] for row in rows]
        comparison[column] = values if column in _NOT_NUMBERS else np.array(values)
    return comparison


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2


def _rows(name: Any, aipw: AIPWMeanEstimator) -> Iterator[dict[str, Any]]:
    """One for each outcome."""
    means = aipw.means()
    low, high = means.confidence_interval()
    for position, outcome in enumerate(means.labels):
        diagnostics = diagnostics_of(aipw, outcome)
        yield {
            "learners": name,
            "outcome": outcome,
            "estimate": means.estimate[position],
            "standard_error": means.standard_error[position],
            "low": low[position],
            "high": high[position],
            "outcome_loss": diagnostics.outcome_loss,
            "reweighted_outcome_loss": diagnostics.reweighted_outcome_loss,
            "observation_loss": diagnostics.observation_loss,
            "effective_sample_size": diagnostics.effective_sample_size,
            "estimator": aipw,
        }
