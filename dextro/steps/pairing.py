"""Draw batches of terms that mean the same, without ever listing a concept's pairs."""

import numpy as np
from scipy import sparse

from dextro.kernels.composing import Batch
from dextro.kernels.graphs import Graph, compacted, degrees, pairs_of
from dextro.lexicon.terms import Terms

_PAIRS_PER_ANTONYM = 4


class Pairing:
    """A name is drawn once for each of its concepts, and once more for all its links together.

    So neither a large concept nor a hub swamps the rest. Weak links are drawn less often.
    """

    def __init__(self, terms: Terms, seed: int) -> None:
        self._random, self._antonyms = np.random.default_rng(seed), terms.antonyms
        self._opposed = pairs_of(terms.antonyms)[0].T
        links, weights = pairs_of(terms.links)
        concepts = terms.concepts
        heaviest = weights.max(initial=1 if concepts.links else 0)
        shares = weights / heaviest / degrees(terms.links)[links[:, 0]]
        self._chances = np.cumsum(np.r_[np.repeat(concepts.sizes > 1, concepts.sizes), shares])
        self._links, self._names, self._sizes = links, concepts.names, concepts.sizes
        self._starts = np.cumsum(concepts.sizes) - concepts.sizes
        # Two terms are synonyms, or the same, if their rows in these two share a column.
        itself = sparse.eye_array(len(terms.names), dtype=np.float32, format="csr")
        self._as_first = Graph(sparse.hstack([Graph(terms.members.T), terms.links + itself]))
        self._as_second = Graph(sparse.hstack([Graph(terms.members.T), itself]))
        self.synonyms = int(terms.with_synonym.sum())
        self.antonyms = int(np.count_nonzero(degrees(terms.antonyms)))

    def draw(self, size: int) -> Batch:
        pairs = self._synonyms(min(size, self.synonyms))
        both = Graph(sparse.vstack([self._as_first[pairs[0]], self._as_second[pairs[1]]]))
        both, count = compacted(both)[0], pairs.shape[1]
        rows, columns = (both[:count] @ both[count:].T).tocoo().coords
        count = min(-(-size // _PAIRS_PER_ANTONYM), self.antonyms)
        opposed = self._opposed[:, self._random.integers(0, self._opposed.shape[1], count)]
        return Batch(pairs, (rows, columns), opposed)

    def _synonyms(self, count: int) -> np.ndarray:
        if not count:
            return np.empty((2, 0), np.int64)
        points = self._random.random(count) * self._chances[-1]
        drawn = np.searchsorted(self._chances, points, "right")
        entries, links = drawn[drawn < len(self._names)], drawn[drawn >= len(self._names)]
        concepts = np.searchsorted(self._starts, entries, "right") - 1
        starts, sizes = self._starts[concepts], self._sizes[concepts]
        others = starts + (entries - starts + self._random.integers(1, sizes)) % sizes
        pairs = np.hstack([self._names[[entries, others]], self._links[links - len(self._names)].T])
        # Two names of a concept may also be listed as antonyms, which then wins.
        return pairs[:, self._antonyms[pairs[0], pairs[1]] == 0] if self.antonyms else pairs
