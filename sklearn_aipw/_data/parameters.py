"""Checks of scalar options."""

from numbers import Integral, Real
from typing import Any

# Far past any gain, so a larger number is a slip that would run for hours.
MOST_REPEATS = 1_000


def check_choice(value: Any, name: str, *choices: str) -> None:
    """Refuse anything but one of the given words."""
    if not isinstance(value, str) or value not in choices:
        allowed = " or ".join(map(repr, choices))
        raise ValueError(f"{name} must be {allowed}; got {value!r}.")


def check_n_repeats(value: Any) -> None:
    """Refuse anything but a whole number of repeats within the limit."""
    if not isinstance(value, Integral) or not 1 <= int(value) <= MOST_REPEATS:
        raise ValueError(
            f"n_repeats must be a whole number from 1 to the limit of {MOST_REPEATS:,}; got "
            f"{value!r}. Ten repeats remove nine tenths of the variance due to the split."
        )


def check_min_probability(value: Any) -> None:
    """Refuse anything but "auto" or a floor in [0, 1)."""
    is_automatic = isinstance(value, str) and value == "auto"
    is_floor = isinstance(value, Real) and 0 <= float(value) < 1
    if not (is_automatic or is_floor):
        raise ValueError(
            f"min_probability must be 'auto' or a number in [0, 1), 0 for no floor; got {value!r}."
        )


def check_confidence_level(value: Any) -> None:
    """Refuse anything but a share strictly between 0 and 1, such as a percentage."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"confidence_level must lie between 0 and 1, like 0.95; got {value!r}.")
