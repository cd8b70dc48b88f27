"""Find text ids that are probably one id spelled in two ways, or no id at all."""

import re

import numpy as np

from sklearn_aipw._data.values import factorize

# What programs print for a missing value. "None" and "NA" are left out: they name real groups.
PRINTED_GAPS = frozenset({"nan", "NaN", "<NA>", "NaT", "null", "NULL", "#N/A"})

# What people type for one. None of these is a person's id.
TYPED_GAPS = frozenset(
    spelling
    for word in ("none", "na", "n/a", "unknown", "missing", ".", "-", "?")
    for spelling in (word, word.upper(), word.title())
)

_SEPARATOR = "\x1f"  # the ids are searched as one text, which is far quicker than one by one

# The zeros that a spreadsheet drops from "0007", or a float adds to "7.0".
_LEADING_ZEROS = re.compile(r"0(?<![\d.]0)0*(?=\d)")
_POINT_ZERO = f".0{_SEPARATOR}"


def find_twins(names: list[str]) -> tuple[int, int] | None:
    """The positions of two ids that differ only in case or in zeros. Shorter `names` come first.

    >>> find_twins(["7", "8", "0007"]), find_twins(["p1", "p2", "P1"]), find_twins(["p1", "p10"])
    ((0, 2), (0, 2), None)
    """
    text = _SEPARATOR.join(names) + _SEPARATOR
    plain = text
    if not (text.isupper() or text.istitle()):  # ids in one style cannot differ in case alone
        plain = text.lower()
    if len(names[0]) < len(names[-1]):  # nor can ids of one length differ in their padding
        plain = _LEADING_ZEROS.sub("", plain.replace(_POINT_ZERO, _SEPARATOR))
    if plain == text:
        return None

    plain_names = plain.split(_SEPARATOR)[:-1]
    if len(plain_names) != len(names) or len(set(plain_names)) == len(names):
        return None
    codes, _ = factorize(plain_names)
    first, second = np.flatnonzero(codes == np.bincount(codes).argmax())[:2]
    return int(first), int(second)
