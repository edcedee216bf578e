"""Find the cluster to run on, if there is one, and check that it runs this same code."""

import sys
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from dextro.build import build_id
from dextro.engine.execute.admission import Admission, wrong_build
from dextro.engine.execute.base import Executor
from dextro.engine.execute.cluster import Cluster
from dextro.engine.execute.settings import RunSettings
from dextro.engine.execute.threads import Threads, available_cpus
from dextro.errors import DextroError

_WORKER_WAIT_SECONDS = 300


@contextmanager
def connect(settings: RunSettings) -> Iterator[Executor]:
    """The given client or address, else the caller's client, else Dask's setting, else threads."""
    import dask.config

    progress = settings.progress
    client = settings.scheduler or _current_client() or dask.config.get("scheduler-address", None)
    if client is None or client == "threads":
        yield Threads(settings.workers or available_cpus(), progress)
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
        stack.enter_context(_naming_a_lost_cluster(client))
        admission = Admission(build_id())
        # An adaptive cluster starts a worker only for a task, and keeps it while that is wanted.
        demand = client.submit(int, key=f"dextro-start-{uuid.uuid4().hex}")
        stack.callback(demand.release)
        if not client.nthreads():
            progress("Waiting for a worker", 0, 0)
        try:
            client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise DextroError(f"No worker joined in {_WORKER_WAIT_SECONDS} s.") from None
        _check_builds(client, admission)
        yield Cluster(1, progress, client, admission=admission).with_workers(1)


@contextmanager
def _naming_a_lost_cluster(client: Any) -> Iterator[None]:
    """Each of the client's calls has its own way to fail once the scheduler is gone."""
    import asyncio

    from distributed.comm import CommClosedError

    try:
        yield
    except (Exception, asyncio.CancelledError) as error:
        lost = isinstance(error, CommClosedError | CancelledError | asyncio.CancelledError)
        if isinstance(error, DextroError) or not (lost or client.status != "running"):
            raise
        raise DextroError(
            f"The cluster was lost ({type(error).__name__}). Run the job again to resume."
        ) from None


def _check_builds(client: Any, admission: Admission) -> None:
    def build_there() -> str:  # Nested, so that it is sent whole and runs where dextro is absent.
        import importlib

        try:
            return "dextro " + importlib.import_module("dextro.build").build_id()
        except ImportError as error:
            return f"no working dextro ({error})"

    builds = {f"The worker at {name}": build for name, build in client.run(build_there).items()}
    builds["The scheduler"] = client.run_on_scheduler(build_there)
    for name, build in builds.items():
        if build != f"dextro {build_id()}":
            raise wrong_build(name, build, admission)


def _current_client() -> Any:
    if "distributed" in sys.modules:  # Otherwise there is none, and the import is slow.
        with suppress(ValueError):
            return sys.modules["distributed"].Client.current()
    return None
