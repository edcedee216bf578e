"""JSON Lines: an object a line. A first reading finds all the keys, and a type for each."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import polars as pl
import pyarrow as pa

from dextro.errors import InputError
from dextro.files.streams import Source
from dextro.files.text import numbered_lines
from dextro.formats.texts import columns
from dextro.formats.texts.base import TextTable, in_pieces, to_arrow

_MOST_KEYS = 4096
_TYPES = [
    ({"str"}, pa.string()),
    ({"bool"}, pa.bool_()),
    ({"int", "long"}, pa.int64()),
    ({"int", "float"}, pa.float64()),
]
_IN_POLARS = {
    pa.string(): pl.String,
    pa.bool_(): pl.Boolean,
    pa.int64(): pl.Int64,
    pa.float64(): pl.Float64,
}


def open_json_lines(source: Source, wanted: str | None) -> TextTable:
    kinds: dict[str, set[str]] = defaultdict(set)
    for _, record in _records(source):
        for key, value in record.items():
            kinds[key].add(_kind(value))
        if len(kinds) > _MOST_KEYS:
            raise InputError(f"{source} has more than {_MOST_KEYS:,} different keys.")
    textual = [index for index, found in enumerate(kinds.values()) if "str" in found]
    column = columns.choose(list(kinds), wanted, source, textual)
    schema = pa.schema([_field(key, found - {"NoneType"}) for key, found in kinds.items()])

    def pieces() -> Iterator[pa.Table]:
        for piece in in_pieces(_records(source)):
            yield pa.table([_column(piece, field) for field in schema], schema=schema)

    return TextTable(schema, column, pieces)


def _records(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in numbered_lines(source):
        try:
            record = json.loads(line)
            if "\\ud" in line or "\\uD" in line:  # Half of a surrogate pair cannot be encoded.
                json.dumps(record, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            problem = f"is not valid JSON ({getattr(error, 'msg', error)})"
        else:
            if isinstance(record, dict | str):
                yield len(line), record if isinstance(record, dict) else {columns.TEXT: record}
                continue
            problem = "is not an object"
        raise InputError(f"{source}, line {number} {problem}. Write one JSON object a line.")


def _kind(value: object) -> str:
    """A float64 cannot hold a `long` integer, and an int64 cannot hold a `huge` one."""
    if type(value) is int and abs(value) > 2**53:
        return "long" if abs(value) < 2**63 else "huge"
    return type(value).__name__


def _field(key: str, kinds: set[str]) -> pa.Field:
    for allowed, arrow_type in _TYPES:
        if kinds <= allowed:
            return pa.field(key, arrow_type)
    return pa.field(key, pa.string(), metadata=columns.JSON_TEXT)


def _column(records: list[dict[str, Any]], field: pa.Field) -> pa.Array:
    key = field.name
    values = [record.get(key) for record in records]
    if field.metadata:
        values = [None if one is None else json.dumps(one, ensure_ascii=False) for one in values]
    return to_arrow(pl.Series(values, dtype=_IN_POLARS[field.type]), field.type)
