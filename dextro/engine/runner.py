"""The three shapes of Dask graph that dextro runs, and their execution on local threads."""

import operator
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from itertools import count, starmap
from typing import Any, ClassVar, Self, TypeVar

from dextro.engine.blas import one_blas_thread
from dextro.kernels.rows import ranges
from dextro.progress import Progress, silent

T = TypeVar("T")
Key = tuple[str, int]
_FAN_IN = 4


class TaskGraph:
    """Keys are new each time, so a scheduler never serves a result from data since changed."""

    def __init__(self) -> None:
        self.tasks: dict[Key, Any] = {}
        self.milestones: list[Key] = []
        """The tasks that progress counts."""
        self.run = uuid.uuid4().hex

    def add(self, name: str, function: Callable[..., Any], *args: Any) -> Any:
        """Add a task, and return a reference that other tasks can take as an argument."""
        from dask.task_spec import Task

        key = (f"dextro-{name}-{self.run}", len(self.tasks))
        self.tasks[key] = Task(key, _call, function, *args)
        return self.tasks[key].ref()

    def share(self, value: Any) -> Any:
        """Send a value to each worker once, however many tasks use it."""
        from dask.task_spec import DataNode

        key = (f"dextro-shared-{self.run}", len(self.tasks))
        self.tasks[key] = DataNode(key, value)
        return self.tasks[key].ref()

    def add_milestone(self, name: str, function: Callable[..., Any], *args: Any) -> Any:
        reference = self.add(name, function, *args)
        self.milestones.append(reference.key)
        return reference


def _call(function: Callable[..., T], *args: Any) -> T:
    with one_blas_thread():
        return function(*args)


def _sum(*parts: Any) -> Any:
    return reduce(operator.add, parts)


def _map_batch(function: Callable[..., T], items: Sequence[tuple[Any, ...]]) -> list[T]:
    return list(starmap(function, items))


def _sum_batch(function: Callable[..., T], items: Sequence[tuple[Any, ...]]) -> T:
    return reduce(operator.add, starmap(function, items))


def _after(function: Callable[..., T], item: tuple[Any, ...], _wait_for: object) -> T:
    return function(*item)


@dataclass(frozen=True)
class Runner:
    workers: int
    progress: Progress = silent
    remote: ClassVar[bool] = False

    def with_workers(self, workers: int) -> Self:
        return replace(self, workers=workers)

    @property
    def lookahead(self) -> int:
        """How many products of a chain may wait for their turn."""
        return self.workers + 1

    def batch_size(self, items: int) -> int:
        """How many of this many items go to one task."""
        return 1

    def overlapping(self) -> Self:
        """With one more thread, to keep the cores busy while a task waits on the disk."""
        return self.with_workers(self.workers + 1)

    def local(self) -> "Runner":
        return self

    def map(
        self, label: str, function: Callable[..., T], items: Sequence[tuple[Any, ...]]
    ) -> list[T]:
        """`function(*item)` for each item. An empty label reports no progress."""
        graph = TaskGraph()
        shared = graph.share(function)
        for start, stop in ranges(len(items), self.batch_size(len(items))):
            graph.add_milestone("map", _map_batch, shared, items[start:stop])
        batches = self.execute(label, graph, graph.milestones) if items else []
        return [result for batch in batches for result in batch]

    def sum(self, label: str, function: Callable[..., T], items: Sequence[tuple[Any, ...]]) -> T:
        """The results added in a fixed tree, so that rounding is the same on any scheduler."""
        graph = TaskGraph()
        shared = graph.share(function)
        # A batch is a whole node of the tree, or a single leaf, so it leaves the order alone.
        size = _FAN_IN if self.batch_size(len(items)) >= _FAN_IN else 1
        level = [
            graph.add_milestone("part", _sum_batch, shared, items[start:stop])
            for start, stop in ranges(len(items), size)
        ]
        while len(level) > 1:
            level = [graph.add("sum", _sum, *level[a:b]) for a, b in ranges(len(level), _FAN_IN)]
        return self.execute(label, graph, [level[0].key])[0]

    def chain(
        self,
        label: str,
        produce: Callable[..., Any],
        items: Sequence[tuple[Any, ...]],
        place: Callable[[Any, T], T],
        first: T,
    ) -> T:
        """Produce in parallel, and fold in order: `state = place(produce(*item), state)`."""
        graph, states = TaskGraph(), [first]
        shared = graph.share(produce)
        for index, item in enumerate(items):
            # Waiting on an earlier placement bounds how many products are held at once.
            wait_for = states[max(0, index - self.lookahead)]
            product = graph.add("produce", _after, shared, item, wait_for)
            states.append(graph.add_milestone("place", place, product, states[-1]))
        return self.execute(label, graph, graph.milestones[-1:])[0]

    def call(self, label: str, function: Callable[["Runner"], T]) -> T:
        """Run work that cannot be split, wherever the storage is near. It gets local threads."""
        return function(self)

    def stream(self, jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Results in order, of jobs that must be listed one at a time. Always on local threads."""
        pending: deque[Future[T]] = deque()
        with self._pool() as pool:
            for job in jobs:
                pending.append(pool.submit(job))
                if len(pending) > self.workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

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

    @contextmanager
    def _pool(self) -> Iterator[ThreadPoolExecutor]:
        pool = ThreadPoolExecutor(self.workers, "dextro")
        try:
            yield pool
        finally:
            # After an error too, no task may go on writing while its files are cleaned up.
            pool.shutdown(cancel_futures=True)
