"""A NumPy `.npy` matrix, with its words one a line in a `.words` file beside it."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from numpy.lib import format as npy

from dextro.errors import InputError
from dextro.files.location import Location
from dextro.formats.base import (
    Block,
    Encoder,
    Format,
    Piece,
    Probe,
    Reader,
    as_float32,
    check_dims,
    refuse_words,
)
from dextro.formats.word_list import (
    encode_word_list,
    is_numbered,
    require_word_list,
    row_numbers,
    word_list,
    words_of,
)
from dextro.kernels.rows import chunk_height, ranges
from dextro.store.contents import Contents


@dataclass(frozen=True)
class NpyReader(Reader):
    start: int
    count: int
    dtype: np.dtype
    by_column: bool
    numbered: bool = False

    @classmethod
    def open(cls, probe: Probe) -> "NpyReader | None":
        if not probe.head.startswith(npy.MAGIC_PREFIX):
            return None
        probe.require_unpacked()
        source, limit = probe.source, probe.limit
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
        if not (numbered := is_numbered(probe)):
            require_word_list(source)
        wanted = min(count, limit or count)
        own = start, count, dtype, by_column, numbered
        return cls(source, dims, wanted, None, limit, False, *own)

    @property
    def copies_rows(self) -> bool:
        return self.by_column or self.dtype != np.float32

    def locations(self) -> list[Location]:
        matrix = self.source.location
        return [matrix] if self.numbered else [matrix, word_list(matrix)]

    def annotate(self, contents: Contents) -> Contents:
        return replace(contents, numbered=self.numbered)

    def pieces(self) -> Iterator[Piece]:
        words = row_numbers(self.estimate) if self.numbered else words_of(self.source, self.count)
        for start, stop in ranges(self.estimate, chunk_height(self.dims)):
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


def npy_header(count: int, dims: int) -> bytes:
    buffer = io.BytesIO()
    fields = {"descr": "<f4", "fortran_order": False, "shape": (count, dims)}
    npy.write_array_header_1_0(buffer, fields)
    return buffer.getvalue()


@dataclass(frozen=True)
class NpyEncoder(Encoder):
    with_words: bool = True

    def carrying(self, contents: Contents) -> "NpyEncoder":
        return NpyEncoder(not contents.numbered)

    def check(self, words: pl.Series) -> None:
        refuse_words(words, r"^$|[\r\n]|^[ \t]|[ \t]$", "A word list")

    def header(self, words: pl.Series, dims: int) -> bytes:
        return npy_header(len(words), dims)

    def encode(self, words: pl.Series, rows: np.ndarray) -> memoryview:
        return np.ascontiguousarray(rows, "<f4").reshape(-1).view("u1").data

    def side_data(self, words: pl.Series) -> list[bytes]:
        return [encode_word_list(words)] if self.with_words else []


NPY = Format("npy", ".npy", NpyReader.open, lambda _: NpyEncoder(), lambda file: [word_list(file)])
