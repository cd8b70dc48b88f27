import numpy as np
import pytest

from sklearn_aipw._stats.floor import automatic_floor


@pytest.mark.parametrize(
    ("n_observed", "n_rows", "floor"),
    [(4, 8, 0.25), (16, 32, 0.25), (100, 200, 0.1), (10_000, 20_000, 0.01), (100, 20_000, 0.001)],
)
def test_the_floor_follows_the_observed_share_and_shrinks_with_data(n_observed, n_rows, floor):
    rows = np.arange(n_rows)
    assert automatic_floor(rows < n_observed, rows) == pytest.approx(floor)


def test_copies_of_a_persons_rows_leave_the_floor_alone():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(200), 3)
    observed = rng.random(600) < 0.3
    copies = np.repeat(np.arange(600), rng.integers(1, 6, 200)[person])
    floor = automatic_floor(observed, person)
    assert floor == pytest.approx(observed.mean() * 2 / np.sqrt(len(set(person[observed]))))
    assert automatic_floor(observed[copies], person[copies]) == pytest.approx(floor)
