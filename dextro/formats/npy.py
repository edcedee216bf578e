"""A NumPy `.npy` matrix, with its words one a line in a `.words` file beside it."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from numpy.lib import format as npy

from dextro.errors import InputError
from dextro.files.location import Location
from dextro.files.signatures import describe_foreign
from dextro.files.streams import LongLineError, Source, line_blocks
from dextro.formats.base import (
    BLOCK_BYTES,
    Block,
    Encoder,
    Piece,
    Reader,
    as_float32,
    check_dims,
    refuse_words,
)
from dextro.kernels.rows import ranges
from dextro.limits import MAX_WORD_BYTES
from dextro.vocabulary import as_words


def word_list(matrix: Location) -> Location:
    return matrix.sibling(f"{matrix.name.rpartition('.')[0] or matrix.name}.words")


@dataclass(frozen=True)
class NpyReader(Reader):
    start: int
    count: int
    dtype: np.dtype
    by_column: bool
    words: Location

    @classmethod
    def open(cls, source: Source, words: Location, limit: int | None) -> "NpyReader":
        with source.location.open_input() as file:
            try:
                modern = npy.read_magic(file) > (1, 0)
                read_header = npy.read_array_header_2_0 if modern else npy.read_array_header_1_0
                shape, by_column, dtype = read_header(file)
            except ValueError as error:
                raise InputError(f"{source} has a damaged .npy header: {error}") from None
            start = file.tell()
        if dtype.hasobject:
            raise InputError(
                f"{source} holds pickled objects, which dextro never loads. Save a float matrix."
            )
        if len(shape) != 2 or dtype.kind not in "fiu":
            raise InputError(f"{source} holds {dtype} of shape {shape}, not a matrix of numbers.")
        count, dims = shape
        check_dims(dims, source)
        present = (source.location.size() - start) // (dims * dtype.itemsize)
        if present < count:
            raise InputError(
                f"{source} holds {present:,} of the {count:,} rows that its header gives. "
                "The download was probably cut: fetch it again."
            )
        if not words.exists():
            raise InputError(f"{source} needs its words, one a line, in {words}.")
        wanted = min(count, limit or count)
        return cls(source, dims, wanted, None, limit, False, start, count, dtype, by_column, words)

    @property
    def copies_rows(self) -> bool:
        return self.by_column or self.dtype != np.float32

    def pieces(self) -> Iterator[Piece]:
        words = _read_words(Source(self.words))
        if len(words) != self.count:
            raise InputError(
                f"{self.source} has {self.count:,} rows, but {self.words} has {len(words):,} words."
            )
        for start, stop in ranges(self.estimate, max(1, BLOCK_BYTES // (4 * self.dims))):
            yield partial(self._block, words[start:stop], start)

    def _block(self, words: pl.Series, first: int) -> Block:
        if self.by_column:
            columns = range(first, first + self.dims * self.count, self.count)
            rows = np.column_stack([self._values(index, len(words)) for index in columns])
        else:
            rows = self._values(first * self.dims, len(words) * self.dims).reshape(-1, self.dims)
        offset = None if self.copies_rows else self.start + 4 * first * self.dims
        return Block(words, as_float32(words, rows, self.source), offset=offset)

    def _values(self, index: int, count: int) -> np.ndarray:
        values = np.empty(count, self.dtype)
        self.source.location.read_into(values.view("u1").data, self.start + index * values.itemsize)
        return values


def _read_words(source: Source) -> pl.Series:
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


@dataclass(frozen=True)
class NpyEncoder(Encoder):
    def check(self, words: pl.Series) -> None:
        refuse_words(words, r"^$|[\r\n]|^[ \t]|[ \t]$", "A word list")

    def header(self, words: pl.Series, dims: int) -> bytes:
        buffer = io.BytesIO()
        fields = {"descr": "<f4", "fortran_order": False, "shape": (len(words), dims)}
        npy.write_array_header_1_0(buffer, fields)
        return buffer.getvalue()

    def encode(self, words: pl.Series, rows: np.ndarray) -> memoryview:
        return np.ascontiguousarray(rows, "<f4").reshape(-1).view("u1").data


def encode_word_list(words: pl.Series) -> bytes:
    text = words.str.join("\n").item()
    return text.encode("utf-8-sig" if text.startswith("\ufeff") else "utf-8")
