"""A plain zarr array with any chunks and codecs, and its words in a `.words` file beside it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from dextro.errors import InputError
from dextro.files.location import Location
from dextro.files.paths import locate
from dextro.files.streams import Source
from dextro.formats.base import (
    BLOCK_BYTES,
    Block,
    Format,
    Piece,
    Probe,
    Reader,
    as_float32,
    check_matrix,
)
from dextro.formats.word_list import is_numbered, row_numbers, word_list, words_of
from dextro.kernels.rows import ranges
from dextro.store.contents import Contents

_LARGEST_PIECE = 4 * BLOCK_BYTES


@dataclass(frozen=True)
class ZarrReader(Reader):
    """Copies the rows out once. Read in place, chunks of another shape would be decoded often."""

    array: Any
    words: pl.Series
    numbered: bool = False
    """Whether row numbers stand in for a word list."""

    @classmethod
    def open(cls, probe: Probe) -> "ZarrReader | None":
        location = probe.source.location
        metadata = ("zarr.json", ".zarray", ".zgroup")
        if probe.name or not any((location / name).exists() for name in metadata):
            return None
        import zarr

        options = None if location.is_local else location.storage_options
        try:
            array = zarr.open(location.url, mode="r", storage_options=options or None)
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"{location} is not a zarr array that can be read: {error}") from None
        if isinstance(array, zarr.Group):
            inside = ", ".join(sorted(array.array_keys())) or "none"
            raise InputError(f"{location} is a zarr group. Give one of its arrays: {inside}.")
        count, numbered = array.shape[0] if array.shape else 0, is_numbered(probe)
        words = row_numbers(count) if numbered else words_of(probe.source, count)
        return replace(cls.of(words, array, probe.limit, probe.source), numbered=numbered)

    @classmethod
    def of(
        cls, words: pl.Series, array: Any, limit: int | None, source: Source | None = None
    ) -> "ZarrReader":
        source = source or Source(locate(str(array.store_path)))
        check_matrix(words, array, source)
        count, dims = array.shape
        return cls(source, dims, min(count, limit or count), None, limit, False, array, words)

    def locations(self) -> list[Location]:
        matrix = self.source.location
        return [matrix] if self.numbered else [matrix, word_list(matrix)]

    @property
    def choices(self) -> list[object]:
        return ["numbered"] if self.numbered else []

    def annotate(self, contents: Contents) -> Contents:
        return replace(contents, numbered=self.numbered)

    @property
    def piece_bytes(self) -> int:
        """A chunk is decoded whole, however few of its rows are wanted."""
        chunk = self.array.dtype.itemsize * math.prod(self.array.chunks)
        return 3 * chunk + 3 * 4 * self.dims * self._height

    @property
    def _height(self) -> int:
        """Of a piece: whole chunks, unless they are very tall."""
        row, chunk = 4 * self.dims, self.array.chunks[0]
        return min(chunk * max(1, BLOCK_BYTES // (row * chunk)), _LARGEST_PIECE // row)

    def pieces(self) -> Iterator[Piece]:
        for start, stop in ranges(self.estimate, self._height):
            yield partial(_block, self.array, self.source, self.words[start:stop], start)


def _block(array: Any, source: Source, words: pl.Series, start: int) -> Block:
    rows, chunk_width = np.empty((len(words), array.shape[1]), np.float32), array.chunks[1]
    # Asked for more, zarr would decode many chunks at once.
    width = chunk_width * max(1, BLOCK_BYTES // (4 * math.prod(array.chunks)))
    for left, right in ranges(array.shape[1], width):
        try:
            values = array[start : start + len(words), left:right]
        except (ValueError, RuntimeError, OSError) as error:
            raise InputError(f"{source} has a damaged chunk near row {start:,}: {error}") from None
        rows[:, left:right] = as_float32(words, values, source)
    return Block(words, rows)


ZARR_ARRAY = Format("zarr array", ".zarr", ZarrReader.open)
