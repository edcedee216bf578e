"""`--add-words`: rows for what the lexicons list and the vectors lack, after the input's rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from dextro.engine.execute.base import Executor
from dextro.engine.fit.sample import by_chunk, lengths_of, spread_rows
from dextro.files.checked import write_checked
from dextro.files.location import Location
from dextro.kernels.graphs import Graph, reciprocal
from dextro.kernels.moments import Moments
from dextro.kernels.rows import chunk_height, lengths, nonzero_rows, normalize, ranges
from dextro.lexicon.lexicon import Lexicon
from dextro.lexicon.matching import find_terms
from dextro.lexicon.terms import Terms
from dextro.limits import MAX_WORD_BYTES
from dextro.store.contents import Contents
from dextro.store.tables import Segment, SegmentTable, Stacked
from dextro.text.pooling import pooling_matrix
from dextro.text.tokens import WordTokenizer
from dextro.vocabulary import folded

Blocks = Iterator[tuple[pl.Series, np.ndarray]]
"""Words, and a direction for each. A zero row stands for a word that nothing is known of."""


def with_new_words(
    contents: Contents,
    lexicons: Sequence[Lexicon],
    antonyms: Sequence[Lexicon],
    as_tokens: bool,
    executor: Executor,
    folder: Location,
    admit: Callable[[int], object],
) -> Contents:
    """New rows have the input's median length. `admit` is told the bytes needed, and may raise.

    With `as_tokens`, phrases get no rows: one with a row would no longer teach its tokens.
    """
    if not lexicons and not antonyms:
        return contents
    phrasing = sum(one.edges.footprint.phrasing for one in (*lexicons, *antonyms))
    admit(phrasing)
    table = contents.table
    if as_tokens:
        listed = pl.concat([one.edges.words for one in (*lexicons, *antonyms)])
        blocks = _unknown_tokens(contents, listed)
    else:
        terms = Terms.of(lexicons, antonyms)[0]
        blocks = _rowless_terms(contents, terms, executor, lambda size: admit(phrasing + size))
    sampled = lengths_of(table, spread_rows(table.shape), executor)
    length = np.float32(np.median(sampled[sampled > 0]) if sampled.any() else 1)

    words, segments, moments = [contents.words], list[Segment](), contents.moments
    for names, rows in blocks:
        placed = nonzero_rows(normalize(rows))
        if placed.any():
            segments.append(Segment(folder / str(len(segments)), 0, int(placed.sum())))
            write_checked(segments[-1].location, length * rows[placed])
            words.append(names.filter(placed).alias("word"))
            moments = moments and moments + Moments.of(rows[placed])
    if not segments:
        return contents
    larger = Stacked(table, SegmentTable(segments, table.shape[1]))
    return replace(contents, words=pl.concat(words, rechunk=True), table=larger, moments=moments)


def _unknown_tokens(contents: Contents, terms: pl.Series) -> Blocks:
    """Each gets a random direction, which is far from all others until training moves it."""
    tokenizer, random = contents.tokenizer, np.random.default_rng(0)
    assert isinstance(tokenizer, WordTokenizer)
    tokens, dims = tokenizer.unknown(terms)["token"].unique().sort(), contents.table.shape[1]
    tokens = tokens.filter(tokens.str.len_bytes() <= MAX_WORD_BYTES)
    for start, stop in ranges(len(tokens), chunk_height(dims)):
        yield tokens[start:stop], random.standard_normal((stop - start, dims), np.float32)


def _rowless_terms(
    contents: Contents, terms: Terms, executor: Executor, admit: Callable[[int], object]
) -> Blocks:
    """Each gets the unit mean of its neighbours' rows plus that of its tokens' rows."""
    own_rows, table = find_terms(contents.words, terms.names), contents.table
    missing, present = np.flatnonzero(own_rows < 0), np.flatnonzero(own_rows >= 0)
    missing = missing[folded(terms.names.gather(missing)).is_first_distinct().to_numpy()]
    # Matching takes an underscore for a space, and every format can hold one.
    names = terms.names.gather(missing).str.replace_all(r"[ \t\r\n\u00a0]", "_")
    tokens = pooling_matrix(contents.tokenizer, terms.names.gather(missing))
    used = np.union1d(own_rows[present], tokens.indices)
    if not len(used):
        return
    admit(4 * table.shape[1] * 2 * len(used))
    values = by_chunk(table.take, table, used, executor)
    places = np.searchsorted(used, own_rows[present])
    # `unit @ values` is the unit row of each name that has a row, and zero for the others.
    scales = reciprocal(lengths(values)[places, 0]).astype(np.float32)
    unit = Graph((scales, (present, places)), shape=(len(own_rows), len(used)))
    concepts_of, concept_sums = Graph(terms.members.T), terms.members @ unit
    for start, stop in ranges(len(missing), chunk_height(table.shape[1])):
        block, concepts = missing[start:stop], concepts_of[missing[start:stop]]
        theirs = np.unique(concepts.indices)
        near = terms.links[block] @ unit @ values
        near += concepts[:, theirs] @ (concept_sums[theirs] @ values)
        yield names[start:stop], normalize(near) + normalize(tokens[start:stop][:, used] @ values)
