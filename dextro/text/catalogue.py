"""A lexicon's concepts as names with unit rows, in which texts are looked up."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
import xxhash
from scipy.sparse import csr_array

from dextro.errors import InputError
from dextro.kernels.rows import nonzero_rows, normalize, ranges
from dextro.lexicon.concepts import Concepts
from dextro.lexicon.edges import bytes_of
from dextro.lexicon.lexicon import Lexicon
from dextro.text.index import StringIndex, hashes_of
from dextro.text.search import BLOCK_VALUES, NEVER, PAIRS, TEXTS, Pairs, Search, working_bytes
from dextro.vocabulary import fold

MIX = 0.3
"""How far each name moves towards the mean of its concept."""

_EXACT = 2  # The least score of a name that is the text itself. It outranks every cosine.


@dataclass(frozen=True)
class Matches:
    """For each text, its k best concepts, best first, each by its nearest name."""

    names: np.ndarray  # (texts, k): positions in the catalogue's names; -1 where there is none
    scores: np.ndarray  # (texts, k) float32; -inf where there is none


@dataclass(frozen=True, eq=False)
class Catalogue:
    ids: pl.Series
    """The concepts' ids."""
    names: pl.Series
    """Grouped by concept, with each concept's preferred name first."""
    owners: np.ndarray
    """For each name, the position of its concept in `ids`. Ascending."""
    rows: np.ndarray
    """For each name, a unit row, or zero if it has no known token."""
    copies: np.ndarray
    """For each name, how many earlier concepts have the same row. They win ties, so the name can
    be among the best k only if this is under k. `NEVER` for a zero row, or a concept's repeat."""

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
        for start, stop in _whole_concepts(owners, max(1, BLOCK_VALUES // rows.shape[1])):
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
        for start, stop in ranges(len(rows), max(1, min(TEXTS, PAIRS // k))):
            exact, unit = self._exact(texts[start:stop]), _unit(rows[start:stop])
            best = self._search.best(exact, unit, k, alone=len(rows) == 1)
            cells = start + best.texts, best.places()
            found.names[cells], found.scores[cells] = best.names, best.scores.clip(-1, 1)
        return found

    def ranks(self, texts: pl.Series, rows: np.ndarray, right: csr_array) -> np.ndarray:
        """For each text, the rank from 1 of its best right concept, or 0 if it finds none.

        `right` is texts by concepts. Rank r means that `search` gives that concept in place r.
        """
        ranks, right = np.zeros(len(rows), np.int64), csr_array(right)
        for start, stop in ranges(len(rows), TEXTS):
            exact, unit = self._exact(texts[start:stop]), _unit(rows[start:stop])
            ranks[start:stop] = self._search.ranks(exact, unit, right[start:stop])
        return ranks

    def _exact(self, texts: pl.Series) -> Pairs:
        """The names that each text spells. The same spelling ranks first, then a preferred name."""
        at, names, as_it_stands = self._index.find(texts.to_list())
        preferred = (names == 0) | (self.owners[names] != self.owners[names - 1])
        return Pairs(at, names, (_EXACT + 2 * as_it_stands + preferred).astype(np.float32))

    @cached_property
    def _search(self) -> Search:
        return Search(self.rows, self.owners, self.copies, len(self.ids))

    @cached_property
    def _index(self) -> StringIndex:
        slices = (self.names[start:stop] for start, stop in ranges(len(self.names), PAIRS))
        hashes = (hashes_of([_plain(name) for name in some.to_list()]) for some in slices)
        return StringIndex(self.names, _plain, hashes)


def named_concepts(lexicons: Sequence[Lexicon]) -> tuple[pl.Series, pl.Series, np.ndarray]:
    """A catalogue's `ids`, `names` and `owners`.

    A concept with no id is known by its preferred name, and those with one id merge. A word that
    is in none of its lexicon's concepts is a concept of its own, unless those have ids: in an
    ontology, such a word is only a related term, with no id to link to.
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


def _unit(rows: np.ndarray) -> np.ndarray:
    return normalize(np.array(rows, np.float32, order="C"))


def _plain(text: str) -> str:
    """Folded, and with no blanks but one between words."""
    return " ".join(fold(text).split())


def _whole_concepts(owners: np.ndarray, size: int) -> Iterator[tuple[int, int]]:
    """Ranges of about `size` names that cut no concept."""
    cuts = np.unique(np.r_[owners.searchsorted(owners[::size]), len(owners)]).tolist()
    return pairwise(cuts)


def _mix(rows: np.ndarray, owners: np.ndarray) -> None:
    """Move unit rows towards their concept's mean, in place. A zero row stays zero."""
    members = csr_array((np.ones(len(owners), np.float32), (owners, np.arange(len(owners)))))
    means = normalize(members @ rows)
    for start, stop in ranges(len(rows), max(1, BLOCK_VALUES // rows.shape[1])):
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
    copies = np.full(len(rows), NEVER, np.int32)
    copies[order[counted]] = (seen - np.maximum.accumulate(seen * new_row))[counted]
    copies[~nonzero_rows(rows)] = NEVER
    return copies
