"""Solr's and Elasticsearch's synonym files: rules like `a, b => c`, and comma groups."""

import re
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

from dextro.files.streams import Source
from dextro.lexicon.formats.base import Concept, Layout, Links, Peek, Record, Skipped
from dextro.lexicon.formats.thesaurus_text import bad_line, entry_lines
from dextro.lexicon.relations import is_synonymy, relation_name

_BANNER = "# Solr synonyms, written by dextro"
# Solr itself has no quoting, but a spreadsheet quotes the groups that it saves.
_TERM = re.compile(
    r'\s*+(?:"(?P<quoted>(?:[^"\\]|""|\\.)*)"\s*(?=,|=>|$)|(?P<bare>(?:[^\\,=]|\\.|=(?!>))*))'
    r"(?P<end>,|=>|$)"
)
_BOOSTED = re.compile(r"((?:[^\\|]|\\.)*)\|(\d{1,9}(?:\.\d*)?|\.\d+)", re.ASCII)
_ESCAPED = re.compile(r"\\(.)")
_NEEDS_ESCAPE = re.compile(r'[\\,|]|=(?=>)|^[#"]')
# No escape carries a line break or another control character through Solr's parser.
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_CODE_OR_LOG = re.compile(
    r"""[{};=<>`$]|\w[(\[]|::|\d:\d\d|^[(\[:*]|^//|^['"].*['"]$|\s[-+*/]\s|^_$"""
)
_LONGEST_PHRASE = 7


class _Term(NamedTuple):
    word: str
    boost: float


def _sides(line: str) -> list[list[str]] | None:
    """The terms around each `=>`, still escaped. None if the line ends in a lone backslash."""
    sides: list[list[str]] = [[]]
    position = 0
    while match := _TERM.match(line, position):
        term = match["bare"] if match["quoted"] is None else match["quoted"].replace('""', '"')
        if term.strip():
            sides[-1].append(term)
        if not match["end"]:
            return sides
        if match["end"] == "=>":
            sides.append([])
        position = match.end()
    return None


def _terms(side: list[str]) -> list[_Term]:
    terms = []
    for text in side:
        boosted = _BOOSTED.fullmatch(text.strip())
        word, boost = (boosted[1], float(boosted[2])) if boosted else (text, 1.0)
        if word := _ESCAPED.sub(r"\1", word).strip():
            terms.append(_Term(word, boost))
    return terms


def _links(heads: list[_Term], tails: list[_Term]) -> Iterator[Links]:
    for head in heads:
        by_weight = defaultdict(list)
        for tail in tails:
            if tail.word != head.word:
                # Both boosts count, or in a group the link back would cancel the boost.
                by_weight[head.boost * tail.boost].append(tail.word)
        for weight, words in by_weight.items():
            yield Links(head.word, words, weight=weight)


def _read(source: Source) -> Iterator[Record]:
    for number, line in entry_lines(source):
        if (texts := _sides(line)) is None:
            raise bad_line(source, number, line, "ends in a backslash that escapes nothing")
        sides = [_terms(side) for side in texts]
        if len(sides) > 2:
            raise bad_line(source, number, line, r"has more than one => (in a term, write \=>)")
        if len(sides) == 2 and not all(sides):
            raise bad_line(source, number, line, "needs a term on each side of =>")
        if len(sides) == 2 or any(term.boost != 1 for term in sides[0]):
            yield from _links(sides[0], sides[-1])
        elif len(sides[0]) > 1:
            yield Concept(None, [term.word for term in sides[0]])
        elif sides[0]:
            yield Skipped("lines with only one term")


def _is_phrase(term: str) -> bool:
    bare = _ESCAPED.sub("x", term).strip()
    return len(bare.split()) <= _LONGEST_PHRASE and not _CODE_OR_LOG.search(bare)


def _recognises(peek: Peek) -> bool:
    text = peek.head.decode("utf-8-sig", "replace")
    if text.startswith(_BANNER):
        return True
    if "=>" not in text and "\\," not in text:
        return False
    # Rules often follow hundreds of groups, so `peek.lines` is too few.
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    entries, telling = 0, False
    for line in lines:
        sides = _sides(line) or []
        terms = [term for side in sides for term in side]
        quotes_a_key = '" =>' in line or '"=>' in line  # A map in PHP, Ruby or Perl.
        if len(terms) > 1 and all(sides) and all(map(_is_phrase, terms)) and not quotes_a_key:
            entries += 1
            telling = telling or len(sides) == 2 or "\\," in line
    return telling and 3 * entries >= 2 * len(lines)


def _escaped(words: Iterable[str]) -> Generator[Skipped, None, list[str]]:
    """Returns each word once, as Solr must see it, and yields a count of those it cannot hold."""
    distinct = dict.fromkeys(words)
    kept = [word for word in distinct if _is_writable(word)]
    if lost := len(distinct) - len(kept):
        yield Skipped("words with a control character or outer spaces", lost)
    return [_NEEDS_ESCAPE.sub(r"\\\g<0>", word) for word in kept]


def _is_writable(word: str) -> bool:
    return bool(word) and word == word.strip() and not _UNWRITABLE.search(word)


def _write_group(names: Iterable[str]) -> Iterator[str | Skipped]:
    terms = yield from _escaped(names)
    if len(terms) > 1:
        yield ", ".join(terms) + "\n"


def _write_rule(links: Links) -> Iterator[str | Skipped]:
    relation = relation_name(links.relation)
    if relation is None or links.weight <= 0:
        yield Skipped("pairs marked as having no link", len(links.tails))
    elif not is_synonymy(relation):
        yield Skipped(f"{relation} links, which are not synonyms", len(links.tails))
    else:
        # A rule replaces its left side, so without the head a search would stop finding it.
        terms = yield from _escaped([links.head, *links.tails])
        if len(terms) > 1 and _is_writable(links.head):
            yield f"{terms[0]} => {', '.join(terms)}\n"


def _write(records: Iterable[Links | Concept]) -> Iterator[str | Skipped]:
    yield _BANNER + "\n"
    names_by_id: defaultdict[str, list[str]] = defaultdict(list)
    for record in records:
        if isinstance(record, Links):
            yield from _write_rule(record)
        elif record.id is None:
            yield from _write_group(record.names)
        else:
            names_by_id[record.id] += record.names
    for names in names_by_id.values():
        yield from _write_group(names)


SOLR = Layout("solr", "Solr synonym rules", _recognises, _read, _write)
