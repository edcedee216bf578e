"""Tasks on threads of this process, which can see all that it holds."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, Self, TypeVar

from dextro.engine.execute.base import Executor, Keep
from dextro.engine.execute.graph import Key, TaskGraph, raise_if_stopped
from dextro.engine.plan.memory import Capacity
from dextro.files.location import Location
from dextro.store.tables import Table

T = TypeVar("T")


def available_cpus() -> int:
    from dask.system import CPU_COUNT  # Honours affinity and container quotas.

    return CPU_COUNT or 1


@dataclass(frozen=True)
class Threads(Executor):
    def execute(self, label: str, graph: TaskGraph, keys: list[Key]) -> list[Any]:
        from dask.threaded import get

        milestones, done = set(graph.milestones if label else ()), count(1)

        def finished(key: Key, *_: object) -> None:
            if key in milestones:
                self.progress(label, next(done), len(milestones))

        if label:
            self.progress(label, 0, len(milestones))
        with self._pool() as pool:
            callbacks = [(None, None, None, finished, None)]
            return list(get(graph.tasks, keys, pool=pool, callbacks=callbacks, chunksize=1))

    def stream(self, jobs: Iterable[Callable[[], T]]) -> Generator[T, None, None]:
        """Results in order, of jobs that must be listed one at a time."""
        pending: deque[Future[T]] = deque()
        with self._pool() as pool:
            for job in jobs:
                raise_if_stopped()
                pending.append(pool.submit(job))
                if len(pending) > self.workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def call(self, label: str, function: Callable[["Threads"], T]) -> T:
        return function(self)

    def collect(
        self, label: str, produce: Callable[[Any], T], items: dict[int, Any], keep: Keep[T]
    ) -> None:
        self.map(label, lambda key, item: keep(key, produce(item)), list(items.items()))

    def local(self) -> "Threads":
        return self

    def with_workers(self, workers: int) -> Self:
        return replace(self, workers=workers)

    @property
    def capacity(self) -> Capacity:
        return Capacity(self.workers)

    @property
    def lookahead(self) -> int:
        return self.workers + 1

    def batch_size(self, items: int) -> int:
        return 1

    def using_storage(self, folder: Location, inputs: Sequence[Location]) -> Self:
        return self

    def reachable(self, table: Table, folder: Location) -> Table:
        return table

    def pack(self, values: Sequence[T], folder: Location) -> list[Callable[[], T]]:
        return [partial(_same, value) for value in values]

    def broadcast(self, value: T, folder: Location) -> Callable[[], T]:
        return partial(_same, value)

    @contextmanager
    def _pool(self) -> Iterator[ThreadPoolExecutor]:
        pool = ThreadPoolExecutor(self.workers, "dextro")
        try:
            yield pool
        finally:
            # After an error too, no task may go on writing while its files are cleaned up.
            pool.shutdown(cancel_futures=True)


def _same(value: T) -> T:
    return value
