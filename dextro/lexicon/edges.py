"""A lexicon's links and concepts, as arrays of integer codes."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from dextro.lexicon.concepts import MOST_PARTNERS, Concepts
from dextro.lexicon.footprint import Footprint
from dextro.lexicon.relations import ANTONYM, SYNONYM, is_synonymy


@dataclass(frozen=True)
class Edges:
    words: pl.Series
    heads: np.ndarray  # Positions in `words`.
    tails: np.ndarray
    weights: np.ndarray | None = None
    """None when every link weighs 1."""
    relations: np.ndarray | None = None
    """Positions in `relation_names`, or None when links have no types."""
    relation_names: tuple[str, ...] = ()
    concepts: Concepts = field(default_factory=Concepts)

    def __len__(self) -> int:
        """The number of links, not counting those inside concepts."""
        return len(self.heads)

    @property
    def footprint(self) -> Footprint:
        weighted, typed = self.weights is not None, self.relations is not None
        concepts = self.concepts
        words, size = len(self.words) + len(concepts), bytes_of(self.words) + bytes_of(concepts.ids)
        return Footprint(
            len(self), words, size, weighted, typed, len(concepts.names), concepts.pair_count()
        )

    def select(self, keep: np.ndarray) -> "Edges":
        return replace(
            self,
            heads=self.heads[keep],
            tails=self.tails[keep],
            weights=None if self.weights is None else self.weights[keep],
            relations=None if self.relations is None else self.relations[keep],
        )

    def of_relation(self, name: str) -> np.ndarray:
        """A mask of the links of one type."""
        return np.asarray(self.relations == self.relation_names.index(name))

    def without_relatives(self) -> "Edges":
        """Without links such as `broader`, whose ends differ in meaning, if it has synonyms too."""
        if self.relations is None:
            return self
        same = np.array([is_synonymy(name) for name in self.relation_names])[self.relations]
        opposed = np.array([name == ANTONYM for name in self.relation_names])[self.relations]
        return self.select(same | opposed) if same.any() or self.concepts.links else self

    def used(self) -> np.ndarray:
        """A mask of the words that have a link."""
        mask = np.zeros(len(self.words), bool)
        mask[self.heads] = mask[self.tails] = True
        mask[self.concepts.linked_names] = True
        return mask

    def usable(self, rows: np.ndarray) -> "Edges":
        """The links and names that join two different rows. `rows` has each word's row, or -1."""
        heads, tails = rows[self.heads], rows[self.tails]
        keep = (heads >= 0) & (tails >= 0) & (heads != tails)
        kept = self if keep.all() else self.select(keep)
        return replace(kept, concepts=self.concepts.distinct_by(rows))

    def with_concepts_linked(self, most: int | None = MOST_PARTNERS) -> "Edges":
        """Links alone: each name is joined to the others of its concept, or to `most` of them."""
        if not len(self.concepts):
            return self
        heads, tails = self.concepts.pairs(most or len(self.concepts.names))
        names, weights, relations = self.relation_names, self.weights, self.relations
        if weights is not None:
            weights = np.pad(weights, (0, len(heads)), constant_values=1)
        if relations is not None:
            names = names if SYNONYM in names else (*names, SYNONYM)
            relations = np.pad(relations, (0, len(heads)), constant_values=names.index(SYNONYM))
        heads, tails = np.concatenate([self.heads, heads]), np.concatenate([self.tails, tails])
        return Edges(self.words, heads, tails, weights, relations, names)

    def some_links(self, most: int) -> tuple[pl.Series, np.ndarray]:
        """The two ends of each link of a sample, and how many links each stands for.

        A concept counts as a chain from each of its names to the next.
        """
        names, last = self.concepts.names, np.cumsum(self.concepts.sizes) - 1
        chained = np.delete(np.arange(len(names)), last)
        total = len(self) + len(chained)
        drawn = np.random.default_rng(0).choice(total, min(most, total), replace=False)
        plain, inside = drawn[drawn < len(self)], chained[drawn[drawn >= len(self)] - len(self)]
        heads, tails = (
            np.r_[self.heads[plain], names[inside]],
            np.r_[self.tails[plain], names[inside + 1]],
        )
        ends = self.words.gather(np.column_stack([heads, tails]).ravel())
        return ends, np.full(len(drawn), total / max(len(drawn), 1))

    def to_frame(self) -> pl.DataFrame:
        """The links outside concepts, each once, in order of spelling."""
        columns = {"word1": self.words.gather(self.heads), "word2": self.words.gather(self.tails)}
        if self.weights is not None:
            columns["weight"] = pl.Series(self.weights)
        if self.relations is not None:
            names = pl.Series(self.relation_names, dtype=pl.String)
            columns["relation"] = names.gather(self.relations)
        return pl.DataFrame(columns).unique().sort(list(columns))


def bytes_of(words: pl.Series) -> int:
    return int(words.str.len_bytes().cast(pl.Int64).sum())
