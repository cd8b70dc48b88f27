"""Recognise text that stands for quantities in a local spelling, such as "1,5" or "31/12/2024".

Nothing here reads such text: "1,234" and "01/02/03" mean different things in different places.
The patterns leave alone what is as likely a name: bands ("18-24"), a word before a whole number
("Week 2"), ordinals, ids and postcodes.
"""

import re
from collections import Counter
from typing import Literal

Spelling = Literal["numbers", "dates", "times", "parts"]

# A measurement comes in a unit or two, where the letters of postcodes and ids vary without end.
_MOST_UNITS = 3

_CURRENCY = "$¢£¥\u20a0-\u20cf"
_MINUS = "\u2212"
_GROUP_MARKS = "'\u2019 \u00a0\u202f"  # between thousands, besides the point and the comma
_LETTER = r"[^\W\d_]"

_DIGITS = rf"(?:\d{{1,3}}(?:[.,{_GROUP_MARKS}]\d{{2,3}})*[.,{_GROUP_MARKS}]\d{{3}}|\d*)(?:[.,]\d+)?"
_SYMBOLS = rf"[-+{_MINUS}<>=≤≥~( ]*(?:[A-Z]{{0,2}}[{_CURRENCY}])?[-{_MINUS}( ]*"
_CURRENCY_CODE = rf"(?:{_LETTER}{{1,3}}\.? |[A-Z]{{3}})-?(?=\d+[.,]\d)"
_UNIT = rf"\s?(?:(?:{_LETTER}|[%‰°/'\"{_CURRENCY}])[^\s@_-]*(?: {_LETTER}+)?)?[) ]*-?"
NUMBER = re.compile(
    rf"(?P<prefix>{_SYMBOLS}|{_CURRENCY_CODE})(?=[.,]?\d)"
    rf"(?P<digits>{_DIGITS}(?:[eE][-+]\d+)?)(?P<unit>{_UNIT})"
)
# A class or a seat such as "12B", a number padded to a width, an ordinal, or a path.
_NAME = re.compile(r"\d+[A-Z]|0\d+[^\d.,].*|\d+(?:st|nd|rd|th)\b.*|\d+/.*\d{3}.*")
GROUPED_THOUSANDS = re.compile(rf"-?\d{{1,3}}(?:[,{_GROUP_MARKS}]\d{{3}})+(?:\.\d+)?")

_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_YEAR = r"(?:1[89]|20)\d\d"
_MONTH_NAME = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DATES = (
    rf"{_DAY}[/-]{_DAY}[/-](?:{_YEAR}|\d\d)",
    rf"{_DAY}\. ?{_DAY}\. ?{_YEAR}|\d\d\.[01]\d\.\d\d",
    rf"{_YEAR}[/.年-]{_DAY}[/.月-]{_DAY}日?",
    rf"{_DAY}\.?[ /-](?:de )?{_LETTER}{{3,}}\.?[ /-](?:de )?{_YEAR}",
    rf"(?:{_LETTER}{{3,}},? )?(?:{_DAY}(?:st|nd|rd|th)?[ /-]?)?{_MONTH_NAME}[ ./-]*\d{{1,4}}\w*",
    rf"{_DAY}[ -]{_MONTH_NAME}",
    rf"(?:0?[1-9]|1[0-2])[/.-]{_YEAR}|{_YEAR}/(?:0?[1-9]|1[0-2])",
    rf"{_YEAR}[ -]?Q[1-4]|Q[1-4][ -]?{_YEAR}",
)
_DATE = re.compile(rf"(?:{'|'.join(_DATES)})(?:[ T,:/].*)?", re.IGNORECASE)
_TIME = re.compile(
    r"(?:-?\d+ days?,? \+?)?\d{1,3}:[0-5]\d(?::[0-5]\d)?(?:[.,]\d+)?(?: ?[ap]m)?", re.IGNORECASE
)
# Such as a blood pressure, feet and inches, or a pair of coordinates.
_PARTS = re.compile(
    r"[1-9]\d{1,2}/[1-9]\d{1,2}(?: ?mmHg)?"
    r"|\d{1,3} ?[a-z'°]+,? ?\d{1,2} ?[a-z'\"]+|\d'\s?\d{1,2}"
    r"|[\[(]?-?\d+\.\d+(?:[,;] ?-?\d+\.\d+)+[\])]?"
)


def spelling_of(label: str) -> Spelling | None:
    """What kind of quantity a label looks like, if any.

    >>> [spelling_of(label) for label in ("$1.50", "31/12/2024", "9:30", "120/80", "Week 2")]
    ['numbers', 'dates', 'times', 'parts', None]
    """
    label = label.strip()
    if _DATE.fullmatch(label):
        return "dates"
    if _TIME.fullmatch(label):
        return "times"
    if _PARTS.fullmatch(label):
        return "parts"
    if NUMBER.fullmatch(label) and not _NAME.fullmatch(label):
        return "numbers"
    return None


def commonest_spelling(labels: list[str]) -> tuple[Spelling, list[str]] | None:
    """The kind of quantity that most of the labels look like, with those labels."""
    by_spelling: dict[Spelling, list[str]] = {}
    for label in labels:
        if spelling := spelling_of(label):
            by_spelling.setdefault(spelling, []).append(label)
    if not by_spelling:
        return None
    spelling = max(by_spelling, key=lambda spelling: len(by_spelling[spelling]))
    alike = by_spelling[spelling]
    if spelling in ("numbers", "parts"):
        units = dict(Counter(map(_letters_of, alike)).most_common(_MOST_UNITS))
        alike = [label for label in alike if _letters_of(label) in units]
    if 2 * len(alike) < len(labels):
        return None
    return spelling, alike


def _letters_of(label: str) -> str:
    return "".join(filter(str.isalpha, label))
