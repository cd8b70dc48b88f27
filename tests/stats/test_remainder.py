from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_aipw._stats.remainder.components import Component, fit_components
from sklearn_aipw._stats.remainder.grid import Cut, Grid, RankedColumn
from sklearn_aipw._stats.remainder.pairs import N_HANDS, Residuals, pair_statistics
from sklearn_aipw._stats.remainder.search import Search, rows_to_search
from sklearn_aipw._stats.remainder.smoother import smooth


def residuals(a, b, weight=None):
    n = len(a)
    weight = np.ones(n) if weight is None else weight
    return Residuals.of(b / (1 + a), np.ones(n, bool), 0, 1 + a, weight, np.arange(n) % N_HANDS)


def categories(*codes):
    columns = [RankedColumn(str(j), each, is_ordered=False) for j, each in enumerate(codes)]
    return Grid(columns, np.arange(len(codes[0])))


def test_the_pair_statistic_is_a_sum_over_pairs():
    rng = np.random.default_rng(0)
    errors = residuals(*rng.normal(size=(2, 60)), rng.uniform(size=60))
    divisions = [rng.integers(n_cells, size=60) for n_cells in (3, 20)]
    for cell, statistic in zip(divisions, pair_statistics(divisions, errors), strict=True):
        size = (1 + np.bincount(cell, errors.weight)[cell]) ** -0.5
        total = gram = 0
        for i, j in permutations(range(60), 2):
            if cell[i] == cell[j] and errors.hand[i] != errors.hand[j]:
                total += size[i] * errors.weighted_a[i] * errors.b_unit * errors.weighted_b[j]
                gram += size[i] ** 2 * errors.weight[i] * errors.weight[j]
        assert statistic.total == pytest.approx(total)
        assert statistic.bias_per_total == pytest.approx(np.mean(size * errors.weight) / gram)


@pytest.mark.parametrize("effect_in_b", [0, 3])
def test_z_is_standard_when_one_learner_is_right_however_wrong_the_other(effect_in_b):
    rng = np.random.default_rng(0)
    cell = rng.integers(40, size=800)
    effect = effect_in_b * rng.normal(size=40)[cell]
    z = []
    for _ in range(300):
        a, noise = rng.normal(size=(2, 800))
        z += [each.z for each in pair_statistics([cell], residuals(a, effect + noise))]
    assert abs(np.mean(z)) < 0.2
    assert 0.8 < np.std(z) < 1.1


def test_the_components_are_the_covariances_of_the_cells_effects():
    rng = np.random.default_rng(0)
    site, rater, idle = rng.integers(1, 500, size=(3, 20_000))
    by_site, by_rater = rng.choice([-1, 1], size=(2, 500))
    a = 0.5 * by_site[site] + 0.5 * by_rater[rater] + rng.normal(size=len(site))
    b = by_site[site] - 0.4 * by_rater[rater] + rng.normal(size=len(site))
    first, second, *_ = fit_components(Search(categories(site, rater, idle), residuals(a, b)), rng)
    assert (first.division, second.division) == ((Cut(0, 0),), (Cut(1, 0),))
    assert_allclose([first.bias, second.bias], [0.5, -0.2], atol=0.04)


def test_refining_finds_a_pattern_in_three_columns():
    rng = np.random.default_rng(0)
    codes = rng.integers(1, 7, size=(5, 5000))
    effect = rng.normal(size=(7, 7, 7))[codes[0], codes[2], codes[3]]
    search = Search(categories(*codes), residuals(*effect + rng.normal(size=(2, 5000))))
    search.refine()
    assert fit_components(search, rng)[0].division == (Cut(0, 0), Cut(2, 0), Cut(3, 0))


def test_the_smoother_does_not_shrink_on_average_though_most_cells_are_empty():
    rng = np.random.default_rng(0)
    site = rng.integers(1, 10_000, size=40_000)
    effect = rng.normal(size=10_000)[site]
    train, test = np.arange(8000), np.arange(8000, 40_000)
    grid = Grid([RankedColumn("site", site, is_ordered=False)], train)
    prediction = smooth(grid, [Component((Cut(0, 0),), 1.0)], effect, train, test, rng)
    assert np.mean(prediction == 0) > 0.4
    assert 0.9 < prediction @ effect[test] / (effect[test] @ effect[test]) < 1.3


def test_bins_are_equal_in_the_grids_own_rows_with_the_missing_apart():
    rank = np.r_[np.arange(1, 801), 0, np.arange(801, 2000)]
    grid = Grid([RankedColumn("x", rank, is_ordered=True)], np.arange(801))
    assert np.bincount(grid.cells((Cut(0, 0),))).tolist() == [1] + [100] * 8
    assert [len(set(grid.cells((cut,)))) - 1 for cut in grid.cuts(0)] == [8, 32, 128]


def test_a_large_table_is_searched_on_a_sample():
    rng = np.random.default_rng(0)
    sizes = [len(set(rows_to_search(np.arange(n), rng))) for n in (500, 200_000, 1_600_000)]
    assert sizes == [500, 100_000, 200_000]
