"""Open a file of lines, or a table of any kind, and take the texts from its rows."""

import json
import re
import shutil
from collections.abc import Iterator

import polars as pl
import pyarrow as pa

from dextro.errors import InputError, quoted
from dextro.files.location import Location
from dextro.files.streams import Source, format_suffix
from dextro.files.text import header_key, text_blocks
from dextro.formats.parquet import open_parquet
from dextro.formats.parquet_layout import is_text
from dextro.formats.texts import columns
from dextro.formats.texts.base import PIECE_ROWS, TextTable, to_arrow
from dextro.formats.texts.delimited import Header, open_delimited
from dextro.formats.texts.json_lines import open_json_lines

_JSON_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"[^"\n]*"\s*:')
_PIECE_BYTES = 1 << 20


def open_texts(source: Source, wanted: str | None, spare: Location) -> TextTable:
    """A Parquet file that is compressed as a whole is first unpacked to `spare`."""
    with source.open() as stream:
        head, suffix = stream.file.read(512), format_suffix(stream.name)
        if head.startswith(b"PAR1\x15"):
            if stream.packed:
                with spare.open("wb") as file:
                    file.write(head)
                    shutil.copyfileobj(stream.file, file)
            return _open_parquet(Source(spare) if stream.packed else source, wanted, source)
    if suffix in (".jsonl", ".ndjson", ".json") or _JSON_OBJECT.match(head):
        return open_json_lines(source, wanted)
    header = Header.find(source, wanted)
    if suffix in (".csv", ".tsv", ".tab") or _heads_a_table(header, wanted):
        return open_delimited(source, header, wanted)
    return _open_lines(source)


def _heads_a_table(header: Header, wanted: str | None) -> bool:
    """In a file that is not named as a table, where any line may be a text with commas."""
    if wanted not in (None, columns.TEXT):
        return True
    if header.titles or len(header.names) < 2:
        return False
    if header.delimiter == "\t":
        return bool(columns.candidates(header.names, wanted))
    plain = not any(name.startswith(" ") for name in header.names)
    return plain and columns.TEXT in map(header_key, header.names)


def _open_lines(source: Source) -> TextTable:
    schema = pa.schema({columns.TEXT: pa.string()})

    def pieces() -> Iterator[pa.Table]:
        for _, text in text_blocks(source):
            lines = pl.Series([text.removesuffix("\n")]).str.split("\n")[0]
            yield pa.table([to_arrow(lines, pa.string())], schema=schema)

    return TextTable(schema, 0, pieces)


def _open_parquet(source: Source, wanted: str | None, origin: Source) -> TextTable:
    with open_parquet(source) as file:
        stored, metadata = file.schema_arrow, file.metadata
        size = sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
    textual = [index for index, field in enumerate(stored) if is_text(field.type)]
    column = columns.choose(stored.names, wanted, origin, textual)
    kind = stored.types[column]
    if not (is_text(kind) or pa.types.is_integer(kind) or pa.types.is_null(kind)):
        raise InputError(f"{origin}: the column {quoted(stored.names[column])} holds {kind}.")
    names = columns.distinct(stored.names)
    fields = [  # Arrow cannot pick rows from a view. Parquet stores both kinds of string alike.
        field.with_type(pa.large_string()) if field.type == pa.string_view() else field
        for field in map(pa.Field.with_name, stored, names)
    ]
    schema = pa.schema(fields, stored.metadata)
    height = max(1, min(PIECE_ROWS, metadata.num_rows * _PIECE_BYTES // max(size, 1)))

    def pieces() -> Iterator[pa.Table]:
        with open_parquet(source) as file:
            for batch in file.iter_batches(height, use_threads=False):
                yield pa.table(batch.columns, schema=schema)

    return TextTable(schema, column, pieces)


def texts_of(rows: pa.Table, column: int) -> pl.Series:
    """A missing value is an empty text, and a number is its digits."""
    texts = pl.Series(columns.TEXT, rows.column(column).cast(pa.large_string())).fill_null("")
    if rows.field(column).metadata != columns.JSON_TEXT:
        return texts
    plain = [json.loads(text) if text.startswith('"') else text for text in texts]
    return pl.Series(columns.TEXT, plain, pl.String)
