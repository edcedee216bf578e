"""Digests of content, by which a rerun knows its inputs and its output."""

import json
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import xxhash

from dextro import vocabulary
from dextro.engine.execute.base import Executor
from dextro.files.checked import checksum
from dextro.files.location import Location
from dextro.formats.base import Piece
from dextro.kernels.rows import chunk_height, ranges
from dextro.store.contents import Contents
from dextro.store.reading import Store
from dextro.store.tables import Table

_TASK_BYTES = 256 << 20


def of_value(value: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())


def of_file(location: Location, executor: Executor) -> str:
    """Of every byte: times and sizes change without the content, and the reverse."""
    return of_files([location], executor)[0]


def of_files(files: list[Location], executor: Executor) -> list[str]:
    spans = [[(file, *span) for span in ranges(file.size(), _TASK_BYTES)] for file in files]
    found = iter(executor.map("", _of_range, [span for one in spans for span in one]))
    return [of_value([next(found) for _ in one]) for one in spans]


def stamp(file: Location) -> object:
    """Metadata that changes whenever the file does, or None if the storage keeps none."""
    if not file.is_local:
        return file.tag()
    found = file.path.stat()
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _of_range(location: Location, start: int, stop: int) -> str:
    state, buffer = xxhash.xxh3_128(), np.empty(1 << 19, np.uint8).data
    with location.open("rb") as file:
        file.seek(start)
        for first, last in ranges(stop - start, len(buffer)):
            state.update(buffer[: file.readinto(buffer[: last - first])])  # type: ignore[attr-defined]
    return state.hexdigest()


def of_piece(piece: Piece) -> str:
    block = piece()
    return xxhash.xxh3_128_hexdigest(vocabulary.to_parquet(block.words) + block.rows.tobytes())


@dataclass(frozen=True)
class FileChecksum:
    """An output file's size and checksum, which can be taken while it is written."""

    size: int = 0
    crc: int = 0

    def after(self, data: bytes | memoryview) -> "FileChecksum":
        return FileChecksum(
            self.size + len(data), checksum(np.frombuffer(data, np.uint8), self.crc)
        )

    def __str__(self) -> str:
        return f"{self.size}:{self.crc:08x}"


def of_output(location: Location) -> FileChecksum:
    with location.open("rb") as file:
        return reduce(FileChecksum.after, iter(partial(file.read, 1 << 20), b""), FileChecksum())


def of_contents(contents: Contents) -> str:
    marks: list[object] = [] if contents.tokenizer_json is None else [contents.tokenizer_json]
    marks += ["numbered"] if contents.numbered else []
    if (columns := contents.columns) and not isinstance(contents.table, Store):
        marks += [columns.digest, columns.count, _of_table(columns.repeats)]
    rows = _of_rows(contents)
    return of_value([rows, *marks]) if marks else rows


def _of_rows(contents: Contents) -> str:
    table = contents.table
    if isinstance(table, Store):
        return table.manifest.fingerprint
    return _of_table(table, vocabulary.to_parquet(contents.words))


def _of_table(table: Table, prefix: bytes = b"") -> str:
    state = xxhash.xxh3_128(prefix)
    for start, stop in ranges(table.shape[0], chunk_height(table.shape[1])):
        state.update(table.read(start, stop).data)
    return state.hexdigest()
