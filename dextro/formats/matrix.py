"""What the formats that hold only a matrix share: its words are in a `.words` file beside it."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from dextro.files.location import Location
from dextro.formats.base import Block, Piece, Reader
from dextro.formats.word_list import row_numbers, word_list, words_of
from dextro.kernels.rows import chunk_height, ranges
from dextro.store.contents import Contents


@dataclass(frozen=True)
class MatrixReader(Reader):
    count: int
    """The rows in the file, whatever the limit."""
    numbered: bool
    """Whether row numbers stand in for a word list."""

    def locations(self) -> list[Location]:
        matrix = self.source.location
        return [matrix] if self.numbered else [matrix, word_list(matrix)]

    def annotate(self, contents: Contents) -> Contents:
        return replace(contents, numbered=self.numbered)

    def pieces(self) -> Iterator[Piece]:
        words = row_numbers(self.estimate) if self.numbered else words_of(self.source, self.count)
        for start, stop in ranges(self.estimate, chunk_height(self.dims)):
            yield partial(self._block, words[start:stop], start)

    @abstractmethod
    def _block(self, words: pl.Series, first: int) -> Block: ...
