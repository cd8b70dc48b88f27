"""The pair statistic of a division: products ``a[i] b[j]`` of independent rows in one cell.

The units are dealt into *hands*, and only rows of different hands are paired, so no pair lies
within a person. With ``A[c, h]`` and ``B[c, h]`` the weighted sums over cell ``c`` and hand ``h``::

    T = sum over c, and over h != k, of size(c) A[c, h] B[c, k]
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from sklearn_aipw._stats.contributions import residuals
from sklearn_aipw._stats.scaling import unit_of

N_HANDS = 8  # which loses one pair in eight
# A division in which fewer of the rows have a partner says too little about the others.
_LEAST_PAIRED = 0.2
# Divisions are worked through together, this many rows at a time, which spares small tables the
# cost of many small calls.
_ROWS_AT_ONCE = 30_000


@dataclass(frozen=True)
class Residuals:
    """The two learners' errors, by row. Within each hand both have a weighted mean of zero."""

    weight: np.ndarray  # averaging 1
    weighted_a: np.ndarray
    weighted_b: np.ndarray  # in units of `b_unit`, since its fourth power is taken
    b_unit: float
    hand: np.ndarray
    product_of_means: float  # the part of the bias that centring takes out
    responses: np.ndarray  # R and R Y, centred, by row: what the learners were to predict

    @classmethod
    def of(
        cls,
        y: np.ndarray,
        observed: np.ndarray,
        prediction: np.ndarray,
        inverse: np.ndarray,
        weight: np.ndarray,
        hand: np.ndarray,
    ) -> Self:
        """Centring keeps a cluster's own effect from passing for a pattern in all of its cells."""
        weight = weight / weight.mean()
        hand_weight = np.bincount(hand, weight)
        hand_weight[hand_weight == 0] = 1

        def centred(values: np.ndarray) -> np.ndarray:
            hand_mean = np.bincount(hand, weight * values) / hand_weight
            return weight * (values - hand_mean[hand])

        a = inverse - 1
        b = inverse * residuals(y, observed, prediction)
        typical_y = y[observed].sum() / max(observed.sum(), 1)
        centred_y = residuals(y, observed, typical_y)
        b_unit = unit_of(b)
        return cls(
            weight=weight,
            weighted_a=centred(a),
            weighted_b=centred(b / b_unit),
            b_unit=b_unit,
            hand=hand,
            product_of_means=float(np.mean(weight * a) * np.mean(weight * b)),
            responses=np.array([observed - observed.mean(), centred_y / unit_of(centred_y)]),
        )


class PairStatistic(NamedTuple):
    total: float  # T
    standard_error: float  # of T, if either learner is right
    z: float
    bias_per_total: float  # were this division the only one, the bias would be T times this
    outcome_z: float  # for the products b[i] b[j]: whether the outcome model misses something
    observation_z: float  # for a[i] a[j]: whether the observation model does

    @property
    def largest_plausible_bias(self) -> float:
        return (abs(self.total) + 2 * self.standard_error) * self.bias_per_total


def effect_size(cell_weight: np.ndarray) -> np.ndarray:
    """How much of a cell's effect the learners miss, up to a factor: less in a larger cell.

    It would be ``1 / n`` for a learner that estimates each cell's effect, and constant for one that
    ignores the cells. The square root serves both.
    """
    return 1 / np.sqrt(cell_weight + 1)


def pair_statistics(divisions: Iterable[np.ndarray], errors: Residuals) -> Iterator[PairStatistic]:
    """For each division, given as the cell of each row."""
    divisions = iter(divisions)
    n_at_once = max(_ROWS_AT_ONCE // len(errors.hand), 1)
    while batch := list(islice(divisions, n_at_once)):
        yield from _of_batch(np.array(batch), errors)


def _of_batch(cell: np.ndarray, errors: Residuals) -> Iterator[PairStatistic]:
    """`cell` is by division and row. The divisions' cells are laid end to end."""
    n_cells = cell.max(axis=1) + 1
    first_cell = np.cumsum(n_cells) - n_cells
    n_all = n_cells.sum()
    position = (cell + first_cell[:, None] + errors.hand * n_all).ravel()

    def by_hand_and_cell(values: np.ndarray) -> np.ndarray:
        repeated = np.broadcast_to(values, cell.shape).ravel()
        return np.bincount(position, repeated, N_HANDS * n_all).reshape(N_HANDS, n_all)

    def by_division(by_cell: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_cell, first_cell)

    def total_and_variance(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of a sum of independent terms with mean zero, which are by hand and cell."""
        squares = np.einsum("hc,hc->c", terms, terms)
        return by_division(size * terms.sum(axis=0)), by_division(size**2 * squares)

    W = by_hand_and_cell(errors.weight)
    A = by_hand_and_cell(errors.weighted_a)
    B = by_hand_and_cell(errors.weighted_b)
    cell_weight = W.sum(axis=0)
    size = effect_size(cell_weight)
    others_A = A.sum(axis=0) - A
    others_B = B.sum(axis=0) - B

    # If pi is right, the A are independent with mean zero whatever the B. Likewise if m is right.
    total, if_pi_is_right = total_and_variance(A * others_B)
    _, if_m_is_right = total_and_variance(B * others_A)
    error = np.sqrt(np.maximum(if_pi_is_right, if_m_is_right))
    # Each pair of hands comes twice in these sums, which doubles their variances.
    outcome_total, outcome_half = total_and_variance(B * others_B)
    observation_total, observation_half = total_and_variance(A * others_A)

    n_rows = len(errors.hand)
    pair_weight = cell_weight**2 - np.einsum("hc,hc->c", W, W)
    mean_size = by_division(size * cell_weight) / n_rows
    has_two_hands = W.max(axis=0) < cell_weight
    is_paired = by_division(cell_weight * has_two_hands) >= _LEAST_PAIRED * n_rows
    columns = [
        total * errors.b_unit,
        error * errors.b_unit,
        _ratio(total, error),
        _ratio(mean_size, by_division(size**2 * pair_weight)),
        _ratio(outcome_total, np.sqrt(2 * outcome_half)),
        _ratio(observation_total, np.sqrt(2 * observation_half)),
    ]
    by_statistic = np.where(is_paired, columns, 0)
    return map(PairStatistic._make, by_statistic.T.tolist())


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
