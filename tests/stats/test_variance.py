"""The variance routine against plain loops and dense matrices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_aipw._stats.cells import Cells
from sklearn_aipw._stats.design import Design
from sklearn_aipw._stats.variance import weighted_means

RNG = np.random.default_rng(0)
N_ROWS = 90
N_UNITS = 15
UNIT = RNG.permutation(np.arange(N_ROWS) % N_UNITS)
STRATUM = np.repeat([0, 1, 2], [3, 5, 7])
SUBGROUP = RNG.integers(2, size=N_ROWS)
WEIGHT = RNG.uniform(0.2, 1, N_ROWS)
COLUMNS = RNG.gamma(2, size=(4, 3, N_ROWS))  # column, repeat, row
MIXING = np.array([[1, 0], [1, -2], [0.5, 3]])


def by_hand(column, rows, stratum):
    """The estimate, each unit's score and each repeat's deviation."""
    share = WEIGHT * rows / (WEIGHT @ rows)
    by_repeat = column @ share
    estimate = by_repeat.mean()
    scores = np.bincount(UNIT, share * (column.mean(axis=0) - estimate))
    if stratum is None:
        scores /= np.sqrt(1 - np.bincount(UNIT, share))
    else:
        for h in np.unique(stratum):
            n = np.sum(stratum == h)
            scores[stratum == h] -= scores[stratum == h].mean()
            scores[stratum == h] *= np.sqrt(n / (n - 1))
    return estimate, scores, (by_repeat - estimate) / np.sqrt(3 * 2)


@pytest.mark.parametrize("stratum", [None, STRATUM])
@pytest.mark.parametrize("subgroup", [0 * SUBGROUP, SUBGROUP])
def test_mixtures_in_subgroups(stratum, subgroup):
    result = weighted_means(list(COLUMNS), Cells(Design(WEIGHT, UNIT, stratum), subgroup), MIXING)
    expected = [
        by_hand(a * first + b * second, subgroup == g, stratum)
        for first, second in (COLUMNS[:2], COLUMNS[2:])
        for a, b in MIXING
        for g in np.unique(subgroup)
    ]
    estimate, scores, repeats = map(np.array, zip(*expected, strict=True))
    covariance = scores @ scores.T + repeats @ repeats.T
    assert_allclose(result.estimate, estimate)
    assert_allclose(result.covariance, covariance)
    assert_allclose(result.variance, np.diag(covariance))

    slopes = np.random.default_rng(1).normal(size=(2, len(estimate)))
    combined = result.linearised(slopes @ estimate, slopes)
    assert_allclose(combined.covariance, slopes @ covariance @ slopes.T)
    if not subgroup.any():
        assert_allclose(result.skewness, (scores**3).sum(1) / (scores**2).sum(1) ** 1.5)


@pytest.mark.parametrize("coefficients", [[1, 0], [0, 1], [1, -1], [0.3, 2]])
def test_satterthwaites_degrees_of_freedom(coefficients):
    """The scores are a matrix times the rows' values, whose variances are 1 / weight."""
    matrix = np.zeros((N_UNITS, N_ROWS))
    in_unit = np.eye(N_UNITS)[UNIT].T
    for g, coefficient in enumerate(coefficients):
        share = WEIGHT * (g == SUBGROUP) / WEIGHT[g == SUBGROUP].sum()
        leverage = (in_unit @ share)[:, None]
        matrix += coefficient * (in_unit - leverage) * share / np.sqrt(1 - leverage)
    P = matrix / WEIGHT @ matrix.T

    means = weighted_means([COLUMNS[0]], Cells(Design(WEIGHT, UNIT), SUBGROUP))
    result = means.linearised(np.zeros(1), np.array([coefficients]))
    assert_allclose(result.degrees_of_freedom, np.trace(P) ** 2 / np.trace(P @ P))


def test_with_strata_the_degrees_are_units_less_strata_that_have_weight():
    weight = WEIGHT * (UNIT > 3)  # none in the first stratum, or in one unit of the second
    subgroup = 1 * (UNIT >= 8)
    means = weighted_means([COLUMNS[0]], Cells(Design(weight, UNIT, STRATUM), subgroup))
    assert means.degrees_of_freedom.tolist() == [4 - 1, 7 - 1]
    assert means.linearised(np.zeros(1), np.array([[1, -1]])).degrees_of_freedom == 11 - 2


def test_a_subgroup_of_one_unit_has_no_variance_and_leaves_the_rest_alone():
    means = weighted_means([COLUMNS[0]], Cells(Design(WEIGHT, UNIT), 1 * (UNIT == 0)))
    assert np.isnan(means.covariance).tolist() == [[False, True], [True, True]]
    assert np.isnan(means.variance).tolist() == [False, True]


def test_kishs_size():
    cells = Cells(Design(np.ones(5), np.array([0, 0, 1, 2, 3])), np.array([0, 0, 0, 0, 1]))
    assert_allclose(cells.effective_size(np.array([1, 2, 1, 0, 0])), [4**2 / (3**2 + 1), 0])
