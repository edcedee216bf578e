"""Every lexicon layout. To add one, write a file with a `Layout` in it, and list that here."""

from collections.abc import Iterable
from typing import NamedTuple

from dextro.errors import InputError
from dextro.files.signatures import describe_foreign
from dextro.files.streams import Source
from dextro.lexicon.formats import xlsx
from dextro.lexicon.formats.adjacency import ADJACENCY, read_lines
from dextro.lexicon.formats.base import Layout, Peek, Record
from dextro.lexicon.formats.cilin import CILIN
from dextro.lexicon.formats.conceptnet import CONCEPTNET
from dextro.lexicon.formats.delimiters import delimiter_of, has_columns, named_as_table
from dextro.lexicon.formats.frames import PARQUET
from dextro.lexicon.formats.json_lexicon import JSON
from dextro.lexicon.formats.mythes import MYTHES
from dextro.lexicon.formats.obo import OBO
from dextro.lexicon.formats.omw import OMW
from dextro.lexicon.formats.openthesaurus import OPENTHESAURUS
from dextro.lexicon.formats.peek import peek_at
from dextro.lexicon.formats.plausible import refuse_other_text
from dextro.lexicon.formats.ppdb import PPDB
from dextro.lexicon.formats.skos import SKOS
from dextro.lexicon.formats.solr import SOLR
from dextro.lexicon.formats.tables import Table, groups, table_rows
from dextro.lexicon.formats.wordnet import WORDNET

# A file is offered to each in turn. One that none recognises is a table, or else plain lines.
LAYOUTS = {
    layout.name: layout
    for layout in (
        *(WORDNET, PARQUET, PPDB, OBO, SKOS, JSON),
        *(MYTHES, CONCEPTNET, OMW, CILIN, SOLR, OPENTHESAURUS, ADJACENCY),
    )
}
NAMES = (*LAYOUTS, "pairs", "groups", "edges", "concepts")


class Reading(NamedTuple):
    description: str
    records: Iterable[Record]


def recognised(peek: Peek) -> Layout | None:
    return next((layout for layout in LAYOUTS.values() if layout.recognises(peek)), None)


def read(source: Source, name: str | None = None) -> Reading:
    """`name` overrules what the file looks like."""
    if name is not None and name not in NAMES:
        raise InputError(f"{name!r} is not a layout. There are {', '.join(NAMES)}.")
    if layout := LAYOUTS.get("adjacency" if name == "pairs" else name or ""):
        return Reading(layout.description, layout.read(source))
    peek = peek_at(source)
    # `edges` and `concepts` overrule any layout but Parquet. `groups` overrules none.
    if (layout := recognised(peek)) and (name in (None, "groups") or layout is PARQUET):
        return Reading(layout.description, layout.read(source))
    return _read_cells(peek, name)


def _read_cells(peek: Peek, name: str | None) -> Reading:
    source, in_workbook = peek.source, xlsx.is_workbook(peek)
    if peek.head and (what := describe_foreign(peek.head)):
        raise InputError(f"{source} {what}")
    delimiter = None if in_workbook else delimiter_of(peek)
    if not (in_workbook or delimiter or name in ("edges", "concepts") or has_columns(peek.lines)):
        if name is None:
            refuse_other_text(peek, None)
        description = "a group on each line" if name else ADJACENCY.description
        return Reading(description, read_lines(source, groups=bool(name)))
    rows = xlsx.workbook_rows(source) if in_workbook else table_rows(source, delimiter)
    if name == "groups":
        return Reading("a group on each row", groups(rows))
    table = Table(rows, source, name)
    if table.is_plain and name is None:
        refuse_other_text(peek, delimiter)
        if delimiter == "," and not named_as_table(peek):  # As search engines keep them.
            return Reading("a group on each line", groups(table_rows(source, delimiter)))
    return Reading(table.description, table.records())
