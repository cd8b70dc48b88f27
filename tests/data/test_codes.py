"""Codes for a missing value are found, and real extremes are not."""

import numpy as np
import pytest

from sklearn_aipw._data.codes import find_codes

RNG = np.random.default_rng(0)
SCALE = RNG.integers(1, 8, 800)
YES_NO = RNG.integers(0, 2, 800)
PRESSURE = RNG.normal(130, 15, 800)
COSTS = RNG.lognormal(6, 1.5, 800)


@pytest.mark.parametrize(
    ("real", "codes"),
    [
        (SCALE, [99]),
        (SCALE, [-999]),
        (SCALE, [77, 88, 99]),
        (SCALE, [-99, 98]),
        (SCALE, [-9, -8, -1]),
        (SCALE.clip(max=5), [8, 9]),
        (YES_NO, [9]),
        (YES_NO, [-1, 9]),
        (YES_NO + 1, [7, 9]),
        (PRESSURE, [999]),
        (PRESSURE, [float(np.float32(999.9))]),
        (PRESSURE, [-32768]),
        (COSTS, [-1]),
        (COSTS, [9999998, 9999999]),
    ],
)
def test_codes_are_found(real, codes):
    found = find_codes(np.append(real, np.repeat(codes, 10)).astype(float))
    assert max(codes) in found
    assert set(found) <= set(codes)
    assert {code for code in codes if abs(code) > 1} <= set(found)


@pytest.mark.parametrize(
    "y",
    [
        COSTS,
        COSTS.clip(max=9999),
        COSTS * YES_NO,
        np.append(COSTS, [10**6] * 20),
        np.append(SCALE, [100] * 20),
        RNG.normal(75, 12, 800).round().clip(max=99),
        np.append(RNG.integers(0, 10, 800) * 10, [99] * 50),
        RNG.poisson(4, 800).clip(max=9),
        np.append(RNG.poisson(1, 800).clip(max=5), [9, 9]),
        RNG.poisson(3, 800) - 1,
        RNG.choice([9, 19, 49, 99], 800),
        RNG.integers(-1, 2, 800),
        YES_NO * 99,
        np.full(10, 99),
    ],
)
def test_tails_top_codes_and_heaps_are_real(y):
    assert find_codes(y.astype(float)) == []
