"""The call that converts a column of text to the quantities that it spells, for a message."""

import re
from collections.abc import Hashable
from datetime import datetime
from itertools import product

from sklearn_aipw._data.local_text import NUMBER, Spelling
from sklearn_aipw._data.messages import listed

_DAY_FORMATS = [
    *(mark.join(order) for mark in "/.-" for order in (["%d", "%m", "%Y"], ["%m", "%d", "%Y"])),
    *("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%d%b%Y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y"),
    *("%b %d, %Y", "%B %d, %Y"),
]
_CLOCK_FORMATS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p"]
_FORMATS = {
    "dates": _DAY_FORMATS + [" ".join(pair) for pair in product(_DAY_FORMATS, _CLOCK_FORMATS)],
    "times": _CLOCK_FORMATS,
}

# A comma after a point, or one that is not followed by a group of three digits, starts decimals.
# So does a comma where points stand between several groups.
_DECIMAL_COMMA = re.compile(r".*\.\d+,\d+|.*,(\d\d?|\d{4,})|0?,\d+|\d+(\.\d{3}){2,}|\d{4,},\d+")
_EITHER_MARK = re.compile(r"\d{1,3}([.,]\d{3})?")
_SIGNS = "-+\u2212() "


def conversion(spelling: Spelling, labels: list[str], name: Hashable, is_polars: bool) -> str:
    """What to do about a column with these labels, as one or two sentences."""
    labels = [label.strip() for label in labels]
    if spelling == "numbers":
        return _for_numbers(labels, name, is_polars)
    if spelling == "parts":
        return _for_parts(name, is_polars)
    return _for_times(spelling, labels, name, is_polars)


def _for_numbers(labels: list[str], name: Hashable, is_polars: bool) -> str:
    matches = [match for match in map(NUMBER.fullmatch, labels) if match]
    affixes = {match[part].strip(_SIGNS) for match in matches for part in ("prefix", "unit")}
    affixes.discard("")
    digits = [match["digits"] for match in matches]
    is_negative_otherwise = any("(" in m["prefix"] or m["unit"].endswith("-") for m in matches)

    def call(decimal_mark: str) -> str:
        group_mark = {".": ",", ",": r"\."}[decimal_mark]
        longest_first = sorted(affixes, key=lambda affix: (-len(affix), affix))
        dropped = [*map(_escaped, longest_first), group_mark, "[\\s'\u2019\u00a0\u202f]"]
        steps = [("|".join(dropped), "")]
        if decimal_mark == ",":
            steps.append((",", "."))
        if any("\u2212" in match["prefix"] for match in matches):
            steps.append(("\u2212", "-"))
        if is_negative_otherwise:
            steps += [(r"\(", "-"), (r"\)", "")]
        return _replacing(steps, name, is_polars)

    if any(match["unit"].endswith("-") for match in matches):
        return f"Move each minus sign to the front, then convert it with `{call('.')}`."
    if any(map(_DECIMAL_COMMA.fullmatch, digits)):
        advice = f"Convert it with `{call(',')}`."
    elif all(map(_EITHER_MARK.fullmatch, digits)) and not all(map(str.isdigit, digits)):
        advice = f"Convert it with `{call('.')}`, or if decimals follow a comma, `{call(',')}`."
    else:
        advice = f"Convert it with `{call('.')}`."

    units = {affix.strip("<>=≤≥~ ").lower().removesuffix("s") for affix in affixes} - {""}
    if len(units) > 1:
        return f"Bring all to one unit first: there are {listed(sorted(units))}. {advice}"
    return advice


def _escaped(text: str) -> str:
    """As `re.escape`, but only what both Python's and polars' expressions need."""
    return re.sub(r"([\\.+*?()|\[\]{}^$])", r"\\\1", text)


def _replacing(steps: list[tuple[str, str]], name: Hashable, is_polars: bool) -> str:
    """The call that replaces each pattern in turn, and then reads numbers."""
    if is_polars:
        chain = "".join(f".str.replace_all({old!r}, {new!r})" for old, new in steps)
        return _in_polars(name, f"{chain}.cast(pl.Float64, strict=False)")
    chain = "".join(f".str.replace({old!r}, {new!r}, regex=True)" for old, new in steps)
    return f"X[{name!r}] = pd.to_numeric(X[{name!r}].astype(str){chain}, errors='coerce')"


def _in_polars(name: Hashable, chain: str) -> str:
    return f"X = X.with_columns(pl.col({name!r}).cast(pl.String){chain})"


def _for_parts(name: Hashable, is_polars: bool) -> str:
    pattern = r"(-?[\d.]+)[^\d.-]+(-?[\d.]+)"
    if is_polars:
        numbers = f".str.extract_groups({pattern!r}).struct.rename_fields(['{name}_0', '{name}_1'])"
        cast = f".with_columns(pl.col('{name}_0', '{name}_1').cast(pl.Float64))"
        call = f"{_in_polars(name, numbers)}.unnest({name!r}){cast}"
    else:
        numbers = f"X.pop({name!r}).astype(str).str.extract({pattern!r}).astype(float)"
        call = f"X[['{name}_0', '{name}_1']] = {numbers}"
    return f"Give each number a column of its own: for two, `{call}`."


def _for_times(spelling: Spelling, labels: list[str], name: Hashable, is_polars: bool) -> str:
    def call(layout: str) -> str:
        if is_polars:
            method = "to_datetime" if spelling == "dates" else "to_time"
            layout = layout.replace(".%f", "%.f")
            return _in_polars(name, f".str.{method}({layout!r}, strict=False)")
        text = f"X[{name!r}].astype(str)"
        return f"X[{name!r}] = pd.to_datetime({text}, format={layout!r}, errors='coerce')"

    layouts = [layout for layout in _FORMATS[spelling] if _fits(layout, labels)]
    if len(layouts) == 1:
        return f"Convert it with `{call(layouts[0])}`."
    if layouts:
        return f"Convert it with `{call(layouts[0])}` or `{call(layouts[1])}`, whichever is meant."
    example = call(_FORMATS[spelling][0]).replace(", errors='coerce'", "")
    example = example.replace(", strict=False", "")
    advice = f"Convert it with a call like `{example}`, in the format of your {spelling}."
    if spelling == "dates":
        return f"{advice} Where years have two digits, check the century of the result."
    if is_polars:
        return f"{advice} Give durations as numbers of seconds."
    return f"{advice} For durations, use pd.to_timedelta."


def _fits(layout: str, labels: list[str]) -> bool:
    try:
        for label in labels:
            datetime.strptime(label, layout)
    except ValueError:
        return False
    return True
