"""Tasks on a `distributed` cluster. Its workers get data through storage, not the scheduler."""

import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from dextro.build import build_id
from dextro.engine.execute.admission import Admission, storage_problem, unshared_storage
from dextro.engine.execute.base import Executor, Keep
from dextro.engine.execute.graph import Key, TaskGraph, stop
from dextro.engine.execute.packing import copy_table, pack, pack_once
from dextro.engine.execute.threads import Threads, available_cpus
from dextro.engine.plan.memory import Capacity
from dextro.errors import DextroError
from dextro.files.location import Location
from dextro.store.tables import Table

T = TypeVar("T")
_DRAIN_SECONDS = 600
_TASKS_PER_WORKER = 4
_MOST_TICKS = 32
_LARGEST_BATCH = 8


@dataclass(frozen=True)
class Cluster(Executor):
    """`workers` counts all the cluster's threads. They are counted again at every stage."""

    client: Any = None
    threads_per_process: int = 1
    admission: Admission | None = None

    def with_workers(self, workers: int) -> "Cluster":
        threads = list(self.client.nthreads().values()) or [self.threads_per_process]
        return replace(self, workers=sum(threads), threads_per_process=max(threads))

    @property
    def capacity(self) -> Capacity:
        # A core that is most of the matrix stays with the workers, even if the driver has room.
        return Capacity(self.threads_per_process, fixed=True, largest_core_in_memory=0.5)

    @property
    def lookahead(self) -> int:
        return 6 * self.workers  # A placement may have to queue behind its worker's next product.

    def batch_size(self, items: int) -> int:
        """As many as leave each worker a few tasks, since every task costs the scheduler time."""
        return min(max(items // (_TASKS_PER_WORKER * self.workers), 1), _LARGEST_BATCH)

    def local(self) -> Threads:
        return Threads(min(available_cpus(), 2), self.progress)

    def call(self, label: str, function: Callable[[Threads], T]) -> T:
        return self.map(label, function, [(Threads(2),)])[0]

    def collect(
        self, label: str, produce: Callable[[Any], T], items: dict[int, Any], keep: Keep[T]
    ) -> None:
        results = self.map(label, produce, [(item,) for item in items.values()])
        for key in items:
            keep(key, results.pop(0))  # Popped, so that each is freed once it has been kept.

    def reachable(self, table: Table, folder: Location) -> Table:
        return table if table.shared else copy_table(table, folder)

    def pack(self, values: Sequence[T], folder: Location) -> list[Callable[[], T]]:
        return [pack(value, folder / str(index)) for index, value in enumerate(values)]

    def broadcast(self, value: T, folder: Location) -> Callable[[], T]:
        return pack_once(value, folder)

    def execute(self, label: str, graph: TaskGraph, keys: list[Key]) -> list[Any]:
        from distributed import KilledWorker, as_completed

        ticks = _add_ticks(graph) if label else []
        futures = self.client.get(graph.tasks, keys + ticks, sync=False)
        results = futures[: len(keys)]
        pending = as_completed(futures[len(keys) :], loop=self.client.loop)
        del futures
        try:
            for done, tick in enumerate(pending, 1):
                if tick.status != "finished":
                    tick.result()
                tick.release()
                self.progress(label, done, len(ticks))
            return self.client.gather(results)
        except BaseException as error:
            self._stop(results + list(pending.futures), graph.name)
            if isinstance(error, KilledWorker):
                raise DextroError(
                    "Workers kept dying on one task. Check that each has the memory given by "
                    "--memory."
                ) from None
            raise

    def _stop(self, futures: list[Any], graph: str) -> None:
        """Cancel, and wait for running tasks, so that none writes once the lock is gone."""
        with suppress(Exception):  # A lost scheduler starts no more tasks.
            if self.client.status == "running":
                self.client.cancel(futures)
                self.client.run(_drain, graph, on_error="ignore", callback_timeout=_DRAIN_SECONDS)

    def new_graph(self) -> TaskGraph:
        return TaskGraph(self.admission)

    def using_storage(self, folder: Location, inputs: Sequence[Location]) -> "Cluster":
        marker = folder / uuid.uuid4().hex
        marker.write([b"driver"])
        admission = Admission(build_id(), marker, tuple(inputs))
        for worker, problem in self.client.run(storage_problem, admission).items():
            if problem:
                raise unshared_storage(worker, problem)
        return replace(self, admission=admission)


def _add_ticks(graph: TaskGraph) -> list[Key]:
    """Empty tasks that follow some of the milestones, the last included, to show progress.

    A future for a milestone itself would keep its result in a worker's memory. Each tick costs the
    scheduler as much as a real task, so there are few.
    """
    stride = len(graph.milestones) // _MOST_TICKS + 1
    chosen = graph.milestones[::-stride][::-1]
    return [graph.add("tick", _nothing, graph.tasks[key].ref()).key for key in chosen]


def _nothing(_: object) -> None:
    return


async def _drain(graph: str) -> None:
    import asyncio

    await asyncio.to_thread(stop, graph)
