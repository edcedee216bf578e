"""Parquet: a column of words and a column of lists."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from dextro.errors import InputError, NotVectorsError, quoted
from dextro.files.location import Location
from dextro.files.streams import Source
from dextro.formats.base import (
    Block,
    Format,
    Piece,
    Probe,
    Reader,
    StreamWriter,
    as_float32,
    check_dims,
)
from dextro.kernels.rows import chunk_height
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
            # Buffered page by page: one row group may be the whole matrix.
            yield pq.ParquetFile(
                file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            )
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{source} is a cut or corrupt Parquet file: {error}") from None


def is_text(kind: pa.DataType) -> bool:
    import pyarrow as pa

    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_vector(kind: pa.DataType) -> bool:
    import pyarrow as pa

    is_list = isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    return is_list and (
        pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type)
    )


def _column(source: Source, schema: pa.Schema, name: str, fits: Callable[..., bool]) -> str:
    found = [field.name for field in schema if fits(field.type)]
    if name in found or len(found) == 1:
        return name if name in found else found[0]
    raise NotVectorsError(
        f"{source} needs one text column and one column of lists of numbers, or else columns "
        f"named word and vector. It has: {', '.join(map(quoted, schema.names[:12]))}."
    )


@dataclass(frozen=True)
class ParquetReader(Reader):
    columns: tuple[str, str]

    @classmethod
    def open(cls, probe: Probe) -> ParquetReader | None:
        if not probe.head.startswith(b"PAR1\x15"):
            return None
        probe.require_unpacked()
        source, limit = probe.source, probe.limit
        with open_parquet(source) as file:
            word = _column(source, file.schema_arrow, "word", is_text)
            vector = _column(source, file.schema_arrow, "vector", _is_vector)
            first = next(file.iter_batches(1, columns=[vector]), None)
            count = file.metadata.num_rows
        if first is None:
            raise InputError(f"{source} holds no rows.")
        dims = len(first.column(0).flatten())
        check_dims(dims, f"The first row of {source}")
        return cls(source, dims, min(count, limit or count), None, limit, True, (word, vector))

    def pieces(self) -> Iterator[Piece]:
        done = 0
        with open_parquet(self.source) as file:
            height = chunk_height(self.dims)
            for batch in file.iter_batches(height, columns=self.columns, use_threads=False):
                yield partial(self._block, batch.slice(0, self.estimate - done), done)
                done += len(batch)
                if done >= self.estimate:
                    return

    def _block(self, batch: pa.RecordBatch, first: int) -> Block:
        words = pl.Series(batch.column(self.columns[0])).cast(pl.String)
        if words.has_nulls():
            raise InputError(
                f"{self.source}, row {first + 1 + words.is_null().arg_true()[0]} has no word."
            )
        lists = batch.column(self.columns[1])
        lengths = pl.Series(lists).list.len() if hasattr(lists, "offsets") else None
        wrong = pl.Series(lists.is_null()) if lengths is None else lengths.ne_missing(self.dims)
        if wrong.any():
            raise InputError(
                f"{self.source}: the word {quoted(words.filter(wrong)[0])} does not have "
                f"{self.dims} values, as the first row does."
            )
        rows = lists.flatten().to_numpy(zero_copy_only=False).reshape(-1, self.dims)
        return Block(as_words(words, self.source), as_float32(words, rows, self.source))


class ParquetWriter(StreamWriter):
    def write(
        self, target: Location, blocks: Iterable[tuple[pl.Series, np.ndarray]], dims: int
    ) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        schema = pa.schema({"word": pa.string(), "vector": pa.list_(pa.float32(), dims)})
        # Floats do not compress, and dictionaries and statistics of them only cost time.
        options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
        with (
            target.open("wb") as file,
            pq.ParquetWriter(file, schema, write_page_checksum=True, **options) as writer,
        ):
            for words, rows in blocks:
                lists = pa.FixedSizeListArray.from_arrays(rows.reshape(-1), dims)
                writer.write_table(
                    pa.table([words.to_arrow().cast(pa.string()), lists], schema=schema)
                )


PARQUET = Format("parquet", ".parquet", ParquetReader.open, lambda _: ParquetWriter())
