"""Shifts of the unobserved outcomes, tipping points and worst-case bounds."""

import numpy as np
import pandas as pd
import pytest
from helpers import complete, exact_logistic, linear, numbers, quiet, result, study
from numpy.testing import assert_allclose

S = study()
MISSING = np.isnan(S.y)
DESIGN = {"groups": S.person, "sample_weight": S.weight}


@pytest.fixture(scope="module")
def aipw():
    return linear().fit(S.X, S.y, **DESIGN)


@pytest.fixture(scope="module")
def binary():
    return linear(outcome_model=exact_logistic(), n_repeats=2).fit(S.X, S.binary, **DESIGN)


def plain_mean(column):
    return result(linear().fit(S.X, column, **DESIGN))


@complete
def test_each_shift_has_its_own_standard_error(aipw):
    expected = [plain_mean(aipw.contributions_ + d * MISSING) for d in (-3, 5)]
    assert_allclose(numbers(aipw.sensitivity([-3, 5])).T, expected)


@pytest.mark.parametrize("reach", [0.01, 2, 30])
def test_many_log_odds_shifts_equal_each_alone(binary, reach):
    shifts = np.linspace(-reach, reach, 101)
    together = numbers(binary.sensitivity(shifts, scale="log-odds"))
    alone = np.hstack([numbers(binary.sensitivity([d], scale="log-odds")) for d in shifts])
    assert_allclose(together, alone, atol=1e-8)


def test_log_odds_shifts_follow_the_coding_and_end_at_the_bounds(binary):
    coded = linear(outcome_model=exact_logistic(), n_repeats=2).fit(S.X, 1 + 2 * S.binary, **DESIGN)
    plain, moved = (a.sensitivity([-40, 1, 40], scale="log-odds").estimate for a in (binary, coded))
    assert_allclose(moved, 1 + 2 * plain)
    assert_allclose(plain[[0, 2]], binary.worst_case_bounds((0, 1)).estimate)


@quiet
def test_worst_case_bounds(aipw):
    bounds = aipw.worst_case_bounds((-5, 15))
    assert bounds.labels == ["low", "high"]
    assert_allclose(
        numbers(bounds).T, [plain_mean(np.where(MISSING, end, S.y)) for end in (-5, 15)]
    )
    assert aipw.worst_case_bounds((-5, 15), by=MISSING).estimate[[1, 3]].tolist() == [-5, 15]


@pytest.mark.parametrize(
    ("fit", "scale", "value"),
    [("aipw", "outcome", 4), ("aipw", "outcome", 1e4), ("binary", "log-odds", 0.52)],
)
def test_tipping_points_reach_the_value(request, fit, scale, value):
    aipw = request.getfixturevalue(fit)
    point = aipw.tipping_point(value, scale=scale, confidence_level=0.8)
    means = aipw.sensitivity(point, scale=scale)
    assert_allclose(np.diag([means.estimate, *means.confidence_interval(0.8)]), value, rtol=1e-7)
    assert point.high < point.estimate < point.low


def test_tipping_points_of_subgroups_outcomes_and_contrasts():
    aipw = linear().fit(S.X, pd.DataFrame({"a": S.y, "b": 2 * S.y}), **DESIGN)
    by = S.X[:, 0] > 0
    shifts = aipw.tipping_point(3, by=by).low
    for (outcome, subgroup), shift in zip(aipw.means(by).labels, shifts, strict=True):
        assert aipw.sensitivity([shift], by=by).to_frame().low[
            outcome, shift, subgroup
        ] == pytest.approx(3)
    shift = aipw.tipping_point(0, by=by, contrast={("a", True): 1, ("a", False): -1}).estimate
    assert_allclose(*aipw.sensitivity([shift], by=by).estimate[:2])


@complete
def test_a_value_out_of_reach_has_no_tipping_point(binary):
    assert np.isnan(binary.tipping_point(0.99, scale="log-odds")).all()
    assert np.isnan(linear().fit(S.X, S.full).tipping_point(0)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a.sensitivity([1], scale="log-odds"), "two-valued"),
        (lambda a: a.sensitivity([1], scale="odds"), "scale must be"),
        (lambda a: a.sensitivity([np.nan]), "finite"),
        (lambda a: a.sensitivity([]), "shifts must be"),
        (lambda a: a.sensitivity(np.zeros(10**5)), "limit of 10,000"),
        (lambda a: a.tipping_point(np.inf), "value must be"),
        (lambda a: a.worst_case_bounds((4, 6)), "was observed from"),
        (lambda a: a.worst_case_bounds(9), "outcome_range must be"),
    ],
)
def test_bad_requests(aipw, call, message):
    with pytest.raises(ValueError, match=message):
        call(aipw)
