"""Tables that list the names of concepts, such as `concept,term` or `id,name,synonyms`."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dextro.errors import InputError
from dextro.files.spreadsheet import guard, unguard
from dextro.files.text import Row, header_key
from dextro.lexicon.formats.base import Concept, Links, Skipped
from dextro.lexicon.formats.columns import cell_at, too_many_cells

_SURE_ID = re.compile(r"(concept|synset|group|cluster|entity)(id|uri|code)?|cui")
_ID = re.compile(r"id|code|uri|iri|curie")
_PREFERRED = re.compile(r"(pref(erred)?|canonical|concept)(name|label|term)|name|label|title")
_NAME = re.compile(r"term|word|lemma|text|phrase|synonym|alias|str|string|mention")
_MORE_NAMES = re.compile(r"synonyms|aliases|terms|names|(alt|alternative|hidden)(labels?|names?)")
_ID_VALUE = re.compile(r"[A-Za-z]+[:_]?[A-Z]?\d{4,}|\d{6,}(-[a-z])?|https?://\S+")


@dataclass(frozen=True)
class ConceptColumns:
    id: int
    names: tuple[int, ...]
    lists: tuple[int, ...] = ()
    """Columns whose cells list several names."""
    width: int = 2


def is_concept_id(cell: str) -> bool:
    return bool(_ID_VALUE.fullmatch(cell))


def named_concept_columns(cells: Sequence[str]) -> ConceptColumns | None:
    """The columns that a header names, if it is the header of such a table."""
    keys = [header_key(cell) for cell in cells]

    def named(*patterns: re.Pattern[str]) -> tuple[int, ...]:
        return tuple(i for one in patterns for i, key in enumerate(keys) if one.fullmatch(key))

    ids, names, lists = named(_SURE_ID, _ID), named(_PREFERRED, _NAME), named(_MORE_NAMES)
    if not ids or not (names or lists):
        return None
    # In `id,word,synonym,weight`, the id only numbers the links.
    plain = named(_SURE_ID) or (named(_PREFERRED) and len(names) == 1) or len(cells) == 2
    return ConceptColumns(ids[0], names, lists, len(cells)) if plain else None


def find_concept_columns(top: list[Row], sure: bool) -> tuple[ConceptColumns, int] | None:
    """The columns, and how many rows come before the concepts.

    With no header, ids come first. They must look like ids, unless the caller is `sure`.
    """
    for index, (_, cells) in enumerate(top[:10]):
        if columns := named_concept_columns(cells):
            return columns, index + 1
    pairs = [cells for _, cells in top if len(cells) > 1]
    keyed = (len(row) == 2 and is_concept_id(row[0]) and not is_concept_id(row[1]) for row in pairs)
    return (ConceptColumns(0, (1,)), 0) if sure or (pairs and all(keyed)) else None


def concepts(rows: Iterable[Row], columns: ConceptColumns, origin: object) -> Iterator[Concept]:
    for line, cells in rows:
        if len(cells) > columns.width:
            raise too_many_cells(origin, line, cells, columns.width)
        names = [cell_at(cells, index) for index in columns.names]
        for cell in (cell_at(cells, index) for index in columns.lists):
            # A name may hold a comma, so commas divide only where nothing surer does.
            divider = next((mark for mark in ("[|\n]", ";") if re.search(mark, cell)), ",")
            names += re.split(divider, cell)
        names = [unguard(name.strip()) for name in names if name.strip()]
        if names and not cell_at(cells, columns.id):
            raise InputError(
                f"{origin}, line {line} has a name but no concept. Repeat the concept on every row."
            )
        if names:
            yield Concept(unguard(cells[columns.id]), names)


def write_concepts(records: Iterable[Links | Concept], delimiter: str) -> Iterator[str | Skipped]:
    yield f"concept{delimiter}term\n"
    for number, record in enumerate(records, 1):
        if isinstance(record, Links):
            yield Skipped("links, which a table of concepts cannot hold", len(record.tails))
            continue
        buffer, concept = io.StringIO(), guard(record.id or f"group-{number}")
        rows = ([concept, guard(name)] for name in record.names)
        csv.writer(buffer, delimiter=delimiter, lineterminator="\n").writerows(rows)
        yield buffer.getvalue()
