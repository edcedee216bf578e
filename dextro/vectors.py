"""The Vectors that users hold: words and their rows, read only when asked for."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from dextro import vocabulary
from dextro.budget import DEFAULT_MEMORY, Budget
from dextro.display import html_table
from dextro.engine.execute.settings import RunSettings
from dextro.errors import InputError, UnknownWordError, quoted
from dextro.files.paths import PathLike, locate
from dextro.files.temporary import TemporaryFolder
from dextro.kernels.rows import chunk_height, nonzero_rows, normalize, ranges
from dextro.store.contents import Contents
from dextro.store.reading import Store
from dextro.text.tokens import as_texts

if TYPE_CHECKING:
    from dextro.engine.summary import Summary
    from dextro.lexicon.lexicon import Lexicon

_FOUND_AT_ONCE = 1 << 18
_QUERY_VALUES = 1 << 22


class Vectors:
    """Words and their rows, which are read only when they are asked for.

    Get one from `dextro.open`, `convert` or `fit`, or from a `from_` method. `vectors["word"]` is a
    row, and `"word" in vectors` says whether there is one. A method that takes words also takes a
    single word, as a list of one.

    Parameters
    ----------
    load
        Gives the words and rows. It is called at their first use.
    name
        What tables and messages call these vectors.
    summary
        What the job that made them did, if one just did.
    holds
        Whatever must last as long as they do, such as a temporary folder.
    """

    def __init__(
        self,
        load: Callable[[], Contents],
        name: str = "vectors",
        summary: "Summary | None" = None,
        holds: object = None,
    ) -> None:
        self._load = load
        self._holds = holds  # Temporary folders, which last as long as they are referred to.
        self.name = name
        self.summary = summary
        """What the job that made these vectors did, if one just did."""

    @cached_property
    def contents(self) -> Contents:
        """The words and the table of rows, in the form that dextro's own code passes around."""
        return self._load()

    @classmethod
    def of(cls, contents: Contents, name: str = "vectors", holds: object = None) -> "Vectors":
        """Vectors for `contents` that are already open. `name` and `holds` are as for the class."""
        return cls(lambda: contents, name, holds=holds)

    @classmethod
    def from_numpy(cls, words: Iterable[str], rows: Any) -> "Vectors":
        """Wrap a matrix.

        Parameters
        ----------
        words
            One for each row.
        rows
            (words, dims). A float32 array is used as it is, not copied.

        Returns
        -------
        Vectors
        """
        from dextro.engine.read.arrays import from_array

        return cls.of(from_array(words, rows))

    @classmethod
    def from_pandas(cls, frame: Any) -> "Vectors":
        """Vectors from a `frame` of numbers that is indexed by word."""
        return cls.from_numpy(frame.index, frame.to_numpy())

    @classmethod
    def from_gensim(cls, keyed_vectors: Any) -> "Vectors":
        """Vectors from gensim's `keyed_vectors`."""
        return cls.from_numpy(keyed_vectors.index_to_key, keyed_vectors.vectors)

    @classmethod
    def from_dask(
        cls, words: Iterable[str], array: Any, scratch: PathLike | None = None
    ) -> "Vectors":
        """Compute a Dask array once, and keep its rows on disk.

        Parameters
        ----------
        words
            One for each row.
        array
            (words, dims).
        scratch
            A folder for the rows, which a cluster's workers must share. By default, a temporary
            one.

        Returns
        -------
        Vectors
        """
        from dextro.engine.read.arrays import from_dask

        folder = None if scratch else TemporaryFolder()
        place = folder.location if folder else locate(scratch or "") / uuid.uuid4().hex
        return cls.of(from_dask(words, array, place), holds=folder)

    @property
    def vocabulary(self) -> pl.Series:
        """The words in row order, as a polars Series, which takes less memory than `words`."""
        return self.contents.words

    @cached_property
    def words(self) -> list[str]:
        """The words in row order, as a list."""
        return self.vocabulary.to_list()

    @property
    def shape(self) -> tuple[int, int]:
        """The number of words and the number of dimensions."""
        return self.contents.table.shape

    @property
    def provenance(self) -> dict[str, Any]:
        """The record of how a job made these vectors: its inputs, steps and scores."""
        return self.contents.provenance

    @property
    def fitted_by(self) -> str:
        """The steps on record, briefly; empty if there are none."""
        from dextro.steps.recipes import describe

        return describe(self.provenance.get("result", {}).get("steps", []))

    @property
    def array(self) -> Any:
        """The rows as a Dask array, each chunk checked as it is read."""
        import dask.array

        count, dims = self.shape
        heights = tuple(stop - start for start, stop in ranges(count, chunk_height(dims)))
        return dask.array.map_blocks(
            partial(_read_block, self.contents.table, self._holds),
            name=f"dextro-rows-{uuid.uuid4().hex}",
            chunks=(heights, (dims,)),
            meta=np.empty((0, 0), np.float32),
        )

    def to_numpy(self) -> np.ndarray:
        """All the rows in memory, as a new float32 array of (words, dims)."""
        out = np.empty(self.shape, np.float32)
        for start, stop in ranges(len(self), chunk_height(self.shape[1])):
            out[start:stop] = self.contents.table.read(start, stop)
        return out

    def to_pandas(self) -> Any:
        """All the rows in memory, as a DataFrame that is indexed by word."""
        import pandas

        return pandas.DataFrame(self.to_numpy(), pandas.Index(self.words, name="word"), copy=False)

    def to_gensim(self) -> Any:
        """All the rows in memory, as gensim's `KeyedVectors`."""
        from gensim.models import KeyedVectors

        keyed = KeyedVectors(self.shape[1])
        keyed.index_to_key, keyed.vectors = list(self.words), self.to_numpy()
        keyed.key_to_index = {word: row for row, word in enumerate(self.words)}
        return keyed

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Any:
        return iter(self.vocabulary)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.vocabulary.index_of(word) is not None

    def __getitem__(self, words: str | Sequence[str]) -> np.ndarray:
        """One word's row, or a matrix for a list of words. Spelling must be exact."""
        if isinstance(words, str):
            return self[[words]][0]
        return self.contents.table.take(self._rows(words, exact=True))

    def find(self, words: Iterable[str], exact: bool = False) -> np.ndarray:
        """Look up the numbers of words' rows.

        Parameters
        ----------
        words
            The words to find.
        exact
            Require the same spelling. Otherwise case and underscores may differ.

        Returns
        -------
        ndarray
            Each word's row number, or -1.
        """
        return vocabulary.find_rows(self.vocabulary, vocabulary.as_words(words), exact=exact)

    def unit_rows(self, rows: np.ndarray) -> np.ndarray:
        """The rows whose numbers are in `rows`, scaled to length 1: (len(rows), dims)."""
        return normalize(self.contents.table.take(rows))

    def lookup(self, words: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        """Read words' rows at length 1, with no error for an unknown word.

        Parameters
        ----------
        words
            They match as in `find`. A static model knows every word that its tokenizer can spell.

        Returns
        -------
        unit
            (words, dims), with a zero row for an unknown word.
        known
            (words,), true for each word that is known.
        """
        if self.contents.tokenizer_json is not None:
            return self.lookup_texts(words)
        rows = self.find(words)
        unit = np.zeros((len(rows), self.shape[1]), np.float32)
        unit[rows >= 0] = self.unit_rows(rows[rows >= 0])
        return unit, rows >= 0

    def embed(self, texts: str | Iterable[str]) -> np.ndarray:
        """Give each text the mean of its tokens' rows. Unknown tokens are left out.

        Parameters
        ----------
        texts
            One text, or several.

        Returns
        -------
        ndarray
            (dims,) for one text, (texts, dims) for several. A text with no known token gets a zero
            row: see `known_tokens`.
        """
        from dextro.text.pooling import embed

        means = embed(self.contents.tokenizer, self.contents.table, as_texts(texts))
        return means[0] if isinstance(texts, str) else means

    def embed_for_search(self, texts: Iterable[str], role: str) -> np.ndarray:
        """As `embed`, for one side of a search.

        Parameters
        ----------
        texts
            The queries or the documents.
        role
            "query" or "document". Only a sentence model may tell the two apart.

        Returns
        -------
        ndarray
            (texts, dims).
        """
        return self.embed(texts)

    def known_tokens(self, texts: str | Iterable[str]) -> Any:
        """Count the rows that `embed` would average, without reading any.

        Parameters
        ----------
        texts
            One text, or several.

        Returns
        -------
        int or ndarray
            A count for each text. 0 means that its vector says nothing.
        """
        from dextro.text.pooling import count_tokens

        counts = count_tokens(self.contents.tokenizer, as_texts(texts))
        return int(counts[0]) if isinstance(texts, str) else counts

    def embedder(self, cache_bytes: int) -> Callable[[pl.Series], np.ndarray]:
        """Prepare `embed` for many small calls.

        Parameters
        ----------
        cache_bytes
            The memory in which to keep the rows that were last used.

        Returns
        -------
        callable
            From a polars Series of texts to their rows, (texts, dims).
        """
        from dextro.text.cache import CachedRows
        from dextro.text.pooling import embed

        rows = CachedRows(self.contents.table, cache_bytes)
        # Most vocabularies list their commonest words first, and later texts will use those.
        rows.take(np.arange(min(len(self), cache_bytes // (8 * self.shape[1]))))
        return partial(embed, self.contents.tokenizer, rows)

    def lookup_texts(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        """As `lookup`, but any of the `texts` that has no row of its own is embedded."""
        texts = as_texts(texts)
        by_words = self.contents.tokenizer_json is None
        rows = vocabulary.find_rows(self.vocabulary, texts) if by_words else np.full(len(texts), -1)
        unit = np.empty((len(rows), self.shape[1]), np.float32)
        unit[rows >= 0] = self.unit_rows(rows[rows >= 0])
        unit[rows < 0] = normalize(self.embed(texts.filter(rows < 0)))
        return unit, (rows >= 0) | nonzero_rows(unit)

    def similarity(self, a: str, b: str) -> float:
        """Compare two words or texts.

        Parameters
        ----------
        a, b
            One that has a row of its own uses that row, and any other is embedded.

        Returns
        -------
        float
            Their cosine.

        Raises
        ------
        UnknownWordError
            If either has no known token.
        """
        unit, known = self.lookup_texts([a, b])
        self._require([a, b], known)
        return float(np.clip(unit[0] @ unit[1], -1, 1))

    def most_similar(self, word: str | np.ndarray, topn: int = 10) -> list[tuple[str, float]]:
        """Find the nearest words to a word or a vector, by exact search.

        Parameters
        ----------
        word
            A word, which matches as in `find` and is left out of the result; or a vector, (dims,).
        topn
            How many to find.

        Returns
        -------
        list
            `(word, cosine)` pairs, nearest first.
        """
        if isinstance(word, str):
            return self.neighbors([word], topn)[word]
        query = np.array(word, np.float32).reshape(1, -1)
        if query.shape[1] != self.shape[1] or not np.isfinite(query).all():
            raise InputError(f"Give one word, or one finite vector of {self.shape[1]} values.")
        return next(self._named(self._search(normalize(query), np.array([-1]), topn)))

    def neighbors(
        self, words: Sequence[str], k: int = 10, **resources: Any
    ) -> dict[str, list[tuple[str, float]]]:
        """`most_similar` for many words, in one pass over the rows.

        Parameters
        ----------
        words
            They match as in `find`. An unknown one raises `UnknownWordError`.
        k
            How many to find for each.
        **resources
            `memory`, `workers`, `scheduler` and `progress`, as in `dextro.fit`.

        Returns
        -------
        dict
            For each word, `(word, cosine)` pairs, nearest first. A zero row has none.
        """
        return dict(self.iter_neighbors(words, k, **resources))

    def iter_neighbors(
        self, words: Sequence[str], k: int = 10, **resources: Any
    ) -> Iterator[tuple[str, list[tuple[str, float]]]]:
        """As `neighbors`, a word at a time, so that the whole answer is never held.

        Parameters
        ----------
        words, k, **resources
            As in `neighbors`.

        Yields
        ------
        tuple
            A word, and its list of `(word, cosine)` pairs.
        """
        words = [words] if isinstance(words, str) else list(dict.fromkeys(words))
        rows = self._rows(words, exact=False)
        for start, stop in self._query_batches(len(rows), k):
            found = self._search(self.unit_rows(rows[start:stop]), rows[start:stop], k, **resources)
            yield from zip(words[start:stop], self._named(found), strict=True)

    def neighbor_lexicon(
        self, k: int = 5, min_cosine: float = 0.6, limit: int = 50_000, **resources: Any
    ) -> "Lexicon":
        """Make a lexicon from the vectors themselves, by linking words to their nearest.

        Parameters
        ----------
        k
            The most links for each word.
        min_cosine
            The least cosine of a link.
        limit
            Use only this many words, from the first. The time grows with its square.
        **resources
            `memory`, `workers`, `scheduler` and `progress`, as in `dextro.fit`.

        Returns
        -------
        Lexicon
        """
        from dextro.lexicon.builder import EdgeBuilder
        from dextro.lexicon.footprint import Footprint
        from dextro.lexicon.lexicon import Lexicon

        if limit < 1:
            raise InputError(f"--limit must be 1 or more, not {limit}.")
        budget = Budget.of(resources.pop("memory", DEFAULT_MEMORY))
        first, builder = Vectors.of(self.contents.first(limit)), EdgeBuilder(budget, "neighbours")
        codes = builder.encode(first.vocabulary)
        most = Footprint(len(first) * min(k, len(first)), len(first), 16 * len(first))
        budget.expect(most.held + most.writing)
        for start, stop in first._query_batches(len(first), k):
            rows = np.arange(start, stop)
            with budget.rest("this search", beside=builder.kept_bytes) as memory:
                queries = first.unit_rows(rows)
                found = first._search(queries, rows, k, min_cosine, memory=memory, **resources)
            heads, slots = np.nonzero(found.rows >= 0)
            builder.add(codes[rows[heads]], codes[found.rows[heads, slots]])
        return Lexicon(builder.build(), name="neighbors")

    def verify(self, **resources: Any) -> list[str]:
        """Read a whole store, and check it against its checksums.

        Parameters
        ----------
        **resources
            `memory`, `workers`, `scheduler` and `progress`, as in `dextro.fit`.

        Returns
        -------
        list of str
            What is missing, cut or corrupt. It is empty for a sound store.
        """
        from dextro.engine.queries import verify

        if not isinstance(store := self.contents.table, Store):
            raise InputError(f"{self.name} is not a store, so it has no checksums to verify.")
        return verify(store, RunSettings(**resources))

    def _rows(self, words: Sequence[str], exact: bool) -> np.ndarray:
        rows = self.find(words, exact)
        self._require(words, rows >= 0)
        return rows

    def _require(self, words: Sequence[str], known: np.ndarray) -> None:
        if len(unknown := np.flatnonzero(~known)):
            shown = ", ".join(quoted(words[index]) for index in unknown[:5])
            raise UnknownWordError(f"{self.name} has no row for {shown}.")

    def _search(
        self,
        queries: np.ndarray,
        own_rows: np.ndarray,
        k: int,
        floor: float = -2.0,
        **resources: Any,
    ) -> Any:
        from dextro.engine.queries import search
        from dextro.kernels.nearest import Queries

        asked = Queries(queries, own_rows, self._at_most_all(k), floor)
        return search(self.contents.table, asked, RunSettings(**resources))

    def _at_most_all(self, k: int) -> int:
        if k < 1:
            raise InputError(f"The number of neighbours must be 1 or more, not {k}.")
        return min(k, len(self))

    def _query_batches(self, count: int, k: int) -> list[tuple[int, int]]:
        size = min(_FOUND_AT_ONCE // self._at_most_all(k), _QUERY_VALUES // self.shape[1])
        return ranges(count, max(size, 1))

    def _named(self, found: Any) -> Iterator[list[tuple[str, float]]]:
        real = found.rows >= 0
        words = iter(self.vocabulary.gather(found.rows[real]))
        for scores, keep in zip(found.scores, real, strict=True):
            yield [(next(words), score) for score in scores[keep].tolist()]

    def __repr__(self) -> str:
        return f"<Vectors {self.name}: {len(self):,} words, {self.shape[1]} dimensions>"

    def _repr_html_(self) -> str:
        top = self.contents.table.read(0, min(5, len(self)))[:, :6]
        rows = [
            [w, *map("{:.4f}".format, row)] for w, row in zip(self.vocabulary[:5], top, strict=True)
        ]
        caption = repr(self)[1:-1] + (f", fitted by {self.fitted_by}" if self.fitted_by else "")
        return html_table(caption, [["word", *map(str, range(top.shape[1]))], *rows])


def _read_block(table: Any, _holds: object, block_info: Any = None) -> np.ndarray:
    return table.read(*block_info[None]["array-location"][0])
