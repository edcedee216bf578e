"""A fixed sample of the input's rows, small enough to keep in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from dextro.engine.execute.base import Executor
from dextro.kernels.rows import chunk_height, lengths, normalize, ranges
from dextro.store.tables import Table

SAMPLE_ROWS = 8192
_CHUNKS_READ = 32


@dataclass(frozen=True)
class Sample:
    rows: np.ndarray
    """Row numbers, ascending."""
    values: np.ndarray
    """The input's rows, at unit length."""

    @classmethod
    def of(cls, table: Table, rows: np.ndarray, executor: Executor) -> "Sample":
        """The given rows, which must be ascending."""
        return cls(rows, by_chunk(partial(unit_rows, table), table, rows, executor))

    def where(self, keep: np.ndarray) -> "Sample":
        return Sample(self.rows[keep], self.values[keep])

    def __or__(self, other: "Sample") -> "Sample":
        rows, first = np.unique(np.concatenate([self.rows, other.rows]), return_index=True)
        return Sample(rows, np.concatenate([self.values, other.values])[first])


def readable_rows(shape: tuple[int, int]) -> np.ndarray:
    """The rows of a few evenly spaced chunks. Reading any of them is far less than a pass."""
    chunks = ranges(shape[0], chunk_height(shape[1]))
    chosen = np.unique(np.linspace(0, len(chunks) - 1, _CHUNKS_READ).round().astype(int))
    return np.concatenate([np.arange(*chunks[index]) for index in chosen])


def spread_rows(shape: tuple[int, int], size: int = SAMPLE_ROWS) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(readable_rows(shape))[:size])


def by_chunk(
    read: Callable[[np.ndarray], np.ndarray], table: Table, rows: np.ndarray, executor: Executor
) -> np.ndarray:
    """`read(rows)` for ascending rows of a table, done by the workers, a task a chunk."""
    breaks = np.flatnonzero(np.diff(rows // chunk_height(table.shape[1]))) + 1
    return np.concatenate(executor.map("", read, [(group,) for group in np.split(rows, breaks)]))


def lengths_of(table: Table, rows: np.ndarray, executor: Executor) -> np.ndarray:
    return by_chunk(partial(_lengths, table), table, rows, executor)


def _lengths(table: Table, rows: np.ndarray) -> np.ndarray:
    return lengths(table.take(rows))[:, 0].astype(np.float64)


def unit_rows(table: Table, rows: np.ndarray) -> np.ndarray:
    return normalize(table.take(rows))
