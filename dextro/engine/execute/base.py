"""The one interface to threads and clusters, and the graphs that it runs: map, sum and chain."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import starmap
from typing import TYPE_CHECKING, Any, Self, TypeVar

from dextro.engine.execute.graph import Key, TaskGraph
from dextro.engine.plan.memory import Capacity
from dextro.files.location import Location
from dextro.kernels.rows import ranges
from dextro.progress import Progress, silent
from dextro.store.tables import Table

if TYPE_CHECKING:
    from dextro.engine.execute.threads import Threads

T = TypeVar("T")
Items = Sequence[tuple[Any, ...]]
Keep = Callable[[int, T], None]
_FAN_IN = 4


@dataclass(frozen=True)
class Executor(ABC):
    """Runs tasks. No caller asks which kind it has: what differs is a method here."""

    workers: int
    progress: Progress = silent

    def map(self, label: str, function: Callable[..., T], items: Items) -> list[T]:
        """`function(*item)` for each item. An empty label reports no progress."""
        graph = self.new_graph()
        shared = graph.share(function)
        for start, stop in ranges(len(items), self.batch_size(len(items))):
            graph.add_milestone("map", _map_batch, shared, items[start:stop], spread=True)
        batches = self.execute(label, graph, graph.milestones) if items else []
        return [result for batch in batches for result in batch]

    def sum(self, label: str, function: Callable[..., T], items: Items) -> T:
        """The results added in a fixed tree, so that rounding is the same on any scheduler."""
        graph = self.new_graph()
        shared = graph.share(function)
        # A task adds up either one item or a whole node of the tree, so batching keeps the order.
        size = _FAN_IN if self.batch_size(len(items)) >= _FAN_IN else 1
        level = [
            graph.add_milestone("part", _sum_batch, shared, items[start:stop], spread=True)
            for start, stop in ranges(len(items), size)
        ]
        while len(level) > 1:
            level = [graph.add("sum", _sum, *level[a:b]) for a, b in ranges(len(level), _FAN_IN)]
        return self.execute(label, graph, [level[0].key])[0]

    def chain(
        self,
        label: str,
        produce: Callable[..., Any],
        items: Items,
        place: Callable[[Any, T], T],
        first: T,
    ) -> T:
        """Produce in parallel, and fold in order: `state = place(produce(*item), state)`."""
        graph, states = self.new_graph(), [first]
        shared = graph.share(produce)
        for index, item in enumerate(items):
            # Waiting on an earlier placement bounds how many products are held at once.
            wait_for = states[max(0, index - self.lookahead)]
            product = graph.add("produce", _after, shared, item, wait_for)
            states.append(graph.add_milestone("place", place, product, states[-1]))
        return self.execute(label, graph, graph.milestones[-1:])[0]

    def new_graph(self) -> TaskGraph:
        return TaskGraph()

    def overlapping(self) -> Self:
        """With one more thread, to keep the CPUs busy while a task waits on the disk."""
        return self.with_workers(self.workers + 1)

    @abstractmethod
    def execute(self, label: str, graph: TaskGraph, keys: list[Key]) -> list[Any]:
        """The results of some of a graph's tasks. None is left running, even after an error."""

    @abstractmethod
    def call(self, label: str, function: Callable[["Threads"], T]) -> T:
        """Run work that cannot be split, on one machine that has a few threads for it."""

    @abstractmethod
    def collect(
        self, label: str, produce: Callable[[Any], T], items: dict[int, Any], keep: Keep[T]
    ) -> None:
        """`keep(key, produce(item))` for each item, in any order. `keep` runs in this process."""

    @abstractmethod
    def local(self) -> "Threads":
        """Threads of this process, for work on arrays that it holds."""

    @abstractmethod
    def with_workers(self, workers: int) -> Self:
        """With this many threads. A cluster keeps its own number, and counts them again."""

    @property
    @abstractmethod
    def capacity(self) -> Capacity: ...

    @property
    @abstractmethod
    def lookahead(self) -> int:
        """How many products of a chain may wait for their turn."""

    @abstractmethod
    def batch_size(self, items: int) -> int:
        """How many of this many items go to one task."""

    @abstractmethod
    def using_storage(self, folder: Location, inputs: Sequence[Location]) -> Self:
        """Raise unless tasks can write in the folder and read the inputs, now and later."""

    @abstractmethod
    def reachable(self, table: Table, folder: Location) -> Table:
        """The table, or a copy in the folder if tasks could not read it where it is."""

    @abstractmethod
    def pack(self, values: Sequence[T], folder: Location) -> list[Callable[[], T]]:
        """For each large argument, a small function that gives it to a task."""

    @abstractmethod
    def broadcast(self, value: T, folder: Location) -> Callable[[], T]:
        """As `pack`, for one large argument of all the tasks. Each process holds it once."""


def _sum(*parts: Any) -> Any:
    return reduce(operator.add, parts)


def _map_batch(function: Callable[..., T], items: Items) -> list[T]:
    return list(starmap(function, items))


def _sum_batch(function: Callable[..., T], items: Items) -> T:
    return reduce(operator.add, starmap(function, items))


def _after(function: Callable[..., T], item: tuple[Any, ...], _wait_for: object) -> T:
    return function(*item)
