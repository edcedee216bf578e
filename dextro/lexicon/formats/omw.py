"""The Open Multilingual Wordnet's tab files: a synset, a kind of row, and its value."""

import re
from collections.abc import Iterator

from dextro.errors import quoted
from dextro.files.streams import Source
from dextro.lexicon.formats.base import Concept, Layout, Peek, Record, Skipped
from dextro.lexicon.formats.thesaurus_text import bad_line, entry_lines, opens_with

_SYNSET = re.compile(r"\d{8}-[a-z]", re.ASCII)
# This also matches other delimiters than tabs, so as to refuse them: read as a plain table, such a
# file would make `lemma` a word.
_ROW_START = re.compile(rf'"?{_SYNSET.pattern}[\s,;|"]+([\w-]+:)?(lemma|def|exe)\b', re.IGNORECASE)
_LEMMA = re.compile(r"([\w-]+:)?lemma", re.IGNORECASE)
_GAPS = ("GAP!", "PSEUDOGAP!")
"""What some wordnets write where their language has no word."""


def _read(source: Source) -> Iterator[Record]:
    started = False
    for number, line in entry_lines(source):
        started = started or line.lstrip('"')[:8].isdigit()
        if not started:
            yield Skipped("header or title rows")
            continue
        # Not CSV: definitions hold unpaired quotes.
        cells = [cell.strip().strip('"') for cell in line.split("\t")]
        if len(cells) < 3 or not _SYNSET.fullmatch(cells[0]) or not cells[2]:
            fault = "should be a synset like 00001740-n, a kind and a value, divided by tabs"
            raise bad_line(source, number, line, fault)
        synset, kind, value = cells[:3]
        if not _LEMMA.fullmatch(kind):
            yield Skipped(f"rows of the kind {quoted(kind)}")
        elif value in _GAPS:
            yield Skipped("synsets marked as having no word")
        else:
            yield Concept(synset, [value])


def _recognises(peek: Peek) -> bool:
    return opens_with(peek.lines, _ROW_START.match)


OMW = Layout("omw", "an Open Multilingual Wordnet table", _recognises, _read)
