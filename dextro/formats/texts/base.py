"""An open table of texts, and what its readers share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import polars as pl
import pyarrow as pa

T = TypeVar("T")
PIECE_ROWS = 1024
_PIECE_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class TextTable:
    schema: pa.Schema
    column: int
    """The position of the texts."""
    pieces: Callable[[], Iterator[pa.Table]]
    """All the rows, in order, a few at a time."""
    notes: tuple[str, ...] = ()
    """What the user should know about how it was read."""

    def batches(self, most_rows: int, most_bytes: int) -> Iterator[pa.Table]:
        """The pieces, cut and joined to about that size. A table with no rows gives one batch."""
        held, rows, size = [pa.Table.from_batches([], self.schema)], 0, 0
        for piece in self.pieces():
            step = max(1, min(most_rows, len(piece) * most_bytes // max(piece.nbytes, 1)))
            for start in range(0, len(piece), step):
                part = piece.slice(start, step)
                if rows and (rows + len(part) > most_rows or size + part.nbytes > most_bytes):
                    yield pa.concat_tables(held).combine_chunks()
                    held, rows, size = [], 0, 0
                held.append(part)
                rows, size = rows + len(part), size + part.nbytes
        yield pa.concat_tables(held).combine_chunks()


def to_arrow(values: pl.Series, kind: pa.DataType) -> pa.Array:
    """Columns are made through polars, since `pa.array` spends 0.2 s on importing pandas."""
    return values.to_arrow().cast(kind)


def in_pieces(sized_rows: Iterable[tuple[int, T]]) -> Iterator[list[T]]:
    """Rows, given with their lengths, in lists that are small however long the rows are."""
    piece, held = [], 0
    for size, row in sized_rows:
        piece.append(row)
        held += size
        if len(piece) == PIECE_ROWS or held > _PIECE_CHARACTERS:
            yield piece
            piece, held = [], 0
    if piece:
        yield piece
