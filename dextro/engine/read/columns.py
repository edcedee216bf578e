"""Keep the rest of a table, in scratch space, for the job's output."""

from dataclasses import replace
from functools import partial

import numpy as np

from dextro.engine.execute.base import Executor
from dextro.files.location import Location
from dextro.formats.parquet import ParquetReader
from dextro.formats.parquet_layout import plain_layout
from dextro.store.columns import Columns, write_columns
from dextro.store.contents import Contents
from dextro.store.tables import Picked, Selection


def spill_columns(
    contents: Contents, reader: ParquetReader, folder: Location, executor: Executor
) -> Contents:
    """`contents` is as it was parsed, so its table still has the rows that it skips."""
    table, repeated, schema = contents.table, np.empty(0, np.int64), reader.layout.schema
    if isinstance(table, Selection):
        repeated, table = table.skipped, table.table
    plain = schema == plain_layout(reader.dims).schema and not schema.metadata
    if len(schema) == 1 or (plain and not len(repeated) and not contents.numbered):
        return contents
    size = sum(part.file.size() for part in reader.parts)
    file = replace(folder / "columns.parquet", expected_bytes=size)
    digest = executor.call("", partial(_spill, reader, file))
    columns = Columns(file, digest, table.shape[0], repeated, Picked(table, repeated))
    return replace(contents, columns=columns)


def _spill(reader: ParquetReader, file: Location, _: Executor) -> str:
    def write() -> str:
        batches = reader.batches(reader.layout.rest.names)
        return write_columns(file, reader.layout, (batch.table for batch in batches))

    return file.patiently(write)


def reachable(contents: Contents, folder: Location, executor: Executor) -> Contents:
    """The same contents, with whatever tasks could not read where it is copied to the folder."""
    table, columns = executor.reachable(contents.table, folder), contents.columns
    if columns and table is not contents.table:
        copy = replace(folder / "columns.parquet", expected_bytes=columns.file_bytes)
        repeats = executor.reachable(columns.repeats, folder / "repeats")
        columns = replace(columns, file=copy, digest=columns.write(copy), repeats=repeats)
    return replace(contents, table=table, columns=columns)
