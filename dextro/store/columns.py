"""The rest of a table that vectors came from: its other columns, and its repeated words' rows."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import xxhash

from dextro.errors import DamagedStoreError
from dextro.files.location import Location
from dextro.store.tables import Selection, Table

# Functions import pyarrow themselves, so that opening a store need not wait for it.
if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq


@dataclass(frozen=True)
class Layout:
    """All of a table's columns, and which of them dextro reads."""

    schema: pa.Schema
    word: str | None
    vector: str

    @property
    def vector_index(self) -> int:
        return self.schema.names.index(self.vector)

    @property
    def rest(self) -> pa.Schema:
        """Every column but the vectors."""
        return self.schema.remove(self.vector_index).remove_metadata()

    def to_json(self) -> str:
        schema = base64.b64encode(self.schema.serialize()).decode()
        return json.dumps({"schema": schema, "word": self.word, "vector": self.vector})

    @classmethod
    def from_json(cls, text: bytes) -> Layout:
        import pyarrow as pa

        found = json.loads(text)
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(found["schema"])))
        return cls(schema, found["word"], found["vector"])


@dataclass(frozen=True)
class Columns:
    """The table's rows are the words' rows in order, with the repeats put back among them.

    Words that were added later come after the last of these rows.
    """

    file: Location
    """Parquet, with every column but the vectors."""
    digest: str
    count: int
    repeated: np.ndarray
    """The rows of the table whose word has come before."""
    repeats: Table
    """Their vectors."""
    joiner: str | None = None
    """What is to replace the blanks in words."""

    @property
    def distinct(self) -> int:
        return self.count - len(self.repeated)

    @property
    def file_bytes(self) -> int:
        return self.file.size() if self.file.exists() else 0  # Reading it says what is wrong.

    def first(self, words: int) -> Columns:
        """The rows up to where this many words have come."""
        if words >= self.distinct:
            return self
        kept = int(np.searchsorted(self.repeated - np.arange(len(self.repeated)), words))
        repeats = Selection(self.repeats, kept)
        return replace(self, count=words + kept, repeated=self.repeated[:kept], repeats=repeats)

    def layout(self) -> Layout:
        with self._open() as file:
            return Layout.from_json(file.schema_arrow.metadata[b"dextro"])

    def parts(self, names: list[str] | None = None) -> Iterator[tuple[pa.Table, slice, np.ndarray]]:
        """Some rows at a time, with which of `repeats` are among them, and at what places."""
        done = 0
        with self._open() as file:
            word = Layout.from_json(file.schema_arrow.metadata[b"dextro"]).word
            for group in range(file.num_row_groups):
                part = file.read_row_group(group, names, use_threads=False)
                part = part.slice(0, self.count - done)
                inside = slice(*np.searchsorted(self.repeated, [done, done + len(part)]).tolist())
                yield self._respelled(part, word), inside, self.repeated[inside] - done
                if (done := done + len(part)) == self.count:
                    return

    def repeated_words(self) -> pl.Series:
        parts = self.parts([str(self.layout().word)])
        return pl.concat([words_in(part.column(0))[places] for part, _, places in parts])

    def write(self, file: Location) -> str:
        """Copy the columns, and return the copy's digest."""
        layout = self.layout()
        return file.patiently(lambda: write_columns(file, layout, (one[0] for one in self.parts())))

    def check(self) -> None:
        try:
            if _digest_of(self.file) != self.digest:
                raise DamagedStoreError(f"{self.file} is cut or corrupt")
        except FileNotFoundError:
            raise DamagedStoreError(f"{self.file} is missing") from None

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        import pyarrow.parquet as pq

        self.check()
        with self.file.open("rb") as file:
            yield pq.ParquetFile(file, pre_buffer=False)

    def _respelled(self, part: pa.Table, word: str | None) -> pa.Table:
        if self.joiner is None or word is None:
            return part
        words = without_blanks(words_in(part[word]), self.joiner)
        index = part.schema.names.index(word)
        return part.set_column(index, part.field(index), as_column(words, part[word].type))


def write_columns(file: Location, layout: Layout, parts: Iterable[pa.Table]) -> str:
    """Write the file of a `Columns`, and return its digest."""
    import pyarrow.parquet as pq

    schema = layout.rest.with_metadata({"dextro": layout.to_json()})
    with file.open("wb") as opened, pq.ParquetWriter(opened, schema) as writer:
        for part in parts:
            writer.write_table(part.cast(schema))
    return _digest_of(file)


def _digest_of(location: Location) -> str:
    state = xxhash.xxh3_128()
    with location.open("rb") as file:
        for data in iter(partial(file.read, 1 << 20), b""):
            state.update(data)
    return state.hexdigest()


def words_in(column: pa.Array | pa.ChunkedArray) -> pl.Series:
    """An id's word is its digits."""
    return pl.Series(column).cast(pl.String)


def as_column(words: pl.Series, kind: pa.DataType) -> pa.Array:
    import pyarrow as pa

    column = words.to_arrow()
    return (column.dictionary_encode() if pa.types.is_dictionary(kind) else column).cast(kind)


def without_blanks(words: pl.Series, joiner: str) -> pl.Series:
    return words.str.replace_all(r"[ \t\r\n]|^$", joiner.replace("$", "$$"))
