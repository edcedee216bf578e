"""A lexicon's concepts as unit rows, and the exact search for the concept of a text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from dextro.kernels.rows import normalize
from dextro.lexicon.lexicon import Lexicon

MIX = 0.3
"""How far each name moves towards the mean of its concept."""


@dataclass(frozen=True)
class Matches:
    """For each text, its k best concepts, best first, each by its nearest name."""

    names: np.ndarray  # (texts, k): positions in the catalogue's names; -1 where there is none
    scores: np.ndarray  # (texts, k) float32; -inf where there is none


@dataclass(frozen=True)
class Catalogue:
    ids: pl.Series
    """Of the concepts."""
    names: pl.Series
    owners: np.ndarray
    """For each name, the position of its concept in `ids`. Ascending."""
    rows: np.ndarray
    """For each name, a unit row, or zero."""

    @classmethod
    def of(
        cls, lexicons: Sequence[Lexicon], embed: Callable[[pl.Series], np.ndarray]
    ) -> "Catalogue":
        edges = lexicons[0].edges
        sizes, names = edges.concepts.sizes, edges.words.gather(edges.concepts.names)
        owners = np.repeat(np.arange(len(sizes)), sizes)
        return cls.of_rows(edges.concepts.ids, names, owners, embed(names))

    @classmethod
    def of_rows(
        cls, ids: pl.Series, names: pl.Series, owners: np.ndarray, rows: np.ndarray
    ) -> "Catalogue":
        members = csr_array((np.ones(len(owners), np.float32), (owners, np.arange(len(owners)))))
        rows = normalize(rows)
        mixed = (1 - MIX) * rows + MIX * normalize(members @ rows)[owners]
        return cls(ids, names, owners, normalize(mixed))

    def search(self, texts: pl.Series, rows: np.ndarray, k: int = 1) -> Matches:
        """`rows` are the texts' embeddings, of any length."""
        cosines = normalize(rows.copy()) @ self.rows.T
        names = np.empty((len(rows), k), np.int64)
        scores = np.empty((len(rows), k), np.float32)
        for rank in range(k):
            names[:, rank], scores[:, rank] = cosines.argmax(axis=1), cosines.max(axis=1)
            cosines[self.owners == self.owners[names[:, rank], None]] = -np.inf
        return Matches(names, scores)

    def ranks(self, texts: pl.Series, rows: np.ndarray, right: csr_array) -> np.ndarray:
        """For each text, the rank from 1 of its best right concept, or 0 if it finds none.

        `right` is texts by concepts. Rank 1 means that `search` gives a right concept first.
        """
        starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        best = np.maximum.reduceat(normalize(rows.copy()) @ self.rows.T, starts, axis=1)
        wanted = np.where(right.toarray() > 0, best, -np.inf).max(axis=1, keepdims=True)
        return np.where(np.isfinite(wanted[:, 0]) & rows.any(axis=1), 1 + (best > wanted).sum(1), 0)
