"""Keep the rows that were last used, since reading one from a store costs a whole chunk."""

import threading

import numpy as np

from dextro.text.pooling import Rows


class CachedRows:
    """A table whose most recently used rows stay in memory, in at most `size` bytes."""

    def __init__(self, table: Rows, size: int) -> None:
        self._table, self._size, self.shape = table, size, table.shape
        count, dims = table.shape
        room = min(count, max(1, size // (4 * dims + 16)))
        self._kept = np.empty((room, dims), np.float32)
        self._rows = np.full(room, -1)  # The row in each slot.
        self._last_used, self._clock = np.zeros(room, np.int64), 0
        self._slots = np.full(count, -1, np.int32)  # The slot of each row.
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[Rows, int]]:
        return type(self), (self._table, self._size)

    def take(self, rows: np.ndarray) -> np.ndarray:
        with self._lock:
            slots = self._slots[rows]
            taken, self._clock = self._kept[slots], self._clock + 1
            self._last_used[slots[slots >= 0]] = self._clock
        if len(missing := np.flatnonzero(slots < 0)):
            taken[missing] = self._table.take(rows[missing])
            with self._lock:
                self._keep(rows, taken)
        return taken

    def _keep(self, rows: np.ndarray, values: np.ndarray) -> None:
        rows, places = np.unique(rows, return_index=True)
        new = np.flatnonzero(self._slots[rows] < 0)[: len(self._kept)]
        slots = np.argpartition(self._last_used, len(new) - 1)[: len(new)]
        dropped = self._rows[slots]
        self._slots[dropped[dropped >= 0]] = -1
        self._kept[slots], self._rows[slots] = values[places[new]], rows[new]
        self._slots[rows[new]], self._last_used[slots] = slots, self._clock
