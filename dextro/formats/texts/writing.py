"""Encode a batch of rows as a part of an output file. Parts are made apart, and then joined."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO, ClassVar

import numpy as np
import polars as pl
import pyarrow as pa

from dextro.files.spreadsheet import inert
from dextro.formats.npy import npy_header
from dextro.formats.parquet_layout import is_text
from dextro.formats.texts.columns import JSON_TEXT

_PRINTED_FLOAT = 12.5


def to_arrow_bytes(rows: pa.Table) -> memoryview:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    return memoryview(sink.getvalue())


def from_arrow_bytes(data: bytes | memoryview) -> pa.Table:
    return pa.ipc.open_stream(pa.py_buffer(data)).read_all()


class TableFormat(ABC):
    bytes_per_value: ClassVar[float] = 4
    """Of a vector."""
    compressible: ClassVar[bool] = False
    keeps_columns: ClassVar[bool] = True

    def header(self, schema: pa.Schema, texts: int) -> bytes:
        return b""

    @abstractmethod
    def encode(self, rows: pa.Table) -> bytes | memoryview: ...


@dataclass(frozen=True)
class Delimited(TableFormat):
    bytes_per_value = _PRINTED_FLOAT
    compressible = True

    delimiter: str

    def header(self, schema: pa.Schema, texts: int) -> bytes:
        return self._lines([pl.Series([name]) for name in schema.names])

    def encode(self, rows: pa.Table) -> bytes:
        columns = [values for values, _ in map(_printable, rows.schema, rows.columns)]
        return self._lines([_as_json(one) if one.dtype.is_nested() else one for one in columns])

    def _lines(self, columns: list[pl.Series]) -> bytes:
        # polars would write an empty string as two quotes.
        cells = [inert(one).replace("", None) if one.dtype == pl.String else one for one in columns]
        frame = pl.DataFrame({str(index): one for index, one in enumerate(cells)})
        return frame.write_csv(include_header=False, separator=self.delimiter).encode()


class JsonLines(TableFormat):
    bytes_per_value = _PRINTED_FLOAT
    compressible = True

    def encode(self, rows: pa.Table) -> bytes:
        parts: list[pl.Expr] = []
        for field, column in zip(rows.schema, rows.columns, strict=True):
            values, is_json = _printable(field, column)
            key = ("," if parts else "{") + json.dumps(field.name, ensure_ascii=False) + ":"
            encoded = values.fill_null("null") if is_json else _as_json(values)
            parts += [pl.lit(key), pl.lit(encoded)]
        lines = pl.select(pl.concat_str(*parts, pl.lit("}")))
        return lines.write_csv(include_header=False, quote_style="never").encode()


class Npy(TableFormat):
    """Only the vectors, which are the last column."""

    keeps_columns = False

    def header(self, schema: pa.Schema, texts: int) -> bytes:
        return npy_header(texts, schema.types[-1].list_size)

    def encode(self, rows: pa.Table) -> memoryview:
        values = pl.Series(rows.columns[-1]).to_numpy()
        return np.ascontiguousarray(values, "<f4").reshape(-1).view("u1").data


class Parquet(TableFormat):
    """Parquet files cannot be joined, so the parts are Arrow, and `join` encodes them."""

    def encode(self, rows: pa.Table) -> memoryview:
        return to_arrow_bytes(rows)

    @staticmethod
    def join(parts: Iterable[bytes | memoryview], file: BinaryIO) -> None:
        import pyarrow.parquet as pq

        tables = map(from_arrow_bytes, parts)
        first = next(tables)
        # Looking for repeats among a vector's floats only costs time.
        flat = [field.name for field in first.schema if not pa.types.is_nested(field.type)]
        options = {"use_dictionary": flat, "write_statistics": flat, "write_page_checksum": True}
        with pq.ParquetWriter(file, first.schema, **options) as writer:
            for table in chain([first], tables):
                writer.write_table(table)


TABLE_FORMATS: dict[str, TableFormat] = {
    ".csv": Delimited(","),
    ".tsv": Delimited("\t"),
    ".jsonl": JsonLines(),
    ".parquet": Parquet(),
    ".npy": Npy(),
}


def _printable(field: pa.Field, column: pa.ChunkedArray) -> tuple[pl.Series, bool]:
    """The column in a type that polars can print, and whether its strings are JSON already."""
    kind, types = field.type, pa.types
    is_vector = types.is_fixed_size_list(kind) and kind.value_type == pa.float32()
    if types.is_integer(kind) or kind in (pa.bool_(), pa.float32(), pa.float64()) or is_vector:
        return pl.Series(column), False
    if is_text(kind) or types.is_timestamp(kind) or types.is_date(kind) or types.is_time(kind):
        return pl.Series(column.cast(pa.large_string())), field.metadata == JSON_TEXT
    nested = types.is_nested(kind)
    spell = _nested_as_json if nested else _spelled
    values = [None if one is None else spell(one) for one in column.to_pylist()]
    return pl.Series(values, dtype=pl.String), nested


def _nested_as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_spelled)


def _spelled(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def _as_json(values: pl.Series) -> pl.Series:
    objects = values.to_frame("v").to_struct().struct.json_encode()
    return objects.str.strip_prefix('{"v":').str.strip_suffix("}")
