"""What the displays share: colours, axes, and finding an outcome in a fit."""

from collections.abc import Hashable
from typing import Any

from sklearn.utils.validation import check_is_fitted

from sklearn_aipw._data.messages import listed
from sklearn_aipw._estimators.mean import AIPWMeanEstimator
from sklearn_aipw._targets.analysis import Analysis

# From Okabe and Ito's palette. Series differ in marker or line style too, for print in grey.
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#666666"
AS_TYPED = {"parse_math": False, "usetex": False}
GUIDE = {"color": GREY, "linewidth": 0.8, "linestyle": "--", "zorder": 1}


def axes(ax: Any, size: tuple[float, float], n_panels: int = 1) -> Any:
    """The caller's axes, or new ones."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(1, n_panels, figsize=size, layout="constrained")
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
    return ax


def label_rows(ax: Any, labels: list[str]) -> None:
    """Name the rows at heights 0, 1, ... from the top down."""
    shown = [text if len(text) <= 60 else f"{text[:57]}..." for text in labels]
    ax.set_yticks(range(len(labels)), shown, **AS_TYPED)
    ax.set_ylim(len(labels) - 0.4, -0.6)


def find_outcome(estimator: AIPWMeanEstimator, outcome: Hashable) -> tuple[Analysis, int]:
    check_is_fitted(estimator)
    names = estimator._analysis.outcomes.names
    if outcome not in names and (outcome is not None or len(names) > 1):
        raise ValueError(f"outcome must be one of {listed(names)}; got {outcome!r}.")
    return estimator._analysis, names.index(outcome) if outcome in names else 0
