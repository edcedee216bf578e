"""Run a command in a process of its own, and measure its time and its peak memory."""

import argparse
import math
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

DEXTRO = [sys.executable, "-m", "dextro"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
_LONG_SECONDS = 10
# A process's recorded peak starts from its parent's size, so a bare interpreter starts each one.
_LAUNCHER = """
import os, sys, time
started, to_log = time.perf_counter(), [(os.POSIX_SPAWN_DUP2, 2, 1)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=to_log)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - started, usage.ru_maxrss)
sys.exit(status != 0)
"""


class Measure(NamedTuple):
    seconds: float
    mib: float

    def __str__(self):
        return f"{self.seconds:.{2 if self.seconds < 10 else 1}f} s, {self.mib:,.0f} MiB"


def python(code):
    return [sys.executable, "-c", f"import dextro; {code}"]


def module(name, *arguments):
    return [sys.executable, "-m", f"benchmarks.{name}", *arguments]


def fit(source, lexicons, target, *options):
    teach = [part for lexicon in lexicons for part in ("-l", lexicon)]
    return list(map(str, [*DEXTRO, "fit", source, *teach, "-o", target, *options]))


def measure(command):
    """From the process's start to its end, imports included."""
    command = list(map(str, command))
    with tempfile.TemporaryFile() as log:
        launch = [sys.executable, "-I", "-S", "-c", _LAUNCHER, *command]
        finished = subprocess.run(launch, stdout=subprocess.PIPE, stderr=log)
        if finished.returncode:
            log.seek(0)
            ending = log.read().decode(errors="replace")[-2000:]
            raise RuntimeError(f"{' '.join(command)[:500]} failed:\n{ending}")
    seconds, peak = map(float, finished.stdout.split())
    return Measure(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def compare(commands, repeat, inputs=(), scratch=None, allowance=math.inf, touch=0):
    """Each command's best time and highest peak, with its inputs in the page cache.

    The commands take turns, so each runs equally often: `repeat` times, or as many as fit in
    `allowance` seconds for the slowest, and at least once. `touch` bytes of memory are used and
    freed before each run, because a virtual machine is slow to give back memory that has lain idle.
    """
    runs, latest = {name: [] for name in commands}, math.inf
    for done in range(1, repeat + 1):
        for name, command in commands.items():
            if scratch:
                empty(scratch)
            if latest > _LONG_SECONDS:  # A long run may have pushed them out of the cache.
                warm(inputs)
            if touch:
                measure([sys.executable, "-c", f"import numpy; numpy.ones({touch}, 'u1')"])
            runs[name].append(measure(command))
            latest = runs[name][-1].seconds
        if (done + 1) * max(min(found).seconds for found in runs.values()) > allowance:
            break
    return {
        name: Measure(min(found).seconds, max(run.mib for run in found))
        for name, found in runs.items()
    }


@contextmanager
def attempt(label, failures):
    """A failure is printed and added to the list, and the benchmark goes on."""
    try:
        yield
    except Exception as error:
        failures.append(label)
        print(f"{label} failed: {error!r}".replace("\\n", "\n"), file=sys.stderr, flush=True)


def warm(paths):
    buffer = bytearray(1 << 20)
    for path in map(Path, paths):
        for file in [path] if path.is_file() else filter(Path.is_file, path.rglob("*")):
            with file.open("rb", buffering=0) as opened:
                while opened.readinto(buffer):
                    pass


def empty(folder):
    shutil.rmtree(folder, ignore_errors=True)
    Path(folder).mkdir(parents=True)
    os.sync()


def ensure(target, command):
    """Make an input once."""
    if not Path(target).exists():
        measure(command)
    return target


def store_of(source, work):
    target = work / f"{source.stem}.zarr"
    return ensure(target, [*DEXTRO, "convert", source, target])


def parser_of(description):
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def cluster(workers=2, prefix=()):
    """A scheduler and one-thread workers, as processes. Yields the address and the workers."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", str(port)]]
    commands += [["worker", address, "--nthreads", "1", "--no-nanny"]] * workers
    with ExitStack() as stack:
        processes = []
        for command in commands:
            dask = [*prefix, sys.executable, "-m", "dask"]
            process = subprocess.Popen([*dask, *command, *local], **QUIET)
            stack.enter_context(process)
            stack.callback(process.kill)
            processes.append(process)
        wait = f"Client({address!r}).wait_for_workers({workers}, timeout=120)"
        measure(python(f"from distributed import Client; {wait}"))
        yield address, processes[1:]
