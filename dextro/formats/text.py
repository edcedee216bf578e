"""Read GloVe, word2vec and fastText text: a word and its values on each line."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

import numpy as np
import polars as pl

from dextro.errors import InputError, quoted
from dextro.files.streams import LongLineError, line_blocks
from dextro.files.text import NUMBER
from dextro.formats.base import BLOCK_BYTES, Block, Piece, Reader, non_finite_error
from dextro.kernels.rows import first_non_finite, ranges
from dextro.limits import MAX_LINE_BYTES, MAX_WORD_BYTES
from dextro.vocabulary import decode_words

_NUMBER = re.compile(NUMBER.pattern.encode())
_VALUE = re.compile(NUMBER.pattern.encode() + rb"|[-+]?(nan|inf|infinity)", re.IGNORECASE)


def split_fields(line: bytes) -> list[bytes]:
    """Only spaces and tabs divide fields. `bytes.split` would also cut at form feeds."""
    return list(filter(None, line.rstrip(b"\r").replace(b"\t", b" ").split(b" ")))


def trailing_values(fields: list[bytes]) -> int:
    """How many fields at the end are numbers. The first never counts, as it is the word."""
    return sum(1 for _ in takewhile(_VALUE.fullmatch, fields[:0:-1]))


def usual_dims(lines: list[list[bytes]]) -> int:
    """The commonest width, so that one odd row at the top is the one that gets blamed."""
    widths = Counter(filter(None, map(trailing_values, lines)))
    return widths.most_common(1)[0][0] if widths else 0


class RowError(Exception):
    """Carries a line's index in its block, and its fault: text, or a maker of the error."""


@dataclass(frozen=True)
class TextReader(Reader):
    start: int
    """The offset of the first row, past any BOM and header."""
    first_line: int
    size: int
    separator: str
    trailing: bool
    """Whether rows end with a separator, as word2vec and fastText write them."""

    def pieces(self) -> Iterator[Piece]:
        if self.sequential:
            return self._streamed_pieces()
        spans = ranges(self.size - self.start, BLOCK_BYTES)
        return (partial(self._read_range, self.start + a, self.start + b) for a, b in spans)

    def _streamed_pieces(self) -> Iterator[Piece]:
        line, wanted = self.first_line, self.limit
        with self.source.open() as stream:
            stream.file.read(self.start)
            try:
                for data in line_blocks(stream.file, BLOCK_BYTES, MAX_LINE_BYTES):
                    if wanted is not None:
                        data, wanted = _first_rows(data, wanted)
                    yield partial(self._parse, data, partial(int, line))
                    if wanted == 0:
                        return
                    line += _count_lines(data)
            except LongLineError:
                raise InputError(f"{self.source}, line {line} {_TOO_LONG}") from None

    def _read_range(self, start: int, stop: int) -> Block:
        """The lines that begin in a range of bytes."""
        start, stop = self._next_line(start), self._next_line(stop)
        data = self.source.location.read(start, stop) if start < stop else b""
        return self._parse(data, partial(self._line_at, start))

    def _next_line(self, offset: int) -> int:
        if offset in (self.start, self.size):
            return offset
        for window in (1 << 14, MAX_LINE_BYTES):
            stop = min(offset + window, self.size)
            if (found := self.source.location.read(offset - 1, stop).find(b"\n")) >= 0:
                return offset + found
            if stop == self.size:
                return stop
        raise InputError(f"{self.source}, line {self._line_at(offset)} {_TOO_LONG}")

    def _line_at(self, offset: int) -> int:
        """Counted only for an error message."""
        blocks = (self.source.location.read(*span) for span in ranges(offset, BLOCK_BYTES))
        return 1 + sum(map(_count_lines, blocks))

    def _parse(self, data: bytes, first_line: Callable[[], int]) -> Block:
        try:
            if self.declared:
                _refuse_a_cut_number(data, self.dims)
            return self._parse_regular(data) or _parse_irregular(data, self.dims)
        except RowError as error:
            index, problem = error.args
            origin = f"{self.source}, line {first_line() + index}"
            named = problem(origin) if callable(problem) else InputError(f"{origin} {problem}")
            raise named from None

    def _parse_regular(self, data: bytes) -> Block | None:
        """The fast path. Anything at all unusual in the block gives None."""
        if b"\r" in data and b"\r" + self.separator.encode() in data:  # polars would drop that CR.
            return None
        tail = {"tail": pl.String} if self.trailing else {}
        table = _read_table(data, {"word": pl.String} | _columns(self.dims) | tail, self.separator)
        if table is None or (self.trailing and table.drop_in_place("tail").count()):
            return None
        words = table.drop_in_place("word")
        too_long = words.str.len_bytes() > MAX_WORD_BYTES
        odd = words.is_null() | words.str.contains("[ \t]") | too_long
        rows = table.to_numpy(order="c")  # A missing value becomes NaN.
        if odd.any() or first_non_finite(rows) is not None:
            return None
        return Block(words, rows)


_TOO_LONG = f"is longer than {MAX_LINE_BYTES:,} bytes, the limit. Is this a file of vectors?"
_BLANK_WORD = (
    "has values but no word: its word is a blank or a line break, which this format cannot hold. "
    "Remove the row, or save the vectors as Parquet."
)


def _refuse_a_cut_number(data: bytes, dims: int) -> None:
    """A file cut inside its very last number has the right counts. Only its digits show it."""
    if data[-1:] in b" \t\r\n":
        return
    lines = data[-2 * MAX_LINE_BYTES :].rsplit(b"\n", 10)[-10:]
    *others, last = [field for line in lines for field in split_fields(line)[1:][-dims:]] or [b""]
    decimals = {len(field.partition(b".")[2]) for field in others}
    if len(others) > 1 and len(decimals) == 1 and len(last.partition(b".")[2]) < decimals.pop():
        raise RowError(
            _count_lines(data),
            f"ends in {_shown(last)}, with fewer decimals than the values before it. The download "
            "was probably cut: fetch it again. If it is whole, pass --ignore-header.",
        )


def _count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def _first_rows(data: bytes, wanted: int) -> tuple[bytes, int]:
    """The block up to its `wanted`-th row, and how many rows are still wanted after it."""
    end = 0
    for line in io.BytesIO(data):
        end += len(line)
        wanted -= bool(line.strip(b" \t\r\n"))
        if not wanted:
            break
    return data[:end], wanted


def _columns(dims: int) -> dict[str, type[pl.DataType]]:
    return dict.fromkeys(map(str, range(dims)), pl.Float32)


def _read_table(
    data: bytes, schema: dict[str, type[pl.DataType]], separator: str
) -> pl.DataFrame | None:
    # polars looks for a BOM or a compressed stream at the start, and a word can look like either.
    shielded = data[:1] in b"\xef\x1fx("
    if shielded:
        data = separator.join("0" * len(schema)).encode() + b"\n" + data
    try:
        return pl.read_csv(
            data, has_header=False, separator=separator, quote_char=None, schema=schema
        )[int(shielded) :]
    except pl.exceptions.PolarsError:
        return None


def _parse_irregular(data: bytes, dims: int) -> Block:
    """Line by line: for phrases, stray blanks, broken UTF-8, and to find what is at fault."""
    indices, raw_words, values = [], [], []
    for index, line in enumerate(data.split(b"\n")):
        if len(line) > MAX_LINE_BYTES:
            raise RowError(index, _TOO_LONG)
        if fields := split_fields(line):
            word = b" ".join(fields[:-dims])
            if len(fields) == dims and line[:1] in b" \t" and all(map(_VALUE.fullmatch, fields)):
                raise RowError(index, _BLANK_WORD)
            if problem := _word_problem(word, fields, dims):
                raise RowError(index, problem)
            indices.append(index)
            raw_words.append(word)
            values.append(b" ".join(fields[-dims:]))
    words, escaped = decode_words(raw_words, "A row")
    if not values:
        return Block(words, np.empty((0, dims), np.float32))
    table = _read_table(b"\n".join(values), _columns(dims), " ")
    if table is None:
        for index, word, line in zip(indices, words, values, strict=True):
            if bad := next((v for v in line.split(b" ") if not _VALUE.fullmatch(v)), None):
                found = f"has {_shown(bad)} among the {dims} values of {quoted(word)}"
                raise RowError(index, f"{found}, which is not a number. Correct or remove the row.")
        raise RowError(0, "or one after it has a value that cannot be parsed.")
    rows = table.to_numpy(order="c")
    if (row := first_non_finite(rows)) is not None:
        raise RowError(indices[row], partial(non_finite_error, words[row]))
    return Block(words, rows, escaped)


def _word_problem(word: bytes, fields: list[bytes], dims: int) -> str | None:
    if not word:
        return (
            f"has {len(fields) - 1} of {dims} values for {_shown(fields[0])}. If it is the last "
            "line, the download was probably cut: fetch it again. Otherwise correct the row."
        )
    extra = fields[1:-dims]
    # A phrase may hold a number, but not last, nor as many as two joined rows would.
    if extra and (
        _NUMBER.fullmatch(extra[-1])
        or sum(map(bool, map(_NUMBER.fullmatch, extra))) >= max(dims, 2)
    ):
        return (
            f"is ambiguous: it has {len(fields) - 1} fields after {_shown(fields[0])} where "
            f"{dims} values belong, and the extra ones hold a number. Remove the extra values, "
            "or, if they are part of the word, join it with underscores."
        )
    if len(word) > MAX_WORD_BYTES:
        return f"has a word longer than {MAX_WORD_BYTES:,} bytes, the limit: {_shown(word)}"
    return None


def _shown(field: bytes) -> str:
    return quoted(field.decode("utf-8", "replace"))
