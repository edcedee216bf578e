"""The vectors midway through a fit: never stored, but computed from the input on each read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dextro.engine.tiles import Tiles
from dextro.kernels.maps import Affine, Map, apply_folded, apply_maps, fold
from dextro.kernels.rows import normalize
from dextro.store.tables import SegmentTable, Table


@dataclass(frozen=True)
class View(Table):
    """The input at unit length, through the maps so far, with the core's rows put in."""

    base: Table
    maps: tuple[Map, ...]
    core_rows: np.ndarray
    core: Tiles
    weights: SegmentTable | None = None
    """A few numbers a row that let many affine maps be applied as one. See `apply_folded`."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.base.shape[0], self.maps[-1].dims if self.maps else self.base.shape[1]

    def read(self, start: int, stop: int) -> np.ndarray:
        rows, _ = self.read_mapped(start, stop)
        first, last = self.core_between(start, stop)
        if first < last:
            rows[self.core_rows[first:last] - start] = self.core.rows(first, last)
        return rows

    def take(self, rows: np.ndarray) -> np.ndarray:
        out = apply_maps(normalize(self.base.take(rows)), self.maps)
        inside = np.isin(rows, self.core_rows)
        out[inside] = CoreTable(self.core).take(np.searchsorted(self.core_rows, rows[inside]))
        return out

    def core_between(self, start: int, stop: int) -> list[int]:
        return np.searchsorted(self.core_rows, [start, stop]).tolist()

    def read_mapped(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray | None]:
        """The rows as if none were in the core and, if all maps were folded, the next weights."""
        rows = self.base.read(start, stop)
        if self._folded is None:
            return apply_maps(normalize(rows), self.maps), None
        weights = self.weights.read(start, stop) if self.weights else np.ones((len(rows), 1), "f4")
        rest = self.maps[weights.shape[1] :]
        rows, weights = apply_folded(rows, weights, self._folded)
        return apply_maps(rows, rest), None if rest else weights

    @cached_property
    def _folded(self) -> np.ndarray | None:
        count = self.weights.dims if self.weights else 1
        affine = [one for one in self.maps[:count] if isinstance(one, Affine)]
        return fold(affine) if len(affine) == count else None


@dataclass(frozen=True)
class CoreTable(Table):
    tiles: Tiles

    @property
    def shape(self) -> tuple[int, int]:
        return self.tiles.shape

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.tiles.rows(start, stop).copy()
