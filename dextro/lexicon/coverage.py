"""How much of a lexicon a vocabulary holds."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from dextro.errors import InputError, quoted
from dextro.lexicon.edges import Edges
from dextro.lexicon.lexicon import Lexicon


@dataclass(frozen=True)
class Coverage:
    name: str
    words: int
    matched: int
    by_folding: int
    """Of the matched words, those that differ in case or in how a phrase is joined."""
    links: int
    usable_links: int
    layout: str = ""
    relations: dict[str, int] = field(default_factory=dict, hash=False)
    skipped: dict[str, int] = field(default_factory=dict, hash=False)
    by_tokens: bool = False
    """Whether a term counts as matched if any of its tokens has a row."""

    @property
    def mostly_unused(self) -> bool:
        return 2 * self.usable_links < self.links

    @property
    def warning(self) -> str:
        if self.by_tokens:
            return (
                f"Most of {self.name} went unused: only {self.matched:,} of its {self.words:,} "
                "terms have a token that the vectors know. --add-words gives the others rows."
            )
        return (
            f"Most of {self.name} went unused: only {self.usable_links:,} of its {self.links:,} "
            "links join two words that have rows. dextro lexicon unmatched lists what was left. "
            "--add-words gives it rows, and the step compose teaches its phrases."
        )

    def __str__(self) -> str:
        folding = f" ({self.by_folding:,} by case or phrase)" if self.by_folding else ""
        found = "terms have a known token" if self.by_tokens else f"words matched{folding}"
        return (
            f"{self.name}: {self.matched:,} of {self.words:,} {found}, "
            f"{self.usable_links:,} of {self.links:,} links"
        )


def coverage_of(
    vocabulary: pl.Series,
    lexicon: Lexicon,
    rows: np.ndarray,
    usable: Edges,
    by_tokens: bool = False,
) -> Coverage:
    """`rows` has the row of each of the lexicon's words, or -1. Raises if no link is usable.

    With `by_tokens`, any number will do in place of a row.
    """
    words, used = lexicon.edges.words, lexicon.edges.used()
    matched = np.flatnonzero(used & (rows >= 0))
    read_as = f", read as {lexicon.layout}" if lexicon.layout else ""
    if not len(lexicon):
        raise InputError(
            f"{lexicon.name} holds no links{read_as}. A word needs at least one neighbour, and a "
            "concept two names."
        )
    usable_links = len(usable) + usable.concepts.links
    if not usable_links:
        problem = "no link between two words of" if len(matched) else "no word in common with"
        raise InputError(
            f"{lexicon.name} has {problem} the vectors. It has {_some(lexicon.words)}; "
            f"the vectors have {_some(vocabulary)}. Check the language and the file's format."
            + ("" if by_tokens else " If its terms are phrases, pass --preset terms.")
        )
    by_folding = (
        0 if by_tokens else (vocabulary.gather(rows[matched]) != words.gather(matched)).sum()
    )
    counts = int(used.sum()), len(matched), int(by_folding), len(lexicon), usable_links
    read = lexicon.layout, lexicon.relations, lexicon.skipped
    return Coverage(lexicon.name, *counts, *read, by_tokens)


def _some(words: pl.Series) -> str:
    return ", ".join(quoted(word, 30) for word in words.gather_every(len(words) // 5 or 1).head(5))
