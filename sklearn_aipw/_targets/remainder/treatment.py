"""Check each outcome's mean for the product bias, or correct it, as `remainder` says."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklearn_aipw._crossfit.crossfit import Correction, CrossFit
from sklearn_aipw._data.covariates import take_rows
from sklearn_aipw._data.dealing import deal
from sklearn_aipw._data.ranks import rank_columns, rank_numbers
from sklearn_aipw._stats.cells import Cells
from sklearn_aipw._stats.contributions import bias_removed
from sklearn_aipw._stats.remainder.components import fit_components
from sklearn_aipw._stats.remainder.grid import Grid, RankedColumn
from sklearn_aipw._stats.remainder.pairs import N_HANDS
from sklearn_aipw._stats.remainder.search import Search, rows_to_search
from sklearn_aipw._stats.variance import weighted_means
from sklearn_aipw._targets.nuisances import Learners, Nuisances
from sklearn_aipw._targets.remainder.correction import (
    bias_by_column,
    learn_correction,
    seen_by,
)
from sklearn_aipw._targets.remainder.screen import (
    calls_for_correction,
    clear_divisions,
    screen,
    weight_column,
)

_FALSE_ALARMS = 0.02  # of the check, over all outcomes together
_MOST_CHECKED = 10  # divisions that the check shares the bias among
_MOST_BEYOND_ONE = 1.75  # their sum, as a multiple of the bias in the clearest alone
_NAMED_SHARE = 0.4  # a column is named if it carries this much, beside the one that carries most
_MOST_NAMED = 4
_PREDICTIONS = ("the predicted outcome", "the predicted probability")


@dataclass(frozen=True)
class Remainder:
    """What was found of one outcome's product bias, and what was done."""

    bias: float  # before any correction, in the outcome's units: 0 if none showed, NaN if ignored
    columns: tuple[str, ...] = ()  # those that carry it, as a message would name them
    is_removed: bool = False


def treat_remainder(
    crossfit: CrossFit, X: Any, learners: Learners, option: str, n_jobs: int | None
) -> tuple[CrossFit, list[Remainder]]:
    """The cross-fit with any corrections, and what was found by outcome."""
    sample = crossfit.sample
    n_outcomes = len(sample.outcomes)
    if option == "ignore":
        return crossfit, [Remainder(np.nan)] * n_outcomes
    if learners.observation is None:  # with known probabilities, one factor of the bias is zero
        return crossfit, [Remainder(0.0)] * n_outcomes

    seed = learners.outcome.seed
    rng = np.random.default_rng(seed)
    hand = deal(len(sample.units), N_HANDS, rng)[sample.design.unit]
    rows = rows_to_search(np.flatnonzero(sample.design.weight), rng)
    setting = _Setting(crossfit, X, rows, hand, seed)
    if option == "check" or (option == "auto" and not learners.outcome.is_default):
        columns = rank_columns(setting.screened_rows())
        return crossfit, [_check(setting, each, columns) for each in Nuisances.of_each(crossfit)]

    corrections = {}
    remainders = []
    for nuisances in Nuisances.of_each(crossfit):
        correction, remainder = _correct(setting, nuisances, n_jobs)
        remainders.append(remainder)
        if correction is not None:
            corrections[nuisances.outcome_model.task.name] = correction
    return replace(crossfit, corrections=corrections), remainders


@dataclass(frozen=True)
class _Setting:
    crossfit: CrossFit
    X: Any
    rows: np.ndarray  # those that are screened
    hand: np.ndarray  # by row
    seed: int

    def screened_rows(self) -> Any:
        return take_rows(self.X, self.rows)

    def screen(self, nuisances: Nuisances, columns: list[RankedColumn]) -> Search:
        weight = self.crossfit.sample.design.weight
        grid = Grid(columns + weight_column(weight[self.rows]), np.arange(len(self.rows)))
        return screen(grid, nuisances, self.rows, weight, self.hand)


def _check(setting: _Setting, nuisances: Nuisances, columns: list[RankedColumn]) -> Remainder:
    """The predictions serve as two more columns: they show a bend in a sum of many covariates."""
    if nuisances.observed.all():
        return Remainder(0.0)
    predictions = (nuisances.prediction, nuisances.probability)
    for name, values in zip(_PREDICTIONS, predictions, strict=True):
        columns = [*columns, rank_numbers(name, values[:, setting.rows].mean(axis=0))]

    search = setting.screen(nuisances, columns)
    clear = clear_divisions(search, _FALSE_ALARMS / len(setting.crossfit.sample.outcomes))
    if not clear:
        return Remainder(0.0)
    components = fit_components(search, np.random.default_rng(setting.seed), _MOST_CHECKED)
    # A smooth pattern shows in many divisions at once, and their sum can then overshoot.
    limit = _MOST_BEYOND_ONE * max(abs(each.total) * each.bias_per_total for each in clear)
    in_cells = np.clip(sum(component.bias for component in components), -limit, limit)
    bias = search.residuals.product_of_means + in_cells
    return Remainder(float(bias), _named(bias_by_column(search.grid, components)))


def _correct(
    setting: _Setting, nuisances: Nuisances, n_jobs: int | None
) -> tuple[Correction | None, Remainder]:
    crossfit = setting.crossfit
    design = crossfit.sample.design
    if nuisances.observed.all():
        return None, Remainder(0.0)
    columns = rank_columns(seen_by(nuisances.outcome_model.fits[0], setting.screened_rows()))
    estimates = weighted_means([nuisances.contributions()], Cells(design))
    if not calls_for_correction(setting.screen(nuisances, columns), estimates.standard_error[0]):
        return None, Remainder(0.0)

    correction, by_column = learn_correction(
        crossfit, nuisances, setting.X, setting.hand, setting.seed, n_jobs
    )
    removed = design.mean(bias_removed(nuisances.inverse, correction.values))
    return correction, Remainder(removed, _named(by_column), is_removed=True)


def _named(by_column: Counter[str]) -> tuple[str, ...]:
    largest = by_column.most_common(_MOST_NAMED)
    return tuple(name for name, bias in largest if bias >= _NAMED_SHARE * largest[0][1])
