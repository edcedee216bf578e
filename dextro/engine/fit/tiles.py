"""Where the core's values are kept: in one array, or in files of row blocks or column slabs."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from dextro.files.checked import write_checked
from dextro.files.location import Location
from dextro.kernels.rows import normalize, ranges
from dextro.store.tables import read_exactly


@dataclass(frozen=True)
class ArrayTiles:
    array: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape

    def rows(self, start: int, stop: int) -> np.ndarray:
        return self.array[start:stop]

    def columns(self, start: int, stop: int) -> np.ndarray:
        return np.ascontiguousarray(self.array[:, start:stop])

    def put_rows(self, start: int, rows: np.ndarray) -> None:
        self.array[start : start + len(rows)] = rows

    def put_columns(self, start: int, columns: np.ndarray) -> None:
        self.array[:, start : start + columns.shape[1]] = columns


@dataclass(frozen=True)
class FileTiles:
    """A file for each block or, if `by_slab`, for each slab. In both, a tile is contiguous."""

    folder: Location
    bounds: tuple[int, ...]
    """The rows at which blocks start, and the last one's end."""
    dims: int
    width: int
    by_slab: bool
    checked: bool = True
    """Whether each file ends in a checksum, by which a later run can tell that it is whole."""
    normalizes: bool = False
    """Whether `rows` scales what it reads to unit length. `columns` cannot."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.bounds[-1], self.dims

    @cached_property
    def slabs(self) -> list[tuple[int, int]]:
        return ranges(self.dims, self.width)

    def files(self) -> list[Location]:
        starts = [start for start, _ in self.slabs] if self.by_slab else self.bounds[:-1]
        return [self.folder / str(start) for start in starts]

    def rows(self, start: int, stop: int) -> np.ndarray:
        out = np.empty((stop - start, self.dims), np.float32)
        row = start
        while row < stop:
            block = bisect_right(self.bounds, row) - 1
            end = min(stop, self.bounds[block + 1])
            for left, right in self.slabs:
                tile = np.empty((end - row, right - left), np.float32)
                self._read(tile, block, row, left)
                out[row - start : end - start, left:right] = tile
            row = end
        return normalize(out) if self.normalizes else out

    def columns(self, start: int, stop: int) -> np.ndarray:
        assert not self.normalizes
        out = np.empty((self.shape[0], stop - start), np.float32)
        spans = [(0, len(out))] if self.by_slab else pairwise(self.bounds)
        for block, (top, bottom) in enumerate(spans):
            self._read(out[top:bottom], block, top, start)
        return out

    def put_rows(self, start: int, rows: np.ndarray) -> None:
        self._write(start, [rows[:, left:right] for left, right in self.slabs])

    def put_columns(self, start: int, columns: np.ndarray) -> None:
        self._write(start, [columns])

    def _write(self, start: int, tiles: list[np.ndarray]) -> None:
        parts = [np.ascontiguousarray(tile, np.float32).reshape(-1) for tile in tiles]
        if self.checked:
            write_checked(self.folder / str(start), np.concatenate(parts))
        else:
            (self.folder / str(start)).write(part.view(np.uint8) for part in parts)

    def _read(self, tile: np.ndarray, block: int, row: int, left: int) -> None:
        top, bottom, width = self.bounds[block], self.bounds[block + 1], tile.shape[1]
        if self.by_slab:
            read_exactly(self.folder / str(left), tile, 4 * row * width)
        else:
            values_before = left * (bottom - top) + (row - top) * width
            read_exactly(self.folder / str(top), tile, 4 * values_before)


Tiles: TypeAlias = ArrayTiles | FileTiles
