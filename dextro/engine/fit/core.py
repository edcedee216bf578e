"""The core as Dask graphs over its tiles. In memory or on disk, it is the same code."""

import uuid
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from dextro.engine.execute.base import Executor
from dextro.engine.fit.sample import unit_rows
from dextro.engine.fit.tiles import ArrayTiles, FileTiles, Tiles
from dextro.engine.plan.memory import Plan
from dextro.files.location import Location
from dextro.kernels.rows import chunk_height, normalize, ranges
from dextro.store.tables import Table

T = TypeVar("T")
_CHUNKS_PER_GATHER = 32


def _block_bounds(core_rows: np.ndarray, dims: int) -> tuple[int, ...]:
    """Blocks of at most a chunk's height, cut so that gathering one reads few chunks."""
    height = chunk_height(dims)
    regions = np.flatnonzero(np.diff(core_rows // (height * _CHUNKS_PER_GATHER))) + 1
    edges = pairwise([0, *regions.tolist(), len(core_rows)])
    return (*(row for start, stop in edges for row in range(start, stop, height)), len(core_rows))


@dataclass(frozen=True)
class Tiling:
    """How the core is cut up: into blocks of rows at `bounds`, and slabs of `width` columns."""

    bounds: tuple[int, ...]
    width: int
    executor: Executor
    folder: Location | None
    """Where tiles go, or None to keep them in memory."""
    in_use: weakref.WeakSet[Any] = field(default_factory=weakref.WeakSet)

    @classmethod
    def of(
        cls, core_rows: np.ndarray, dims: int, plan: Plan, executor: Executor, scratch: Location
    ) -> "Tiling":
        folder = None if plan.core_in_memory else scratch / "tiles"
        return cls(_block_bounds(core_rows, dims), plan.slab_width, executor, folder)

    @property
    def blocks(self) -> list[tuple[int, int]]:
        return list(pairwise(self.bounds))

    @property
    def tile_executor(self) -> Executor:
        return self.executor if self.folder else self.executor.local()

    def allocate(self, dims: int, by_slab: bool = False) -> Tiles:
        if self.folder is None:
            return ArrayTiles(np.empty((self.bounds[-1], dims), np.float32))
        self._remove_unused(self.folder)
        folder = self.folder / uuid.uuid4().hex
        tiles = FileTiles(folder, self.bounds, dims, self.width, by_slab, checked=False)
        self.in_use.add(tiles)
        return tiles

    def gather(self, table: Table, core_rows: np.ndarray) -> "TiledCore":
        """The core's rows of a table, at unit length."""
        tiles, label = self.allocate(table.shape[1]), "Gathering the lexicon's words"
        items = [(start, core_rows[start:stop]) for start, stop in self.blocks]
        if self.folder:
            self.executor.map(label, partial(_gather, table, tiles), items)
        else:
            self.executor.collect(label, partial(unit_rows, table), dict(items), tiles.put_rows)
        return TiledCore(tiles, self)

    def copy(self, source: Tiles, target: Tiles) -> None:
        on_disk = isinstance(source, FileTiles) and isinstance(target, FileTiles)
        executor = self.executor if on_disk else self.executor.local()
        executor.map("", partial(_map_block, np.asarray, target, source), self.blocks)

    def _remove_unused(self, folder: Location) -> None:
        used = {tiles.folder.name for tiles in self.in_use}
        for name in set(folder.children()) - used:
            (folder / name).remove()


@dataclass(frozen=True)
class TiledCore:
    tiles: Tiles
    tiling: Tiling

    @property
    def shape(self) -> tuple[int, int]:
        return self.tiles.shape

    def map_rows(
        self, function: Callable[..., np.ndarray], dims: int, *aligned: Any
    ) -> "TiledCore":
        out = self.tiling.allocate(dims)
        task = partial(_map_block, function, out, self.tiles)
        self.tiling.tile_executor.map("", task, self._items(aligned))
        return replace(self, tiles=out)

    def sum_rows(self, function: Callable[..., T], *aligned: Any) -> T:
        task = partial(_on_block, function, self.tiles)
        return self.tiling.tile_executor.sum("", task, self._items(aligned))

    def per_row(self, function: Callable[..., np.ndarray], *aligned: Any) -> np.ndarray:
        task = partial(_on_block, function, self.tiles)
        return np.concatenate(self.tiling.tile_executor.map("", task, self._items(aligned)))

    def map_columns(self, function: Callable[..., np.ndarray], *operands: Any) -> "TiledCore":
        tiles, out = self._stored, self.tiling.allocate(self.shape[1], by_slab=True)
        executor = self.tiling.tile_executor
        if isinstance(out, FileTiles):
            loaders = executor.pack(operands, out.folder / "operands")
            task = partial(_map_slab, partial(_with_loaded, function, loaders), out, tiles, ())
        else:
            task = partial(_map_slab, function, out, tiles, operands)
        label = "Averaging in slabs" if self.tiling.folder else ""
        executor.map(label, task, ranges(self.shape[1], self.tiling.width))
        return replace(self, tiles=out)

    def normalized(self) -> "TiledCore":
        """In memory, the rows change in place. On disk, they are scaled as they are read."""
        if isinstance(tiles := self._stored, FileTiles):
            self.tiling.in_use.add(scaling := replace(tiles, normalizes=True))
            return replace(self, tiles=scaling)
        task = partial(_on_block, normalize, self.tiles)
        self.tiling.tile_executor.map("", task, self.tiling.blocks)
        return self

    def to_array(self) -> np.ndarray:
        return self.tiles.rows(0, self.shape[0])

    def replaced(self, array: np.ndarray) -> "TiledCore":
        if self.tiling.folder is None:
            return replace(self, tiles=ArrayTiles(array))
        tiles = self.tiling.allocate(array.shape[1])
        self.tiling.copy(ArrayTiles(array), tiles)
        return replace(self, tiles=tiles)

    @cached_property
    def _stored(self) -> Tiles:
        """Tiles that hold the rows as they are read, with no scaling left to do."""
        if isinstance(self.tiles, FileTiles) and self.tiles.normalizes:
            return self.map_rows(np.asarray, self.shape[1]).tiles
        return self.tiles

    def _items(self, aligned: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        """Each block's bounds, then its share of each array, or the tiles to read that from."""

        def shares(start: int, stop: int) -> list[Any]:
            return [one.tiles if isinstance(one, TiledCore) else one[start:stop] for one in aligned]

        return [(start, stop, *shares(start, stop)) for start, stop in self.tiling.blocks]


def _gather(table: Table, out: Tiles, start: int, rows: np.ndarray) -> None:
    out.put_rows(start, unit_rows(table, rows))


def _on_block(function: Callable[..., T], tiles: Tiles, start: int, stop: int, *aligned: Any) -> T:
    cut = (one if isinstance(one, np.ndarray) else one.rows(start, stop) for one in aligned)
    return function(tiles.rows(start, stop), *cut)


def _map_block(
    function: Callable[..., np.ndarray], out: Tiles, tiles: Tiles, start: int, *rest: Any
) -> None:
    out.put_rows(start, _on_block(function, tiles, start, *rest))


def _map_slab(
    function: Callable[..., np.ndarray],
    out: Tiles,
    tiles: Tiles,
    operands: tuple[Any, ...],
    start: int,
    stop: int,
) -> None:
    out.put_columns(start, function(tiles.columns(start, stop), *operands))


def _with_loaded(
    function: Callable[..., np.ndarray], loaders: list[Callable[[], Any]], columns: np.ndarray
) -> np.ndarray:
    return function(columns, *(load() for load in loaders))
