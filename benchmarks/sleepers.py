"""A Dask cluster on loopback whose workers sleep in place of a pass's reading and computing.

Many of them fit on a few CPUs. The graphs, the messages and the sizes of the results are real.
"""

import asyncio
import gc
import logging
import multiprocessing
import time
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import dask.config
import numpy as np
import psutil
from distributed import Client, Scheduler, Worker

from benchmarks.harness import free_port
from dextro.build import build_id
from dextro.engine import passes
from dextro.engine.execute.blas import one_blas_thread
from dextro.engine.fit import measure
from dextro.kernels.moments import Moments
from dextro.store.tables import Segment

_LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
# What an idle worker does would take a few percent of a CPU of its own. Here they share one.
_IDLE = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
}


class Rates(NamedTuple):
    """The seconds that one CPU takes for a row."""

    writing: float
    measuring: float


def sleeping_scan(rate, table, writer, _moments, start, stop):
    time.sleep(rate * (stop - start))
    (writer.root / "vectors").path.mkdir(parents=True, exist_ok=True)
    return passes.Tally(None, (0,) * len(passes.chunks_of(table, start, stop)))


def sleeping_measure(rate, view, _folded, folder, start, stop):
    time.sleep(rate * (stop - start))
    count, dims, weights = stop - start, view.shape[1], folder / str(start)
    weights.write([])
    moments = Moments(count, np.full(dims, 1e-3), np.eye(dims) * (count / dims))
    return measure._Measured(moments, (Segment(weights, 0, count),))


def serve(node, *arguments, **options):
    async def until_closed():
        async with node(*arguments, **_LOOPBACK, **options) as server:
            await server.finished()

    logging.disable(logging.WARNING)
    with dask.config.set(_IDLE):
        asyncio.run(until_closed())


def work(address, rates):
    """Tasks name their functions, so a worker runs whatever it has under those names."""
    passes._scan = partial(sleeping_scan, rates.writing)
    measure._outer_moments = partial(sleeping_measure, rates.measuring)
    gc.freeze()  # Or each worker's collector would go through all that was imported, and copy it.
    with one_blas_thread():  # These two are slow only once in a process.
        build_id()
    serve(Worker, address, nthreads=1, memory_limit=0)


class SleepingCluster(ExitStack):
    """It starts with no workers. Leaving it ends its processes."""

    def __init__(self, rates):
        super().__init__()
        self._rates, self._context = rates, multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload([__name__, "dextro.api"])  # Imported once for all.
        self.workers = []

    def __enter__(self):
        port = free_port()
        self._address = f"tcp://127.0.0.1:{port}"
        self.scheduler = self._start(serve, Scheduler, port=port)
        self.client = self.enter_context(Client(self._address, set_as_default=False, timeout=60))
        return self

    def grow(self, workers):
        while len(self.workers) < workers:
            self.workers.append(self._start(work, self._address, self._rates))
        self.client.wait_for_workers(workers, timeout=120)

    def cpu_seconds(self):
        """The scheduler's so far, and all the workers'."""
        spent = [sum(one.cpu_times()[:2]) for one in (self.scheduler, *self.workers)]
        return np.array([spent[0], sum(spent[1:])])

    def _start(self, function, *arguments, **options):
        process = self._context.Process(None, function, None, arguments, options, daemon=True)
        process.start()
        self.callback(process.kill)
        return psutil.Process(process.pid)
