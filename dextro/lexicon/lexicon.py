"""The Lexicon that users hold."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl
import xxhash

from dextro.budget import Budget, Memory
from dextro.display import html_table
from dextro.errors import InputError
from dextro.files import catalog
from dextro.files.location import Location
from dextro.files.paths import PathLike, locate, refuse_to_replace
from dextro.kernels.rows import ranges
from dextro.lexicon.builder import EdgeBuilder
from dextro.lexicon.edges import Edges
from dextro.lexicon.formats import registry, writing
from dextro.lexicon.formats.base import Concept
from dextro.lexicon.formats.frames import add_frame
from dextro.lexicon.formats.ppdb import add_ppdb
from dextro.lexicon.formats.wordnet import add_wordnet
from dextro.lexicon.matching import find_terms
from dextro.lexicon.records import collect, concepts_of
from dextro.lexicon.relations import SYNONYM
from dextro.progress import Progress, silent
from dextro.vocabulary import as_words, folded

_SLICE = 1 << 17  # Words that are copied at once.


@dataclass(frozen=True, repr=False, eq=False)
class Lexicon:
    """Links between words, and concepts: groups of names that mean the same.

    Get one from `read` or from a `from_` method. Links may have weights and relations. Those of the
    relation `antonym` push words apart.

    Attributes
    ----------
    edges
        The links and concepts, as arrays.
    directed
        Whether a link pulls only its first word, towards the second.
    name
        What summaries and messages call it.
    origin
        The file that it was read from, if any.
    layout
        How that file was understood, in a few words.
    skipped
        How many of the file's entries were left out, for each reason.
    """

    edges: Edges
    directed: bool = False
    name: str = "lexicon"
    origin: Location | None = None
    layout: str = ""
    skipped: dict[str, int] = field(default_factory=dict)

    @classmethod
    def read(
        cls,
        path: PathLike,
        format: str | None = None,
        *,
        member: str | None = None,
        directed: bool = False,
        memory: Memory = None,
        progress: Progress = silent,
    ) -> "Lexicon":
        """Read a lexicon in any layout.

        Parameters
        ----------
        path
            A file, a URL, or a name such as `wordnet`.
        format
            The layout, such as `adjacency`, `groups` or `edges`. By default the content decides.
        member
            The file to read, if `path` is an archive of several.
        directed
            Whether a link pulls only its first word, towards the second.
        memory
            A budget, such as `"1GiB"`. A lexicon that would pass it is refused first. None sets no
            bound.
        progress
            Called as `progress(label, done, total)` during a download.

        Returns
        -------
        Lexicon
            Named after the file.
        """
        if catalog.is_name(path) and path in catalog.WORDNET_NAMES:
            kind = catalog.WORDNET_NAMES[path]
            wordnet = cls.from_wordnet("wordnet", kind, memory=memory, progress=progress)
            return replace(wordnet, directed=directed, name=path)
        source = catalog.find_local(path, member, progress=progress)
        name = path if catalog.is_name(path) else source.location.name
        layout, records = registry.read(source, format)
        edges, skipped = collect(records, EdgeBuilder(Budget.of(memory), name))
        return cls(edges, directed, name, source.location, layout, skipped)

    @classmethod
    def from_wordnet(
        cls,
        path: PathLike = "wordnet",
        kind: str = "all",
        *,
        memory: Memory = None,
        progress: Progress = silent,
    ) -> "Lexicon":
        """Build a lexicon from WordNet's `data.*` files.

        Parameters
        ----------
        path
            A folder or an archive that holds them. The default is downloaded once.
        kind
            `synonyms`; `all`, which adds hypernyms and hyponyms; `rich`, which adds looser
            relations too; `antonyms`; or `full`, which is `rich` with antonyms.
        memory
            A budget, such as `"1GiB"`. A lexicon that would pass it is refused first. None sets no
            bound.
        progress
            Called as `progress(label, done, total)` during a download.

        Returns
        -------
        Lexicon
            In lower case, with each link's relation.
        """
        source = catalog.find_local(path, progress=progress)
        add_wordnet(source, kind, builder := EdgeBuilder(Budget.of(memory), "WordNet"))
        return cls(builder.build(), False, f"wordnet-{kind}", source.location, "WordNet")

    @classmethod
    def from_ppdb(
        cls,
        path: PathLike,
        *,
        antonyms: bool = False,
        min_score: float | None = None,
        memory: Memory = None,
    ) -> "Lexicon":
        """Build a lexicon from the rules of the Paraphrase Database, version 1 or 2.

        Parameters
        ----------
        path
            A file or a URL.
        antonyms
            Whether to take version 2's `Exclusion` rules in place of the paraphrases.
        min_score
            The least `PPDB2.0Score` of a rule that is kept.
        memory
            A budget, such as `"1GiB"`. A lexicon that would pass it is refused first. None sets no
            bound.

        Returns
        -------
        Lexicon
            A link for each rule.
        """
        source = catalog.find_local(path)
        add_ppdb(source, antonyms, min_score, builder := EdgeBuilder(Budget.of(memory), source))
        return cls(builder.build(), False, "ppdb", source.location, "PPDB")

    @classmethod
    def from_dict(cls, links: Mapping[str, Any], *, directed: bool = False) -> "Lexicon":
        """Make a lexicon from each word's neighbours.

        Parameters
        ----------
        links
            `{word: neighbour}`, `{word: neighbours}` or `{word: {neighbour: weight}}`.
        directed
            Whether a link pulls only its first word, towards the second.

        Returns
        -------
        Lexicon
            A link from each key to each of its neighbours.
        """
        edges: list[tuple[Any, ...]] = []
        for head, tails in links.items():
            if isinstance(tails, Mapping):
                edges += [(head, tail, weight) for tail, weight in tails.items()]
            else:
                several = isinstance(tails, Iterable) and not isinstance(tails, str)
                edges += [(head, tail) for tail in (tails if several else [tails])]
        return cls.from_edges(edges, directed=directed)

    @classmethod
    def from_edges(cls, edges: Iterable[tuple[Any, ...]], *, directed: bool = False) -> "Lexicon":
        """Make a lexicon from a list of links.

        Parameters
        ----------
        edges
            Each is `(word, word)`, `(word, word, weight)` or `(word, word, weight, relation)`.
        directed
            Whether a link pulls only its first word, towards the second.

        Returns
        -------
        Lexicon
            Without any link of a word to itself, or of weight 0.
        """
        rows = [tuple(edge) if not isinstance(edge, str) else () for edge in edges]
        if not all(2 <= len(row) <= 4 for row in rows):
            raise InputError("Each link must be (word, word), then optionally weight and relation.")
        columns = {
            f"word{i + 1}": as_words((row[i] for row in rows), "The lexicon") for i in (0, 1)
        }
        if any(len(row) > 2 for row in rows):
            weights = [row[2] if len(row) > 2 else 1 for row in rows]
            columns["weight"] = pl.Series(weights, dtype=pl.Float64, strict=False)
        if any(len(row) > 3 and row[3] for row in rows):
            columns["relation"] = pl.Series([str(row[3]) if len(row) > 3 else "" for row in rows])
        add_frame(pl.LazyFrame(columns), "The lexicon", builder := EdgeBuilder())
        return cls(builder.build(), directed)

    @classmethod
    def from_groups(
        cls, groups: Iterable[Iterable[str]] | Mapping[str, Iterable[str]]
    ) -> "Lexicon":
        """Make a lexicon from groups of names that mean the same.

        Parameters
        ----------
        groups
            Lists of names, each with its preferred name first; or a dict from ids to such lists.

        Returns
        -------
        Lexicon
            A concept for each group.
        """

        def words_of(group: Iterable[str]) -> list[str]:
            if isinstance(group, str):  # Alone it would link nothing, so it is surely a slip.
                raise InputError('Each group must be a list of words, as in [["big", "large"]].')
            return as_words(group, "A group").to_list()

        ids = map(str, groups) if isinstance(groups, Mapping) else repeat(None)
        names = map(words_of, groups.values() if isinstance(groups, Mapping) else groups)
        return cls(collect(map(Concept, ids, names), EdgeBuilder())[0])

    @classmethod
    def from_networkx(cls, graph: Any) -> "Lexicon":
        """Make a lexicon from a NetworkX graph.

        Parameters
        ----------
        graph
            Its nodes are words. The edge attributes `weight` and `relation` are used.

        Returns
        -------
        Lexicon
            Directed if the graph is.
        """
        edges = (
            (head, tail, data.get("weight", 1), data.get("relation", ""))
            for head, tail, data in graph.edges(data=True)
        )
        return cls.from_edges(edges, directed=graph.is_directed())

    def write(
        self,
        path: PathLike,
        format: str | None = None,
        *,
        overwrite: bool = False,
        memory: Memory = None,
    ) -> dict[str, int]:
        """Save the lexicon as a file.

        Parameters
        ----------
        path
            A file or a URL.
        format
            The layout. By default the suffix decides.
        overwrite
            Whether to replace a file that is there.
        memory
            A budget, such as `"1GiB"`. Writing that would pass it is refused first.

        Returns
        -------
        dict
            How many entries the layout could not hold, for each reason.
        """
        target = locate(path)
        layout = writing.layout_for(target, format)
        refuse_to_replace(target, overwrite, [self.origin])
        if not len(self) and not len(self.edges.concepts):
            raise InputError(f"There are no links to write to {target}.")
        size = replace(self.edges.footprint, links=writing.links_written(self.edges, layout))
        Budget.of(memory).require(f"writing {size.links:,} links", size.writing)
        return writing.write(self.edges, target, layout)

    def without(self, words: Iterable[str]) -> "Lexicon":
        """Leave some words out, such as those of a test set.

        Parameters
        ----------
        words
            They match in any case, and with blanks or underscores in a phrase.

        Returns
        -------
        Lexicon
            A copy with no link to or from any of them.
        """
        barred, own = folded(as_words(words)).to_list(), self.edges.words
        held = np.empty(len(own), bool)
        for start, stop in ranges(len(own), _SLICE):
            held[start:stop] = folded(own[start:stop]).is_in(barred).to_numpy()
        kept = self.edges.select(~(held[self.edges.heads] | held[self.edges.tails]))
        concepts = kept.concepts.distinct_by(np.where(held, -1, np.arange(len(own))))
        return replace(self, edges=replace(kept, concepts=concepts))

    def unmatched(self, vectors: Any) -> list[str]:
        """List the words that have no row.

        Parameters
        ----------
        vectors
            The `Vectors` whose words are searched, as a fit would search them.

        Returns
        -------
        list
            In order of spelling.
        """
        return self.words.filter(
            pl.Series(find_terms(vectors.vocabulary, self.words) < 0)
        ).to_list()

    def unused(self, vectors: Any) -> list[str]:
        """List the words that a fit could not use: they have no row, or no neighbour with one.

        Parameters
        ----------
        vectors
            The `Vectors` whose words are searched, as a fit would search them.

        Returns
        -------
        list
            In order of spelling.
        """
        usable = self.edges.usable(find_terms(vectors.vocabulary, self.edges.words))
        return self.edges.words.filter(pl.Series(self.edges.used() & ~usable.used())).to_list()

    def concepts(self) -> Iterator[Concept]:
        """Go through the groups of names that mean the same.

        Returns
        -------
        iterator
            Of named tuples: an `id` or None, and `names` with the preferred one first.
        """
        return concepts_of(self.edges)

    @cached_property
    def relations(self) -> dict[str, int]:
        """The number of links of each relation, most first. Those in concepts are synonyms."""
        edges, counts = self.edges, Counter({"": len(self.edges)})
        if edges.relations is not None:
            found = np.bincount(edges.relations, minlength=len(edges.relation_names)).tolist()
            counts = Counter(dict(zip(edges.relation_names, found, strict=True)))
        counts[SYNONYM] += edges.concepts.links
        return {name or "plain": count for name, count in (+counts).most_common()}

    def neighbors(self, word: str) -> list[str]:
        """List the words that a word is linked to, by any relation or by a concept.

        Parameters
        ----------
        word
            Spelled exactly as in the lexicon.

        Returns
        -------
        list
            In order of spelling. It is empty for an unknown word.
        """
        code, edges = self.edges.words.index_of(word), self.edges
        found = edges.tails[edges.heads == code]
        if not self.directed:
            found = np.concatenate([found, edges.heads[edges.tails == code]])
        found = np.concatenate([found, edges.concepts.sharing(-1 if code is None else code)])
        return edges.words.gather(np.unique(found)).to_list()

    @cached_property
    def words(self) -> pl.Series:
        """The words that have a link, in order of spelling."""
        return self.edges.words.filter(pl.Series(self.edges.used()))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the links and concepts, by which a rerun knows that they are the same."""
        edges = self.edges
        state = xxhash.xxh3_128(repr((self.directed, edges.relation_names)).encode())
        for start, stop in ranges(len(edges.words), _SLICE):
            joined = edges.words[start:stop].str.join("\0").item()
            state.update((f"\0{joined}" if start else joined).encode())
        grouped = edges.concepts.names, edges.concepts.sizes
        for array in (edges.heads, edges.tails, edges.weights, edges.relations, *grouped):
            state.update(b"-" if array is None else np.ascontiguousarray(array).data)
        return state.hexdigest()

    def __len__(self) -> int:
        """The number of links as listed. One listed from both ends, as in a concept, is two."""
        return len(self.edges) + self.edges.concepts.links

    def __repr__(self) -> str:
        kind = "directed links" if self.directed else "links"
        return f"<Lexicon {self.name}: {len(self.words):,} words, {len(self):,} {kind}>"

    def _repr_html_(self) -> str:
        shown = self.words.gather_every(max(1, len(self.words) // 5)).head(5)
        rows = [[word, ", ".join(self.neighbors(word)[:8])] for word in shown]
        return html_table(repr(self)[1:-1], [["word", "neighbours"], *rows])
