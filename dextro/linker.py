"""The Linker that users hold: from a text to the nearest concepts of a lexicon."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, overload

import numpy as np
import polars as pl

from dextro import opening
from dextro.budget import Budget, Memory
from dextro.errors import InputError
from dextro.kernels.rows import ranges
from dextro.lexicon.edges import bytes_of
from dextro.lexicon.given import as_lexicons
from dextro.progress import Progress, silent
from dextro.sentence.encoder import LIBRARY_BYTES, held_bytes
from dextro.sentence_model import SentenceModel
from dextro.text import catalogue, pooling, search
from dextro.text.catalogue import Catalogue, named_concepts
from dextro.text.index import strings_at
from dextro.text.tokens import as_texts

_CACHE_BYTES = 64 << 20
_BATCH_VALUES = 1 << 22  # Of the texts' rows, held at once.
_PER_WORD = 32  # Bytes in the vocabulary, the tokenizer's index and the cache's index.


class Match(NamedTuple):
    """A concept that a `Linker` found for a text.

    Attributes
    ----------
    concept
        Its id, or its preferred name if it has none.
    term
        The concept's name that is nearest to the text.
    score
        A cosine, or 1 if the text is that name.
    """

    concept: str
    term: str
    score: float


class Linker:
    """Finds the concepts of a lexicon that a text means. Several threads may share one.

    Parameters
    ----------
    vectors
        Anything that `dextro.open` takes. It embeds the lexicon's names now, and texts later.
    lexicon
        The concepts, in any form that `fit` takes.
    memory
        The most memory to take, in bytes or as text such as "1GiB". A lexicon that needs more is
        refused before its names are embedded. By default, there is no limit.
    progress
        Called as `progress(label, done, total)`.
    """

    def __init__(
        self, vectors: Any, lexicon: Any, *, memory: Memory = None, progress: Progress = silent
    ) -> None:
        budget = Budget.of(memory)
        ids, names, owners = named_concepts(as_lexicons(lexicon, progress, budget))
        with budget.rest("these vectors") as rest:
            self.vectors = opening.open(vectors, memory=rest, progress=progress)
        if isinstance(self.vectors, SentenceModel):
            budget.hold(LIBRARY_BYTES + held_bytes(self.vectors.folder))
            budget.require("this model")
        (words, dims), size = self.vectors.shape, bytes_of(names)
        self._batch = max(1, _BATCH_VALUES // dims)
        budget.hold(catalogue.held_bytes(len(names), dims, size + bytes_of(ids)))
        budget.hold(search.sketch_bytes(len(names), dims))
        budget.hold(_PER_WORD * words + min(_CACHE_BYTES, 4 * words * dims))
        embedding = pooling.working_bytes(self._batch, pooling.BATCH_BYTES, self.vectors.shape)
        budget.require(
            f"linking to {len(names):,} names",
            embedding + search.working_bytes(self._batch, dims),
        )

        self._embed = self.vectors.embedder(_CACHE_BYTES)
        rows = np.empty((len(names), dims), np.float32)
        for start, stop in ranges(len(names), self._batch):
            rows[start:stop] = self._embed(names[start:stop])
            progress("Embedding names", stop, len(names))
        self.catalogue = Catalogue.of_rows(ids, names, owners, rows)
        if not self.catalogue.known:
            raise InputError(
                f"None of the lexicon's {len(names):,} names has a token that "
                f"{self.vectors.name} knows. Are the two in the same language?"
            )

    @overload
    def link(  # type: ignore[overload-overlap]
        self, texts: str, k: int = 1, min_score: float | None = None
    ) -> list[Match]: ...

    @overload
    def link(
        self, texts: Iterable[str], k: int = 1, min_score: float | None = None
    ) -> list[list[Match]]: ...

    def link(self, texts: Iterable[str], k: int = 1, min_score: float | None = None) -> Any:
        """Find the best concepts for one text, or for each of several.

        Parameters
        ----------
        texts
            A string, or an iterable of strings.
        k
            The most concepts for a text.
        min_score
            Leave out the matches that score less.

        Returns
        -------
        list of Match, or such a list for each text
            Best first. It is empty for a text that is no name and has no known token.
        """
        if not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"The number of matches must be 1 or more, not {k!r}.")
        if min_score is not None and math.isnan(min_score):
            raise InputError("The least score must be a number, not nan.")
        given, k = as_texts(texts), min(k, len(self.catalogue.ids))
        least = -math.inf if min_score is None else min_score
        found = [
            matches
            for start, stop in ranges(len(given), self._batch)
            for matches in self._link(given[start:stop], k, least)
        ]
        return found[0] if isinstance(texts, str) else found

    def _link(self, texts: pl.Series, k: int, least: float) -> list[list[Match]]:
        found = self.catalogue.search(texts, self._embed(texts), k)
        kept = (found.names >= 0) & (found.scores >= np.float64(least))
        names = found.names[kept]
        concepts = strings_at(self.catalogue.ids, self.catalogue.owners[names])
        terms = strings_at(self.catalogue.names, names)
        matches = map(Match, concepts, terms, found.scores[kept].tolist())
        return [[next(matches) for _ in range(count)] for count in kept.sum(axis=1).tolist()]

    def __repr__(self) -> str:
        concepts, names = len(self.catalogue.ids), len(self.catalogue.names)
        return f"<Linker {self.vectors.name}: {concepts:,} concepts, {names:,} names>"
