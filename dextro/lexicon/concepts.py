"""A lexicon's concepts: groups of names that mean the same, kept as groups."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from dextro.kernels.rows import ranges

MOST_PARTNERS = 128
"""In a larger concept, a fit links each name to this many of the others."""
_PAIRS_AT_ONCE = 1 << 19


@dataclass(frozen=True)
class Concepts:
    ids: pl.Series = field(default_factory=lambda: pl.Series("id", dtype=pl.String))
    """Null for a concept that has none."""
    names: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    """Positions in the lexicon's words, a concept after another, each preferred name first."""
    sizes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def merged(cls, ids: pl.Series, names: np.ndarray, sizes: np.ndarray) -> "Concepts":
        """Entries with one id become one concept, in which each name is listed once."""
        entries = ids.to_frame("id").with_row_index("entry")
        same_id = pl.col("entry").min().over("id")
        first = entries.select(pl.when(pl.col("id").is_null()).then("entry").otherwise(same_id))
        return cls._of(ids, np.repeat(first.to_series().to_numpy(), sizes), names, names)

    @classmethod
    def _of(
        cls, ids: pl.Series, owners: np.ndarray, names: np.ndarray, keys: np.ndarray
    ) -> "Concepts":
        """Group names by their owners. Of a concept's names that share a key, the first stays."""
        kept = np.sort(np.unique(owners.astype(np.int64) << 32 | keys, return_index=True)[1])
        kept = kept[np.argsort(owners[kept], kind="stable")]
        present, sizes = np.unique(owners[kept], return_counts=True)
        return cls(ids.gather(present), names[kept], sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def links(self) -> int:
        """The number of links between all the names of each concept, counted from both ends."""
        return int(np.dot(self.sizes, self.sizes - 1))

    @property
    def linked_names(self) -> np.ndarray:
        return self.names[np.repeat(self.sizes > 1, self.sizes)]

    def _owners(self) -> np.ndarray:
        """For each of `names`, the position of its concept."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def distinct_by(self, keys: np.ndarray) -> "Concepts":
        """With one name for each key, given a key for every word. A key of -1 drops its word."""
        keep = keys[self.names] >= 0
        owners, names = self._owners()[keep], self.names[keep]
        return self._of(self.ids, owners, names, keys[names])

    def sharing(self, word: int) -> np.ndarray:
        """The other names of the concepts that hold a word."""
        owners = self._owners()
        return self.names[np.isin(owners, owners[self.names == word]) & (self.names != word)]

    def pair_count(self, most: int = MOST_PARTNERS) -> int:
        return int(np.dot(self.sizes, np.minimum(self.sizes - 1, most)))

    def pairs(self, most: int = MOST_PARTNERS) -> tuple[np.ndarray, np.ndarray]:
        """Links from each name to the others of its concept, or to `most` of them.

        Those are its neighbours on either side in a shuffled ring, so each link goes both ways.
        """
        owners = self._owners()
        scrambled = self.names.astype(np.uint32) * np.uint32(2654435761)
        ring = self.names[np.lexsort((scrambled, owners))]
        sizes, starts = self.sizes[owners], (np.cumsum(self.sizes) - self.sizes)[owners]
        fans = np.minimum(sizes - 1, most)
        heads, tails = np.repeat(ring, fans), np.empty(fans.sum(), np.int32)
        done = 0
        for first, last in ranges(len(ring), max(1, _PAIRS_AT_ONCE // int(fans.max(initial=1)))):
            fan = fans[first:last]
            own = np.repeat(np.arange(first, last), fan)
            turn = np.arange(len(own)) - np.repeat(np.cumsum(fan) - fan, fan)
            step = (turn // 2 + 1) * (1 - 2 * (turn % 2))  # 1, -1, 2, -2, ...
            tails[done : done + len(own)] = ring[
                starts[own] + (own - starts[own] + step) % sizes[own]
            ]
            done += len(own)
        return heads, tails
