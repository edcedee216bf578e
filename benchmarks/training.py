"""A `general` fit on a quiet machine, on one CPU and beside a busy process. It needs Linux.

    python -m benchmarks.training VECTORS LEXICON... [--antonyms FILE] [--rows 39000]

The fit is of the first rows whose words the lexicons list, so nearly all its time is training.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_hexdigest

import dextro
from benchmarks.harness import fit, heading, measure, row


def save_listed_rows(args, target):
    vectors = dextro.open(args.vectors)
    listed = np.concatenate([vectors.find(dextro.Lexicon.read(one).words) for one in args.lexicons])
    words = np.array(vectors.words, object)[np.unique(listed[listed >= 0])[: args.rows]].tolist()
    dextro.convert(dextro.Vectors.from_numpy(words, vectors[words]), target)
    return len(words)


@contextmanager
def conditions(cpus, busy):
    """Processes that start meanwhile share these CPUs with this many busy ones."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    rivals = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(busy)]
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
        for rival in rivals:
            rival.kill()
            rival.wait()


def compare_conditions(args, work):
    source, two = work / "input.zarr", sorted(os.sched_getaffinity(0))[:2]
    count = save_listed_rows(args, source)
    options = ["--steps", args.steps, *(["--antonyms", args.antonyms] if args.antonyms else [])]
    columns = "Machine", "Time, peak", "Against quiet", "Checksum", "Same bits"
    heading(f"`{args.steps}` on {count:,} rows", *columns)
    cases = [("Two quiet CPUs", two, 0), ("One CPU", two[:1], 0), ("Beside a busy process", two, 1)]
    results = []
    for name, cpus, busy in cases:
        target = work / f"{len(results)}.zarr"
        with conditions(cpus, busy):
            found = measure(fit(source, args.lexicons, target, *options))
        checksum = xxh3_64_hexdigest(dextro.open(target).to_numpy())
        results.append((found.seconds, checksum))
        quiet_seconds, quiet_checksum = results[0]
        same = "yes" if checksum == quiet_checksum else "no"
        row(name, found, f"{found.seconds / quiet_seconds:.2f}", checksum, same)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("vectors")
    parser.add_argument("lexicons", nargs="+")
    parser.add_argument("--antonyms")
    parser.add_argument("--rows", type=int, default=39_000)
    parser.add_argument("--steps", default="general")
    args = parser.parse_args()
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("it needs two CPUs")
    with tempfile.TemporaryDirectory() as work:
        compare_conditions(args, Path(work))


if __name__ == "__main__":
    main()
