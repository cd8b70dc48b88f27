import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from sklearn_aipw._stats.intervals import IntervalRule, t_interval, wilson_interval

Z = stats.norm.ppf(0.975)


def interval(estimate, error, *, degrees=1e12, skewness=0, m=1e12, ends=None, one_valued=False):
    lowest, highest = ends or (np.nan, np.nan)
    rule = IntervalRule(*(np.array([value]) for value in (m, lowest, highest, one_valued)))
    arrays = (np.array([float(value)]) for value in (estimate, error, degrees, skewness))
    return np.ravel(rule.interval(*arrays, alpha=0.05))


def wilson(events, size):
    return np.array(stats.binomtest(events, size).proportion_ci(method="wilson"))


def test_t_interval_is_scipys():
    assert_allclose(t_interval(3.0, 2.0, 7.5, 0.1), stats.t.interval(0.9, 7.5, 3, 2))


@pytest.mark.parametrize(("events", "size"), [(0, 10), (3, 40), (40, 40)])
def test_wilson_interval_is_scipys(events, size):
    assert_allclose(wilson_interval(events / size, size, Z), wilson(events, size), atol=1e-12)


@pytest.mark.parametrize("size", [20, 500])
def test_a_proportion_takes_its_size_from_its_standard_error(size):
    error = np.sqrt(0.1 * 0.9 / size)
    assert_allclose(interval(0.1, error, ends=(0, 1)), wilson(size // 10, size))
    assert_allclose(interval(2.3, 3 * error, ends=(2, 5)), 2 + 3 * wilson(size // 10, size))


@pytest.mark.parametrize(
    ("estimate", "error", "one_valued"),
    [(0, 0.1, True), (1, 0.1, True), (0.3, 0, False), (0.3, 0.1, True)],
)
def test_a_proportion_with_no_telling_error_takes_the_effective_size(estimate, error, one_valued):
    t = stats.t.ppf(0.975, 29) * np.sqrt(1 + 2 / 30)
    expected = wilson_interval(estimate, 30, t)
    assert_allclose(interval(estimate, error, m=30, ends=(0, 1), one_valued=one_valued), expected)


@pytest.mark.parametrize(
    ("m", "degrees", "used_degrees", "factor"),
    [(8, 100, 7, 1.25), (8, 3, 3, 1.25), (1.2, 100, 1, 2)],
)
def test_few_observed_units_widen_the_interval(m, degrees, used_degrees, factor):
    margin = 2 * stats.t.ppf(0.975, used_degrees) * np.sqrt(factor)
    assert_allclose(interval(5, 2, m=m, degrees=degrees), [5 - margin, 5 + margin])


@pytest.mark.parametrize(
    ("skewness", "used"), [(0.05, 0.1), (0.15, 0.3), (0.2, 0.7), (0.3, 1.5), (0.65, 0.9), (1, 0.3)]
)
def test_skew_widens_its_own_side_alone(skewness, used):
    lean = used * (2 * Z**2 + 1) / 6
    assert_allclose(interval(0, 2, skewness=skewness), [-2 * Z, 2 * (Z + lean)])
    assert_allclose(interval(0, 2, skewness=-skewness), [-2 * (Z + lean), 2 * Z])


@pytest.mark.parametrize("m", [4, 30])
def test_the_allowances_for_few_units_and_for_a_long_tail_are_not_added(m):
    t = stats.t.ppf(0.975, m - 1) * np.sqrt(1 + 2 / m)
    per_skew = (2 * Z**2 + 1) / 6
    high = max(t + 0.3 * per_skew, Z + 1.5 * per_skew)
    assert_allclose(interval(0, 1, skewness=0.3, m=m), [-t, high])


def of_samples(samples, alpha=0.05):
    """The interval for the mean of each row."""
    n_samples, n = samples.shape
    size = np.full(n_samples, n)
    unbounded = np.full(n_samples, np.nan)
    rule = IntervalRule(size, unbounded, unbounded, np.zeros(n_samples, bool))
    skewness = stats.skew(samples, axis=1) / np.sqrt(n)
    error = stats.sem(samples, axis=1)
    return np.array(rule.interval(samples.mean(axis=1), error, size - 1, skewness, alpha))


@pytest.fixture
def costs():
    """4,000 lognormal samples of 100, whose true mean is 1."""
    return np.random.default_rng(0).lognormal(-(1.75**2) / 2, 1.75, (4000, 100))


def test_a_long_tail_is_covered(costs):
    low, high = of_samples(costs)
    assert np.mean((low < 1) & (high > 1)) > 0.92


def test_skewed_intervals_follow_a_change_of_origin_sign_and_scale(costs):
    assert_allclose(of_samples(7 - 3 * costs), 7 - 3 * of_samples(costs)[::-1], atol=1e-9)


def test_skewed_intervals_grow_with_the_level(costs):
    ends = [of_samples(costs, alpha) for alpha in (0.99, 0.5, 0.1, 0.05, 0.01, 1e-6)]
    low_steps, high_steps = np.diff(ends, axis=0).swapaxes(0, 1)
    assert np.all(low_steps < 0)
    assert np.all(high_steps > 0)


def test_a_larger_outlier_never_lowers_the_upper_end(costs):
    samples = np.tile(costs[0], (200, 1))
    samples[:, 0] = costs[0].max() * np.geomspace(1, 100, 200)
    _, high = of_samples(samples)
    assert np.all(np.diff(high) > 0)


def test_a_function_is_as_thin_as_its_thinnest_term_and_a_proportion_only_if_unchanged():
    rule = IntervalRule(
        n_effective=np.array([10.0, 40, 20]),
        lowest=np.array([0.0, 2, 0]),
        highest=np.array([1.0, 3, 1]),
        one_valued=np.array([True, False, True]),
    )
    new = rule.for_functions(np.array([[0, 1, 0], [0, 2, 0], [0, 0.5, 0.5], [1, 0, -1]]))
    assert new.n_effective.tolist() == [40, 40, 20, 10]
    assert_allclose(new.lowest, [2, np.nan, np.nan, np.nan])
    assert_allclose(new.highest, [3, np.nan, np.nan, np.nan])
    assert new.one_valued.tolist() == [False, False, False, True]


@pytest.mark.parametrize("estimate", [0, 1e-9, 0.005])
def test_a_proportion_within_a_standard_error_of_zero_has_the_size_of_one_event(estimate):
    expected = wilson_interval(estimate, 49, Z)
    assert_allclose(interval(estimate, 0.02, ends=(0, 1)), expected, atol=1e-12)


def test_rounding_never_takes_wilsons_interval_past_zero_or_one():
    low, high = wilson_interval(np.array([[0], [1]]), np.arange(1, 200), np.array([[[Z]], [[2.3]]]))
    assert low.min() == 0
    assert high.max() == 1


def test_reordered_proportions_keep_their_own_two_values():
    rule = IntervalRule(np.full(2, 10), np.array([0, 2]), np.array([1, 5]), np.zeros(2, bool))
    swapped = rule.for_functions(np.array([[0, 1], [1, 0]]))
    assert swapped.lowest.tolist() == [2, 0]
    assert swapped.highest.tolist() == [5, 1]


def test_no_events_and_no_error_give_an_interval_without_a_warning():
    t = stats.t.ppf(0.975, 29) * np.sqrt(1 + 2 / 30)
    with np.errstate(all="raise"):
        assert_allclose(interval(0, 0, m=30, ends=(0, 1)), [0, t**2 / (30 + t**2)], atol=1e-12)
