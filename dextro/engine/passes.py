"""Passes over all the rows: one Dask task for every few chunks."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import starmap
from operator import add

import numpy as np

from dextro.engine.execute.base import Executor
from dextro.kernels.moments import Moments
from dextro.kernels.nearest import Nearest, Queries, improve
from dextro.kernels.rows import chunk_height, normalize, ranges
from dextro.store.reading import Store
from dextro.store.tables import Table
from dextro.store.writing import StoreWriter

_QUERIES_PER_PASS = 4096


def task_spans(table: Table, tasks: int = 48) -> list[tuple[int, int]]:
    """Runs of 4 to 16 chunks, for about the given number of tasks."""
    height = chunk_height(table.shape[1])
    return ranges(table.shape[0], height * min(max(table.shape[0] // (height * tasks), 4), 16))


def chunks_of(table: Table, start: int, stop: int) -> list[tuple[int, int]]:
    return [(start + a, start + b) for a, b in ranges(stop - start, chunk_height(table.shape[1]))]


@dataclass(frozen=True)
class Tally:
    """What the tasks of a pass found, in row order."""

    moments: Moments | None = None
    checksums: tuple[int, ...] = ()

    def __add__(self, other: "Tally") -> "Tally":
        moments = self.moments and other.moments and self.moments + other.moments
        return Tally(moments, self.checksums + other.checksums)


def scan(
    label: str, table: Table, executor: Executor, writer: StoreWriter | None, moments: bool
) -> Tally:
    """Write the rows to a store, take their moments at unit length, or both."""
    return executor.sum(label, partial(_scan, table, writer, moments), task_spans(table))


def _scan(table: Table, writer: StoreWriter | None, moments: bool, start: int, stop: int) -> Tally:
    def one(first: int, last: int) -> Tally:
        rows = table.read(first, last)
        checksums = (writer.write_chunk(first, rows),) if writer else ()
        return Tally(Moments.of(normalize(rows), consume=True) if moments else None, checksums)

    tally = reduce(add, starmap(one, chunks_of(table, start, stop)))
    if writer:  # Waiting last lets the disk write one chunk while the next is computed.
        for first, _ in chunks_of(table, start, stop):
            writer.sync_chunk(first, table.shape[1])
    return tally


def nearest(label: str, table: Table, queries: Queries, executor: Executor) -> Nearest:
    """Each query's exact nearest rows, by cosine."""
    batches, found = ranges(len(queries.vectors), _QUERIES_PER_PASS), []
    # Tasks are long, as the best rows so far let a task skip work. Each worker still gets a few.
    spans = task_spans(table, 4 * executor.workers)
    for done, (start, stop) in enumerate(batches, 1):
        batch = replace(
            queries, vectors=queries.vectors[start:stop], own_rows=queries.own_rows[start:stop]
        )
        task = partial(_nearest, table, batch)
        found.append(executor.sum(label if len(batches) == 1 else "", task, spans))
        if len(batches) > 1:
            executor.progress(label, done, len(batches))
    found = found or [Nearest.none(0, queries.k)]
    return Nearest(np.vstack([one.scores for one in found]), np.vstack([one.rows for one in found]))


def _nearest(table: Table, queries: Queries, start: int, stop: int) -> Nearest:
    best = Nearest.none(len(queries.vectors), queries.k)
    for first, last in chunks_of(table, start, stop):
        improve(best, queries, normalize(table.read(first, last)), first)
    return best


def faults(store: Store, executor: Executor) -> list[str]:
    """Everything in a store that is missing, cut or corrupt."""
    spans = task_spans(store)
    return store.file_faults() + executor.sum("Verifying", store.chunk_faults, spans)
