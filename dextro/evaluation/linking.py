"""How often a search of the lexicon's names finds each mention's right concept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from dextro.budget import Budget
from dextro.errors import InputError, quoted
from dextro.evaluation.mentions import MentionSet
from dextro.evaluation.scores import Measured, Score, resampled_means
from dextro.kernels.rows import nonzero_rows, ranges
from dextro.lexicon.edges import bytes_of
from dextro.lexicon.lexicon import Lexicon
from dextro.progress import Progress, silent
from dextro.text import pooling
from dextro.text.catalogue import Catalogue, held_bytes, named_concepts, working_bytes

Embed = Callable[[pl.Series], np.ndarray]
_BATCH_VALUES = 1 << 22  # Of the texts' rows that are held at once.
_PER_LISTED_NAME = 80  # While the lexicons' concepts are merged.


@dataclass(frozen=True)
class Ranked:
    """What one embedding makes of each mention of a set."""

    ranks: np.ndarray
    """Of its best right concept, from 1; or 0 if none was found."""
    known: np.ndarray
    """Whether it has a known token."""
    listed: np.ndarray
    """Whether the lexicon has any of its concepts."""
    matches: np.ndarray
    """If they were asked for, its best match among the catalogue's names; or else -1."""


def check_mentions(sets: Sequence[MentionSet], lexicons: Sequence[Lexicon], budget: Budget) -> None:
    """Refuse, before any slow work, mentions that no vectors could link."""
    if not sets:
        return
    if not lexicons:
        raise InputError("Mentions are linked to the concepts of a lexicon. Give it with -l.")
    names = sum(len(one.edges.concepts.names) + len(one.edges.words) for one in lexicons)
    budget.require("these concepts", _PER_LISTED_NAME * names)
    ids, _, _ = named_concepts(lexicons)
    for one in sets:
        right_concepts(one, ids)


def _catalogue_within(lexicons: Sequence[Lexicon], embed: Embed, budget: Budget) -> Catalogue:
    """The catalogue, if there is room for it and for a search of it."""
    ids, names, owners = named_concepts(lexicons)
    dims = embed(names[:1]).shape[1]
    budget.require(f"linking to {len(names):,} names", catalogue_bytes(ids, names, dims))
    rows = np.empty((len(names), dims), np.float32)
    for start, stop in ranges(len(names), _batch(dims)):
        rows[start:stop] = embed(names[start:stop])
    return Catalogue.of_rows(ids, names, owners, rows)


def catalogue_bytes(ids: pl.Series, names: pl.Series, dims: int) -> int:
    size, batch = bytes_of(names), _batch(dims)
    embedding = pooling.working_bytes(batch, min(size, pooling.BATCH_BYTES), (size, dims))
    searching = 4 * dims * batch + working_bytes(batch, dims)
    return held_bytes(len(names), dims, size + bytes_of(ids)) + max(embedding, searching)


def _batch(dims: int) -> int:
    return max(1, _BATCH_VALUES // dims)


def right_concepts(mentions: MentionSet, ids: pl.Series) -> csr_array:
    """(mentions, concepts): which are right. A set with none in the lexicon is refused."""
    wanted = mentions.right_ids()
    found = wanted.join(ids.to_frame("id").with_row_index("concept"), on="id").unique()
    if found.is_empty():
        have = f"Its ids are like {quoted(ids[0])}" if len(ids) else "It has no concepts"
        raise InputError(
            f"{mentions.name}: the lexicon has none of its concepts, such as "
            f"{quoted(wanted['id'][0])}. {have}. Check that the two belong together."
        )
    places = found["mention"].to_numpy(), found["concept"].to_numpy()
    return csr_array((np.ones(len(found), np.float32), places), shape=(len(mentions), len(ids)))


def _rank(mentions: MentionSet, catalogue: Catalogue, embed: Embed, with_matches: bool) -> Ranked:
    right = right_concepts(mentions, catalogue.ids)
    ranks, known = np.empty(len(mentions), np.int64), np.empty(len(mentions), bool)
    matches = np.full(len(mentions), -1)
    for start, stop in ranges(len(mentions), _batch(catalogue.rows.shape[1])):
        texts = mentions.texts[start:stop]
        rows = embed(texts)
        known[start:stop] = nonzero_rows(rows)
        ranks[start:stop] = catalogue.ranks(texts, rows, right[start:stop])
        if with_matches:
            matches[start:stop] = catalogue.search(texts, rows).names[:, 0]
    return Ranked(ranks, known, np.diff(right.indptr) > 0, matches)


def rank_mentions(
    sets: Sequence[MentionSet],
    embedders: Sequence[Embed],
    lexicons: Sequence[Lexicon],
    budget: Budget,
    progress: Progress,
    with_matches: bool = False,
) -> list[tuple[Ranked, ...]]:
    """For each set, what each embedding makes of it."""

    def ranked_by(index: int, embed: Embed) -> list[Ranked]:  # One catalogue is held at a time.
        progress("Linking mentions", index, len(embedders))
        catalogue = _catalogue_within(lexicons, embed, budget)
        return [_rank(one, catalogue, embed, with_matches) for one in sets]

    by_embedding = [ranked_by(index, embed) for index, embed in enumerate(embedders)]
    progress("Linking mentions", len(embedders), len(embedders))
    return list(zip(*by_embedding, strict=True))


def score_mentions(
    sets: Sequence[MentionSet],
    embedders: Sequence[Embed],
    lexicons: Sequence[Lexicon],
    bootstrap: int,
    seed: int,
    budget: Budget,
    progress: Progress = silent,
) -> list[Measured]:
    """For each set. Every mention counts, so one that cannot be linked scores 0."""
    by_set = rank_mentions(sets, embedders, lexicons, budget, progress)
    return [measure(found, bootstrap, seed) for found in by_set]


def measure(found: Sequence[Ranked], bootstrap: int, seed: int) -> Measured:
    """Several embeddings' scores on one set."""
    ranks = np.array([np.where(one.ranks > 0, one.ranks, np.inf) for one in found])
    count = ranks.shape[1]

    def measured(values: np.ndarray) -> Measured:
        scores = [
            Score(float(own.mean()), count, count, int(one.known.sum()))
            for one, own in zip(found, values, strict=True)
        ]
        return Measured(scores, resampled_means(values, bootstrap, seed))

    first, absent = measured(ranks == 1), int((~found[0].listed).sum())
    scores = [replace(score, absent=absent) for score in first.scores]
    return Measured(scores, first.samples, measured(ranks <= 5), measured(1 / ranks))
