"""Bring vectors and text files into a command's memory budget."""

from typing import Any, NamedTuple

from dextro import opening
from dextro.budget import Budget
from dextro.engine.plan.memory import vocabulary_bytes
from dextro.files.streams import Source
from dextro.files.text import text_blocks
from dextro.progress import Progress
from dextro.sentence.encoder import LIBRARY_BYTES, held_bytes
from dextro.sentence_model import SentenceModel
from dextro.vectors import Vectors
from dextro.vocabulary import long_word_bytes


class TextSize(NamedTuple):
    lines: int
    bytes: int
    """As Python holds it: one emoji makes every letter of its string four bytes wide."""


def text_size(source: Source) -> TextSize:
    lines = size = 0
    for _, text in text_blocks(source):
        lines += text.count("\n")
        wide = 0 if text.isascii() else sum(len(s) for s in text.split("\n") if not s.isascii())
        size += len(text) + 3 * wide
    return TextSize(lines, size)


def open_within(
    sources: Any, budget: Budget, progress: Progress, **options: Any
) -> dict[str, Vectors]:
    """As `open_all`, with each file parsed in what the earlier inputs have left of the budget."""
    libraries = LIBRARY_BYTES

    def one(source: Any) -> Vectors:
        nonlocal libraries
        with budget.rest("these vectors") as memory:
            opened = opening.open(source, memory=memory, progress=progress, **options)
        if opened is source:  # Whoever opened them has paid for them.
            return opened
        if isinstance(opened, SentenceModel):
            budget.hold(libraries + held_bytes(opened.folder))
            libraries = 0
        else:
            budget.hold(vocabulary_bytes(len(opened), long_word_bytes(opened.vocabulary)))
        budget.require("these vectors")
        return opened

    if isinstance(sources, dict):
        return opening.open_all({name: one(source) for name, source in sources.items()})
    return opening.open_all([one(s) for s in (sources if isinstance(sources, list) else [sources])])
