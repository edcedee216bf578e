"""Choose a lexicon file's reader from its content, and its writer from its name."""

import io
from typing import Literal

from dextro.errors import InputError
from dextro.files.location import Location
from dextro.files.streams import Source, compress, split_compression
from dextro.files.text import find_delimiter, is_number, sample_lines
from dextro.lexicon import lines, tables
from dextro.lexicon.edges import Edges

Format = Literal["adjacency", "pairs", "groups", "edges"]


def read_edges(source: Source, format: Format | None) -> Edges:
    if format not in (None, "adjacency", "pairs", "groups", "edges"):
        raise InputError(f"{format!r} is not one of adjacency, pairs, groups and edges.")
    if format in ("adjacency", "pairs"):
        return lines.read_lines(source, groups=False)
    with source.open() as stream:
        if stream.file.read(5) == b"PAR1\x15":
            return tables.read_parquet(source)
        named_table = split_compression(stream.name)[0].endswith((".csv", ".tsv"))
    sample = sample_lines(source)
    if any(" ||| " in line for line in sample[:3]):
        raise InputError(f"{source} is a PPDB file. Convert it with: dextro lexicon ppdb")
    delimiter = find_delimiter(sample)
    fields = [line.split() for line in sample]
    if delimiter == "\t" and not named_table and _tab_only_follows_head(sample):
        delimiter = None
    if delimiter is None and named_table and any(set(line) & set(",;\t") for line in sample):
        delimiter = max(",;\t", key="".join(sample).count)
    weighted = bool(fields) and all(
        len(row) > 2 and is_number(row[-1]) for row in fields[1:] or fields
    )
    headed = bool(fields) and fields[0][:2] in (["word1", "word2"], ["source", "target"])
    if delimiter or format == "edges" or weighted or headed:
        return tables.read_table(source, delimiter, format == "groups")
    return lines.read_lines(source, format == "groups")


def _tab_only_follows_head(sample: list[str]) -> bool:
    """`head<TAB>b c d` lists neighbours. In a table of phrases, heads have blanks too."""
    cells = [line.split("\t") for line in sample]
    plain_heads = all(len(row) <= 2 and " " not in row[0] for row in cells)
    return plain_heads and 2 * sum(" " in row[-1] for row in cells) > len(cells)


def write_edges(edges: Edges, target: Location) -> None:
    name, compression = split_compression(target.name)
    if name.endswith(".parquet"):
        buffer = io.BytesIO()
        tables.edges_to_frame(edges).write_parquet(buffer)
        data = buffer.getvalue()
    elif name.endswith((".csv", ".tsv")):
        data = tables.format_table(edges, "," if name.endswith(".csv") else "\t").encode()
    elif tables.ANTONYM in edges.relation_names and len(edges.relation_names) > 1:
        raise InputError(f"{target} could not tell synonyms from antonyms. Write .tsv or .parquet.")
    else:
        data = lines.format_lines(edges).encode()
    target.replace(compress(data, compression) if compression else data)
