"""Small tables of text, for a terminal or a notebook."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True)
class Table:
    """With a header, columns after the first are numbers and align right."""

    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()

    def text(self) -> str:
        rows = [self.header, *self.rows] if self.header else self.rows
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        pad = str.rjust if self.header else str.ljust
        lines = ("  ".join([row[0].ljust(first), *map(pad, row[1:], widths)]) for row in rows)
        return "\n".join(line.rstrip() for line in lines)

    def html(self) -> str:
        header = f"<thead>{self._html_row(self.header, 'th')}</thead>" if self.header else ""
        body = "".join(self._html_row(row, "td") for row in self.rows)
        return as_typed(f'<table style="margin:.7em 0">{header}<tbody>{body}</tbody></table>')

    def _html_row(self, row: Sequence[str], tag: str) -> str:
        sides = ["left", *["right" if self.header else "left"] * (len(row) - 1)]
        cells = (
            f'<{tag} style="text-align:{side};padding:.1em .6em">{escape(cell)}</{tag}>'
            for side, cell in zip(sides, row, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"


def as_typed(html: str) -> str:
    """Keep notebooks from reading the text between dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def rounded(value: float, standard_error: float) -> str:
    """A value down to the third digit of its standard error."""
    if not (standard_error > 0 and math.isfinite(value)):
        return f"{value:.6g}"
    decimals = 2 - math.floor(math.log10(standard_error))
    if decimals <= 8:
        return f"{value:,.{max(decimals, 0)}f}"
    digits = math.floor(math.log10(max(abs(value), standard_error))) + decimals
    return f"{value:.{min(digits, 15)}e}"


def estimate_cells(estimate: float, standard_error: float, low: float, high: float) -> list[str]:
    numbers = [rounded(value, standard_error) for value in (estimate, standard_error, low, high)]
    return [*numbers[:2], " to ".join(numbers[2:])]
