"""Lexicons matched to a vocabulary: the core, and graphs over it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from dextro.kernels import graphs
from dextro.kernels.graphs import Graph
from dextro.lexicon.coverage import Coverage, coverage_of
from dextro.lexicon.footprint import Footprint
from dextro.lexicon.lexicon import Lexicon
from dextro.lexicon.matching import find_terms
from dextro.lexicon.senses import graphs_of, largest_weight
from dextro.lexicon.terms import Phrases


@dataclass(frozen=True)
class Links:
    rows: np.ndarray
    """The core: the rows that have a link, ascending. Graphs are indexed by position in it."""
    words: pl.Series
    graph: Graph
    antonyms: Graph
    directed: bool = False
    relations: dict[str, Graph] = field(default_factory=dict)
    """The typed links of `graph`, from head to tail as listed."""
    coverage: tuple[Coverage, ...] = ()
    contested: int = 0
    """Pairs that were listed both as synonyms and as antonyms, and are taken as antonyms."""
    spelling_of: np.ndarray | None = None
    """For each word, the position of the listed spelling whose links it has, often itself."""
    phrases: Phrases | None = None
    """The terms as tokens, if a step needs them. The core then also holds the tokens' rows."""

    @cached_property
    def token_places(self) -> np.ndarray:
        """The positions in the core of the phrases' tokens."""
        assert self.phrases is not None
        return np.searchsorted(self.rows, self.phrases.rows)

    @cached_property
    def respelled(self) -> np.ndarray:
        """A mask of the words that are here only as another spelling of a listed one."""
        own = np.arange(len(self.rows))
        return own != (own if self.spelling_of is None else self.spelling_of)

    @cached_property
    def listed(self) -> Graph:
        """The links between the listed spellings, both ways."""
        return self.only(~self.respelled).undirected

    @cached_property
    def undirected(self) -> Graph:
        return graphs.symmetric(self.graph) if self.directed else self.graph

    @cached_property
    def classes(self) -> Graph:
        """Extrofitting's classes, as a matrix of shape (classes, core)."""
        return graphs.classes(self.graph, self.words.rank("ordinal").to_numpy().astype(np.int32))

    def only(self, alive: np.ndarray) -> "Links":
        """With no link to or from the words outside a mask."""
        if alive.all():
            return self
        phrases, cut = self.phrases, partial(graphs.among, alive=alive)
        if phrases:  # A term stays as long as one of its tokens does.
            phrases = phrases.only(phrases.pooling @ alive[self.token_places] > 0)
        return replace(
            self,
            graph=cut(self.graph),
            antonyms=cut(self.antonyms),
            relations={name: cut(graph) for name, graph in self.relations.items()},
            phrases=phrases,
        )

    def without(self, words: np.ndarray) -> "Links":
        """With no link to or from the words at these positions, in any of their spellings."""
        alive = np.ones(len(self.rows), bool)
        alive[words] = False
        return self.only(alive if self.spelling_of is None else alive[self.spelling_of])

    def shared_with(self, vocabulary: pl.Series, rows: np.ndarray, listed: np.ndarray) -> "Links":
        """Each of `rows` joins the core, and gets the links of its row in `listed`.

        The new words follow their neighbours but pull none, so the listed words move as before.
        """
        if not len(rows):
            return self
        core = np.union1d(self.rows, rows)
        place = np.searchsorted(core, self.rows).astype(np.int32)
        spelling_of = np.arange(len(core))
        spelling_of[np.searchsorted(core, rows)] = np.searchsorted(core, listed)
        source = np.searchsorted(place, spelling_of)

        def shared(graph: Graph) -> Graph:
            copied = graph[source]
            return Graph((copied.data, place[copied.indices], copied.indptr), (len(core),) * 2)

        return Links(
            core,
            vocabulary.gather(core),
            shared(self.graph),
            graphs.symmetric(shared(self.antonyms)),
            directed=True,
            relations={name: shared(graph) for name, graph in self.relations.items()},
            coverage=self.coverage,
            contested=self.contested,
            spelling_of=spelling_of,
            phrases=self.phrases,
        )


def match(
    vocabulary: pl.Series,
    lexicons: Sequence[Lexicon],
    antonyms: Sequence[Lexicon] = (),
    typed: bool = False,
    admit: Callable[[int], object] = lambda size: None,
    phrases: Phrases | None = None,
) -> Links:
    """Find the rows of the lexicons' words, and make graphs of the links between those rows.

    A link in several lexicons adds up its weights. `typed` also keeps each relation apart.
    `admit` is told the bytes that each part of the work needs, before it starts, and may raise.
    With `phrases`, no term needs a row of its own, and the coverage is left to the caller.
    """
    given = [*lexicons, *antonyms]
    sizes = [lexicon.edges.footprint for lexicon in given]
    admit(sum(size.finding for size in sizes))
    spelled = [lexicon.edges.words for lexicon in given]
    found = find_terms(vocabulary, pl.concat(spelled)) if given else np.empty(0, np.int64)
    rows_of = np.split(found.astype(np.int32), np.cumsum([len(words) for words in spelled]))
    usable = [lexicon.edges.usable(rows) for lexicon, rows in zip(given, rows_of, strict=False)]
    coverage = (
        () if phrases else tuple(map(partial(coverage_of, vocabulary), given, rows_of, usable))
    )
    counts = [len(edges) + edges.concepts.pair_count() for edges in usable]
    admit(sum(map(Footprint.graphing, sizes, counts)))

    in_core = np.zeros(len(vocabulary), bool)
    for edges, rows in zip(usable, rows_of, strict=False):
        in_core[rows[edges.used()]] = True
    in_core[phrases.rows if phrases else []] = True
    core = np.flatnonzero(in_core)
    place_of_row = np.cumsum(in_core, dtype=np.int32) - in_core
    largest = max(map(largest_weight, usable), default=1)
    pulls = pushes = graphs.empty_graph(len(core))
    relations: dict[str, Graph] = {}
    for index, lexicon in enumerate(given):
        place = place_of_row[rows_of[index]]
        opposed = index >= len(lexicons)
        graph, pushing, by_relation = graphs_of(
            usable.pop(0).with_concepts_linked(), place, len(core), opposed, largest, typed
        )
        graph = graph if lexicon.directed else graphs.symmetric(graph)
        pulls, pushes = pulls + graph if pulls.nnz else graph, pushes + pushing
        for name, one in by_relation.items():
            if one.nnz:
                relations[name] = relations[name] + one if name in relations else one

    # A pair that is listed as both is more often a loose synonym than a false antonym.
    both = Graph(pulls.multiply(pushes.astype(bool))) if pushes.nnz else pushes
    contested = graphs.symmetric(both).nnz // 2
    if contested:
        pulls = graphs.without(pulls, pushes)
        relations = {name: graphs.without(one, pushes) for name, one in relations.items()}
    directed = any(lexicon.directed for lexicon in lexicons)
    words = vocabulary.gather(core)
    return Links(
        core, words, pulls, pushes, directed, relations, coverage, contested, None, phrases
    )
