"""Small tables of text, for a terminal or a notebook."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

_MOST_DECIMALS = 8  # past which a number is easier to read with an exponent
_DIGITS_IN_A_FLOAT = 15


@dataclass(frozen=True)
class Table:
    """With a header, columns after the first are numbers and align right."""

    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()

    def text(self) -> str:
        rows = list(self.rows)
        if self.header:
            rows.insert(0, self.header)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = []
        for row in rows:
            cells = [self._padded(cell, k, widths[k]) for k, cell in enumerate(row)]
            lines.append("  ".join(cells).rstrip())
        return "\n".join(lines)

    def html(self) -> str:
        header = ""
        if self.header:
            header = f"<thead>{self._html_row(self.header, 'th')}</thead>"
        body = "".join(self._html_row(row, "td") for row in self.rows)
        return as_typed(f'<table style="margin:.7em 0">{header}<tbody>{body}</tbody></table>')

    def _side(self, column: int) -> str:
        return "right" if self.header and column > 0 else "left"

    def _padded(self, cell: str, column: int, width: int) -> str:
        if self._side(column) == "right":
            return cell.rjust(width)
        return cell.ljust(width)

    def _html_row(self, row: Sequence[str], tag: str) -> str:
        cells = (
            f'<{tag} style="text-align:{self._side(k)};padding:.1em .6em">{escape(cell)}</{tag}>'
            for k, cell in enumerate(row)
        )
        return f"<tr>{''.join(cells)}</tr>"


def as_typed(html: str) -> str:
    """Keep notebooks from reading the text between dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def label_text(label: object) -> str:
    """A result's label as a reader would write it."""
    if isinstance(label, tuple):
        return ", ".join(map(label_text, label))
    if isinstance(label, float):
        return f"{label:.10g}"
    return str(label)


def rounded(value: float, standard_error: float) -> str:
    """A value down to the third digit of its standard error."""
    if not (standard_error > 0 and math.isfinite(value)):
        return f"{value:.6g}"
    decimals = 2 - math.floor(math.log10(standard_error))
    if decimals <= _MOST_DECIMALS:
        return f"{value:,.{max(decimals, 0)}f}"
    exponent = math.floor(math.log10(max(abs(value), standard_error)))
    return f"{value:.{min(exponent + decimals, _DIGITS_IN_A_FLOAT)}e}"


def estimate_cells(estimate: float, standard_error: float, low: float, high: float) -> list[str]:
    """The estimate, its standard error and its interval."""
    interval = f"{rounded(low, standard_error)} to {rounded(high, standard_error)}"
    return [rounded(estimate, standard_error), rounded(standard_error, standard_error), interval]
