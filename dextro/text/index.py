"""Find strings among millions by their hashes, in 8 bytes a string."""

from collections.abc import Iterable

import numpy as np
import polars as pl

_PLACE = np.uint64(0xFFFF_FFFF)


class HashIndex:
    """Each entry has the high half of a hash, then the place of what was hashed."""

    def __init__(self, count: int, hashes: Iterable[np.ndarray]) -> None:
        """The hashes come in slices, `count` in all."""
        self._entries, done = np.arange(count, dtype=np.uint64), 0
        for some in hashes:
            self._entries[done : done + len(some)] |= some & ~_PLACE
            done += len(some)
        self._entries.sort()

    def candidates(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a position in `hashes` and a place, ascending. The caller checks equality."""
        order = np.argsort(hashes)  # Searches in order stay in the processor's cache.
        starts, stops = np.empty((2, len(hashes)), np.int64)
        starts[order] = self._entries.searchsorted(hashes[order] & ~_PLACE)
        stops[order] = self._entries.searchsorted(hashes[order] | _PLACE, "right")
        positions, entries = spread(starts, stops - starts)
        return positions, (self._entries[entries] & _PLACE).astype(np.int64)


def hashes_of(strings: pl.Series) -> np.ndarray:
    """They may change with the version of polars, so they are never saved or sent."""
    return strings.hash().to_numpy()


def spread(starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each member of these ranges, in order: which range it is in, and the member."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(sizes) + sizes)[owners]
