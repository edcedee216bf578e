"""Work out a CSV or TSV table of vectors: its delimiter, its header and its column of words."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from dextro.errors import InputError, NotVectorsError, quoted
from dextro.files.signatures import describe_foreign
from dextro.files.text import header_key, is_number
from dextro.formats.base import HEAD_BYTES, Probe

WORD_HEADING = re.compile(r"(word|token|term|text|name|label|key|id|index|vocab|item)s?|unnamed0|")
_INTEGER = re.compile(r"\d+")
# Excel's `sep=;`, or a title that a spreadsheet has padded with empty cells.
_PREAMBLE = re.compile(r'sep=.|("[^"]*"|[^,;\t]+)([,;\t])\2+')
_SAMPLE_LINES = 200
_SAMPLE_BYTES = 1 << 16
_TELLING_WIDTH = 5  # A first row that counts 0, 1, 2, 3, 4 is surely a header.


@dataclass(frozen=True)
class TableLayout:
    delimiter: str
    width: int
    """The cells in a row. `word` and `values` are places among them."""
    word: int | None
    """None if the words are in another file."""
    values: tuple[int, ...]
    skipped_lines: int
    decimal_comma: bool
    line_bytes: float


def find_layout(probe: Probe, has_word_list: Callable[[], object]) -> TableLayout | None:
    """None for anything else, and for plain GloVe text, which has a faster reader."""
    lines = [] if describe_foreign(probe.head) else _sample(probe)
    start = next((i for i, line in enumerate(lines) if _has_content(line)), len(lines))
    for delimiter in "\t,; ":
        if lines[start:] and (layout := _layout(probe, lines, start, delimiter, has_word_list)):
            return layout
    return None


def _sample(probe: Probe) -> list[str]:
    head = probe.head.removeprefix(codecs.BOM_UTF8)
    lines = head.split(b"\n", _SAMPLE_LINES)
    if len(lines) > _SAMPLE_LINES or len(probe.head) == HEAD_BYTES:
        lines.pop()
    count = max(20, _SAMPLE_BYTES // max(len(lines[-1]), len(lines[0]), 1)) if lines else 0
    return [line.decode("utf-8", "replace").rstrip("\r") for line in lines[:count]]


def _has_content(line: str) -> bool:
    """`np.savetxt` puts `# ` before its header."""
    is_comment = line.startswith("# ") and not is_number(line.split()[-1])
    return bool(line.strip(" \t,;")) and not is_comment and not _PREAMBLE.fullmatch(line)


def _layout(
    probe: Probe, lines: list[str], start: int, delimiter: str, has_word_list: Callable[[], object]
) -> TableLayout | None:
    kept = [line.strip(" ") for line in lines[start:] if line.strip(" \t,;")]
    try:
        rows = list(csv.reader(kept, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return None
    width = Counter(map(len, rows[1:] or rows)).most_common(1)[0][0]
    header = _header(rows[0], width) if len(rows) > 1 else None
    body = [row for row in rows[bool(header) :] if len(row) == width]
    columns = list(zip(*body, strict=True))
    if width > 1 and not any(columns[-1]) and not (header and header[-1]):
        columns.pop()  # Each line ends in a delimiter.
    texts = [index for index, cells in enumerate(columns) if 2 * _numbers(cells) <= len(cells)]
    if len(columns) < 2 or len(texts) == len(columns) or (len(texts) > 1 and not header):
        return None
    if len(texts) > 1:
        names = ", ".join(quoted(header[index]) for index in texts[:5] if header)
        raise NotVectorsError(
            f"{probe.source} has several columns of text: {names}. Keep only one."
        )

    word = texts[0] if texts else _numeric_words(columns[0], header, has_word_list)
    if delimiter in " \t" and not header:
        all_quoted = all(re.match(r'".+"\s', line) for line in kept)
        counts_rows = len(rows[0]) == 2 and all(map(_INTEGER.fullmatch, rows[0]))
        is_table = word is None or (delimiter == "\t" and word > 0) or (word == 0 and all_quoted)
        if counts_rows or not is_table:
            return None
    # A first column that only numbers the rows is no dimension.
    numbered = word != 0 and all(map(_INTEGER.fullmatch, columns[0]))
    numbered &= word is not None or bool(header and not header[0])
    values = tuple(index for index in range(int(numbered), len(columns)) if index != word)
    if header:
        values = tuple(values[i] for i in _order_of(probe, [header[index] for index in values]))
    decimal_comma = any("," in cell for index in values for cell in columns[index])
    line_bytes = sum(map(len, kept)) / len(kept) + 1
    skipped = start + bool(header)
    return TableLayout(delimiter, width, word, values, skipped, decimal_comma, line_bytes)


def _numbers(cells: tuple[str, ...] | list[str]) -> int:
    return sum(map(is_number, cells))


def _header(cells: list[str], width: int) -> list[str] | None:
    """R leaves out the first column's name. pandas names columns 0, 1, 2, which may be a row."""
    names = [""] * (len(cells) == width - 1) + [cell.strip() for cell in cells]
    if len(names) != width or (len(names) > len(cells) and _numbers(cells) == len(cells) == 2):
        return None
    numbers = [name for name in names if is_number(name)]
    others = [name for name in names if not is_number(name)]
    if not numbers:
        is_faulty_row = all(re.fullmatch(r"(?i)[-+]?(nan|inf)", name) for name in names[1:])
        return None if is_faulty_row else names
    headed = bool(others) and all(WORD_HEADING.fullmatch(header_key(name)) for name in others)
    wide = len(numbers) >= _TELLING_WIDTH
    if headed and wide:  # A spreadsheet may have formatted the header as it has the values.
        plain = {one: str(float(one.replace(",", "."))).removesuffix(".0") for one in numbers}
        names, numbers = ([plain.get(one, one) for one in some] for some in (names, numbers))
    counting = any(numbers == [str(n + first) for n in range(len(numbers))] for first in (0, 1))
    return names if counting and (headed or wide) else None


def _numeric_words(
    first: tuple[str, ...], header: list[str] | None, has_word_list: Callable[[], object]
) -> int | None:
    """In a table of numbers alone, the first column is one of words only if it looks like ids."""
    if _numbers(first) < len(first):
        return 0
    if has_word_list():
        return None
    if header:
        return 0 if WORD_HEADING.fullmatch(header_key(header[0])) else None
    return 0 if all(map(_INTEGER.fullmatch, first)) else None


def _order_of(probe: Probe, names: list[str]) -> list[int]:
    """Numbered columns go in order of number. Among `V1` and `V2`, `count` is no dimension."""
    stems = [re.sub(r"\d+", "#", name) for name in names]
    usual, count = Counter(stems).most_common(1)[0]
    if "#" in usual and 2 <= count < len(names):
        other = next(name for name, stem in zip(names, stems, strict=True) if stem != usual)
        raise InputError(
            f"{probe.source}: the column {quoted(other)} is not named like the dimensions. "
            "Remove it, or name it as they are."
        )
    numbers = [
        list(map(int, re.findall(r"\d+", name))) if count == len(names) else [] for name in names
    ]
    return sorted(range(len(names)), key=numbers.__getitem__)
