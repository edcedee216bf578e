"""CSV and TSV tables. Every cell stays the text that it was."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice

import polars as pl
import pyarrow as pa

from dextro.errors import InputError
from dextro.files.streams import Source
from dextro.files.text import Row, split_cells, text_blocks
from dextro.formats.texts import columns
from dextro.formats.texts.base import TextTable, in_pieces, to_arrow
from dextro.limits import MAX_LEXICON_LINE_BYTES

_DELIMITERS = "\t,;|"
_NO_DELIMITER = "\0"  # Text never holds it. A spreadsheet need not quote a lone column's commas.
_TOP_ROWS = 12


@dataclass(frozen=True)
class Header:
    delimiter: str
    line: int
    names: list[str]
    titles: int
    """The rows above it that hold anything."""

    @classmethod
    def find(cls, source: Source, wanted: str | None) -> "Header":
        """The row that names the texts' column, split by the delimiter that gives most cells."""
        top = list(islice(_lines(source), 10 * _TOP_ROWS))
        found = [cls._among(top, mark, wanted) for mark in _DELIMITERS]

        def merit(one: Header) -> tuple[bool, int]:
            return bool(columns.candidates(one.names, wanted)), len(one.names)

        best = max(found, key=merit)
        return best if len(best.names) > 1 else replace(best, delimiter=_NO_DELIMITER)

    @classmethod
    def _among(cls, lines: list[str], delimiter: str, wanted: str | None) -> "Header":
        """A title may stand above a header, but it fills fewer cells."""
        reader, line = csv.reader(lines, delimiter=delimiter), 1
        widening, filled, above = list[Header](), 0, 0
        with suppress(csv.Error):  # Reading the rows reports it.
            for cells in islice(reader, _TOP_ROWS):
                count = sum(bool(cell.strip()) for cell in cells)
                if count and not (line == 1 and cells[0].startswith("sep=")):
                    if count > filled:
                        widening.append(cls(delimiter, line, cells, above))
                    filled, above = max(filled, count), above + 1
                line = reader.line_num + 1
        named = [one for one in widening if columns.candidates(one.names, wanted)]
        return (named or widening or [cls(delimiter, 1, [], 0)])[0]


def open_delimited(source: Source, header: Header, wanted: str | None) -> TextTable:
    spaced = len(header.names) > 1 and all(name.startswith(" ") for name in header.names[1:])
    dialect = {"delimiter": header.delimiter, "skipinitialspace": spaced}
    if header.delimiter in ("\t", _NO_DELIMITER) and not _obeys_quotes(source, header.delimiter):
        dialect["quoting"] = csv.QUOTE_NONE

    def rows() -> Iterator[Row]:
        with _long_cells():
            for row in split_cells(_lines(source), source, **dialect):
                if row[0] >= header.line:
                    yield row

    _, names = next(rows(), (0, []))
    column = columns.choose(names, wanted, source)
    schema = pa.schema([(name, pa.string()) for name in columns.distinct(names)])

    def pieces() -> Iterator[pa.Table]:
        for piece in in_pieces(_squared(islice(rows(), 1, None), len(names), source)):
            cells = [to_arrow(pl.Series(one), pa.string()) for one in zip(*piece, strict=True)]
            yield pa.table(cells, schema=schema)

    note = f"{source} has its header on line {header.line}. The lines above it were left out."
    return TextTable(schema, column, pieces, (note,) if header.titles else ())


def _lines(source: Source) -> Iterator[str]:
    blocks = text_blocks(source, keep_ends=True)
    return chain.from_iterable(io.StringIO(text, newline="") for _, text in blocks)


@contextmanager
def _long_cells() -> Iterator[None]:
    """The csv module has one limit for the process, which a document in a cell would pass."""
    usual = csv.field_size_limit(MAX_LEXICON_LINE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


def _obeys_quotes(source: Source, delimiter: str) -> bool:
    """Spreadsheets quote a TSV file's cells. Most programs do not, and mean a `"` as it stands."""
    if not any('"' in text for _, text in text_blocks(source)):
        return True
    try:
        with _long_cells():
            rows = sum(1 for _ in split_cells(_lines(source), source, delimiter=delimiter))
    except InputError:
        return False
    # Two stray quotes would join the lines between them, though each line is a whole row.
    lines = Counter(line.count(delimiter) if line.strip("\r\n") else -1 for line in _lines(source))
    all_whole = len(lines.keys() - {-1}) == 1 and 0 not in lines
    return rows == lines.total() or not all_whole


def _squared(rows: Iterable[Row], width: int, source: Source) -> Iterator[tuple[int, list[str]]]:
    """Each row's length and its `width` cells. A blank line is a row only of a lone column."""
    for line, cells in rows:
        if len(cells) != width:
            if len(cells) <= 1 < width and not "".join(cells).strip():
                continue
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{source}, line {line} has {len(cells)} cells, but the header has {width}. "
                    "Put quotes round a cell that holds the delimiter."
                )
            cells = (cells + [""] * width)[:width]
        yield sum(map(len, cells)), cells
