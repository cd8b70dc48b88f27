"""Settings shared by the tests and the doctests."""

import matplotlib
import pytest
from hypothesis import settings
from matplotlib import pyplot
from threadpoolctl import threadpool_limits

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")
