"""Write vectors as Parquet, among the columns that they came with."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from dextro.files.location import Location
from dextro.formats.base import StreamWriter
from dextro.formats.parquet_layout import layout_to_write, plain_layout
from dextro.store.columns import Columns, Layout, as_column
from dextro.store.contents import Contents

if TYPE_CHECKING:
    import pyarrow as pa

Blocks = Iterator[tuple[pl.Series, np.ndarray]]


def write_tables(file: Any, layout: Layout, tables: Iterable[pa.Table]) -> None:
    """Each table becomes a row group."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    # Floats do not compress, and dictionaries and statistics of them only cost time.
    others = [name for name in layout.rest.names if name != layout.word]
    empty = pa.BufferOutputStream()
    pq.write_metadata(pa.schema(map(layout.schema.field, others)), empty)
    leaves = [leaf.path for leaf in pq.read_metadata(pa.BufferReader(empty.getvalue())).schema]
    with pq.ParquetWriter(
        file,
        layout.schema,
        compression=dict.fromkeys(leaves, "snappy") or "none",
        use_dictionary=leaves,
        write_statistics=[*leaves, layout.word] if leaves and layout.word else leaves,
        write_page_checksum=True,
        write_batch_size=1 << 14,
    ) as writer:
        for table in tables:
            writer.write_table(table)


def with_rows(layout: Layout, rest: list[Any], rows: np.ndarray) -> pa.Table:
    """`rest` is every column but the vectors."""
    import pyarrow as pa

    index, (count, dims) = layout.vector_index, rows.shape
    kind = layout.schema.types[index]
    values = pa.array(rows.reshape(-1)).cast(kind.value_type)
    if pa.types.is_fixed_size_list(kind):
        lists = pa.FixedSizeListArray.from_arrays(values, type=kind)
    else:
        array = pa.LargeListArray if pa.types.is_large_list(kind) else pa.ListArray
        lists = array.from_arrays(np.arange(count + 1) * dims, values, type=kind)
    return pa.table([*rest[:index], lists, *rest[index:]], schema=layout.schema)


@dataclass(frozen=True)
class ParquetWriter(StreamWriter):
    columns: Columns | None = None
    with_words: bool = True
    adds_rows: bool = False

    def carrying(self, contents: Contents) -> ParquetWriter:
        columns = contents.columns
        adds_rows = bool(columns and columns.distinct < len(contents.words))
        return ParquetWriter(columns, not contents.numbered, adds_rows)

    def write(
        self, target: Location, blocks: Iterable[tuple[pl.Series, np.ndarray]], dims: int
    ) -> None:
        if self.columns:
            layout = layout_to_write(self.columns.layout(), dims, self.adds_rows)
            tables = _among_columns(layout, self.columns, iter(blocks), dims)
        else:
            layout = plain_layout(dims, self.with_words)
            tables = (_alone(layout, *block) for block in blocks)
        with target.open("wb") as file:
            write_tables(file, layout, tables)


def _alone(layout: Layout, words: pl.Series, rows: np.ndarray) -> pa.Table:
    """With nulls in any other column."""
    import pyarrow as pa

    rest = [
        as_column(words, one.type) if one.name == layout.word else pa.nulls(len(rows), one.type)
        for one in layout.rest
    ]
    return with_rows(layout, rest, rows)


def _among_columns(
    layout: Layout, columns: Columns, blocks: Blocks, dims: int
) -> Iterator[pa.Table]:
    """The input's table with the new rows in it, followed by any rows that were added."""
    words, waiting = pl.Series(dtype=pl.String), np.empty((0, dims), np.float32)
    for part, repeats, places in columns.parts():
        wanted = len(part) - len(places)
        while len(waiting) < wanted:
            more_words, more = next(blocks)
            words, waiting = pl.concat([words, more_words]), np.concatenate([waiting, more])
        rows, words, waiting = waiting[:wanted], words[wanted:], waiting[wanted:]
        if len(places):
            again = columns.repeats.read(repeats.start, repeats.stop)
            rows = np.insert(rows, places - np.arange(len(places)), again, axis=0)
        yield with_rows(layout, part.columns, rows)
    if len(waiting):
        yield _alone(layout, words, waiting)
    for block in blocks:
        yield _alone(layout, *block)
