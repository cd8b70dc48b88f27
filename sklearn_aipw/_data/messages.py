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
    shown = ", ".join(map(_as_typed, values[:most]))
    if len(values) <= most:
        return shown
    return f"{shown} and {len(values) - most:,} more"


def counted(count: int | np.integer, noun: str) -> str:
    """A count with its noun, in the singular or the plural.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def located(rows: np.ndarray) -> str:
    """Rows by their number and positions, which reveal nobody's id."""
    noun = "position" if len(rows) == 1 else "positions"
    return f"{counted(len(rows), 'row')} ({noun} {listed(rows)})"


def _as_typed(value: object) -> str:
    if isinstance(value, np.generic):
        value = value.item()  # 7, not np.int64(7)
    return repr(value)


def warn(messages: Iterable[str], category: type[Warning] = AIPWWarning) -> None:
    """Raise each message once, pointing at the first caller outside this package."""
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("sklearn_aipw."):
        frame = frame.f_back
        level += 1
    for message in dict.fromkeys(messages):
        warnings.warn(message, category, stacklevel=level)
