"""Write a lexicon in the layout that is asked for, or that its file's name implies."""

import io
from collections import Counter
from collections.abc import Iterable

from dextro.errors import InputError
from dextro.files.location import Location
from dextro.files.streams import compress, format_suffix, split_compression
from dextro.lexicon.edges import Edges
from dextro.lexicon.formats.base import Skipped
from dextro.lexicon.formats.concept_columns import write_concepts
from dextro.lexicon.formats.registry import LAYOUTS
from dextro.lexicon.formats.tables import format_table
from dextro.lexicon.records import records_of

_WRITERS = {name: layout.write for name, layout in LAYOUTS.items() if layout.write}
_BY_SUFFIX = {".csv": "edges", ".tsv": "edges", ".parquet": "parquet", ".txt": "adjacency"} | {
    suffix: name for name in _WRITERS for suffix in LAYOUTS[name].suffixes
}
_ONLY_READ = (".xlsx", ".obo", ".ttl", ".rdf", ".nt", ".json")
NAMES = (*_WRITERS, "edges", "concepts", "parquet")


def layout_for(target: Location, asked: str | None) -> str:
    if asked is not None and asked not in NAMES:
        raise InputError(f"{asked!r} is not a layout that can be written: {', '.join(NAMES)} are.")
    suffix = format_suffix(target.name)
    if not asked and suffix in _ONLY_READ:
        raise InputError(f"{suffix} is only read. Write one of {', '.join(_BY_SUFFIX)}.")
    return asked or _BY_SUFFIX.get(suffix, "adjacency")


def links_written(edges: Edges, layout: str) -> int:
    """The file's entries. A layout of links lists each pair of a concept's names."""
    expands = layout in ("edges", "parquet", "adjacency")
    return len(edges) + (edges.concepts.links if expands else len(edges.concepts.names))


def write(edges: Edges, target: Location, layout: str) -> dict[str, int]:
    """Write the file, and return counts of what the layout could not hold."""
    name, compression = split_compression(target.name)
    delimiter, left_out = "\t" if name.endswith(".tsv") else ",", Counter[str]()
    if layout == "parquet":
        edges.with_concepts_linked(most=None).to_frame().write_parquet(buffer := io.BytesIO())
        data = buffer.getvalue()
    elif layout == "edges":
        data = format_table(edges.with_concepts_linked(most=None), delimiter).encode()
    elif layout == "concepts":
        data = _text(write_concepts(records_of(edges), delimiter), left_out)
    else:
        data = _text(_WRITERS[layout](records_of(edges)), left_out)
    target.replace(compress(data, compression) if compression else data)
    return dict(+left_out)


def _text(parts: Iterable[str | Skipped], left_out: Counter[str]) -> bytes:
    buffer = io.BytesIO()
    for part in parts:
        if isinstance(part, Skipped):
            left_out[part.why] += part.count
        else:
            buffer.write(part.encode())
    return buffer.getvalue()
