"""Build a lexicon's arrays a batch at a time, within a memory budget."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from dextro.budget import Budget
from dextro.lexicon.concepts import MOST_PARTNERS, Concepts
from dextro.lexicon.edges import Edges, bytes_of
from dextro.lexicon.footprint import Footprint
from dextro.vocabulary import WordCodes

_SAMPLE = 256  # Past the budget, one new word in this many is kept, to estimate their number.


class EdgeBuilder:
    """Holds each distinct word once, so that ten million links take 80 MB.

    Every reader goes through it, so a lexicon's memory is counted here. Past the budget it stops
    keeping links but goes on counting, and `build` then refuses with the size of the whole.
    """

    def __init__(self, budget: Budget | None = None, origin: object = "the lexicon") -> None:
        self._budget, self._origin = budget or Budget(), origin
        self._size, self._reader_bytes, self._keeping = Footprint(), 0, True
        self._codes = WordCodes()
        self._relations: dict[str, int] = {}
        self._forget()

    def _forget(self) -> None:
        self._heads: list[np.ndarray] = []
        self._tails: list[np.ndarray] = []
        self._weights: list[np.ndarray] = []
        self._types: list[np.ndarray] = []
        self._ids = [pl.Series("id", dtype=pl.String)]
        self._names: list[np.ndarray] = []
        self._sizes: list[np.ndarray] = []
        self._concept_links: list[pl.DataFrame] = []

    @property
    def kept_bytes(self) -> int:
        return self._size.held if self._keeping else 0

    def make_room(self, size: int, links: int) -> None:
        """Enter `size` bytes that a reader needs beyond a usual batch, or refuse at once.

        Without that room, the reader could not even go on counting. `links` is its guess at how
        many the lexicon has, from which the refusal advises a budget.
        """
        self._reader_bytes = max(self._reader_bytes, size)
        if size and not self._budget.has_room(size):
            self._count(links=links, words=links // 4, word_bytes=4 * links)
            self._settle()
        self._count()

    def encode(self, words: pl.Series | Sequence[str]) -> np.ndarray:
        """Each word's code: a number that stands for it until `build`."""
        words = pl.Series("word", words, pl.String)
        if self._keeping:
            return self._enter(words, 1)
        hashes = words.hash()
        self._enter(words.filter(hashes % _SAMPLE == 0), _SAMPLE)
        return hashes.to_numpy().astype(np.int32)  # Enough to tell a word's link to itself.

    def relation_codes(self, names: Iterable[str]) -> np.ndarray:
        codes = (self._relations.setdefault(name, len(self._relations)) for name in names)
        return np.fromiter(codes, np.int32)

    def add(
        self,
        heads: np.ndarray,
        tails: np.ndarray,
        weights: Sequence[float] | np.ndarray | None = None,
        relations: np.ndarray | None = None,
    ) -> None:
        """Words and relations are codes. Weights take no memory while all are 1."""
        keep = heads != tails
        weights = np.broadcast_to(np.asarray(1 if weights is None else weights, "f4"), len(heads))
        keep &= weights > 0
        weighted = self._size.weighted or bool((weights[keep] != 1).any())
        self._size = replace(self._size, weighted=weighted, typed=any(self._relations))
        count = int(np.count_nonzero(keep))
        if not self._count(links=count):
            return
        if relations is None or not self._size.typed:
            relations = np.broadcast_to(self.relation_codes([""]), count)
        else:
            relations = relations[keep]
        self._weights.append(weights[keep] if weighted else np.broadcast_to(np.float32(1), count))
        self._types.append(relations)
        self._heads.append(heads[keep])
        self._tails.append(tails[keep])

    def add_concepts(
        self, names: np.ndarray, sizes: np.ndarray, ids: Sequence[str | None] | None = None
    ) -> None:
        """`names` has the codes of one concept after another."""
        column = pl.Series("id", ids or [None] * len(sizes), pl.String)
        pairs = int(np.dot(sizes, np.clip(sizes - 1, 1, MOST_PARTNERS)))
        if self._count(
            names=len(names), pairs=pairs, words=len(sizes), word_bytes=bytes_of(column)
        ):
            self._ids.append(column)
            self._names.append(names)
            self._sizes.append(sizes)

    def add_concept_links(self, links: pl.DataFrame) -> None:
        """With the columns id, other, relation and weight. `link_concepts` makes links of them."""
        if self._count(words=2 * len(links), word_bytes=2 * bytes_of(links["id"])):
            self._concept_links.append(links)

    def link_concepts(self) -> int:
        """Link the preferred names of linked concepts. Returns how many links lacked a concept."""
        if not self._concept_links:
            return 0
        links, concepts = pl.concat(self._concept_links), self._concepts()
        firsts = concepts.names[np.cumsum(concepts.sizes) - concepts.sizes]
        named = pl.DataFrame({"id": concepts.ids, "head": firsts})
        found = links.join(named, on="id", maintain_order="left").join(
            named.rename({"id": "other", "head": "tail"}), on="other", maintain_order="left"
        )
        heads, tails, weights = (found[name].to_numpy() for name in ("head", "tail", "weight"))
        self.add(heads, tails, weights, self.relation_codes(found["relation"]))
        return len(links) - len(found)

    def _concepts(self) -> Concepts:
        if not self._names:
            return Concepts()
        names, sizes = np.concatenate(self._names), np.concatenate(self._sizes)
        return Concepts.merged(pl.concat(self._ids), names, sizes)

    def build(self) -> Edges:
        self._settle()
        # Codes follow the order in which words came. A lexicon's words are in order of spelling.
        words = self._codes.words
        order = words.arg_sort().to_numpy()
        rank = np.empty(len(words), np.int32)
        rank[order] = np.arange(len(order), dtype=np.int32)
        for codes in self._heads + self._tails + self._names:
            codes[:] = rank[codes]
        heads, tails = _joined(self._heads), _joined(self._tails)
        weights = _joined(self._weights) if self._size.weighted else None
        relations = _joined(self._types) if self._size.typed else None
        ordered = words.gather(order).alias("word")
        kinds = () if relations is None else tuple(self._relations)
        return Edges(ordered, heads, tails, weights, relations, kinds, self._concepts())

    def _enter(self, words: pl.Series, stands_for: int) -> np.ndarray:
        """The words' codes. Each new word is counted as `stands_for` words."""
        known = len(self._codes.words)
        codes = self._codes.add(words)
        new = self._codes.words[known:]
        self._count(words=stands_for * len(new), word_bytes=stands_for * bytes_of(new))
        return codes

    def _fits(self, size: Footprint) -> bool:
        return self._budget.fits(size.held + size.reading + self._reader_bytes)

    def _count(self, **more: int) -> bool:
        """Add to the lexicon's counts, and return whether its links are still being kept."""
        totals: dict[str, Any] = {name: getattr(self._size, name) + more[name] for name in more}
        self._size = replace(self._size, **totals)
        if self._keeping and not self._fits(self._size):
            self._keeping = False
            words, self._codes = self._codes.words, WordCodes()
            self._codes.add(words.filter(words.hash() % _SAMPLE == 0))
            self._forget()
        return self._keeping

    def _settle(self) -> None:
        """Enter the lexicon in the budget, which refuses it if it is too large."""
        size = self._size
        self._budget.hold(size.held)
        self._budget.expect(size.fitting)
        self._budget.require(f"the links of {self._origin}", size.reading + self._reader_bytes)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    """Empties the list, so that only one column at a time is held twice."""
    whole = np.concatenate(parts) if parts else np.empty(0, np.int32)
    parts.clear()
    return whole
