"""A lexicon's concepts as unit rows, and the exact search for the concept of a text.

BLAS rounds a product differently in tiles of different shapes. So it only picks out the names
that may matter, and those are scored again one by one: no result depends on a text's batch.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import xxhash
from scipy.sparse import csr_array

from dextro.errors import InputError
from dextro.kernels.nearest import Sketch
from dextro.kernels.rows import nonzero_rows, normalize, ranges
from dextro.lexicon.concepts import Concepts
from dextro.lexicon.edges import bytes_of
from dextro.lexicon.lexicon import Lexicon
from dextro.text.index import StringIndex, hashes_of, spread
from dextro.vocabulary import fold

MIX = 0.3
"""How far each name moves towards the mean of its concept."""

_TEXTS = 1024  # Searched at once.
_TILE_SCORES = 1 << 21
_FEW_TEXTS = 16  # For so few, copying the rows that matter costs more than the others' products.
_BLOCK_VALUES = 1 << 18  # Of rows that are copied at once.
_PAIRS = 1 << 18  # Of a text and a name, sorted at once.
_GROUPS_PER_MATCH = 8
_PROBES_PER_MATCH = 32
_SKETCH_SHARE = 4  # A sketch has one value for this many of a row's.
_SKETCH_DIMS = range(16, 1025)  # Wider rows take too long to find axes for.
_NEVER = np.iinfo(np.int32).max
_EXACT = 2  # The least score of a name that is the text itself. It outranks every cosine.


@dataclass(frozen=True)
class Matches:
    """For each text, its k best concepts, best first, each by its nearest name."""

    names: np.ndarray  # (texts, k): positions in the catalogue's names; -1 where there is none
    scores: np.ndarray  # (texts, k) float32; -inf where there is none


class _Pairs(NamedTuple):
    """Of a text and a name, each given by its position."""

    texts: np.ndarray
    names: np.ndarray
    scores: np.ndarray

    def where(self, chosen: np.ndarray) -> "_Pairs":
        return _Pairs(*(part[chosen] for part in self))

    def joined(self, other: "_Pairs") -> "_Pairs":
        return _Pairs(*map(np.concatenate, zip(self, other, strict=True)))

    def places(self) -> np.ndarray:
        """From 0, among the pairs of the same text. The texts must ascend."""
        return np.arange(len(self.texts)) - self.texts.searchsorted(self.texts)


@dataclass(frozen=True, eq=False)
class Catalogue:
    ids: pl.Series
    """Of the concepts."""
    names: pl.Series
    """A concept after another, each preferred name first."""
    owners: np.ndarray
    """For each name, the position of its concept in `ids`. Ascending."""
    rows: np.ndarray
    """For each name, a unit row, or zero if it has no known token."""
    copies: np.ndarray
    """For each name, how many earlier concepts have its very row. It can be among the best k
    only if fewer than k have. A zero row, or a repeat within a concept, never can."""

    @classmethod
    def of(
        cls, lexicons: Sequence[Lexicon], embed: Callable[[pl.Series], np.ndarray]
    ) -> "Catalogue":
        ids, names, owners = named_concepts(lexicons)
        return cls.of_rows(ids, names, owners, embed(names))

    @classmethod
    def of_rows(
        cls, ids: pl.Series, names: pl.Series, owners: np.ndarray, rows: np.ndarray
    ) -> "Catalogue":
        """`rows` are the names' embeddings. A float32 array is taken over and changed."""
        rows = normalize(np.require(rows, np.float32, ["C", "W"]))
        for start, stop in _whole_concepts(owners, max(1, _BLOCK_VALUES // rows.shape[1])):
            _mix(rows[start:stop], owners[start:stop] - owners[start])
        return cls(ids, names.rechunk(), owners, rows, _copies(rows, owners))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, one.name) for one in fields(self))

    @property
    def known(self) -> bool:
        """Whether any name has a row."""
        return bool((self.copies == 0).any())

    @property
    def held_bytes(self) -> int:
        return held_bytes(
            len(self.rows), self.rows.shape[1], bytes_of(self.names) + bytes_of(self.ids)
        )

    def working_bytes(self, texts: int, k: int = 1) -> int:
        """What `search` or `ranks` needs beside its arguments, result included."""
        return working_bytes(texts, self.rows.shape[1], k)

    def search(self, texts: pl.Series, rows: np.ndarray, k: int = 1) -> Matches:
        """`rows` are the texts' embeddings, of any length. Ties go to the earlier name."""
        if k < 1:
            raise InputError(f"The number of matches must be 1 or more, not {k}.")
        found = Matches(np.full((len(rows), k), -1), np.full((len(rows), k), -np.inf, np.float32))
        searched = np.flatnonzero(self.copies < k)
        for start, stop in ranges(len(rows), max(1, min(_TEXTS, _PAIRS // k))):
            unit = _unit(rows[start:stop])
            best = self._best(texts[start:stop], unit, searched, k, alone=len(rows) == 1)
            cells = start + best.texts, best.places()
            found.names[cells], found.scores[cells] = best.names, best.scores.clip(-1, 1)
        return found

    def ranks(self, texts: pl.Series, rows: np.ndarray, right: csr_array) -> np.ndarray:
        """For each text, the rank from 1 of its best right concept, or 0 if it finds none.

        `right` is texts by concepts. Rank r means that `search` gives that concept in place r.
        """
        ranks, right = np.zeros(len(rows), np.int64), csr_array(right)
        for start, stop in ranges(len(rows), _TEXTS):
            unit = _unit(rows[start:stop])
            ranks[start:stop] = self._ranks(texts[start:stop], unit, right[start:stop])
        return ranks

    def _best(
        self, texts: pl.Series, unit: np.ndarray, searched: np.ndarray, k: int, alone: bool
    ) -> _Pairs:
        best = self._top(self._exact(texts), k)
        unfilled = np.bincount(best.texts, minlength=len(unit)) < k
        asked = np.flatnonzero(unfilled & nonzero_rows(unit))
        if alone and len(asked) and unit.shape[1] in _SKETCH_DIMS:
            searched = self._shortlist(unit, searched, k)
        # The best k products so far, each of another concept. No name under them matters.
        peaks = np.full((len(asked), k), -np.inf, np.float32)
        waiting: list[_Pairs] = []

        def settle(best: _Pairs) -> _Pairs:
            pairs = _Pairs(*map(np.concatenate, zip(*waiting, strict=True)))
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
            for start, stop in ranges(len(hopeful), max(1, _PAIRS // len(names))):
                some = hopeful[start:stop]
                at, columns = _cells(products[some] >= bars[some, None])
                waiting.append(_Pairs(some[at], names[columns], products[some[at], columns]))
                if sum(len(one.texts) for one in waiting) > _PAIRS:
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

    def _ranks(self, texts: pl.Series, unit: np.ndarray, right: csr_array) -> np.ndarray:
        exact = self._top(self._exact(texts), len(self.ids))
        ranks, (right_texts, concepts) = np.zeros(len(unit), np.int64), right.nonzero()
        is_right = np.isin(
            self._keys(exact), right_texts.astype(np.int64) * len(self.ids) + concepts
        )
        hit, firsts = np.unique(exact.texts[is_right], return_index=True)
        ranks[hit] = 1 + exact.places()[is_right][firsts]

        rest = ((ranks == 0) & nonzero_rows(unit))[right_texts]
        goals = self._nearest_among(unit, right_texts[rest], concepts[rest])
        exact = exact.where(np.isin(exact.texts, goals.texts))
        exact = exact._replace(texts=goals.texts.searchsorted(exact.texts))
        ranks[goals.texts] = 1 + self._count_ahead(unit[goals.texts], goals, exact)
        return ranks

    def _nearest_among(self, unit: np.ndarray, texts: np.ndarray, concepts: np.ndarray) -> _Pairs:
        """Each text's nearest name among those of the concepts that it is paired with."""
        starts = self.owners.searchsorted(concepts)
        sizes = self.owners.searchsorted(concepts, "right") - starts
        best = self._scored(unit, texts[:0], texts[:0])
        for start, stop in ranges(len(texts), max(1, _PAIRS // int(sizes.max(initial=1)))):
            pairs, names = spread(starts[start:stop], sizes[start:stop])
            usable = self.copies[names] < _NEVER
            scored = self._scored(unit, texts[start + pairs[usable]], names[usable])
            best = self._top(best.joined(scored), 1)
        return best

    def _count_ahead(self, unit: np.ndarray, goals: _Pairs, exact: _Pairs) -> np.ndarray:
        """For each text, the concepts that come before its goal, its exact matches included."""
        counts, exact_owners = (
            np.bincount(exact.texts, minlength=len(unit)),
            self.owners[exact.names],
        )
        last_owner, last_ahead = -1, np.zeros(len(unit), bool)
        for names, products in self._tiles(unit, np.flatnonzero(self.copies < _NEVER)):
            ahead = products > goals.scores[:, None] + self._slack
            close = (products >= goals.scores[:, None] - self._slack) ^ ahead
            for start, stop in ranges(len(unit), max(1, _PAIRS // len(names))):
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
        width = _PAIRS // len(unit) if few else _TILE_SCORES // max(_TEXTS, unit.shape[1])
        room = np.empty(0 if few else len(unit) * min(width, len(searched)), np.float32)
        for start, stop in ranges(len(searched), width):
            names = searched[start:stop]
            if few:
                products = self.rows[names[0] : names[-1] + 1] @ unit.T
                yield names, products.T.take(names - names[0], axis=1)
            else:
                tile = room[: len(unit) * len(names)].reshape(len(unit), -1)
                yield names, np.matmul(unit, self.rows[names].T, out=tile)

    def _scored(self, unit: np.ndarray, texts: np.ndarray, names: np.ndarray) -> _Pairs:
        scores = np.empty(len(texts), np.float32)
        for start, stop in ranges(len(texts), max(1, _BLOCK_VALUES // unit.shape[1])):
            scores[start:stop] = np.vecdot(unit[texts[start:stop]], self.rows[names[start:stop]])
        return _Pairs(texts, names, scores)

    def _exact(self, texts: pl.Series) -> _Pairs:
        """The names that each text spells: as it stands before folded, then preferred first."""
        at, names, as_it_stands = self._index.find(texts.to_list())
        preferred = (names == 0) | (self.owners[names] != self.owners[names - 1])
        return _Pairs(at, names, (_EXACT + 2 * as_it_stands + preferred).astype(np.float32))

    def _top(self, pairs: _Pairs, k: int) -> _Pairs:
        """In order, each text's best k concepts, each by its best name."""
        if len(pairs.texts) < 2:
            return pairs
        pairs = pairs.where(np.lexsort((pairs.names, -pairs.scores, pairs.texts)))
        pairs = pairs.where(np.sort(np.unique(self._keys(pairs), return_index=True)[1]))
        return pairs.where(pairs.places() < k)

    def _keys(self, pairs: _Pairs) -> np.ndarray:
        """One number for each text and concept."""
        return pairs.texts.astype(np.int64) * len(self.ids) + self.owners[pairs.names]

    @property
    def _slack(self) -> float:
        """More than rounding can change the difference between two products of unit rows."""
        return 2 * (self.rows.shape[1] + 2) * float(np.finfo(np.float32).eps)

    @cached_property
    def _sketch(self) -> Sketch:
        return Sketch.of(self.rows, self.rows.shape[1] // _SKETCH_SHARE)

    @cached_property
    def _index(self) -> StringIndex:
        slices = (self.names[start:stop] for start, stop in ranges(len(self.names), _PAIRS))
        hashes = (hashes_of([_plain(name) for name in some.to_list()]) for some in slices)
        return StringIndex(self.names, _plain, hashes)


def named_concepts(lexicons: Sequence[Lexicon]) -> tuple[pl.Series, pl.Series, np.ndarray]:
    """A catalogue's `ids`, `names` and `owners`.

    A concept with no id is known by its preferred name, and those with one id merge. A word that
    is in none of its lexicon's concepts is a concept of its own, unless those have ids: an
    ontology's merely related terms have none to be linked to.
    """
    if not lexicons:
        raise InputError("Linking needs a lexicon, whose concepts the texts are linked to.")
    ids, names, sizes = [], [], []
    for edges in (lexicon.edges for lexicon in lexicons):
        concepts = edges.concepts
        loose = edges.used() & concepts.ids.is_null().all()
        loose[concepts.names] = False
        own, words = edges.words.gather(concepts.names), edges.words.filter(pl.Series(loose))
        preferred = own.gather(np.cumsum(concepts.sizes) - concepts.sizes)
        ids += [concepts.ids.zip_with(concepts.ids.is_not_null(), preferred), words]
        names += [own, words]
        sizes += [concepts.sizes, np.ones(len(words), np.int64)]
    listed = pl.concat(names).alias("term")
    first = pl.col("place").min().over("term")
    codes = listed.to_frame().with_row_index("place").select(first).to_series().to_numpy()
    merged = Concepts.merged(pl.concat(ids).alias("concept"), codes, np.concatenate(sizes))
    return merged.ids, listed.gather(merged.names), np.repeat(np.arange(len(merged)), merged.sizes)


def held_bytes(names: int, dims: int, size: int) -> int:
    """What a catalogue keeps, for that many names of `size` bytes in all."""
    return names * (4 * dims + 64) + size


def sketch_bytes(names: int, dims: int) -> int:
    """What a catalogue keeps as well, once it has been asked for a single text."""
    return 4 * names * (dims // _SKETCH_SHARE + 1)


def working_bytes(texts: int, dims: int, k: int = 1) -> int:
    """What `search` or `ranks` needs beside its arguments, result included."""
    return 12 * k * texts + 8 * dims * min(texts, _TEXTS) + 12 * _TILE_SCORES + 160 * _PAIRS


def _unit(rows: np.ndarray) -> np.ndarray:
    return normalize(np.array(rows, np.float32, order="C"))


def _plain(text: str) -> str:
    """Folded, and with no blanks but one between words."""
    return " ".join(fold(text).split())


def _cells(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.nonzero`, which is several times slower on a matrix."""
    return np.divmod(np.flatnonzero(mask), mask.shape[1])


def _group_maxima(products: np.ndarray, owners: np.ndarray, k: int) -> np.ndarray:
    """Each text's best product in each of a few groups of columns, which share no concept."""
    if k == 1:
        return products.max(axis=1, keepdims=True)
    step = max(1, len(owners) // (_GROUPS_PER_MATCH * k))
    return np.maximum.reduceat(products, np.unique(owners.searchsorted(owners[::step])), axis=1)


def _whole_concepts(owners: np.ndarray, size: int) -> Iterator[tuple[int, int]]:
    """Ranges of about `size` names that cut no concept."""
    cuts = np.unique(np.r_[owners.searchsorted(owners[::size]), len(owners)]).tolist()
    return pairwise(cuts)


def _mix(rows: np.ndarray, owners: np.ndarray) -> None:
    """Move unit rows towards their concept's mean, in place. A zero row stays zero."""
    members = csr_array((np.ones(len(owners), np.float32), (owners, np.arange(len(owners)))))
    means = normalize(members @ rows)
    for start, stop in ranges(len(rows), max(1, _BLOCK_VALUES // rows.shape[1])):
        some = rows[start:stop]
        some += MIX / (1 - MIX) * means[owners[start:stop]] * nonzero_rows(some)[:, None]
        normalize(some)


def _copies(rows: np.ndarray, owners: np.ndarray) -> np.ndarray:
    digests = np.fromiter((xxhash.xxh3_128_digest(row.data) for row in rows), "S16", len(rows))
    order = np.argsort(digests, kind="stable")  # Equal rows meet, and their concepts ascend.
    digests, owners = digests[order], owners[order]
    new_row, new_owner = np.ones((2, len(rows)), bool)
    new_row[1:], new_owner[1:] = digests[1:] != digests[:-1], owners[1:] != owners[:-1]
    seen = np.cumsum(counted := new_row | new_owner)
    copies = np.full(len(rows), _NEVER, np.int32)
    copies[order[counted]] = (seen - np.maximum.accumulate(seen * new_row))[counted]
    copies[~nonzero_rows(rows)] = _NEVER
    return copies
