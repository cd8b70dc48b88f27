"""What the displays share: colours and axes."""

from typing import Any

# From Okabe and Ito's palette. Series differ in marker or line style too, for print in grey.
BLUE = "#0072B2"
ORANGE = "#D55E00"
GREY = "#666666"

AS_TYPED = {"parse_math": False, "usetex": False}
GUIDE = {"color": GREY, "linewidth": 0.8, "linestyle": "--", "zorder": 1}

_LONGEST_LABEL = 60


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
    ax.set_yticks(range(len(labels)), [_shortened(text) for text in labels], **AS_TYPED)
    ax.set_ylim(len(labels) - 0.4, -0.6)


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST_LABEL:
        return text
    return text[: _LONGEST_LABEL - len("...")] + "..."
