"""A test that needs only the lexicon: do words whose links were hidden still find them?"""

from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from dextro.engine.execute.base import Executor
from dextro.engine.fit.sample import SAMPLE_ROWS, Sample
from dextro.engine.fit.view import CoreTable
from dextro.kernels.graphs import Graph, degrees, pairs_of
from dextro.kernels.retrieval import reciprocal_ranks
from dextro.kernels.rows import nonzero_rows, ranges
from dextro.lexicon.links import Links

T = TypeVar("T")
QUERIES_PER_TASK = 128
_HELD_WORDS = 1000
_HELD_SHARE = 0.2
_LEAST_HELD = 2
_PARTNERS_PER_WORD = 4
MOST_ROWS = SAMPLE_ROWS + _HELD_WORDS * (1 + _PARTNERS_PER_WORD)


@dataclass(frozen=True)
class HeldOutTest:
    linked_words: int
    """How many listed words have a synonym."""
    held: np.ndarray
    """The held-out words, as positions in the core. Empty if the lexicon can spare none."""
    pool: Sample
    """The rows to rank: those words, some that they link to, and a sample of all rows."""
    queries: np.ndarray
    """The held-out words, as positions in the pool."""
    linked: Graph
    """Queries by pool."""

    @classmethod
    def of(cls, links: Links, core: CoreTable, sample: Sample) -> "HeldOutTest":
        random = np.random.default_rng(0)
        held = _words_to_hold(links, random)
        wanted = np.union1d(held, _some_partners(links.listed[held], random))
        # A word's other spellings would crowd the top of its ranking, and mean nothing there.
        sample = sample.where(~np.isin(sample.rows, links.rows[links.respelled]))
        pool = sample | Sample(links.rows[wanted], core.take(wanted))
        pool = pool.where(nonzero_rows(pool.values))

        in_core = np.flatnonzero(np.isin(pool.rows, links.rows))
        found = links.listed[held][:, np.searchsorted(links.rows, pool.rows[in_core])]
        shape = len(held), len(pool.rows)
        linked = Graph((found.data, in_core[found.indices], found.indptr), shape=shape)
        queries = np.searchsorted(pool.rows, links.rows[held])
        return cls(int(np.count_nonzero(degrees(links.listed))), held, pool, queries, linked)

    def ranks(self, rows: np.ndarray, executor: Executor) -> np.ndarray:
        """Each held-out word's reciprocal rank, given new unit rows for the pool."""
        spans = ranges(len(self.held), QUERIES_PER_TASK)
        items = [(self.queries[start:stop], self.linked[start:stop]) for start, stop in spans]
        return np.concatenate(executor.local().map("", partial(reciprocal_ranks, rows), items))


def standard_error(changes: np.ndarray) -> float:
    return float(changes.std(ddof=1) / np.sqrt(len(changes)))


def first_near_the_best(scores: dict[T, np.ndarray]) -> T:
    """The first option whose mean score, on the same items, is within a standard error of it."""
    best = max(scores.values(), key=lambda one: one.mean()).astype(float)
    return next(
        key for key, one in scores.items() if (best - one).mean() <= standard_error(best - one)
    )


def _words_to_hold(links: Links, random: np.random.Generator) -> np.ndarray:
    degree = degrees(links.listed)
    linked = np.flatnonzero(degree)
    count = min(_HELD_WORDS, int(_HELD_SHARE * len(linked)))
    held = np.sort(random.permutation(linked)[:count])
    leaves_links = links.listed.nnz > 2 * degree[held].sum() - links.listed[held][:, held].nnz
    return held if count >= _LEAST_HELD and leaves_links else held[:0]


def _some_partners(graph: Graph, random: np.random.Generator) -> np.ndarray:
    """A few of each word's neighbours, so that hubs do not swell the pool."""
    heads, tails = pairs_of(graph)[0].T
    shuffled = np.lexsort((random.random(len(heads)), heads))
    return tails[shuffled][np.arange(len(heads)) - graph.indptr[heads] < _PARTNERS_PER_WORD]
