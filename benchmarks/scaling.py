"""What limits a fit on many workers: the driver's serial work, and the scheduler's cost a task.

    python -m benchmarks.scaling STORE LEXICON [--workers 2 8 32 64] [--rows-each 400000]

It times the passes of a real fit of STORE on one CPU. Then it runs `extro`, and 8 rounds of
`retro:1,extro`, on workers that sleep for as long. The input grows with the workers: it has STORE's
words and made-up ones, and links to STORE's chunks. Last it fits the cost model, and predicts.

Sleeping workers still handle messages, on CPUs that they share. That slows the passes as it would
not on a real cluster, so the model takes from them only the scheduler's CPU time.
"""

import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import polars as pl
from scipy.optimize import nnls

import dextro
from benchmarks.harness import heading, parser_of, row
from benchmarks.sleepers import Rates, SleepingCluster
from dextro import vocabulary
from dextro.engine import passes, sizing
from dextro.engine.execute.base import Executor
from dextro.engine.execute.cluster import Cluster
from dextro.engine.fit import measure
from dextro.files.paths import locate
from dextro.store import layout
from dextro.store.writing import StoreWriter

JOBS = {"`extro`": ("extro", 1), "`retro:1,extro` x 8": ("retro:1,extro", 8)}
PREDICTED_ROWS = 100_000_000
_TIMED_ROUNDS = 3


@dataclass
class Run:
    rows: int
    rounds: int
    workers: int
    tasks: int = 0
    """Of the passes."""
    seconds: float = 0
    in_passes: float = 0
    cpu_seconds: np.ndarray = field(default_factory=lambda: np.zeros(2))
    """The scheduler's and the workers', during the passes."""

    def parallel(self, rates):
        return self.rows * (rates.writing + (self.rounds - 1) * rates.measuring) / self.workers

    @property
    def serial(self):
        return self.seconds - self.in_passes

    @property
    def serial_terms(self):
        return [1, self.rounds, self.rows / 1e6]


@contextmanager
def timing(module, name):
    """Yields a list, which gets the seconds of each call of a module's function."""
    function, seconds = getattr(module, name), []

    def timed(*arguments):
        started = time.perf_counter()
        result = function(*arguments)
        seconds.append(time.perf_counter() - started)
        return result

    with patch.object(module, name, timed):
        yield seconds


def real_rates(vectors, lexicon, output):
    with timing(passes, "_scan") as writing, timing(measure, "_outer_moments") as measuring:
        options = {"output": output, "workers": 1, "scheduler": "threads"}
        with patch.object(Executor, "overlapping", lambda self: self):  # No second thread.
            dextro.fit(vectors, lexicon, "extro", rounds=_TIMED_ROUNDS, **options)
    return Rates(sum(writing) / len(vectors), sum(measuring) / len(vectors) / (_TIMED_ROUNDS - 1))


def stretched(vectors, rows, target):
    """A whole store of many rows that takes no room: its chunks are links to those of another."""
    contents, store = vectors.contents, vectors.contents.table
    manifest, writer = store.manifest, StoreWriter.begin(locate(target), locate(target))
    copied = np.arange(-(-rows // manifest.height)) % max(len(vectors) // manifest.height, 1)
    for index, original in enumerate(copied):
        link = target / layout.chunk_key(index, writer.separator)
        link.parent.mkdir(parents=True)
        link.symlink_to((store.root / layout.chunk_key(original, manifest.separator)).path)
    made_up = "pad" + pl.int_range(max(rows - len(vectors), 0), eager=True).cast(pl.String) + "x"
    larger = replace(
        contents,
        words=pl.concat([contents.words, made_up])[:rows],
        table=SimpleNamespace(shape=(rows, vectors.shape[1])),
        moments=contents.moments.times(max(rows / len(vectors), 1)),
    )
    checksums = [manifest.checksums[index] for index in copied]
    writer.publish(larger, vocabulary.to_parquet(larger.words), checksums, {}, {})
    return target


def measured(run, job, cluster):
    execute = Cluster.execute

    def counting(self, label, graph, keys):
        started, before = time.perf_counter(), cluster.cpu_seconds()
        results = execute(self, label, graph, keys)
        if label.startswith(("Pass", "Writing")):
            run.cpu_seconds += cluster.cpu_seconds() - before
            run.in_passes += time.perf_counter() - started
            run.tasks += len(graph.tasks)
        return results

    # No rows are written, so the disk need not have room for them.
    with patch.object(Cluster, "execute", counting), patch.object(sizing, "check_disk"):
        started = time.perf_counter()
        job()
        run.seconds = time.perf_counter() - started
    return run


def runs_on_sleepers(args, vectors, rates, work):
    columns = "Time", "Between passes", "In passes", "Asleep", "Scheduler's CPU", "Workers' CPU"
    heading("On workers that sleep", "Workers", "Words", "Job", "Tasks", *columns)
    with SleepingCluster(rates) as cluster:
        for workers in sorted(args.workers):
            cluster.grow(workers)
            rows = workers * args.rows_each
            source = stretched(vectors, rows, work / f"{workers}.zarr")
            for name, (steps, rounds) in JOBS.items():
                options = {"rounds": rounds, "output": work / f"{workers}-{rounds}.zarr"}
                options |= {"scheduler": cluster.client, "memory": "8GiB"}
                job = partial(dextro.fit, source, args.lexicon, steps, **options)
                run = measured(Run(rows, rounds, workers), job, cluster)
                times = run.seconds, run.serial, run.in_passes, run.parallel(rates)
                cells = map(in_seconds, (*times, *run.cpu_seconds))
                row(workers, f"{rows / 1e6:.1f}M", name, f"{run.tasks:,}", *cells)
                yield name, run


@dataclass
class Model:
    rates: Rates
    task: float
    serial: np.ndarray
    """Seconds for each of `Run.serial_terms`."""

    @classmethod
    def fitted(cls, rates, runs):
        task = sum(run.cpu_seconds[0] for run in runs) / sum(run.tasks for run in runs)
        serial, _ = nnls([run.serial_terms for run in runs], [run.serial for run in runs])
        return cls(rates, task, serial)

    def parts(self, run):
        return run.parallel(self.rates), self.task * run.tasks, self.serial @ run.serial_terms


def tasks_in_a_pass(rows, dims, workers):
    spans = passes.task_spans(SimpleNamespace(shape=(rows, dims)))
    with patch.object(Cluster, "execute", lambda _, __, graph, ___: [len(graph.tasks)]):
        return Cluster(workers).sum("", print, spans)


def in_seconds(seconds):
    return f"{seconds:,.1f} s"


def report(model, runs, dims):
    heading(f"The constants, for {dims} dimensions", "W", "M", "t", "a", "b", "w")
    job, round_, million = model.serial
    rates = (f"{1e6 * rate:.1f} \xb5s" for rate in model.rates)
    serial = f"{job:.1f} s", f"{round_:.2f} s", f"{million:.2f} \xb5s"
    row(*rates, f"{1e3 * model.task:.1f} ms", *serial)
    heading("The model beside the runs", "Workers", "Job", "Measured", "Model")
    for name, run in runs:
        row(run.workers, name, in_seconds(run.seconds), in_seconds(sum(model.parts(run))))
    columns = "Job", "Workers", "Passes", "Scheduler", "Driver", "In all", "Speed-up over 2"
    heading(f"Predicted for {PREDICTED_ROWS / 1e6:.0f}M words", *columns)
    for name, (_, rounds) in JOBS.items():
        totals = []
        for workers in (2, 16, 64):
            tasks = rounds * tasks_in_a_pass(PREDICTED_ROWS, dims, workers)
            parts = model.parts(Run(PREDICTED_ROWS, rounds, workers, tasks))
            totals.append(sum(parts))
            row(
                name,
                workers,
                *map(in_seconds, (*parts, sum(parts))),
                f"{totals[0] / sum(parts):.1f}",
            )


def main():
    parser = parser_of(__doc__)
    parser.add_argument("store", type=Path, help="made by dextro convert")
    parser.add_argument("lexicon", type=Path)
    parser.add_argument("--workers", type=int, nargs="+", default=[2, 8, 32, 64])
    parser.add_argument("--rows-each", type=int, default=400_000, help="rows for each worker")
    args = parser.parse_args()
    vectors = dextro.open(args.store)
    with tempfile.TemporaryDirectory() as work:
        rates = real_rates(vectors, args.lexicon, Path(work, "real.zarr"))
        runs = list(runs_on_sleepers(args, vectors, rates, Path(work)))
    report(Model.fitted(rates, [run for _, run in runs]), runs, vectors.shape[1])


if __name__ == "__main__":
    main()
