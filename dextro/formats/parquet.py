"""Parquet: a file, or a folder of files, with a column of lists among any others."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from dextro.errors import InputError, quoted
from dextro.files.location import Location
from dextro.files.streams import Source
from dextro.formats.base import BLOCK_BYTES, Block, Format, Piece, Probe, Reader, check_dims
from dextro.formats.parquet_folder import Part, parts_in
from dextro.formats.parquet_layout import choose_columns
from dextro.formats.parquet_writer import ParquetWriter
from dextro.formats.word_list import row_numbers
from dextro.kernels.rows import chunk_height, first_non_finite
from dextro.store.columns import Layout, words_in
from dextro.store.contents import Contents
from dextro.vocabulary import as_words

# Functions import pyarrow themselves, so that other formats need not wait for it.
if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq


@contextmanager
def open_parquet(source: Source) -> Iterator[pq.ParquetFile]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with source.location.open_input() as file:
        try:
            yield pq.ParquetFile(
                file,
                buffer_size=1 << 20,  # Page by page: one row group may be the whole matrix.
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit="us",  # Spark's, whose dates overflow nanoseconds.
            )
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{source} is a cut or corrupt Parquet file: {error}") from None


@dataclass(frozen=True)
class Batch:
    """Some rows of one file."""

    table: pa.Table
    file: Location
    first: int
    """Its first row's place in the file."""
    start: int
    """And in the whole table."""


@dataclass(frozen=True)
class ParquetReader(Reader):
    parts: tuple[Part, ...]
    layout: Layout
    height: int
    """The rows in a batch."""
    needs_words: bool

    @classmethod
    def open(cls, probe: Probe) -> ParquetReader | None:
        source = probe.source
        if probe.head.startswith(b"PAR1\x15"):
            probe.require_unpacked()
            parts = [Part(source.location, {})]
        elif probe.name or not (parts := parts_in(source.location)):
            return None
        schemas, counts, row_bytes = zip(*map(_describe, parts), strict=True)
        filled = [index for index, count in enumerate(counts) if count]
        if not filled:
            raise InputError(f"{source} holds no rows.")
        schema, partitions = _whole_schema(source, [schemas[index] for index in filled], parts)
        layout = choose_columns(source, schema, probe.columns, partitions)
        reader = cls(
            source,
            dims=0,  # This and the height are known once the first row has been read.
            estimate=probe.limited(sum(counts)),
            declared=None,
            limit=probe.limit,
            sequential=True,
            parts=tuple(parts),
            layout=layout,
            height=1,
            needs_words=probe.columns.needs_words,
        )
        dims = len(next(reader.batches([layout.vector])).table[0].combine_chunks().flatten())
        check_dims(dims, f"The first row of {source}")
        height = min(chunk_height(dims), max(1, 2 * BLOCK_BYTES // max(row_bytes)))
        return replace(reader, dims=dims, height=height)

    def locations(self) -> list[Location]:
        return [part.file for part in self.parts]

    @property
    def choices(self) -> list[object]:
        return [self.layout.word, self.layout.vector, [part.partition for part in self.parts]]

    @cached_property
    def numbered(self) -> bool:
        """Whether some row has no word, in a job that can do without."""
        if (word := self.layout.word) is None:
            return True
        return not self.needs_words and any(one.table[0].null_count for one in self.batches([word]))

    def annotate(self, contents: Contents) -> Contents:
        return replace(contents, numbered=self.numbered)

    def batches(self, names: list[str]) -> Iterator[Batch]:
        """These columns, of the same types in every file."""
        import pyarrow as pa

        schema, left = pa.schema(map(self.layout.schema.field, names)), self.estimate
        for part in self.parts:
            with open_parquet(Source(part.file)) as file:
                own, done = [name for name in names if name in file.schema_arrow.names], 0
                # With no column at all, pyarrow would not count the rows.
                read = own or file.schema_arrow.names[:1]
                groups = file.metadata.num_rows and file.iter_batches(
                    self.height, columns=read, use_threads=False
                )
                for batch in groups or ():
                    table = _conformed(batch.slice(0, left), part, schema)
                    yield Batch(table, part.file, done, self.estimate - left)
                    done, left = done + len(table), left - len(table)
                    if not left:
                        return

    def pieces(self) -> Iterator[Piece]:
        words = [] if self.numbered else [str(self.layout.word)]
        for batch in self.batches([*words, self.layout.vector]):
            yield partial(self._block, batch)

    def _block(self, batch: Batch) -> Block:
        rows = self.rows_of(batch)
        if self.numbered:
            return Block(row_numbers(len(rows), batch.start), rows)
        return Block(as_words(words_in(batch.table[self.layout.word]), batch.file), rows)

    def rows_of(self, batch: Batch) -> np.ndarray:
        """The checked vectors. The array may be read-only."""
        if self.needs_words and (words := batch.table[self.layout.word]).null_count:
            row = batch.first + 1 + words_in(words).is_null().arg_true()[0]
            raise InputError(f"{batch.file}, row {row} has no word.")
        lists = batch.table[self.layout.vector].chunk(0)
        wrong = lists.is_null().to_numpy(zero_copy_only=False)
        if hasattr(lists, "offsets"):
            wrong |= np.diff(lists.offsets.to_numpy()) != self.dims
        if wrong.any():
            fault = f"does not have {self.dims} values, as the first row does."
            raise self._error(batch, int(wrong.argmax()), fault)
        values = lists.flatten().to_numpy(zero_copy_only=False).reshape(-1, self.dims)
        with np.errstate(over="ignore", invalid="ignore"):
            rows = values.astype(np.float32, copy=False)
        if (bad := first_non_finite(rows)) is not None:
            fault = "has a value that is null, NaN, infinite or too large for float32."
            raise self._error(batch, bad, f"{fault} Correct or remove its row.")
        return rows

    def _error(self, batch: Batch, row: int, fault: str) -> InputError:
        named = self.layout.word in batch.table.column_names
        word = words_in(batch.table[self.layout.word])[row] if named else None
        subject = "the vector" if word is None else f"the word {quoted(word)}"
        return InputError(f"{batch.file}, row {batch.first + row + 1:,}: {subject} {fault}")


def _describe(part: Part) -> tuple[pa.Schema, int, int]:
    """A file's schema, its number of rows, and the bytes of a row where they are largest."""
    with open_parquet(Source(part.file)) as file:
        schema, metadata = file.schema_arrow, file.metadata
    if twice := [name for name in schema.names if schema.names.count(name) > 1]:
        raise InputError(f"{part.file} has two columns named {quoted(twice[0])}. Rename one.")
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    sizes = [group.total_byte_size // group.num_rows for group in groups if group.num_rows]
    return schema, metadata.num_rows, max([1, *sizes])


def _whole_schema(
    source: Source, schemas: list[pa.Schema], parts: list[Part]
) -> tuple[pa.Schema, list[str]]:
    """All the files' columns, then those that folders' names give; and the latter's names."""
    import pyarrow as pa

    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"The files in {source} are not parts of one table: {error}") from None
    for index, field in enumerate(schema):
        if not field.nullable and any(field.name not in one.names for one in schemas):
            schema = schema.set(index, field.with_nullable(True))
    keys = dict.fromkeys(key for part in parts for key in part.partition)
    for key in keys:
        if key not in schema.names:
            values = pa.array([part.partition.get(key) for part in parts])
            schema = schema.append(pa.field(key, values.type))
    return schema, list(keys)


def _conformed(batch: pa.RecordBatch, part: Part, schema: pa.Schema) -> pa.Table:
    import pyarrow as pa

    def column(field: pa.Field) -> pa.Array:
        if field.name in batch.schema.names:
            return batch.column(field.name)
        if (value := part.partition.get(field.name)) is None:
            return pa.nulls(len(batch), field.type)
        return pa.repeat(value, len(batch))

    return pa.table([column(field) for field in schema], schema=schema)


PARQUET = Format("parquet", ".parquet", ParquetReader.open, lambda _: ParquetWriter())
