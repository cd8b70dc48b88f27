import pytest

from sklearn_aipw._stats.floor import automatic_floor


@pytest.mark.parametrize(
    ("n_observed", "n_rows", "floor"),
    [(4, 8, 0.25), (16, 32, 0.25), (100, 200, 0.1), (10_000, 20_000, 0.01), (100, 20_000, 0.001)],
)
def test_the_floor_follows_the_observed_share_and_shrinks_with_data(n_observed, n_rows, floor):
    assert automatic_floor(n_observed, n_rows) == pytest.approx(floor)
