"""The displays draw the fit's own numbers, and the user's labels as typed."""

import numpy as np
import pandas as pd
import pytest
from helpers import linear, study
from matplotlib import pyplot as plt
from matplotlib.text import Text
from numpy.testing import assert_allclose

from sklearn_aipw import AIPWMeanEstimator
from sklearn_aipw.plots import (
    BalanceDisplay,
    CalibrationDisplay,
    ForestDisplay,
    OverlapDisplay,
    SensitivityDisplay,
)

S = study(400)
SEEN = ~np.isnan(S.y)
LABEL = r"<b>$\nonsense$"


@pytest.fixture(scope="module")
def aipw():
    return linear().fit(S.X, pd.Series(S.y, name=LABEL))


def test_overlap(aipw):
    display = OverlapDisplay.from_estimator(aipw)
    assert display.missing_.get_data().values.sum() == pytest.approx(100)
    assert display.weights_.get_data().values.sum() == SEEN.sum()
    _, ax = plt.subplots()
    assert display.plot(ax).ax_ is ax
    assert display.weights_ is None


def test_calibration(aipw):
    points = CalibrationDisplay.from_estimator(aipw).errorbar_.lines[0]
    assert_allclose(points.get_ydata(), aipw.diagnostics_.calibration["observed"])


def test_balance(aipw):
    X = pd.DataFrame(
        {"x": S.X[:, 0], "sex": S.sex, "day": S.person.astype("M8[D]"), "one": 1, "gaps": S.y[::-1]}
    )
    display = BalanceDisplay.from_estimator(aipw, X)
    assert display.names[0] == "x"
    assert set(display.names) == {"x", "sex = f", "day", "one", "gaps", "gaps is missing"}
    assert_allclose(display.before[0], (X.x[SEEN].mean() - X.x.mean()) / X.x.std(ddof=0))
    assert abs(display.after[0]) < display.before[0] / 3


def test_forest(aipw):
    display, means = (
        ForestDisplay.from_estimator(aipw, by=S.sex, simultaneous=True),
        aipw.means(S.sex),
    )
    assert_allclose(display.points_.get_xdata(), means.estimate)
    assert_allclose(
        np.array(display.lines_.get_segments())[..., 0].T,
        means.confidence_interval(simultaneous=True),
    )


def test_sensitivity_of_a_mean_and_of_a_contrast(aipw):
    display = SensitivityDisplay.from_estimator(aipw, [2, -3, 0], value=4.7)
    assert_allclose(display.line_.get_ydata(), aipw.sensitivity([-3, 0, 2]).estimate)
    assert_allclose([m.get_xdata()[0] for m in display.markers_], aipw.tipping_point(4.7))
    display = SensitivityDisplay.from_estimator(aipw, [0, 1], by=S.sex, contrast={"f": 1, "m": -1})
    f, m = aipw.sensitivity([0, 1], by=S.sex).estimate.reshape(2, 2).T
    assert_allclose(display.estimate, f - m)


def test_labels_show_as_typed(aipw):
    for display in (
        ForestDisplay.from_estimator(aipw),
        BalanceDisplay.from_estimator(aipw, pd.DataFrame({LABEL: S.X[:, 0]})),
        SensitivityDisplay.from_estimator(aipw, [0, 1]),
    ):
        display.figure_.canvas.draw()  # as mathematics, the label would not parse
        assert any(LABEL in text.get_text() for text in display.figure_.findobj(Text))


def test_several_outcomes_need_a_choice():
    aipw = AIPWMeanEstimator(cv=2, random_state=0).fit(S.X, pd.DataFrame({"a": S.y, "b": S.full}))
    with pytest.raises(ValueError, match="outcome must be one of 'a', 'b'"):
        OverlapDisplay.from_estimator(aipw)
    assert OverlapDisplay.from_estimator(aipw, outcome="b").observed.all()
    assert CalibrationDisplay.from_estimator(aipw, outcome="b").observed == [1]
    assert_allclose(
        SensitivityDisplay.from_estimator(aipw, [0, 1], outcome="b").estimate, S.full.mean()
    )
