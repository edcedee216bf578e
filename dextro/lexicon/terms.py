"""Lexicons as terms and what joins them, for steps that need no row for a whole term."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from dextro.kernels import graphs
from dextro.kernels.graphs import Graph, degrees
from dextro.lexicon.concepts import Concepts
from dextro.lexicon.lexicon import Lexicon
from dextro.lexicon.senses import graphs_of, largest_weight


@dataclass(frozen=True)
class Terms:
    names: pl.Series
    """Each spelling once. Everything else is indexed by position here."""
    concepts: Concepts
    links: Graph
    """The synonyms that no concept accounts for. Each link goes both ways."""
    antonyms: Graph

    @classmethod
    def of(
        cls, lexicons: Sequence[Lexicon], antonyms: Sequence[Lexicon] = ()
    ) -> tuple["Terms", list[np.ndarray]]:
        """Also returns, for each lexicon, the positions of its words among the names."""
        given = [one.edges for one in (*lexicons, *antonyms)]
        spelled = pl.concat([edges.words for edges in given])
        codes = spelled.rank("dense").to_numpy().astype(np.int32) - 1
        names = spelled.gather(np.unique(codes, return_index=True)[1])
        places = np.split(codes, np.cumsum([len(edges.words) for edges in given])[:-1])

        largest = max(map(largest_weight, given))
        pulls = pushes = graphs.empty_graph(len(names))
        for index, (edges, place) in enumerate(zip(given, places, strict=True)):
            opposed = index >= len(lexicons)
            edges = edges.with_concepts_linked() if opposed else edges
            pulling, pushing, _ = graphs_of(edges, place, len(names), opposed, largest)
            pulls, pushes = pulls + graphs.symmetric(pulling), pushes + pushing
        groups = [edges.concepts for edges in given[: len(lexicons)]]
        members = (place[one.names] for place, one in zip(places, groups, strict=False))
        concepts = Concepts.merged(
            pl.concat([Concepts().ids, *(one.ids for one in groups)]),
            np.concatenate([Concepts().names, *members]),
            np.concatenate([Concepts().sizes, *(one.sizes for one in groups)]),
        )
        return cls(names, concepts, graphs.without(pulls, pushes), pushes), places

    @cached_property
    def members(self) -> Graph:
        """Concepts by names."""
        names, starts = self.concepts.names, np.r_[0, np.cumsum(self.concepts.sizes)]
        shape = len(self.concepts), len(self.names)
        return Graph((np.ones(len(names), np.float32), names.copy(), starts), shape=shape)

    @cached_property
    def with_synonym(self) -> np.ndarray:
        """A mask over the names."""
        mask = degrees(self.links) > 0
        mask[self.concepts.linked_names] = True
        return mask

    @property
    def linked(self) -> np.ndarray:
        """A mask of the names that have a synonym or an antonym."""
        return self.with_synonym | (degrees(self.antonyms) > 0)

    def only(self, alive: np.ndarray) -> "Terms":
        """The names outside a mask keep their positions, but nothing joins them."""
        if alive.all():
            return self
        concepts = self.concepts.distinct_by(np.where(alive, np.arange(len(alive)), -1))
        links, antonyms = (graphs.among(one, alive) for one in (self.links, self.antonyms))
        return replace(self, concepts=concepts, links=links, antonyms=antonyms)


@dataclass(frozen=True)
class Phrases:
    """Terms, each as the mean of its tokens' rows."""

    terms: Terms
    rows: np.ndarray
    """The rows of all the tokens, ascending."""
    pooling: Graph
    """Names by `rows`: each token's share of a name."""

    @classmethod
    def of(cls, terms: Terms, pooling: Graph) -> "Phrases":
        """`pooling` is names by all the words. A name with no known token is joined to nothing."""
        compact, rows = graphs.compacted(pooling)
        return cls(terms.only(degrees(pooling) > 0), rows, compact)

    def only(self, alive: np.ndarray) -> "Phrases":
        return replace(self, terms=self.terms.only(alive))
