"""Find codes for a missing value, such as 99 or -999, among the outcomes.

A code is spelled like one, and repeats far from all other values. A long tail does not repeat, a
top-coded value has close neighbours, and a round number is not spelled like a code.
"""

import math
import re

import numpy as np

# The digits of 7, 8, 9, 97, 999, 9998, 77, 888 and the like.
_DIGITS_OF_CODES = re.compile(r"[789]|9+[6-9]|99+[1-5]|([5-8])\1+")

# The ends of the integer types, which instruments and databases write for "no reading".
_INTEGER_LIMITS = frozenset({255, 2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1})

_MOST_CODES = 9  # at one end, as in -1 to -9
_LEAST_REACH = 1.5  # from the centre to a code, over that to the furthest other value
_LEAST_GAP = 2  # before a code, over the widest gap on that side of the other values
_COINCIDENCE = 1e-3  # the chance of such a heap in the heaviest tail that has a mean

# A negative code among values that are otherwise positive need not be far. These rule out a short
# scale that runs through zero, and a stray value.
_FEWEST_LEVELS = 4
_FEWEST_NEGATIVES = 5
_LEVELS_NEAR_ZERO = 10  # whose spacing is the step of the scale


def find_codes(y: np.ndarray) -> list[float]:
    """The values that look like codes, in order. `y` holds the observed outcomes."""
    if not (is_spelled_like_code(y.min()) or is_spelled_like_code(y.max())):
        return []  # most outcomes need no sorting
    values, counts = np.unique(y, return_counts=True)
    n_low = _count_far_codes(-values[::-1], counts[::-1], sign=-1)
    n_low = max(n_low, _count_negative_codes(values, counts))
    n_high = _count_far_codes(values, counts, sign=1)
    return [*values[:n_low].tolist(), *values[len(values) - n_high :].tolist()]


def is_spelled_like_code(value: float) -> bool:
    """Whether a number is one that codebooks use for a missing value.

    >>> [is_spelled_like_code(value) for value in (99, 999.9, -1, 100, 0.99)]
    [True, True, True, False, False]
    """
    size = abs(float(value))
    if size < 1:
        return False
    if size in _INTEGER_LIMITS:
        return True
    digits = f"{size:.0f}"
    if not size.is_integer():
        digits = f"{size:.7g}".replace(".", "")  # as many as float32 keeps
    if value < 0 and size.is_integer() and len(digits.rstrip("0")) == 1:
        return True  # -1 to -9, -100
    return _DIGITS_OF_CODES.fullmatch(digits) is not None


def _count_far_codes(values: np.ndarray, counts: np.ndarray, sign: int) -> int:
    """How many of the highest values are codes. `values` are distinct, sorted and times `sign`."""
    n_found = 0
    # Two other values are needed: an outcome with two values in all may be coded in any way.
    for n_codes in range(1, min(_MOST_CODES, len(values) - 2) + 1):
        code = values[-n_codes]
        if not is_spelled_like_code(sign * code):
            break
        if _is_far(code, counts[-n_codes:].sum(), others=values[:-n_codes]):
            n_found = n_codes
    return n_found


def _is_far(code: float, n_rows: int, others: np.ndarray) -> bool:
    upper_half = others[(len(others) - 1) // 2 :]
    if code - others[-1] < _LEAST_GAP * np.diff(upper_half).max():
        return False
    centre = np.median(others)
    reach = (code - centre) / (others[-1] - centre)
    # In a Pareto tail of index 1, a value past the others gets this far with the chance 1 / reach.
    return bool(reach >= _LEAST_REACH and n_rows * math.log(reach) > -math.log(_COINCIDENCE))


def _count_negative_codes(values: np.ndarray, counts: np.ndarray) -> int:
    """The number of negative values, if they are all codes and stand apart from the scale."""
    n_negative = int(np.searchsorted(values, 0))
    others = values[n_negative:]
    if not 0 < n_negative <= _MOST_CODES or len(others) < _FEWEST_LEVELS:
        return 0
    if counts[:n_negative].sum() < _FEWEST_NEGATIVES:
        return 0
    if not all(map(is_spelled_like_code, values[:n_negative])):
        return 0
    step = np.median(np.diff(others[:_LEVELS_NEAR_ZERO]))
    if others[0] - values[n_negative - 1] < _LEAST_GAP * step:
        return 0
    return n_negative
