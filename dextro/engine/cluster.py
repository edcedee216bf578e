"""The same graphs on a `distributed` cluster, after checking that it can do the job."""

import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import xxhash

from dextro.engine.budget import available_cores
from dextro.engine.runner import Key, Runner, TaskGraph
from dextro.errors import DextroError, InputError
from dextro.files.location import Location
from dextro.progress import Progress
from dextro.version import __version__

T = TypeVar("T")
_WORKER_WAIT_SECONDS = 300
_DRAIN_SECONDS = 3
_TASKS_PER_WORKER = 6
_LARGEST_BATCH = 8


@cache
def build_id() -> str:
    """Tells apart two checkouts that carry the same version number."""
    state = xxhash.xxh3_64()
    for path in sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix):
        state.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"{__version__} ({state.hexdigest()[:8]})"


@dataclass(frozen=True)
class ClusterRunner(Runner):
    """`workers` counts all the cluster's threads."""

    client: Any = None
    threads_per_process: int = 1
    remote = True

    def with_workers(self, workers: int) -> "ClusterRunner":
        return self

    @property
    def lookahead(self) -> int:
        return 6 * self.workers  # A placement may have to queue behind its worker's next product.

    def batch_size(self, items: int) -> int:
        """A task costs a scheduler milliseconds, which is as long as one block's work."""
        return min(max(items // (_TASKS_PER_WORKER * self.workers), 1), _LARGEST_BATCH)

    def local(self) -> Runner:
        return Runner(min(available_cores(), 2), self.progress)

    def call(self, label: str, function: Callable[[Runner], T]) -> T:
        return self.map(label, function, [(Runner(2),)])[0]

    def execute(self, label: str, graph: TaskGraph, keys: list[Key]) -> list[Any]:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker, as_completed
        from distributed.comm import CommClosedError

        # A future for a milestone itself would keep its result in a worker's memory.
        counted = graph.milestones if label else []
        ticks = [graph.add("tick", _nothing, graph.tasks[key].ref()).key for key in counted]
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
        except KilledWorker:
            raise DextroError(
                "Workers kept dying on one task. Check that each has the memory given by --memory."
            ) from None
        except (CancelledError, CommClosedError) as error:
            raise DextroError(f"The cluster was lost ({error}). Run again to resume.") from None
        except BaseException:
            self._stop(results + list(pending.futures), graph.run)
            raise

    def _stop(self, futures: list[Any], run: str) -> None:
        """Cancel, and let running tasks end, so that none writes while files are cleaned up."""
        with suppress(Exception):
            self.client.cancel(futures)
            self.client.run(_drain, run, callback_timeout=2 * _DRAIN_SECONDS)

    def check_storage(self, scratch: Location, others: Sequence[Location]) -> None:
        """Workers must see what the driver writes, write there too, and see the inputs."""
        token = uuid.uuid4().hex.encode()
        (scratch / "driver").write([token])
        look = partial(_look, scratch, token, others)
        for worker, problem in self.client.run(look).items():
            if problem:
                raise InputError(
                    f"The worker at {worker} {problem}. Workers read and write the files "
                    "themselves: use a folder that all machines mount at one path, or an s3:// "
                    "URL with credentials in each worker's environment."
                )
        scratch.remove()


def _nothing(_: object) -> None:
    return


async def _drain(run: str, dask_worker: Any) -> None:
    import asyncio

    for _ in range(20 * _DRAIN_SECONDS):
        await asyncio.sleep(0.05)
        if not any(run in str(task.key) for task in dask_worker.state.executing):
            return


def _look(scratch: Location, token: bytes, others: Sequence[Location]) -> str | None:
    doing = f"see {scratch}"
    try:
        if (scratch / "driver").read() != token:
            return f"cannot {doing}"
        doing = f"write in {scratch}"
        (scratch / uuid.uuid4().hex).write([token])
        for location in others:
            doing = f"see {location}"
            if not location.exists():
                return f"cannot {doing}"
    except Exception as error:  # Each storage library has errors of its own.
        return f"cannot {doing} ({type(error).__name__})"
    return None


def _check_builds(client: Any) -> None:
    def build_there() -> str:  # Nested, so that it is sent whole and runs where dextro is absent.
        import importlib

        try:
            return "dextro " + importlib.import_module("dextro.engine.cluster").build_id()
        except ImportError as error:
            return f"no working dextro ({error})"

    builds = {f"The worker at {name}": build for name, build in client.run(build_there).items()}
    builds["The scheduler"] = client.run_on_scheduler(build_there)
    for name, build in builds.items():
        if build != f"dextro {build_id()}":
            raise InputError(
                f"{name} has {build}, but this is dextro {build_id()}. Install the same one there."
            )


def _current_client() -> Any:
    if "distributed" in sys.modules:  # Otherwise there is none, and the import is slow.
        with suppress(ValueError):
            return sys.modules["distributed"].Client.current()
    return None


@contextmanager
def connect(scheduler: Any, workers: int | None, progress: Progress) -> Iterator[Runner]:
    """The given client or address, else the caller's client, else Dask's setting, else threads."""
    import dask.config

    client = scheduler or _current_client() or dask.config.get("scheduler-address", None)
    if client is None or client == "threads":
        yield Runner(workers or available_cores(), progress)
        return
    from distributed import Client

    with ExitStack() as stack:
        if isinstance(client, str):
            try:
                client = Client(client, set_as_default=False)
            except (OSError, ValueError, RuntimeError, TypeError) as error:
                raise DextroError(
                    f"No Dask scheduler could be reached at {client}: {error}"
                ) from None
            stack.callback(client.close)
        if not client.nthreads():
            progress("Waiting for a worker", 0, 0)
        try:
            client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise DextroError(f"No worker joined in {_WORKER_WAIT_SECONDS} s.") from None
        _check_builds(client)
        threads = list(client.nthreads().values())
        yield ClusterRunner(sum(threads), progress, client, max(threads))
