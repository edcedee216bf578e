"""Words divided by blanks: a word and its neighbours on each line, or a group on each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import polars as pl

from dextro.errors import InputError
from dextro.files.streams import Source
from dextro.files.text import text_blocks
from dextro.lexicon.builder import EdgeBuilder
from dextro.lexicon.formats.base import Bulk, Concept, Layout, Links, Skipped
from dextro.lexicon.relations import ANTONYM

_USUAL_WORDS = 300_000  # The most in a block, unless a line is very long or words are very short.
_PER_WORD_READ = 100


def read_lines(source: Source, groups: bool = False) -> Iterator[Bulk]:
    return (Bulk(partial(_add_block, text, groups)) for _, text in text_blocks(source))


def _add_block(text: str, groups: bool, builder: EdgeBuilder) -> None:
    text = text.replace("\t", " ")
    count = int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord(" ")))
    builder.make_room(_PER_WORD_READ * max(count - _USUAL_WORDS, 0), count)
    lines = pl.Series([text]).str.split("\n").explode()
    # A no-break or ideographic space may be part of a word, but not as a line's only blank.
    alone = ~lines.str.contains(" ", literal=True)
    lines = lines.scatter(alone.arg_true(), lines.filter(alone).str.replace_all(r"\s", " "))
    lines = lines.filter(~lines.str.starts_with("# ")).str.split(" ")  # But `#tag` is a word.
    lines = lines.filter(lines.list.len() > 1)
    words = lines.explode().drop_nulls()  # Before polars 2, no lines give one null.
    present = words != ""
    line = np.repeat(np.arange(len(lines)), lines.list.len().to_numpy())[present.to_numpy()]
    codes, sizes = builder.encode(words.filter(present)), np.bincount(line)
    if groups:
        builder.add_concepts(codes, sizes)
    else:
        builder.add(codes[(np.cumsum(sizes) - sizes)[line]], codes)


def _write(records: Iterable[Links | Concept]) -> Iterator[str | Skipped]:
    """In order of spelling, with underscores for the blanks in phrases."""
    lines, opposed = defaultdict[str, set[str]](set), set()
    for record in records:
        if isinstance(record, Links):
            lines[record.head].update(record.tails)
        else:
            for name in record.names if len(record.names) > 1 else ():
                lines[name].update(other for other in record.names if other != name)
        opposed.add(isinstance(record, Links) and record.relation == ANTONYM)
    if len(opposed) > 1:
        raise InputError(
            "Plain lines could not tell synonyms from antonyms. Write .tsv or .parquet."
        )
    for head in sorted(lines):
        words = [_joined(head), *sorted(map(_joined, lines[head]))]
        yield " " * (words[0] == "#") + " ".join(words) + "\n"  # `# ` would start a comment.


def _joined(phrase: str) -> str:
    return "_".join(filter(None, phrase.translate(_BLANKS).split(" "))) or "_"


_BLANKS = str.maketrans("\t\r\n", "   ")
ADJACENCY = Layout(
    "adjacency",
    "lines of a word and its neighbours (if each line is a group, give it with --groups)",
    lambda _: False,
    read_lines,
    _write,
)
