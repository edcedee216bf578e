"""Mention sets: texts, each with the ids of the concepts that it may be linked to."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from dextro.budget import Budget, Memory
from dextro.errors import InputError
from dextro.evaluation.inputs import text_size
from dextro.evaluation.pairs import PairSet, is_rows, named_apart, stem_of
from dextro.files import catalog
from dextro.files.location import Location
from dextro.files.paths import PathLike
from dextro.files.spreadsheet import unguard
from dextro.files.streams import Source
from dextro.files.text import find_delimiter, header_key, is_comment, read_rows, sample_lines
from dextro.lexicon.formats.concept_columns import is_concept_id
from dextro.progress import Progress, silent
from dextro.text.tokens import as_texts

# A table may have several of these columns. The earlier name wins.
_TEXT_COLUMNS = "text", "mention", "phrase", "query", "term", "name", "title"
_CONCEPT_COLUMNS = "concept", "concepts", "conceptid", "conceptids", "concepturi", "cui", "code"
_PER_MENTION = 400  # Its strings while it is read, and later its right concepts and its ranks.


@dataclass(frozen=True)
class MentionSet:
    name: str
    texts: pl.Series
    concepts: pl.Series
    """For each text, the ids of its right concepts, joined by `|`."""
    origin: Location | None = None

    @classmethod
    def read(
        cls, path: PathLike, progress: Progress = silent, memory: Memory = None
    ) -> "MentionSet":
        source = catalog.find_local(path, progress=progress)
        budget, size = Budget.of(memory), text_size(source)
        budget.hold(_PER_MENTION * size.lines + 2 * size.bytes)
        budget.require(f"the mentions of {source}")
        if not (mentions := list(_read_mentions(source))):
            raise InputError(f"{source} has a header but no mentions.")
        name = path if catalog.is_name(path) else stem_of(source.location)
        return replace(cls.of(mentions, name), origin=source.location)

    @classmethod
    def of(cls, mentions: Iterable[tuple[str, Any]], name: str = "mentions") -> "MentionSet":
        """From `(text, concept)` or `(text, concepts)`."""
        try:
            texts, concepts = zip(*mentions, strict=True)
        except (ValueError, TypeError):
            raise InputError("Mentions must be (text, concept), or a dict of those.") from None
        return cls(name, as_texts(texts), pl.Series(list(map(_joined, concepts))))

    def right_ids(self) -> pl.DataFrame:
        """Each `mention`, as a position, with each `id` that is right for it."""
        listed = self.concepts.str.split("|").to_frame("id").with_row_index("mention")
        return listed.explode("id").with_columns(pl.col("id").str.strip_chars())

    def subset(self, keep: np.ndarray) -> "MentionSet":
        return replace(self, texts=self.texts.gather(keep), concepts=self.concepts.gather(keep))

    def __len__(self) -> int:
        return len(self.texts)


def as_mention_sets(
    given: Any, progress: Progress = silent, memory: Memory = None
) -> list[MentionSet]:
    """From a path, a list of `(text, concept)`, a dict of those or a frame; or a list of sets."""
    if given is None:
        return []
    budget = Budget.of(memory)
    several = isinstance(given, list | tuple) and not is_rows(given)
    read = partial(_as_mention_set, progress=progress, budget=budget)
    return named_apart(budget.each(read, given if several else [given]))


def holds_mentions(given: Any, progress: Progress = silent) -> bool:
    """Whether a set is one of mentions, and not of rated pairs."""
    if isinstance(given, list | tuple):
        return is_rows(given) and len(given[0]) == 2
    if isinstance(given, PairSet | MentionSet | Mapping) or hasattr(given, "columns"):
        return not isinstance(given, PairSet)
    sample = sample_lines(catalog.find_local(given, progress=progress))
    return bool(_header_line(sample))


def _as_mention_set(given: Any, progress: Progress, budget: Budget) -> MentionSet:
    if isinstance(given, MentionSet):
        return given
    if isinstance(given, Mapping):
        return MentionSet.of(given.items())
    if hasattr(given, "columns"):
        names = list(given.columns)
        if not (columns := _named_columns(map(str, names))):
            raise InputError("A frame of mentions needs the columns text and concept.")
        return MentionSet.of(zip(*(given[names[i]].to_list() for i in columns), strict=True))
    if isinstance(given, list | tuple | Iterator):
        return MentionSet.of(given)
    return MentionSet.read(given, progress, budget)


def _joined(concepts: Any) -> str:
    ids = list(concepts) if isinstance(concepts, list | tuple | set | frozenset) else [concepts]
    if not ids or not all(isinstance(id, str | int | np.integer) and id != "" for id in ids):
        raise InputError(f"Each mention needs a concept's id, or a list of ids, not {concepts!r}.")
    return "|".join(map(str, ids))


def _named_columns(cells: Iterable[str]) -> tuple[int, int] | None:
    keys = [header_key(cell) for cell in cells]
    # Beside other columns, `id` may only number the rows.
    concept_names = _CONCEPT_COLUMNS + (("id", "label") if len(keys) == 2 else ())
    text, concept = (
        next((keys.index(name) for name in names if name in keys), None)
        for names in (_TEXT_COLUMNS, concept_names)
    )
    return None if text is None or concept is None else (text, concept)


def _header_line(sample: list[str]) -> list[str]:
    return [line for line in sample[:10] if _named_columns(re.split(r"[,;\t]", line))][:1]


def _read_mentions(source: Source) -> Iterator[tuple[str, str]]:
    sample = [line.replace("|", "") for line in sample_lines(source)]  # Bars join ids, not cells.
    delimiter = find_delimiter(_header_line(sample) or sample) or ","
    rows = read_rows(source, delimiter)
    rows = (row for row in rows if len(row[1]) > 1 or not is_comment(row[1], delimiter))
    top = list(islice(rows, 10))
    start, header = _find_header([cells for _, cells in top], source)
    text, concept = _named_columns(header) or (0, 1)
    for line, cells in chain(top[start:], rows):
        if cells == header:  # Files that were joined end to end.
            continue
        if len(cells) > len(header):
            raise InputError(
                f"{source}, line {line} has {len(cells)} cells, not {len(header)}. Join concepts "
                "with |, and put quotes round a text that holds the delimiter."
            )
        if len(cells) <= max(text, concept) or not (cells[text] and cells[concept]):
            raise InputError(
                f"{source}, line {line} needs a text and a concept. Correct or remove it."
            )
        yield unguard(cells[text]), unguard(cells[concept])


def _find_header(top: list[list[str]], source: Source) -> tuple[int, list[str]]:
    """How many rows come before the mentions, and the columns' names. Plain ids need no header."""
    for index, cells in enumerate(top):
        if _named_columns(cells):
            return index + 1, cells
    ids = [is_concept_id(cell.split("|")[0]) for cells in top[:1] for cell in cells]
    if sorted(ids) != [False, True]:
        raise InputError(
            f"{source} needs a header that names the columns text and concept, divided by a tab "
            "or a comma."
        )
    return 0, ["concept" if is_id else "text" for is_id in ids]
