"""Tables for a terminal and for Jupyter, in which users' words stay text."""

import html
import re
import unicodedata
from collections.abc import Sequence

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """A word must not move the cursor or recolour the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def text_table(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    return ["   ".join(map(_padded, row, widths)).rstrip() for row in cells]


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - _width(cell))


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return len(text) + wide - sum(bool(unicodedata.combining(letter)) for letter in text)


def html_table(caption: str, rows: Sequence[Sequence[str]]) -> str:
    """The first row holds the headings."""

    def line(row: Sequence[str], tag: str) -> str:
        cells = (f"<{tag} style='text-align:left'>{html.escape(cell)}</{tag}>" for cell in row)
        return f"<tr>{''.join(cells)}</tr>"

    table = line(rows[0], "th") + "".join(line(row, "td") for row in rows[1:])
    # These classes keep MathJax from reading words between dollar signs as formulas.
    opening = "<div class='tex2jax_ignore mathjax_ignore'>"
    return f"{opening}<p>{html.escape(caption)}</p><table>{table}</table></div>"
