"""A NumPy `.npy` matrix, with its words one a line in a `.words` file beside it."""

import io
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.lib import format as npy

from dextro.errors import InputError
from dextro.formats.base import Block, Encoder, Format, Probe, as_float32, check_dims, refuse_words
from dextro.formats.matrix import MatrixReader
from dextro.formats.word_list import encode_word_list, is_numbered, word_list
from dextro.store.contents import Contents


@dataclass(frozen=True)
class NpyReader(MatrixReader):
    start: int
    dtype: np.dtype
    by_column: bool

    @classmethod
    def open(cls, probe: Probe) -> "NpyReader | None":
        if not probe.head.startswith(npy.MAGIC_PREFIX):
            return None
        probe.require_unpacked()
        source = probe.source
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
        return cls.counted(probe, count, dims, count, is_numbered(probe), start, dtype, by_column)

    @property
    def copies_rows(self) -> bool:
        return self.by_column or self.dtype != np.float32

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
        return replace(self, with_words=not contents.numbered)

    def check(self, words: pl.Series) -> None:
        refuse_words(words, r"^$|[\r\n]|^[ \t]|[ \t]$", "A word list")

    def header(self, words: pl.Series, dims: int) -> bytes:
        return npy_header(len(words), dims)

    def encode(self, words: pl.Series, rows: np.ndarray) -> memoryview:
        return np.ascontiguousarray(rows, "<f4").reshape(-1).view("u1").data

    def side_data(self, words: pl.Series) -> list[bytes]:
        return [encode_word_list(words)] if self.with_words else []


NPY = Format("npy", ".npy", NpyReader.open, lambda _: NpyEncoder(), lambda file: [word_list(file)])
