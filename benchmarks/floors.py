"""What the libraries and the disk alone cost on this machine, in seconds for 10^9 values.

python -m benchmarks.floors FOLDER DIMS
"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl


def best(work, values, repeat=5):
    times = []
    for _ in range(repeat):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times) / values * 1e9


def rates(folder, dims):
    rows = np.random.default_rng(0).standard_normal((20_000_000 // dims, dims), np.float32)
    matrix, out, path = rows[:dims].copy(), np.empty_like(rows), folder / "floor"
    rounded, lists = pl.from_numpy(rows.round(5)), pl.DataFrame({"row": rows / 17})
    text, raw = rounded.write_csv().encode(), rows.tobytes()

    def write():
        with path.open("wb") as file:
            file.write(raw)
            os.fsync(file.fileno())

    def read():
        with path.open("rb") as file:
            file.readinto(out.data)

    work = {
        "product": lambda: np.matmul(rows, matrix, out=out),
        "gram": lambda: rows.T @ rows,
        "parse": lambda: pl.read_csv(text, schema=rounded.schema),
        "print": lambda: lists.write_ndjson(os.devnull),
        "write": write,
        "read": read,
    }
    found = {name: best(function, rows.size) for name, function in work.items()}
    path.unlink()
    # The others use every core. Reading and writing are timed on one, and could be shared too.
    return found | {name: found[name] / os.cpu_count() for name in ("read", "write")}


if __name__ == "__main__":
    print(json.dumps(rates(Path(sys.argv[1]), int(sys.argv[2]))))
