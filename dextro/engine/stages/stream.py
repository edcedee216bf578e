"""Parquet to Parquet with nothing to learn: one pass, which holds no words and spills nothing."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import repeat, takewhile
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from dextro.engine import sizing
from dextro.engine.digests import FileChecksum
from dextro.engine.execute.threads import Threads
from dextro.engine.fit.view import View
from dextro.engine.read.inputs import ParsedInput
from dextro.engine.session import Session
from dextro.engine.stages.check import Checked
from dextro.engine.stages.fit import maps_to_apply
from dextro.engine.stages.publish import finish
from dextro.engine.write.encode import patiently
from dextro.engine.write.to_file import FileOutput
from dextro.files.location import Location
from dextro.formats.parquet import Batch, ParquetReader
from dextro.formats.parquet_layout import layout_to_write
from dextro.formats.parquet_writer import with_rows, write_tables
from dextro.store.columns import Layout
from dextro.store.contents import Fitted
from dextro.store.tables import Table

if TYPE_CHECKING:
    import pyarrow as pa


def stream(session: Session, checked: Checked) -> None:
    opened, output, summary = checked.input, session.job.output, session.summary
    assert isinstance(opened, ParsedInput) and isinstance(opened.reader, ParquetReader)
    assert isinstance(output, FileOutput)
    reader = opened.reader
    fitted = maps_to_apply(session, reader.dims) if session.job.applies else None
    dims = fitted.maps[-1].dims if fitted and fitted.maps else reader.dims
    sizing.check_disk(session.job, opened.demand, checked.plan, copies_input=False)
    size = 8 * dims * reader.estimate + sum(file.size() for file in reader.locations())
    file = replace(session.scratch / "stream" / "staging" / "rows", expected_bytes=size)
    label = f"Writing {output.target.name}"
    rewrite = _Rewrite(label, reader, fitted, layout_to_write(reader.layout, dims), file)
    session.confirm_lock()
    written = session.executor.call(label, partial(patiently, file, rewrite))
    opened.confirm_streamed(
        checked.record["input"]["fingerprint"], checked.stamps, session.executor
    )
    summary.words, summary.dimensions = reader.estimate, dims
    finish(session, checked, output.publisher([file], [written]), {})


@dataclass(frozen=True)
class _Rewrite:
    """One thread decodes, one encodes, and the executor's compute in between."""

    label: str
    reader: ParquetReader
    fitted: Fitted | None
    layout: Layout
    file: Location

    def __call__(self, executor: Threads) -> FileChecksum:
        with self.file.open("wb") as opened, closing(self._tables(executor)) as tables:
            summed = _Summed(opened)
            write_tables(summed, self.layout, tables)
        self.file.sync()
        return summed.checksum

    def _tables(self, executor: Threads) -> "Generator[pa.Table, None, None]":
        reader, fitted, done = self.reader, self.fitted, 0
        batches, passing = reader.batches(reader.layout.schema.names), _Passing(reader)
        view = View.without_core(passing, fitted.maps, fitted.keeps_lengths) if fitted else None
        with closing(Threads(1).stream(repeat(partial(next, batches, None)))) as ahead:
            jobs = (partial(self._table, batch, passing, view) for batch in takewhile(bool, ahead))
            for table in executor.stream(jobs):
                yield table
                self.file.write_behind()
                done += len(table)
                executor.progress(self.label, done, reader.estimate)

    def _table(self, batch: Batch, passing: "_Passing", view: View | None) -> "pa.Table":
        rows = self.reader.rows_of(batch)
        if view:
            passing.rows[batch.start] = rows
            rows = view.read(batch.start, batch.start + len(rows))
        elif batch.table.schema == self.layout.schema:
            return batch.table  # So float64 loses nothing.
        rest = batch.table.remove_column(self.layout.vector_index)
        return with_rows(self.layout, rest.columns, rows)


@dataclass(frozen=True)
class _Passing(Table):
    """The batches that are being worked on, so that one view, prepared once, maps them all."""

    reader: ParquetReader
    rows: dict[int, np.ndarray] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        return self.reader.estimate, self.reader.dims

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.rows.pop(start).copy()


@dataclass
class _Summed:
    """A file that takes its checksum as it is written, which saves reading it back."""

    file: BinaryIO
    checksum: FileChecksum = FileChecksum()  # noqa: RUF009
    closed: bool = False

    def write(self, data: bytes) -> None:
        self.file.write(data)
        self.checksum = self.checksum.after(data)
