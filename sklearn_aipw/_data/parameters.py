"""Checks of scalar options."""

from numbers import Integral, Real
from typing import Any

MOST_REPEATS = 1_000


def check_choice(value: Any, name: str, *choices: str) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}; got {value!r}.")


def check_n_repeats(value: Any) -> None:
    if not isinstance(value, Integral) or not 1 <= int(value) <= MOST_REPEATS:
        raise ValueError(
            f"n_repeats must be a whole number from 1 to the limit of {MOST_REPEATS:,}; got "
            f"{value!r}. Ten repeats remove nine tenths of the variance due to the split."
        )


def check_min_probability(value: Any) -> None:
    if not (0 <= float(value) < 1 if isinstance(value, Real) else value == "auto"):
        raise ValueError(
            f"min_probability must be 'auto' or a number in [0, 1), 0 for no floor; got {value!r}."
        )


def check_confidence_level(value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"confidence_level must lie between 0 and 1, like 0.95; got {value!r}.")
