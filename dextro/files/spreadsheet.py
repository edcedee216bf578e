"""Keep users' words as text in the tables that a spreadsheet may open."""

import re

import polars as pl

from dextro.files.text import NUMBER

_FORMULA = r"^'*[=+\-@]"


def guard(word: str) -> str:
    """A spreadsheet would run a cell that starts with `=`. After an apostrophe it is text."""
    return f"'{word}" if re.match(_FORMULA, word) else word


def unguard(cell: str) -> str:
    """The word that `guard` was given."""
    return cell[1:] if cell[:1] == "'" and re.match(_FORMULA, cell) else cell


def guarded(words: pl.Series) -> pl.Series:
    """`guard` for a whole column."""
    return words.str.replace(f"({_FORMULA})", "'${1}")


def unguarded(cells: pl.Series) -> pl.Series:
    return cells.str.replace(f"^'({_FORMULA[1:]})", "${1}")


def inert(cells: pl.Series) -> pl.Series:
    """Guards only what a spreadsheet would run. Signed numbers and guarded cells stay the same."""
    runs = cells.str.contains(r"^[=+\-@]")
    if not runs.any():
        return cells
    number = cells.str.replace(",", ".", literal=True).str.contains(f"^(?:{NUMBER.pattern}|-)$")
    return guarded(cells).zip_with(runs & ~number, cells)
