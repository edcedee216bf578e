"""Write a table as one file: chunks are encoded in parallel, and placed in order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from dextro.engine.digests import FileChecksum, of_output
from dextro.engine.execute.base import Executor
from dextro.engine.execute.threads import Threads
from dextro.files.location import Location
from dextro.files.streams import compress
from dextro.formats.base import Encoder, StreamWriter, Writer
from dextro.kernels.rows import chunk_height, ranges
from dextro.store.contents import Contents
from dextro.store.tables import Table

Words = Callable[[], pl.Series]
Part = Callable[[], bytes | memoryview]


def write_rows(
    label: str,
    contents: Contents,
    writer: Writer,
    compression: str | None,
    file: Location,
    executor: Executor,
) -> FileChecksum:
    table, words = contents.table, contents.words
    spans = ranges(len(words), chunk_height(table.shape[1]))
    slices = executor.pack([words[start:stop] for start, stop in spans], file.sibling("words"))
    chunks = [(*span, part) for span, part in zip(spans, slices, strict=True)]
    if isinstance(writer, StreamWriter):
        values = len(words) * table.shape[1]
        size = int(values * writer.bytes_per_value + words.estimated_size())
        if columns := contents.columns:  # Its vectors may be float64.
            size += 8 * columns.count * table.shape[1] + columns.file_bytes
        stream = partial(_stream, label, writer, table, chunks, replace(file, expected_bytes=size))
        written = executor.call(label, partial(patiently, file, stream))
    else:
        encode = partial(_encode, table, writer, writer.header(words, table.shape[1]), compression)
        if file.is_local:
            file.write([])
            written = executor.chain(label, encode, chunks, partial(_place, file), FileChecksum())
        else:  # An object cannot be written in the middle.
            parts = executor.map(label, partial(_write_part, encode, file), chunks)
            whole = replace(file, expected_bytes=sum(part.expected_bytes for part in parts))
            joining = partial(join, [part.read for part in parts], whole)
            written = executor.call("", partial(patiently, file, joining))
    file.sync()
    return written


def _encode(
    table: Table,
    encoder: Encoder,
    header: bytes,
    compression: str | None,
    start: int,
    stop: int,
    words: Words,
) -> bytes | memoryview:
    data = encoder.encode(words(), table.read(start, stop))
    if start == 0:
        data = header + data
    return compress(data, compression) if compression else data


def _place(file: Location, data: bytes | memoryview, written: FileChecksum) -> FileChecksum:
    """At an offset rather than at the end, so that a task can safely run twice."""
    with file.open("r+b") as opened:
        opened.seek(written.size)
        opened.write(data)
    # Otherwise gigabytes of text push all else out of the cache, and are flushed only at the end.
    file.write_behind()
    return written.after(data)


def _write_part(
    encode: partial[bytes | memoryview], file: Location, start: int, stop: int, words: Words
) -> Location:
    part, data = file.sibling(f"part{start}"), encode(start, stop, words)
    part.write([data])
    return replace(part, expected_bytes=len(data))


def patiently(
    file: Location, upload: Callable[[Threads], FileChecksum], executor: Threads
) -> FileChecksum:
    """An upload that an outage cut starts over: the server may have forgotten its parts."""
    return file.patiently(partial(upload, executor))


def join(parts: Sequence[Part], file: Location, executor: Threads) -> FileChecksum:
    written = FileChecksum()
    with file.open("wb") as opened:
        for data in executor.stream(parts):
            opened.write(data)
            written = written.after(data)
    return written


def _stream(
    label: str,
    writer: StreamWriter,
    table: Table,
    chunks: list[tuple[int, int, Words]],
    file: Location,
    executor: Threads,
) -> FileChecksum:
    def blocks() -> Iterator[tuple[pl.Series, np.ndarray]]:
        reads = executor.stream(partial(table.read, start, stop) for start, stop, _ in chunks)
        for done, ((_, _, words), rows) in enumerate(zip(chunks, reads, strict=True), 1):
            yield words(), rows
            executor.progress(label, done, len(chunks))

    writer.write(file, blocks(), table.shape[1])
    return of_output(file)
