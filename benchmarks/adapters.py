"""One row and a batch through adapters, beside ONNX Runtime, and the time to start.

python -m benchmarks.adapters

The weights are random, which changes no time. Set OPENBLAS_NUM_THREADS=1 for one BLAS thread.
"""

import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

import dextro
from benchmarks.harness import heading, measure, row
from dextro.kernels.maps import Affine, Network

DIMS, HIDDEN, BATCH = 384, 1024, 1000


def adapters(random):
    def layer(inputs, outputs):
        weight = random.standard_normal((inputs, outputs), np.float32) * inputs**-0.5
        return weight, weight[0]

    def network(activation):
        return Network(*zip(layer(DIMS, HIDDEN), layer(HIDDEN, DIMS), strict=True), activation, 0.5)

    chains = {
        "Affine": [Affine(*layer(DIMS, DIMS))],
        "Network, `gelu`": [network("gelu")],
        "Network, `gelu_erf`": [network("gelu_erf")],
        "Affine, network, affine": [
            Affine(*layer(DIMS, DIMS)),
            network("gelu"),
            Affine(*layer(DIMS, DIMS)),
        ],
    }
    return {name: dextro.Adapter(maps, keeps_lengths=True) for name, maps in chains.items()}


def microseconds(work, inputs):
    """The median for one input. The first pass only warms up."""
    times = []
    for one in [*inputs, *inputs]:
        started = time.perf_counter()
        work(one)
        times.append(time.perf_counter() - started)
    return statistics.median(times[len(inputs) :]) * 1e6


def in_onnx_runtime(session, rows):
    return session.run(None, {"rows": rows})[0]


def main(folder):
    random = np.random.default_rng(0)
    rows = random.standard_normal((BATCH, DIMS), np.float32)
    columns = ("One row", "ONNX Runtime", f"Each of {BATCH:,}", "ONNX Runtime", "Most difference")
    heading("Microseconds a row", "Maps", "File", *columns)
    for name, adapter in adapters(random).items():
        for file in ("a.safetensors", "a.onnx"):
            dextro.save_adapter(adapter, folder / file, overwrite=True)
        own = dextro.Adapter.load(folder / "a.safetensors").transform
        own_times = microseconds(own, rows), microseconds(own, [rows] * 9) / BATCH
        time.sleep(0.3)  # Each library's idle threads spin for a while, and would slow the other.
        other = partial(in_onnx_runtime, onnxruntime.InferenceSession(folder / "a.onnx"))
        other_times = microseconds(other, rows[:, None]), microseconds(other, [rows] * 9) / BATCH
        times = (f"{t:.1f}" for pair in zip(own_times, other_times, strict=True) for t in pair)
        size = (folder / "a.safetensors").stat().st_size / 1e6
        row(name, f"{size:.1f} MB", *times, f"{np.abs(own(rows) - other(rows)).max():.0e}")
        del other
        time.sleep(0.3)

    heading("A new process, best of five", "Work", "Seconds")
    for name, code in {
        "Import NumPy": "import numpy",
        "Import dextro and load": f"import dextro; dextro.Adapter.load(r'{folder}/a.safetensors')",
        "Import ONNX Runtime and load": (
            f"import onnxruntime; onnxruntime.InferenceSession(r'{folder}/a.onnx')"
        ),
    }.items():
        row(name, f"{min(measure([sys.executable, '-c', code]).seconds for _ in range(5)):.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
