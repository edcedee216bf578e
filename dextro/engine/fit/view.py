"""The vectors midway through a fit: never stored, but computed from the input on each read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dextro.engine.fit.sample import Sample
from dextro.engine.fit.tiles import FileTiles, Tiles
from dextro.errors import DextroError
from dextro.kernels.folding import Folded
from dextro.kernels.maps import Affine, Map, apply_maps
from dextro.kernels.rows import first_non_finite, lengths, normalize
from dextro.store.tables import ArrayTable, SegmentTable, Table


@dataclass(frozen=True)
class View(Table):
    """The input at unit length, through the maps so far, with the core's rows put in."""

    base: Table
    maps: tuple[Map, ...]
    core_rows: np.ndarray
    core: Table
    weights: SegmentTable | None = None
    """A few numbers a row, with which all the affine maps cost one product. See `Folded`."""
    keeps_lengths: bool = False
    """Whether each row then gets its input's length back."""

    @classmethod
    def without_core(cls, base: Table, maps: tuple[Map, ...], keeps_lengths: bool) -> "View":
        nothing = ArrayTable(np.empty((0, maps[-1].dims if maps else base.shape[1])))
        return cls(base, maps, np.empty(0, np.int64), nothing, None, keeps_lengths)

    @property
    def shape(self) -> tuple[int, int]:
        return self.base.shape[0], self.maps[-1].dims if self.maps else self.base.shape[1]

    def read(self, start: int, stop: int) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            rows = self._computed(start, stop)
        if (bad := first_non_finite(rows)) is not None:
            raise DextroError(
                f"Row {start + bad + 1:,} of the result is NaN or infinite, so nothing was "
                "written. Check the steps' constants, and that the input's values are not huge."
            )
        return rows

    def _computed(self, start: int, stop: int) -> np.ndarray:
        rows = self.base.read(start, stop)
        first, last = self.core_between(start, stop)
        inside, core = self.core_rows[first:last] - start, self.core.read(first, last)
        if self.keeps_lengths and not self.maps:  # The other rows stay as they are, bit for bit.
            rows[inside] = core * lengths(rows[inside])
            return rows
        scale = lengths(rows) if self.keeps_lengths else None
        rows, _ = self.mapped(rows, start, self._folded)
        rows[inside] = core
        return rows if scale is None else np.multiply(rows, scale, out=rows)

    def take(self, rows: np.ndarray) -> np.ndarray:
        values = self.base.take(rows)
        out = self.of_sample(Sample(rows, normalize(values.copy())))
        if not self.keeps_lengths:
            return out
        moved = slice(None) if self.maps else np.isin(rows, self.core_rows)
        values[moved] = out[moved] * lengths(values[moved])
        return values

    def of_sample(self, sample: Sample) -> np.ndarray:
        """The sample's rows as they now are, without their input lengths."""
        out = apply_maps(sample.values.copy(), self.maps)
        inside = np.isin(sample.rows, self.core_rows)
        places = np.searchsorted(self.core_rows, sample.rows[inside])
        out[inside] = self.core.take(places)
        return out

    def core_between(self, start: int, stop: int) -> list[int]:
        return np.searchsorted(self.core_rows, [start, stop]).tolist()

    def mapped(
        self, rows: np.ndarray, start: int, folded: Folded | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The input's rows from `start` on, through the maps, as if none were in the core.

        `folded` is what `fold` gave. If it holds all the maps, the weights for the next map are
        returned too.
        """
        if folded is None:
            return apply_maps(normalize(rows), self.maps), None
        weights = np.ones((len(rows), 1), np.float32)
        if self.weights:
            weights = self.weights.read(start, start + len(rows))
        rest = self.maps[weights.shape[1] :]
        rows, weights = folded(rows, weights)
        return apply_maps(rows, rest), None if rest else weights

    def fold(self, any_axes: bool = False) -> Folded | None:
        """The first maps as one, as far as there are weights for them."""
        count = self.weights.dims if self.weights else 1
        affine = [one for one in self.maps[:count] if isinstance(one, Affine)]
        if len(affine) < count:
            return None
        return Folded.of(affine, any_axes and count == len(self.maps))

    @cached_property
    def _folded(self) -> Folded | None:
        return self.fold()


@dataclass(frozen=True)
class CoreTable(Table):
    tiles: Tiles

    @property
    def shape(self) -> tuple[int, int]:
        return self.tiles.shape

    @property
    def shared(self) -> bool:  # type: ignore[override]
        return isinstance(self.tiles, FileTiles)

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.tiles.rows(start, stop).copy()
