"""Write a table as one file: chunks are encoded in parallel, and placed in order."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from dextro import vocabulary
from dextro.engine.fingerprints import Running, of_output
from dextro.engine.runner import Runner
from dextro.files.location import Location
from dextro.files.remote import RemotePath
from dextro.files.streams import compress
from dextro.formats.base import Encoder
from dextro.kernels.rows import chunk_height, ranges
from dextro.store.contents import Contents
from dextro.store.tables import Table

Words = Callable[[], pl.Series]


def export(
    label: str,
    contents: Contents,
    encoder: Encoder | None,
    compression: str | None,
    file: Location,
    runner: Runner,
) -> Running:
    table, words = contents.table, contents.words
    spans = ranges(len(words), chunk_height(table.shape[1]))
    slices: list[Words] = [words[start:stop].clone for start, stop in spans]
    if runner.remote:
        slices = _through_storage(slices, file.sibling("vocabulary"))
    chunks = [(*span, part) for span, part in zip(spans, slices, strict=True)]
    if encoder is None:
        written = runner.call(label, partial(_write_parquet, label, table, chunks, file))
    else:
        header = encoder.header(words, table.shape[1])
        encode = partial(_encode, table, encoder, header, compression)
        if isinstance(file, RemotePath):  # An object cannot be written in the middle.
            parts = runner.map(label, partial(_write_part, encode, file), chunks)
            written = runner.call("", partial(_join, parts, file))
        else:
            file.write([])
            written = runner.chain(label, encode, chunks, partial(_place, file), Running())
    file.sync()
    return written


def _through_storage(slices: list[Words], place: Location) -> list[Words]:
    """Keeps the vocabulary out of the graph, which passes through the scheduler."""
    blobs = [vocabulary.to_parquet(words()) for words in slices]
    place.write(blobs)
    offsets = pairwise(accumulate(map(len, blobs), initial=0))
    return [partial(_read_words, place, start, stop) for start, stop in offsets]


def _read_words(place: Location, start: int, stop: int) -> pl.Series:
    return vocabulary.from_parquet(place.read(start, stop))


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


def _place(file: Location, data: bytes | memoryview, written: Running) -> Running:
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
    part = file.sibling(f"part{start}")
    part.write([encode(start, stop, words)])
    return part


def _join(parts: list[Location], file: Location, runner: Runner) -> Running:
    written = Running()
    with file.open("wb") as opened:
        for data in runner.stream(part.read for part in parts):
            opened.write(data)
            written = written.after(data)
    return written


def _write_parquet(
    label: str,
    table: Table,
    chunks: list[tuple[int, int, Words]],
    file: Location,
    runner: Runner,
) -> Running:
    from dextro.formats.parquet import write_parquet

    def blocks() -> Iterator[tuple[pl.Series, np.ndarray]]:
        reads = runner.stream(partial(table.read, start, stop) for start, stop, _ in chunks)
        for done, ((_, _, words), rows) in enumerate(zip(chunks, reads, strict=True), 1):
            yield words(), rows
            runner.progress(label, done, len(chunks))

    write_parquet(file, blocks(), table.shape[1])
    return of_output(file)
