"""A fit hears its own warnings, passes them on as they were raised, and disturbs no others."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from helpers import linear, study
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_aipw import AIPWMeanEstimator, compare_learners
from sklearn_aipw._crossfit.listening import listening
from sklearn_aipw._crossfit.parallel import limit_threads

S = study()
UNCONVERGED = LogisticRegression(max_iter=2, solver="lbfgs")


def overlap(first, second):
    """Enter two contexts in two threads, and leave them in the order of entry."""
    with ThreadPoolExecutor(1) as other:
        other.submit(first.__enter__).result()
        with second:
            other.submit(first.__exit__, None, None, None).result()


def test_overlapping_threads_leave_the_filters_and_the_display_as_they_were():
    before = (list(warnings.filters), warnings.showwarning)
    overlap(listening(), listening())
    assert (warnings.filters, warnings.showwarning) == before


def test_overlapping_threads_leave_the_blas_limit_as_it_was():
    with threadpool_limits(2):
        before = threadpool_info()
        overlap(limit_threads(1), limit_threads(1))
        assert threadpool_info() == before


def test_another_thread_keeps_its_own_filters():
    with listening() as heard, ThreadPoolExecutor(1) as other:
        warnings.warn("mine", stacklevel=1)
        with pytest.raises(UserWarning, match="theirs"):
            other.submit(warnings.warn, "theirs").result()
    assert [each.message for each in heard] == ["mine"]


def test_a_learners_own_threads_are_heard():
    with listening() as heard:
        joblib.Parallel(2, backend="threading")([joblib.delayed(warnings.warn)("pooled")] * 2)
    assert [each.message for each in heard] == ["pooled", "pooled"]


def test_fits_in_threads_each_pass_on_their_own_warning():
    all_fitting = threading.Barrier(3)

    def fit(name):
        def grumble(X):
            all_fitting.wait(timeout=60)
            warnings.warn(name, stacklevel=1)
            return X

        model = make_pipeline(FunctionTransformer(grumble), LinearRegression())
        linear(outcome_model=model, cv=2).fit(S.X, S.y)

    with warnings.catch_warnings(record=True, action="always") as caught:
        filters = list(warnings.filters)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(fit, "abc"))
        assert warnings.filters == filters
        warnings.warn("later", stacklevel=1)
    assert sorted(str(w.message) for w in caught) == ["a", "b", "c", "later"]


@pytest.mark.parametrize(
    "fit",
    [
        lambda: linear(observation_model=UNCONVERGED).fit(S.X, S.y),
        lambda: linear(observation_model=UNCONVERGED, n_jobs=2).fit(S.X, S.y),
        lambda: compare_learners(
            {"a": (LinearRegression(), UNCONVERGED)}, S.X, S.y, random_state=0
        ),
    ],
)
def test_a_filter_by_module_reaches_a_learners_warning(fit):
    with pytest.warns(ConvergenceWarning):
        fit()
    with warnings.catch_warnings(record=True, action="always") as caught:
        warnings.filterwarnings("ignore", module=r"sklearn\.")
        fit()
    assert caught == []


def test_our_own_warning_points_at_the_callers_line():
    with pytest.warns(UserWarning, match="constant") as caught:
        AIPWMeanEstimator(cv=2).fit(S.X, 0 * S.y + 3)
    assert {w.filename for w in caught} == {__file__}
