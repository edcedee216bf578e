"""What a lexicon layout provides: a way to know its files, and a reader that yields records."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from dextro.files.streams import Source
from dextro.lexicon.builder import EdgeBuilder


class Links(NamedTuple):
    """A link from the head to each of the tails."""

    head: str
    tails: Sequence[str]
    relation: str = ""
    """As the file writes it. `relations.relation_name` decides what it means."""
    weight: float = 1.0


class Concept(NamedTuple):
    """Names that mean the same, the preferred one first. Records with one id are one concept."""

    id: str | None
    """None in a file that has no ids."""
    names: Sequence[str]


class ConceptLink(NamedTuple):
    """A link between the preferred names of two concepts, which may come later in the file."""

    id: str
    other_id: str
    relation: str
    weight: float = 1.0


class Skipped(NamedTuple):
    """Entries that were understood and left out, for the summary."""

    why: str
    count: int = 1  # type: ignore[assignment]


class Bulk(NamedTuple):
    """Many links at once, from a reader that works on arrays."""

    add_to: Callable[[EdgeBuilder], None]


Record: TypeAlias = Links | Concept | ConceptLink | Skipped | Bulk


@dataclass(frozen=True)
class Peek:
    """A first look at a lexicon, from which to tell its layout."""

    source: Source
    name: str
    """In lower case, without any suffix of compression."""
    head: bytes
    """The first 64 KiB, after any decompression. A folder, or a zip of several files, has none."""
    lines: list[str]
    """The first 200 whole lines, trimmed, leaving out blank ones and those that start with `#`."""
    members: list[str]
    """What a folder or an archive holds."""


@dataclass(frozen=True)
class Layout:
    name: str
    description: str
    """A few words for the summary, such as `Solr synonym rules`."""
    recognises: Callable[[Peek], bool]
    """True only if the content leaves no real doubt. It never raises."""
    read: Callable[[Source], Iterator[Record]]
    write: Callable[[Iterable[Links | Concept]], Iterator[str | Skipped]] | None = None
    """Yields the file's text in parts, and counts what the layout cannot hold."""
    suffixes: tuple[str, ...] = ()
    """An output with one of these is written in this layout."""
