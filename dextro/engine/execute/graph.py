"""A Dask graph, built a task at a time."""

import threading
import uuid
from collections.abc import Callable
from typing import Any, TypeVar

from dextro.engine.execute.blas import one_blas_thread
from dextro.errors import DextroError

T = TypeVar("T")
Key = tuple[str, int]

# For `stop`: the graph of each task that is running in this process, and the stopped graphs.
_changed = threading.Condition()
_running: list[str] = []
_stopped: set[str] = set()
_this_thread = threading.local()


class TaskGraph:
    """Keys are new each time, so a scheduler never serves a result from data since changed."""

    def __init__(self, admit: Callable[[], None] | None = None) -> None:
        """`admit` runs before each task, and raises where the task must not run."""
        self._admit = admit
        self.tasks: dict[Key, Any] = {}
        self.milestones: list[Key] = []
        """The tasks that progress counts."""
        self.name = uuid.uuid4().hex

    def add(self, kind: str, function: Callable[..., Any], *args: Any, spread: bool = False) -> Any:
        """Add a task, and return a reference that other tasks can take as an argument.

        With `spread`, it goes to any idle worker. Otherwise a scheduler prefers the worker that
        holds its arguments, and may queue there all the tasks that share one.
        """
        from dask.task_spec import Task

        key = (f"dextro-{kind}-{self.name}", len(self.tasks))
        given = self.name, self._admit, function, *args
        self.tasks[key] = Task(key, _run_task, *given, _data_producer=spread)
        return self.tasks[key].ref()

    def share(self, value: Any) -> Any:
        """Send a value to each worker once, however many tasks use it."""
        from dask.task_spec import DataNode

        key = (f"dextro-shared-{self.name}", len(self.tasks))
        self.tasks[key] = DataNode(key, value)
        return self.tasks[key].ref()

    def add_milestone(
        self, kind: str, function: Callable[..., Any], *args: Any, spread: bool = False
    ) -> Any:
        reference = self.add(kind, function, *args, spread=spread)
        self.milestones.append(reference.key)
        return reference


def _run_task(
    graph: str, admit: Callable[[], None] | None, function: Callable[..., T], *args: Any
) -> T:
    if admit:
        admit()
    _this_thread.graph = graph
    with _changed:
        raise_if_stopped()
        _running.append(graph)
    try:
        with one_blas_thread():
            return function(*args)
    finally:
        with _changed:
            _running.remove(graph)
            _changed.notify_all()


def raise_if_stopped() -> None:
    """A long task calls this now and then, so that `stop` need not wait for its end."""
    if getattr(_this_thread, "graph", None) in _stopped:
        raise DextroError("The job was stopped.")


def stop(graph: str) -> None:
    """Start no more of a graph's tasks in this process, and wait for those that are running.

    Dask can cancel a task that is running, but it cannot interrupt one.
    """
    with _changed:
        _stopped.add(graph)
        _changed.wait_for(lambda: graph not in _running)
