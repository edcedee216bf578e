"""OBO ontologies, versions 1.0 to 1.4: names, synonyms and `is_a`. Imports are never followed."""

import re
from collections.abc import Iterator
from typing import Any

from dextro.errors import InputError, quoted
from dextro.files.streams import Source
from dextro.files.text import text_blocks
from dextro.lexicon.formats.base import Concept, ConceptLink, Layout, Links, Peek, Record, Skipped
from dextro.lexicon.relations import BROADER, BROADER_WEIGHT, SYNONYM

_STANZA = re.compile(r"\[(\w+)\]\s*(!.*)?")
_TAG = re.compile(r"[\w-]+:")
_ESCAPE = re.compile(r"\\(.)")
_SYNONYM = re.compile(r'"((?:[^"\\]|\\.)*+)"\s*(\w*)')
_SCOPES = {"EXACT": SYNONYM, "BROAD": BROADER, "NARROW": "narrower", "RELATED": "related"}
_SYNONYM_TAGS = {"synonym": "RELATED"} | {f"{scope.lower()}_synonym": scope for scope in _SCOPES}
_WANTED_TAGS = {"id", "name", "is_a", "is_obsolete", *_SYNONYM_TAGS}


def _recognises(peek: Peek) -> bool:
    lines = [line for line in peek.lines if not line.startswith("!")]
    if not lines or not (_TAG.match(lines[0]) or _STANZA.fullmatch(lines[0])):
        return False
    has_term = "[Term]" in lines and any(line.startswith("id:") for line in lines)
    return has_term or bool(re.match(r"format-version:\s*(GO_)?1\.\d", lines[0]))


def _read(source: Source) -> Iterator[Record]:
    from obonet.read import parse_stanza

    name = str(source)  # Slow enough to matter, if it were done for each term.
    for line, clauses in _terms(source):
        term = parse_stanza(clauses, {})
        if len(ids := _values(term, "id")) != 1:
            problem = "a second id" if ids else "no id"
            raise InputError(f"{source}, line {line}: the term has {problem}. Give it exactly one.")
        if "true" in map(str.lower, _values(term, "is_obsolete")):
            yield Skipped("obsolete terms")
            continue
        by_scope = _synonyms(clauses, f"{name}, line {line}")
        names = list(dict.fromkeys(_values(term, "name") + by_scope.pop("EXACT", [])))
        if names:
            yield Concept(ids[0], names)
        for scope, synonyms in by_scope.items():
            if names:
                yield Links(names[0], synonyms, _SCOPES[scope], BROADER_WEIGHT)
            else:
                yield Skipped("synonyms of terms with no name", len(synonyms))
        for parent in _values(term, "is_a"):
            yield ConceptLink(ids[0], parent, BROADER, BROADER_WEIGHT)


def _terms(source: Source) -> Iterator[tuple[int, list[str]]]:
    """Each term's first line, and the clauses that a lexicon needs: a third of the file."""
    start, clauses = 0, list[str]()
    for number, line in _lines(source):
        tag, colon, _ = line.partition(":")
        if line[0] == "[" and (stanza := _STANZA.fullmatch(line)):
            if start:
                yield start, clauses
            start, clauses = number if stanza[1].lower() == "term" else 0, []
        elif not colon or line[0] == "[":
            raise InputError(
                f"{source}, line {number}: {quoted(line)} is neither `tag: value` nor a heading "
                "such as [Term]. Correct the line or, if the file was cut, download it again."
            )
        elif tag in _WANTED_TAGS:
            clauses.append(line)
    if start:
        yield start, clauses


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    """The trimmed lines that are neither blank nor comments."""
    for first, text in text_blocks(source):
        lines = text.split("\n")
        for number, line in enumerate(map(str.strip, lines), first):
            if line and line[0] not in "!#":
                yield number, line
        # OBO has no closing mark. A last line that just stops may hold half a name or half an id.
        if (last := lines[-1].strip()) and "!" not in last and not last.endswith(("]", "true")):
            raise InputError(
                f"{source}, line {first + len(lines) - 1} has no line break, so the file may be "
                "cut. Download it again or, if it is whole, add a line break at its end."
            )


def _values(term: dict[str, Any], tag: str) -> list[str]:
    return list(filter(None, map(_unescaped, term.get(tag, ()))))


def _synonyms(clauses: list[str], where: str) -> dict[str, list[str]]:
    """By scope. Read here, as obonet takes a `!` between the quotes for the start of a comment."""
    found: dict[str, list[str]] = {}
    for tag, _, value in (clause.partition(":") for clause in clauses):
        if tag in _SYNONYM_TAGS:
            if not (synonym := _SYNONYM.match(value.strip())):
                raise InputError(
                    f"{where}: the term's synonym {quoted(value)} needs double quotes."
                )
            scope = synonym[2].upper() if synonym[2].upper() in _SCOPES else _SYNONYM_TAGS[tag]
            if text := _unescaped(synonym[1]):
                found.setdefault(scope, []).append(text)
    return found


def _unescaped(text: str) -> str:
    if "\\" in text:
        text = _ESCAPE.sub(lambda escape: " " if escape[1] in "ntW" else escape[1], text)
    return text.strip()


OBO = Layout("obo", "an OBO ontology", _recognises, _read)
