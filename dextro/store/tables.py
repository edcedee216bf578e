"""Tables: float32 rows that can be read by range, wherever they are."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import ClassVar, NamedTuple

import numpy as np

from dextro.errors import DamagedStoreError
from dextro.files.checked import checksum
from dextro.files.location import Location
from dextro.kernels.rows import chunk_height


class Table(ABC):
    shared: ClassVar[bool] = False
    """Whether other machines can read the rows where they are."""

    def locations(self) -> list[Location]:
        """Where the rows are, if they are in storage."""
        return []

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @abstractmethod
    def read(self, start: int, stop: int) -> np.ndarray:
        """A new array, which the caller may change."""

    def take(self, rows: np.ndarray) -> np.ndarray:
        """The given rows, in any order, reading each chunk that holds one once."""
        out = np.empty((len(rows), self.shape[1]), np.float32)
        order = np.argsort(rows, kind="stable")
        chunks = rows[order] // chunk_height(self.shape[1])
        for group in np.split(order, np.flatnonzero(np.diff(chunks)) + 1) if len(rows) else ():
            first, last = int(rows[group[0]]), int(rows[group[-1]])
            out[group] = self.read(first, last + 1)[rows[group] - first]
        return out


@dataclass(frozen=True)
class ArrayTable(Table):
    array: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.array[start:stop].astype(np.float32, order="C")


class Segment(NamedTuple):
    """Plain float32 rows, one after another in a file."""

    location: Location
    offset: int
    height: int
    checksum: int | None = None
    """Of the rows, if they are in a file that someone else may change."""


@dataclass(frozen=True)
class SegmentTable(Table):
    segments: Sequence[Segment]
    dims: int

    def locations(self) -> list[Location]:
        return list(dict.fromkeys(segment.location for segment in self.segments))

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(segment.height for segment in self.segments)]

    @property
    def shape(self) -> tuple[int, int]:
        return self._starts[-1], self.dims

    def read(self, start: int, stop: int) -> np.ndarray:
        out = np.empty((stop - start, self.dims), np.float32)
        row = start
        while row < stop:
            index = bisect_right(self._starts, row) - 1
            segment, end = self.segments[index], min(stop, self._starts[index + 1])
            self._read_part(segment, out[row - start : end - start], row - self._starts[index])
            row = end
        return out

    def _read_part(self, segment: Segment, out: np.ndarray, first: int) -> None:
        if segment.checksum is None:
            read_exactly(segment.location, out, segment.offset + 4 * self.dims * first)
            return
        whole = out if len(out) == segment.height else np.empty((segment.height, self.dims), "f4")
        read_exactly(segment.location, whole, segment.offset)
        if checksum(whole.reshape(-1).view(np.uint8)) != segment.checksum:
            raise DamagedStoreError(
                f"{segment.location} changed while it was in use. Open it again."
            )
        if whole is not out:
            out[:] = whole[first : first + len(out)]


@dataclass(frozen=True)
class Selection(Table):
    """The first `count` rows of a table that remain when some are skipped."""

    table: Table
    count: int
    skipped: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    def locations(self) -> list[Location]:
        return self.table.locations()

    @property
    def shape(self) -> tuple[int, int]:
        return self.count, self.table.shape[1]

    def read(self, start: int, stop: int) -> np.ndarray:
        wanted = np.arange(start, stop)
        wanted += np.searchsorted(self.skipped - np.arange(len(self.skipped)), wanted, "right")
        if stop > start and wanted[-1] - wanted[0] == stop - start - 1:
            return self.table.read(int(wanted[0]), int(wanted[-1]) + 1)
        return self.table.take(wanted)


@dataclass(frozen=True)
class Picked(Table):
    """Some rows of a table."""

    table: Table
    rows: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.table.shape[1]

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.table.take(self.rows[start:stop])


@dataclass(frozen=True)
class Stacked(Table):
    """One table's rows, and then another's."""

    top: Table
    bottom: Table

    def locations(self) -> list[Location]:
        return self.top.locations() + self.bottom.locations()

    @property
    def shape(self) -> tuple[int, int]:
        return self.top.shape[0] + self.bottom.shape[0], self.top.shape[1]

    def read(self, start: int, stop: int) -> np.ndarray:
        seam = self.top.shape[0]
        if stop <= seam:
            return self.top.read(start, stop)
        below = self.bottom.read(max(start - seam, 0), stop - seam)
        return below if start >= seam else np.concatenate([self.top.read(start, seam), below])


def read_exactly(location: Location, out: np.ndarray, offset: int) -> None:
    if location.read_into(out.reshape(-1).view(np.uint8).data, offset) < out.nbytes:
        raise DamagedStoreError(f"{location} became shorter while it was in use.")
