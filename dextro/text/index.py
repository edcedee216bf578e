"""Find strings among millions by their hashes, in 8 bytes a string."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

_ROW = np.uint64(0xFFFF_FFFF)
_FEW = 100  # Starting a query in polars takes as long as fetching this many strings one by one.


class Hits(NamedTuple):
    """Pairs of a wanted string and a row that has its key, in ascending order."""

    positions: np.ndarray
    rows: np.ndarray
    exact: np.ndarray
    """Whether the two are also spelled the same."""


class StringIndex:
    """Strings by a key, such as their folded form."""

    def __init__(
        self, strings: pl.Series, key: Callable[[str], str], hashes: Iterable[np.ndarray]
    ) -> None:
        """`hashes` are those of the strings' keys, a slice at a time."""
        self._strings, self._key = strings, key
        # Each entry has the high half of a hash, then the row.
        self._entries, done = np.arange(len(strings), dtype=np.uint64), 0
        for some in hashes:
            self._entries[done : done + len(some)] |= some & ~_ROW
            done += len(some)
        self._entries.sort()

    def find(self, wanted: list[str]) -> Hits:
        keys = list(map(self._key, wanted))
        hashes = hashes_of(keys)
        order = np.argsort(hashes)  # Searches in order stay in the CPU's cache.
        starts, stops = np.empty((2, len(hashes)), np.int64)
        starts[order] = self._entries.searchsorted(hashes[order] & ~_ROW)
        stops[order] = self._entries.searchsorted(hashes[order] | _ROW, "right")
        positions, entries = spread(starts, stops - starts)
        rows = (self._entries[entries] & _ROW).astype(np.int64)
        found = strings_at(self._strings, rows)
        likeness = np.array(
            [
                2 if string == wanted[at] else self._key(string) == keys[at]
                for string, at in zip(found, positions.tolist(), strict=True)
            ],
            np.int8,
        )
        real = likeness > 0  # The others share only a hash.
        return Hits(positions[real], rows[real], likeness[real] == 2)


def strings_at(strings: pl.Series, rows: np.ndarray) -> list[str]:
    if len(rows) < _FEW:
        return [strings.item(row) for row in rows.tolist()]
    return strings.gather(rows).to_list()


def hashes_of(strings: pl.Series | list[str]) -> np.ndarray:
    """They may change with the version of polars, so they are never saved or sent."""
    return pl.Series(strings, dtype=pl.String).hash().to_numpy()


def starts_of(sizes: np.ndarray) -> np.ndarray:
    """Where each of these ranges starts if one follows another; and where the last ends."""
    return np.append(0, sizes.cumsum(dtype=np.int64))


def members(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """All the numbers in these ranges, in order."""
    found = np.repeat(starts - np.cumsum(sizes) + sizes, sizes)
    return found + np.arange(len(found))


def spread(starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each member of these ranges, in order: which range it is in, and the member."""
    return np.repeat(np.arange(len(sizes)), sizes), members(starts, sizes)
