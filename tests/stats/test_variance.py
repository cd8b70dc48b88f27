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
    assert_allclose(cells.effective_size(np.array([1, 2, 2, 0, 0])), [5**2 / (3**2 + 2**2), 0])


def test_weights_that_sum_to_less_than_one_give_the_same_mean():
    means = weighted_means([COLUMNS[0]], Cells(Design(WEIGHT / 1000, UNIT)))
    assert_allclose(means.estimate, np.average(COLUMNS[0].mean(axis=0), weights=WEIGHT))


def test_a_subgroup_without_weight_has_no_variance():
    cells = Cells(Design(WEIGHT * (SUBGROUP == 0), UNIT), SUBGROUP)
    assert np.isnan(weighted_means([COLUMNS[0]], cells).variance).tolist() == [False, True]


def test_two_units_have_one_degree_of_freedom():
    means = weighted_means([COLUMNS[0]], Cells(Design(np.ones(N_ROWS), np.arange(N_ROWS) % 2)))
    assert_allclose(means.degrees_of_freedom, 1)


def test_a_contrast_with_one_unit_in_each_stratum_has_one_degree_of_freedom():
    weight = WEIGHT * np.isin(UNIT, [0, 3])
    means = weighted_means(list(COLUMNS[:2]), Cells(Design(weight, UNIT, STRATUM)))
    assert means.linearised(np.zeros(1), np.array([[1, -1]])).degrees_of_freedom == 1


def test_a_function_of_functions_has_the_fewest_degrees_of_its_terms():
    cells = Cells(Design(np.ones(N_ROWS), UNIT), 1 * (UNIT >= 4))
    functions = weighted_means([COLUMNS[0]], cells).linearised(np.zeros(2), 2 * np.eye(2))
    difference = functions.linearised(np.zeros(1), np.array([[1, -1]]))
    assert_allclose(difference.degrees_of_freedom, 4 - 1)


def test_a_function_with_no_slope_has_no_variance():
    means = weighted_means([COLUMNS[0]], Cells(Design(WEIGHT, UNIT)))
    assert means.linearised(np.zeros(1), np.zeros((1, 1))).variance == 0


def test_a_units_score_has_the_sign_and_size_of_its_deviation():
    means = weighted_means([COLUMNS[0]], Cells(Design(WEIGHT, UNIT), SUBGROUP))
    _, expected, _ = by_hand(COLUMNS[0], SUBGROUP == 1, None)
    assert_allclose(means.unit_scores(1), expected)


def test_a_constant_has_no_variance_and_no_skew():
    means = weighted_means([np.full((1, N_ROWS), 0.1)], Cells(Design(WEIGHT, UNIT)))
    assert (means.estimate, means.variance, means.skewness) == (0.1, 0, 0)


def test_a_far_off_row_of_no_weight_costs_no_digits():
    column = np.array([[1e18, 1, 2, 6]])
    means = weighted_means([column], Cells(Design(np.array([0, 1, 1, 1]), np.arange(4))))
    assert_allclose([means.estimate, means.variance], [[3], [7 / 3]])
