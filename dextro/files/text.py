"""UTF-8 text that people write: lexicons, similarity sets, word lists, labelled texts."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from dextro.errors import InputError
from dextro.files.signatures import describe_foreign
from dextro.files.streams import LongLineError, Source, line_blocks
from dextro.limits import MAX_LEXICON_LINE_BYTES

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_COMMA_NUMBER = re.compile(r"[-+]?\d+,\d+", re.ASCII)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}", re.ASCII)
_BLOCK_BYTES = 1 << 20

Row = tuple[int, list[str]]
"""A line number, and the cells on that line."""


def text_blocks(source: Source, keep_ends: bool = False) -> Iterator[tuple[int, str]]:
    """Blocks of whole lines, each with its first line's number. Lines end in LF, or as written."""
    line = 1
    with source.open() as stream:
        try:
            for data in line_blocks(stream.file, _BLOCK_BYTES, MAX_LEXICON_LINE_BYTES):
                if line == 1:
                    if what := describe_foreign(data):
                        raise InputError(f"{source} {what}")
                    data = data.removeprefix(codecs.BOM_UTF8)
                text = _decode(data, source, line)
                if "\r" in text and not keep_ends:
                    text = text.replace("\r\n", "\n").replace("\r", "\n")
                yield line, text
                line += text.count("\n")
        except LongLineError:
            limit = MAX_LEXICON_LINE_BYTES
            raise InputError(f"{source}, line {line} is longer than {limit:,} bytes.") from None
        if stream.raw.tell() == 0 or (line == 1 and stream.file.tell() == 0):
            raise InputError(f"{source} is empty.")


def numbered_lines(source: Source) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, untrimmed, with its number."""
    for first, text in text_blocks(source):
        for number, line in enumerate(text.split("\n"), first):
            if line.strip():
                yield number, line


def _decode(data: bytes, source: Source, line: int) -> str:
    try:
        text = data.decode("utf-8")
        bad = data.find(b"\0")
    except UnicodeDecodeError as error:
        bad = error.start
    if bad >= 0:
        line += data.count(b"\n", 0, bad)
        raise InputError(
            f"{source}, line {line} is not UTF-8 text (byte 0x{data[bad]:02x}). "
            "Save the file as UTF-8 (in a spreadsheet: CSV UTF-8)."
        )
    return text


def sample_lines(source: Source, count: int = 200) -> list[str]:
    """The first lines that are neither blank nor comments."""
    _, text = next(text_blocks(source))
    lines = (line.strip(" \t") for line in text.split("\n", 2 * count)[: 2 * count])
    return [line for line in lines if line and not line.startswith("#")][:count]


def find_delimiter(lines: Sequence[str]) -> str | None:
    """The delimiter that most of the lines hold outside quotes, if any does."""
    if lines and re.fullmatch(r"sep=.", lines[0]):
        return lines[0][-1]
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    holders = Counter({mark: sum(mark in line for line in bare) for mark in "\t;,|"})
    most = max(holders.values())
    # Commas also turn up inside cells, as decimal marks, so they win only by a clear margin.
    best = next(mark for mark, count in holders.items() if count >= 0.8 * most)
    return best if 2 * holders[best] >= max(len(lines), 1) else None


def read_rows(source: Source, delimiter: str | None) -> Iterator[Row]:
    """The rows that hold anything, with trimmed cells. No delimiter means any blanks."""
    lines = chain.from_iterable(io.StringIO(text) for _, text in text_blocks(source))
    if delimiter is None:
        split = (re.findall(r"[^ \t\n]+", line) for line in lines)
        yield from ((number, cells) for number, cells in enumerate(split, 1) if cells)
        return
    for number, row in split_cells(lines, source, delimiter=delimiter, skipinitialspace=True):
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (number == 1 and cells[0].startswith("sep=")):
            yield number, cells


def split_cells(lines: Iterable[str], source: Source, **dialect: Any) -> Iterator[Row]:
    """Every row, with its cells as they are written."""
    reader, number = csv.reader(lines, strict=True, **dialect), 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'{source}, line {number}: {error}. Check for a stray " in this row.'
        ) from None


def is_comment(cells: list[str], delimiter: str | None) -> bool:
    """`# a note` is a comment, but `#tag` is a word, and so is a `#` in a cell of its own."""
    return cells[0].startswith("# ") if delimiter else cells[0] == "#"


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or _COMMA_NUMBER.fullmatch(cell))


def parse_number(cell: str, source: Source, line: int, role: str) -> float:
    """A finite number, written with a decimal point or a decimal comma."""
    if _THOUSANDS.fullmatch(cell):
        raise InputError(
            f"{source}, line {line}: the comma in the {role} {cell!r} could mark decimals or "
            "thousands. Write numbers with a decimal point and no separators."
        )
    if is_number(cell) and abs(value := float(cell.replace(",", "."))) < 3e38:
        return value
    found = f"is {cell[:40]!r}, which is not a plain number" if cell else "is missing"
    raise InputError(f"{source}, line {line}: the {role} {found}. Correct or remove the row.")


def header_key(cell: str) -> str:
    """A column's name without case, spacing, punctuation or a note in brackets."""
    return re.sub(r"[(\[\uff08].*|[\W_]+", "", cell.lower())
