"""How errors and warnings quote the user's values, and how warnings reach the user's line."""

import inspect
import warnings
from collections.abc import Iterable, Sequence

import numpy as np

from sklearn_aipw.exceptions import AIPWWarning


def listed(values: Sequence | np.ndarray, most: int = 5) -> str:
    """The first few values, as they would be typed.

    >>> listed(["a", 7, 8], most=2)
    "'a', 7 and 1 more"
    """
    shown = ", ".join(repr(v.item() if isinstance(v, np.generic) else v) for v in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def warn(messages: Iterable[str], category: type[Warning] = AIPWWarning) -> None:
    """Raise each message once, pointing at the first caller outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("sklearn_aipw."):
        frame, level = frame.f_back, level + 1
    for message in dict.fromkeys(messages):
        warnings.warn(message, category, stacklevel=level)
