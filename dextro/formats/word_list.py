"""The words of a bare matrix, one a line in a `.words` file beside it."""

import codecs

import polars as pl

from dextro.errors import InputError
from dextro.files.location import Location
from dextro.files.signatures import describe_foreign
from dextro.files.streams import LongLineError, Source, line_blocks
from dextro.formats.base import BLOCK_BYTES, Probe
from dextro.limits import MAX_WORD_BYTES
from dextro.vocabulary import as_words


def word_list(matrix: Location) -> Location:
    """Beside the matrix. If that is a link with no list beside it, beside what it leads to."""
    place = matrix.sibling(f"{matrix.name.rpartition('.')[0] or matrix.name}.words")
    real = matrix.followed()
    return place if real == matrix or place.exists() else word_list(real)


def row_numbers(count: int, first: int = 0) -> pl.Series:
    """What stands for the words of rows that have none."""
    return pl.int_range(first, first + count, eager=True).cast(pl.String).alias("word")


def is_numbered(probe: Probe) -> bool:
    """Whether a matrix has no word list. Raises if it has none, and the job needs words."""
    place = word_list(probe.source.location)
    if place.exists():
        return False
    if probe.columns.needs_words:
        raise InputError(f"{probe.source} needs its words, one a line, in {place}.")
    return True


def words_of(matrix: Source, count: int) -> pl.Series:
    """The words for a matrix of `count` rows."""
    place = word_list(matrix.location)
    words = read_words(Source(place))
    if len(words) != count:
        raise InputError(f"{matrix} has {count:,} rows, but {place} has {len(words):,} words.")
    return words


def read_words(source: Source) -> pl.Series:
    parts: list[pl.Series] = []
    with source.open() as stream:
        try:
            for data in line_blocks(stream.file, BLOCK_BYTES, MAX_WORD_BYTES + 2):
                if not parts:
                    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"\x80")):
                        raise InputError(f"{source} {describe_foreign(data) or 'is not UTF-8.'}")
                    data = data.removeprefix(codecs.BOM_UTF8)
                text = data.decode("utf-8", "backslashreplace")
                lines = pl.Series([text]).str.split("\n").explode().str.strip_chars(" \t\r")
                parts.append(lines.filter(lines != ""))
        except LongLineError:
            raise InputError(f"{source} has a word of over {MAX_WORD_BYTES:,} bytes.") from None
    return as_words(pl.concat(parts) if parts else [], source)


def encode_word_list(words: pl.Series) -> bytes:
    text = words.str.join("\n").item()
    return text.encode("utf-8-sig" if text.startswith("\ufeff") else "utf-8")
