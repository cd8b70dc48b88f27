"""Units in which numbers of any size can be squared and cubed."""

import numpy as np


def unit_for(size: np.ndarray | float) -> np.ndarray:
    """The power of two at or just below each size. Dividing by it changes no digit.

    The cube of 1e110 overflows, and the square of 1e-160 has hardly a digit left.
    """
    _, exponent = np.frexp(size)
    return np.ldexp(0.5, exponent)


def unit_of(values: np.ndarray) -> float:
    """The unit for the largest of the values."""
    return float(unit_for(np.abs(values).max(initial=0)))
