"""Which of a Parquet table's columns hold the words and the vectors."""

from __future__ import annotations

import json
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from dextro.errors import InputError, NotVectorsError, quoted
from dextro.formats.base import ColumnChoice
from dextro.store.columns import Layout

if TYPE_CHECKING:
    import pyarrow as pa

_NOTE = b"dextro"
_ROW_NUMBERS = ("__index_level_0__", "__null_dask_index__")
# Metadata that repeats the columns' types, and so is wrong once one of them has changed.
_TYPE_NOTES = (b"huggingface", b"org.apache.spark.sql.parquet.row.metadata")
_MOST_NAMES = 12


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


def listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(map(quoted, names[:_MOST_NAMES])) + more


def choose_columns(
    origin: object, schema: pa.Schema, choice: ColumnChoice, partitions: Collection[str] = ()
) -> Layout:
    import pyarrow as pa

    has = f"It has: {listed(schema.names)}."
    texts = [field.name for field in schema if is_text(field.type)]
    ids = [field.name for field in schema if pa.types.is_integer(field.type)]
    lists = [field.name for field in schema if _is_vector(field.type)]
    for name, fitting, kind in (
        (choice.word, texts + ids, "text or whole numbers"),
        (choice.vector, lists, "lists of numbers"),
    ):
        if name is not None and name not in fitting:
            raise InputError(f"{origin} has no column {quoted(name)} of {kind}. {has}")

    noted = _noted(schema)
    floats = [name for name in lists if pa.types.is_floating(schema.field(name).type.value_type)]
    vector = _first(lists, choice.vector, noted.get("vector"), "vector", _only(floats or lists))
    if vector is None:
        raise NotVectorsError(
            f"{origin} needs one column of lists of numbers, or else --vector-column. {has}"
        )
    own_texts = [name for name in texts if name not in partitions]
    own_ids = [name for name in ids if name not in (*partitions, *_ROW_NUMBERS)]
    usual = [_first(texts, "word", _only(own_texts)), "word", "id"]
    if choice.needs_words and not own_texts:  # It may be a label, so this is a last resort.
        usual.append(_only(own_ids))
    word = _first(texts + ids, choice.word, *([noted["word"]] if "word" in noted else usual))
    if word is None and choice.needs_words:
        raise NotVectorsError(
            f"{origin} needs one column of words or ids, or else --word-column. {has}"
        )
    return Layout(schema, word, vector)


def _only(names: list[str]) -> str | None:
    return names[0] if len(names) == 1 else None


def _first(fitting: list[str], *wanted: str | None) -> str | None:
    return next((name for name in wanted if name in fitting), None)


def _noted(schema: pa.Schema) -> dict[str, str | None]:
    """The columns that dextro used when it wrote the file, if the file still has them."""
    with suppress(KeyError, TypeError, ValueError):
        noted = json.loads(schema.metadata[_NOTE])
        return {key: noted[key] for key in ("word", "vector") if noted[key] in schema.names}
    return {}


def plain_layout(dims: int, with_words: bool = True) -> Layout:
    """For vectors that came from no table."""
    import pyarrow as pa

    words = {"word": pa.string()} if with_words else {}
    schema = pa.schema(words | {"vector": pa.list_(pa.float32(), dims)})
    return Layout(schema, "word" if with_words else None, "vector")


def layout_to_write(layout: Layout, dims: int, adds_rows: bool = False) -> Layout:
    """The input's, changed only where it could not hold the result."""
    import pyarrow as pa

    fields, index = list(layout.schema), layout.vector_index
    kind = fields[index].type
    value = kind.value_field.with_type(pa.float32())
    value = kind.value_field if kind.value_type == pa.float64() else value
    size = dims if pa.types.is_fixed_size_list(kind) else -1
    lists = pa.large_list(value) if pa.types.is_large_list(kind) else pa.list_(value, size)
    fields[index] = fields[index].with_type(lists)
    if adds_rows:  # Added rows are null in other columns, and their words are text.
        fields = [
            one.with_type(pa.string())
            if one.name == layout.word and one.type != pa.large_string()
            else one.with_nullable(one.nullable or one.name not in (layout.word, layout.vector))
            for one in fields
        ]
    changed = {new.name for new, old in zip(fields, layout.schema, strict=True) if new != old}
    metadata = _still_true(layout.schema.metadata or {}, changed)
    # Note which columns these are, unless a reader would choose them anyway.
    found = None
    with suppress(NotVectorsError):
        found = choose_columns("", pa.schema(fields), ColumnChoice(needs_words=False))
    if not found or (found.word, found.vector) != (layout.word, layout.vector):
        metadata[_NOTE] = json.dumps({"word": layout.word, "vector": layout.vector}).encode()
    return Layout(pa.schema(fields, metadata or None), layout.word, layout.vector)


def _still_true(metadata: dict[bytes, bytes], changed: set[str]) -> dict[bytes, bytes]:
    """A schema's metadata, without what the `changed` columns make false."""
    stale = (_NOTE, *_TYPE_NOTES) if changed else (_NOTE,)
    kept = {key: value for key, value in metadata.items() if key not in stale}
    if changed and b"pandas" in kept:  # It also names the index, so it is corrected, not dropped.
        pandas = json.loads(kept[b"pandas"])
        for column in pandas["columns"]:
            if column.get("field_name") in changed:
                column |= {"pandas_type": "object", "numpy_type": "object", "metadata": None}
        kept[b"pandas"] = json.dumps(pandas).encode()
    return kept
