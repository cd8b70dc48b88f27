"""A contrast as the caller writes it, a dict from label to coefficient, and its name."""

import math
from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

from sklearn_aipw._data.messages import listed
from sklearn_aipw._results.tables import label_text


def read_terms(coefficients: Any, labels: list[Hashable]) -> dict[Any, float]:
    """The labels that have a coefficient other than zero."""
    if not hasattr(coefficients, "items"):
        raise TypeError(f"A contrast is a dict from label to coefficient; got {coefficients!r}.")
    given = dict(coefficients.items())
    known = set(labels)
    unknown = [label for label in given if label not in known]
    if unknown:
        raise ValueError(
            f"The contrast names {listed(unknown)}, but the labels are {listed(labels, 10)}."
        )
    all_finite = all(isinstance(c, Real) and math.isfinite(c) for c in given.values())
    if not all_finite or not any(given.values()):
        raise ValueError(f"A contrast needs finite coefficients, not all zero; got {given}.")
    return {label: c for label, c in given.items() if c}


def formula(terms: Mapping[Any, float]) -> str:
    """The contrast, written out.

    >>> formula({"f": 1, "m": -1}), formula({1.5: 2, ("a", "b"): -0.5})
    ('f - m', '2 * (1.5) - 0.5 * (a, b)')
    """
    text = ""
    for label, coefficient in terms.items():
        term = label_text(label)
        if isinstance(label, tuple | Real):
            term = f"({term})"
        if abs(coefficient) != 1:
            term = f"{abs(coefficient):g} * {term}"
        sign = "-" if coefficient < 0 else "+"
        text += f" {sign} {term}"
    return text.removeprefix(" + ").strip()
