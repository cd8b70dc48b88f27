import numpy as np
import pytest

from sklearn_aipw.datasets._simulated import SCENARIOS, make_informative_sizes

every_scenario = pytest.mark.parametrize("generate", SCENARIOS.values(), ids=SCENARIOS)


def person_means(values, groups):
    return values if groups is None else np.bincount(groups, values) / np.bincount(groups)


def assert_mean_is(values, expected):
    assert abs(values.mean() - expected) < 4 * values.std() / np.sqrt(len(values))


@every_scenario
def test_stated_mean_is_the_mean_of_the_regression(generate):
    study = generate(50_000, random_state=0)
    assert_mean_is(person_means(study.outcome_mean, study.groups), study.mean)


@every_scenario
def test_stated_nuisances_generated_the_data(generate):
    study = generate(50_000, random_state=1)
    observed = ~np.isnan(study.y)
    residuals = np.where(observed, study.y - study.outcome_mean, 0)
    assert_mean_is(person_means(residuals, study.groups), 0)
    assert_mean_is(person_means(observed / study.observation_probability, study.groups), 1)


@every_scenario
def test_seed_decides_the_draw(generate):
    first, again, other = (generate(random_state=seed).y for seed in (0, 0, 1))
    assert np.array_equal(first, again, equal_nan=True)
    assert not np.array_equal(first, other, equal_nan=True)


def test_informative_sizes_separate_the_row_mean_from_the_person_mean():
    study = make_informative_sizes(5000, random_state=0)
    assert study.outcome_mean.mean() > study.mean + 0.25
