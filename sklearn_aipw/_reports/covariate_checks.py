"""Warnings about covariates that are known only where the outcome is, and about blank rows.

`_data.leaks` refuses the cases that admit no other reading. As there, a few rows rule out nearly
every column, and only the rest are read in full.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from sklearn_aipw._data.covariates import take_rows
from sklearn_aipw._data.messages import located
from sklearn_aipw._data.reader import Category, TableReader
from sklearn_aipw._data.sample import Sample

# The first look takes this many observed rows and as many others; fewer in a wide table.
_PROBE_ROWS = 100
_FEWEST_PROBE_ROWS = 12
_PROBE_CELLS = 50_000
_FEWEST_PROBE_GAPS = 3
_PROBE_CONTRAST = 4  # a suspect has this many times more gaps in the unobserved rows

_COINCIDENCE = 1e-6  # for a column, of which there may be thousands
_BLANK_COINCIDENCE = 1e-3
_FEWEST_BLANK_ROWS = 3  # away from the ends of the table, fewer are just people with no record

# A column's gaps mark dropouts if this many outcomes were due there, and under a tenth came.
_LEAST_EXPECTED = 15
_RARELY = 0.1
_LEAST_POPULATION = 0.02

# A value that fills the gaps of a measurement is rare among the rows that were measured.
_RARE_FILL = 0.2
_MANY_VALUES = 10
_FEWEST_ON_EACH_SIDE = 5  # of a threshold on the outcome
_MOST_THRESHOLDS = 2  # as in "outside the normal range"


@dataclass(frozen=True)
class Suspects:
    """The rows and columns that the first look did not clear."""

    sample: Sample
    blank: np.ndarray  # the rows that count but hold nothing, if they are no coincidence
    columns: list[dict[int, np.ndarray]]  # by pattern: from a column's position to its cells

    @classmethod
    def of(cls, X: Any, sample: Sample) -> Self:
        blank = np.array([], dtype=np.intp)
        may_have_blanks = False
        columns: list[dict[int, np.ndarray]] = []
        for observed in sample.outcomes.observed:
            columns.append({})
            if len(X.shape) != 2 or observed.all():  # documents and images have no columns
                continue
            positions, seen, unseen = _probe(X, observed)
            may_have_blanks |= bool(np.isnan(unseen).all(axis=1).any())
            suspects = positions[_is_suspect(seen, unseen)].tolist()
            if suspects:
                table = TableReader(X)
                columns[-1] = {position: _cells(table, position) for position in suspects}
        if may_have_blanks and not sparse.issparse(X):
            blank = _find_blank_rows(TableReader(X), sample)
        return cls(sample, blank, columns)

    def blank_rows(self) -> str | None:
        if not len(self.blank):
            return None
        return (
            f"X and y are blank in {located(self.blank)}, as at the foot of a spreadsheet. They "
            "were counted as people whose outcome is missing. If they are not people, drop them, "
            "as with table.dropna(how='all'). If they are, add a covariate that is known for them."
        )

    def revealing_column(self, outcome: int) -> str | None:
        sample = self.sample
        columns = self.columns[sample.outcomes.pattern[outcome]]
        if not columns:
            return None
        # Blank rows have their own warning, and would make every column look guilty.
        kept = sample.design.weight > 0
        kept[self.blank] = False
        y = sample.outcomes.values[outcome, kept]
        observed = sample.outcomes.is_observed(outcome)[kept]
        person = sample.people.codes[kept]
        by_design = sample.outcomes.known_probability is not None

        for position, all_cells in columns.items():
            cells = all_cells[kept]
            name = sample.column_names[position]
            if _is_filled(cells, y, observed, person, by_design=by_design):
                return (
                    f"X column {name!r} is the same in every row where the outcome is missing, so "
                    "it seems to be derived from the outcome, or recorded along with it. That "
                    "biases the estimate: remove the column from X, and keep the rows. If it "
                    "really is known beforehand and decides who is observed, pass "
                    "observation_probability; rows that had no chance are almost never observed, "
                    "and need a sensitivity analysis."
                )
            gaps = np.isnan(cells)
            if _marks_dropouts(gaps, observed, person):
                return (
                    f"The outcome is almost never observed where X column {name!r} is missing: "
                    f"in {np.sum(gaps & observed):,} of {gaps.sum():,} rows. Such a column, like "
                    "an earlier visit's outcome, is lost when people drop out, and biases the "
                    "estimate. Keep those rows, and remove the column from X. If it also predicts "
                    "who leaves later, fit in two steps: first on the rows that have it; then on "
                    "all rows without it, with the first fit's contributions_ as y and NaN for "
                    "the rest."
                )
        return None


def _cells(table: TableReader, position: int) -> np.ndarray:
    """A column as numbers that are equal where its cells are, with NaN for missing or blank."""
    column = table.column(position)
    if not isinstance(column, Category):
        return column.numbers
    by_level = np.arange(len(column.labels), dtype=float)
    by_level[[not label.strip() for label in column.labels]] = np.nan
    return column.by_row(by_level, if_missing=np.nan)


def _probe(X: Any, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The positions of some columns, and their cells in a few observed and unobserved rows."""
    n_rows = min(max(_PROBE_CELLS // X.shape[1], _FEWEST_PROBE_ROWS), _PROBE_ROWS)
    seen_rows = _spread(np.flatnonzero(observed), n_rows)
    unseen_rows = _spread(np.flatnonzero(~observed), n_rows)
    rows = take_rows(X, np.append(seen_rows, unseen_rows))
    positions = np.arange(X.shape[1])
    if sparse.issparse(rows):
        # A column that is mostly zero is constant in any few rows, and tells nothing.
        stored, n_stored = np.unique(rows.indices, return_counts=True)
        positions = stored[n_stored >= _FEWEST_PROBE_GAPS]
        rows = rows[:, positions].toarray()

    table = TableReader(rows)
    categories = list(table.categories())
    quantities = np.delete(np.arange(len(positions)), categories)
    cells = np.empty(rows.shape)
    cells[:, quantities] = table.numbers(quantities)
    for position in categories:
        cells[:, position] = _cells(table, position)
    return positions, cells[: len(seen_rows)], cells[len(seen_rows) :]


def _spread(rows: np.ndarray, most: int) -> np.ndarray:
    """Some of the rows, evenly spaced, with the first and the last."""
    if len(rows) <= most:
        return rows
    return rows[np.arange(most) * (len(rows) - 1) // (most - 1)]


def _equals(cells: np.ndarray, value: np.ndarray) -> np.ndarray:
    return (cells == value) | (np.isnan(cells) & np.isnan(value))


def _is_suspect(seen: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """By column: whether it is constant in the unobserved rows alone, or has its gaps there."""
    fill = unseen[0]
    is_constant = _equals(unseen, fill).all(axis=0)
    n_differ = np.sum(~_equals(seen, fill), axis=0)
    gaps = np.isnan(unseen)
    has_gaps = gaps.sum(axis=0) >= _FEWEST_PROBE_GAPS
    has_more_gaps = gaps.mean(axis=0) > _PROBE_CONTRAST * np.isnan(seen).mean(axis=0)
    return (is_constant & (n_differ >= _FEWEST_PROBE_GAPS)) | (has_gaps & has_more_gaps)


def _find_blank_rows(table: TableReader, sample: Sample) -> np.ndarray:
    """The rows with no covariate and no outcome, unless gaps could have met there by chance."""
    no_covariates = sample.design.weight > 0
    for position in range(table.n_columns):
        no_covariates &= np.isnan(_cells(table, position))
    no_outcomes = ~sample.outcomes.observed.any(axis=0)
    blank = no_covariates & no_outcomes
    n_blank = int(blank.sum())

    n_at_foot = int(np.argmin(blank[::-1]))

    share_elsewhere = (n_blank - n_at_foot + 1) / len(blank)
    foot_is_blank = share_elsewhere**n_at_foot < _BLANK_COINCIDENCE
    if n_blank == no_covariates.sum():  # no row has an outcome without a covariate
        chance = no_outcomes.mean() ** n_blank
        if foot_is_blank or (n_blank >= _FEWEST_BLANK_ROWS and chance < _BLANK_COINCIDENCE):
            return np.flatnonzero(blank)
    return np.arange(len(blank) - n_at_foot * foot_is_blank, len(blank))


def _is_filled(
    cells: np.ndarray, y: np.ndarray, observed: np.ndarray, person: np.ndarray, *, by_design: bool
) -> bool:
    """Whether a column has one value wherever y is missing, and not because a design says so.

    A study may verify every positive test, so that all its unobserved rows are negative. But then
    many observed rows are negative too, and the test does not follow the outcome exactly.
    """
    in_gaps = cells[~observed]
    if not len(in_gaps) or not _equals(in_gaps, in_gaps[0]).all():
        return False
    is_fill = _equals(cells, in_gaps[0])
    n_people = len(np.unique(person[~observed]))
    if (n_people - 1) * math.log(is_fill.mean()) > math.log(_COINCIDENCE):
        return False

    share_of_observed = is_fill[observed].mean()
    if share_of_observed == 0:
        return True
    if by_design:
        return False
    is_measurement = np.isnan(in_gaps[0]) or len(np.unique(cells[observed])) > _MANY_VALUES
    if is_measurement and share_of_observed < _RARE_FILL:
        return True
    return _is_threshold_of(is_fill[observed], y[observed])


def _is_threshold_of(flag: np.ndarray, y: np.ndarray) -> bool:
    """Whether the flag says exactly on which side of a threshold or two y lies."""
    if min(flag.sum(), np.sum(~flag)) < _FEWEST_ON_EACH_SIDE:
        return False
    order = np.argsort(y)
    switches = np.diff(flag[order])
    divides_tie = switches & (np.diff(y[order]) == 0)
    return bool(switches.sum() <= _MOST_THRESHOLDS and not divides_tie.any())


def _marks_dropouts(gaps: np.ndarray, observed: np.ndarray, person: np.ndarray) -> bool:
    """Whether the outcome is almost never observed in a column's gaps, and they are many."""
    if gaps.mean() < _LEAST_POPULATION or gaps.all():
        return False
    usual_rate = observed[~gaps].mean()
    n_people = len(np.unique(person[gaps]))
    if n_people * usual_rate < _LEAST_EXPECTED:
        return False
    return bool(observed[gaps].mean() < _RARELY * usual_rate)
