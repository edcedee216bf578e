"""The exact search for each text's nearest concepts, among the unit rows of their names.

BLAS rounds a product differently in tiles of different shapes. So it only picks out the names
that may matter, and those are scored again one by one: no result depends on a text's batch.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dextro.kernels.nearest import Sketch
from dextro.kernels.rows import nonzero_rows, ranges
from dextro.text.index import spread

TEXTS = 1024  # Searched at once.
_TILE_SCORES = 1 << 21
_FEW_TEXTS = 16  # For so few, copying the rows that matter costs more than the others' products.
BLOCK_VALUES = 1 << 18  # Of rows that are copied at once.
PAIRS = 1 << 18  # Of a text and a name, sorted at once.
_GROUPS_PER_MATCH = 8
_PROBES_PER_MATCH = 32
_SKETCH_SHARE = 4  # A sketch has one value for this many of a row's.
_SKETCH_DIMS = range(16, 1025)  # Wider rows take too long to find axes for.
NEVER = np.iinfo(np.int32).max  # The `copies` of a name that no search may find.


class Pairs(NamedTuple):
    """Scored pairs of a text and a name, each given by its position."""

    texts: np.ndarray
    names: np.ndarray
    scores: np.ndarray

    def where(self, chosen: np.ndarray) -> "Pairs":
        return Pairs(*(part[chosen] for part in self))

    def joined(self, other: "Pairs") -> "Pairs":
        return Pairs(*map(np.concatenate, zip(self, other, strict=True)))

    def places(self) -> np.ndarray:
        """Each pair's place, from 0, among those of its text. The texts must ascend."""
        return np.arange(len(self.texts)) - self.texts.searchsorted(self.texts)


@dataclass(frozen=True, eq=False)
class Search:
    """Over the arrays of a `Catalogue`.

    Its methods take the texts' `unit` rows, and their `exact` matches, which outrank all others.
    """

    rows: np.ndarray
    owners: np.ndarray
    copies: np.ndarray
    concepts: int

    def best(self, exact: Pairs, unit: np.ndarray, k: int, alone: bool) -> Pairs:
        """In order, each text's best k concepts. `alone` means that a user asked for one text."""
        best, searched = self._top(exact, k), np.flatnonzero(self.copies < k)
        unfilled = np.bincount(best.texts, minlength=len(unit)) < k
        asked = np.flatnonzero(unfilled & nonzero_rows(unit))
        if alone and len(asked) and unit.shape[1] in _SKETCH_DIMS:
            searched = self._shortlist(unit, searched, k)
        # The best k products so far, each of another concept. No name under them matters.
        peaks = np.full((len(asked), k), -np.inf, np.float32)
        waiting: list[Pairs] = []

        def settle(best: Pairs) -> Pairs:
            pairs = Pairs(*map(np.concatenate, zip(*waiting, strict=True)))
            waiting.clear()
            pairs = pairs.where(pairs.scores >= peaks[pairs.texts, 0] - self._slack)
            return self._top(best.joined(self._scored(unit, asked[pairs.texts], pairs.names)), k)

        last_owner = -1
        for names, products in self._tiles(unit[asked], searched):
            highs = _group_maxima(products, self.owners[names], k)
            # A concept that began in the last tile may be among the peaks already.
            fresh = highs[:, int(k > 1 and self.owners[names[0]] == last_owner) :]
            peaks = np.partition(np.hstack([peaks, fresh]), -k, axis=1)[:, -k:]
            last_owner, bars = self.owners[names[-1]], peaks[:, 0] - self._slack
            hopeful = np.flatnonzero(highs.max(axis=1) >= bars)
            for start, stop in ranges(len(hopeful), max(1, PAIRS // len(names))):
                some = hopeful[start:stop]
                at, columns = _cells(products[some] >= bars[some, None])
                waiting.append(Pairs(some[at], names[columns], products[some[at], columns]))
                if sum(len(one.texts) for one in waiting) > PAIRS:
                    best = settle(best)
        return settle(best) if waiting else best

    def _shortlist(self, unit: np.ndarray, searched: np.ndarray, k: int) -> np.ndarray:
        """The names that may be among the best k of one text.

        A lone text's time goes into fetching rows from memory, and a sketch rules most out.
        """
        if len(searched) <= (count := _PROBES_PER_MATCH * k):
            return searched
        ceilings = self._sketch.ceilings(unit[0])[searched]
        probes = searched[np.argpartition(ceilings, -count)[-count:]]
        reached = self._top(self._scored(unit, np.zeros_like(probes), probes), k).scores
        return searched[ceilings >= reached[-1]] if len(reached) == k else searched

    def ranks(self, exact: Pairs, unit: np.ndarray, right: csr_array) -> np.ndarray:
        """For each text, the place from 1 that `best` gives its first right concept, or 0."""
        exact = self._top(exact, self.concepts)
        ranks, (right_texts, concepts) = np.zeros(len(unit), np.int64), right.nonzero()
        is_right = np.isin(
            self._keys(exact), right_texts.astype(np.int64) * self.concepts + concepts
        )
        hit, firsts = np.unique(exact.texts[is_right], return_index=True)
        ranks[hit] = 1 + exact.places()[is_right][firsts]

        rest = ((ranks == 0) & nonzero_rows(unit))[right_texts]
        goals = self._nearest_among(unit, right_texts[rest], concepts[rest])
        exact = exact.where(np.isin(exact.texts, goals.texts))
        exact = exact._replace(texts=goals.texts.searchsorted(exact.texts))
        ranks[goals.texts] = 1 + self._count_ahead(unit[goals.texts], goals, exact)
        return ranks

    def _nearest_among(self, unit: np.ndarray, texts: np.ndarray, concepts: np.ndarray) -> Pairs:
        """Each text's nearest name among those of the concepts that it is paired with."""
        starts = self.owners.searchsorted(concepts)
        sizes = self.owners.searchsorted(concepts, "right") - starts
        best = self._scored(unit, texts[:0], texts[:0])
        for start, stop in ranges(len(texts), max(1, PAIRS // int(sizes.max(initial=1)))):
            pairs, names = spread(starts[start:stop], sizes[start:stop])
            usable = self.copies[names] < NEVER
            scored = self._scored(unit, texts[start + pairs[usable]], names[usable])
            best = self._top(best.joined(scored), 1)
        return best

    def _count_ahead(self, unit: np.ndarray, goals: Pairs, exact: Pairs) -> np.ndarray:
        """For each text, the concepts that come before its goal, its exact matches included."""
        counts, exact_owners = (
            np.bincount(exact.texts, minlength=len(unit)),
            self.owners[exact.names],
        )
        last_owner, last_ahead = -1, np.zeros(len(unit), bool)
        for names, products in self._tiles(unit, np.flatnonzero(self.copies < NEVER)):
            ahead = products > goals.scores[:, None] + self._slack
            close = (products >= goals.scores[:, None] - self._slack) ^ ahead
            for start, stop in ranges(len(unit), max(1, PAIRS // len(names))):
                at, columns = _cells(close[start:stop])
                pairs = self._scored(unit, start + at, names[columns])
                goal = goals.where(pairs.texts)
                wins_tie = (pairs.scores == goal.scores) & (pairs.names < goal.names)
                ahead[pairs.texts, columns] = (pairs.scores > goal.scores) | wins_tie
            owners, starts = np.unique(self.owners[names], return_index=True)
            ahead = np.logical_or.reduceat(ahead, starts, axis=1)
            counted = np.isin(exact_owners, owners)
            ahead[exact.texts[counted], owners.searchsorted(exact_owners[counted])] = False
            if owners[0] == last_owner:  # A concept that spans two tiles counts once.
                ahead[:, 0] |= last_ahead
                counts -= last_ahead
            counts += np.count_nonzero(ahead, axis=1)
            last_owner, last_ahead = owners[-1], ahead[:, -1]
        return counts

    def _tiles(
        self, unit: np.ndarray, searched: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some of the searched names, and their products with the texts, valid until the next."""
        if not len(unit):
            return
        few = len(unit) <= _FEW_TEXTS and 4 * len(searched) > len(self.rows)
        width = PAIRS // len(unit) if few else _TILE_SCORES // max(TEXTS, unit.shape[1])
        room = np.empty(0 if few else len(unit) * min(width, len(searched)), np.float32)
        for start, stop in ranges(len(searched), width):
            names = searched[start:stop]
            if few:
                products = self.rows[names[0] : names[-1] + 1] @ unit.T
                yield names, products.T.take(names - names[0], axis=1)
            else:
                tile = room[: len(unit) * len(names)].reshape(len(unit), -1)
                yield names, np.matmul(unit, self.rows[names].T, out=tile)

    def _scored(self, unit: np.ndarray, texts: np.ndarray, names: np.ndarray) -> Pairs:
        scores = np.empty(len(texts), np.float32)
        for start, stop in ranges(len(texts), max(1, BLOCK_VALUES // unit.shape[1])):
            scores[start:stop] = np.vecdot(unit[texts[start:stop]], self.rows[names[start:stop]])
        return Pairs(texts, names, scores)

    def _top(self, pairs: Pairs, k: int) -> Pairs:
        """In order, each text's best k concepts, each by its best name."""
        if len(pairs.texts) < 2:
            return pairs
        pairs = pairs.where(np.lexsort((pairs.names, -pairs.scores, pairs.texts)))
        pairs = pairs.where(np.sort(np.unique(self._keys(pairs), return_index=True)[1]))
        return pairs.where(pairs.places() < k)

    def _keys(self, pairs: Pairs) -> np.ndarray:
        """One number for each text and concept."""
        return pairs.texts.astype(np.int64) * self.concepts + self.owners[pairs.names]

    @property
    def _slack(self) -> float:
        """More than rounding can change the difference between two products of unit rows."""
        return 2 * (self.rows.shape[1] + 2) * float(np.finfo(np.float32).eps)

    @cached_property
    def _sketch(self) -> Sketch:
        return Sketch.of(self.rows, self.rows.shape[1] // _SKETCH_SHARE)


def sketch_bytes(names: int, dims: int) -> int:
    """What a catalogue keeps as well, once it has been asked for a single text."""
    return 4 * names * (dims // _SKETCH_SHARE + 1)


def working_bytes(texts: int, dims: int, k: int = 1) -> int:
    """What a catalogue's `search` or `ranks` needs beside its arguments, result included."""
    return 12 * k * texts + 8 * dims * min(texts, TEXTS) + 12 * _TILE_SCORES + 160 * PAIRS


def _cells(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.nonzero`, which is several times slower on a matrix."""
    return np.divmod(np.flatnonzero(mask), mask.shape[1])


def _group_maxima(products: np.ndarray, owners: np.ndarray, k: int) -> np.ndarray:
    """Each text's best product in each of a few groups of columns, which share no concept."""
    if k == 1:
        return products.max(axis=1, keepdims=True)
    step = max(1, len(owners) // (_GROUPS_PER_MATCH * k))
    return np.maximum.reduceat(products, np.unique(owners.searchsorted(owners[::step])), axis=1)
