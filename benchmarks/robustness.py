"""Kill jobs, fill the disk, squeeze the budget and grow the input. It stops at a broken promise.

    python -m benchmarks.robustness INPUTS [--small-disk FOLDER] [--weed PROGRAM]

`benchmarks.inputs` makes INPUTS. The small disk is a file system of 500 to 700 MB, to be filled.
"""

import json
import os
import random
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

import dextro
from benchmarks.harness import (
    DEXTRO,
    QUIET,
    cluster,
    compare,
    empty,
    ensure,
    fit,
    heading,
    measure,
    module,
    parser_of,
    row,
    store_of,
)
from benchmarks.seaweed import BUCKET, SeaweedFS, isolated


def job_of(args, source, target, steps, *options, lexicon=None):
    lexicons = [lexicon or args.inputs / "wordnet-all.txt"]
    return fit(source, lexicons, target, "--steps", steps, *options)


def bits(path):
    """The checksums of a store that is whole, or of a file as it was written."""
    if not str(path).endswith(".zarr"):
        return json.loads(Path(f"{path}.dextro.json").read_text())["output_fingerprints"]
    store = dextro.open(path)
    assert store.verify() == []
    return store.contents.table.manifest.fingerprint


def start_until(command, marker):
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    while marker not in (line := process.stderr.readline()):
        assert line, f"{command} ended before {marker}"
    return process


def workers(args):
    source, out = args.inputs / "glove-1.9m.txt", args.work / "out"

    def result(options=(), victim=None, marker=""):
        empty(out)
        job = job_of(args, source, out / "o.txt", "retro:1,extro:2", *options)
        with start_until(job, marker) as process:
            if victim:
                time.sleep(0.5)
                victim.kill()
            assert process.wait() == 0
        return bits(out / "o.txt")

    local = result()
    with cluster() as (address, processes):
        assert result(["--scheduler", address]) == local
        assert result(["--scheduler", address], processes[0], "Pass 2") == local
    row(
        "1.9M, text to text, on two workers; and with one killed in a pass",
        "the bits of the local run",
    )


def kills(args):
    store, out = store_of(args.inputs / "glove-343k.npy", args.work), args.work / "out"
    target, chance, seen = out / "o.zarr", random.Random(0), Counter()
    jobs = [job_of(args, store, target, steps, "--overwrite") for steps in ("retro:1", "extro:2")]
    empty(out)
    seconds, results = zip(*((measure(job).seconds, bits(target)) for job in jobs), strict=True)
    for attempt in range(args.kills):
        turn = attempt % 2
        with subprocess.Popen(jobs[turn], **QUIET) as process:
            if attempt % 3:
                time.sleep(chance.uniform(0, seconds[turn]))
            else:  # Publishing takes milliseconds, so a third of the kills wait for it to begin.
                while process.poll() is None and not list(target.glob("*vocabulary-*")):
                    pass
                time.sleep(chance.uniform(0, 0.06 * chance.random()))
            process.kill()
        left = {results[turn]: "new", results[1 - turn]: "old"}[bits(target)]
        seen[left if process.returncode else "late"] += 1
        measure(jobs[turn])
        assert bits(target) == results[turn] and os.listdir(out) == ["o.zarr"]
    outcomes = "{old} left the old result, {new} the new, {late} came too late".format_map(seen)
    row(
        f"343k: SIGKILL at {args.kills} random moments of an overwrite",
        f"{outcomes}; every rerun gave the same bits",
    )


def resuming(args):
    store, out = store_of(args.inputs / "glove-1.9m.npy", args.work), args.work / "out"
    job = job_of(args, store, out / "o.zarr", "retro:1,extro", "--rounds", 12)
    full, expected = compare({"": job}, 1, [store], out)[""], bits(out / "o.zarr")
    empty(out)
    with subprocess.Popen(job, **QUIET) as process:
        time.sleep(0.75 * full.seconds)
        process.kill()
    rerun = measure(job)
    assert bits(out / "o.zarr") == expected
    row(
        "1.9M, 12 rounds, killed at 75%",
        f"the rerun took {rerun.seconds / full.seconds:.0%} of a full run ({full})",
    )
    empty(out)
    with start_until(job, "Pass 3") as process:
        started = time.perf_counter()
        process.terminate()
    row("SIGTERM in a pass", f"stopped in {time.perf_counter() - started:.2f} s")


def full_disk(args):
    if not args.small_disk:
        return
    store = store_of(args.inputs / "glove-343k.npy", args.work)
    target = args.small_disk / "out" / "o.zarr"
    empty(target.parent)
    measure([*DEXTRO, "convert", "sample", target])
    old = bits(target)

    with start_until(job_of(args, store, target, "extro:3", "--overwrite"), "Pass 3") as process:
        with open(target.with_name("filler"), "wb") as file:
            file.write(bytes(shutil.disk_usage(target).free - (80 << 20)))
        message = process.stderr.read().splitlines()[-1]
    assert process.returncode == 1 and "disk is full" in message and bits(target) == old
    assert sorted(os.listdir(target.parent)) == ["filler", "o.zarr"]
    shutil.rmtree(target.parent)
    row(
        "343k: the disk fills midway",
        "exit 1, `The disk is full`; the old output is whole, and nothing else is left",
    )


def budgets(args):
    store, out = store_of(args.inputs / "glove-1.9m.npy", args.work), args.work / "out"
    dense = args.work / "dense-1.9m.txt"
    ensure(dense, module("synthetic", "lexicon", args.inputs / "glove-1.9m.words", dense, 10**7))
    cases = [
        ("10M links over all words", store, "o.zarr", "retro:10", 2048, dense),
        ("10M links over all words", store, "o.zarr", "extro", 2048, dense),
        ("WordNet", store, "o.zarr", "retro:1,extro,retro:1,extro", 512, None),
        ("WordNet, text to text", args.inputs / "glove-1.9m.txt", "o.txt", "extro", 512, None),
        ("WordNet, text to store", args.inputs / "glove-1.9m.txt", "o.zarr", "extro", 512, None),
    ]
    for name, source, target, steps, mib, lexicon in cases:
        job = job_of(args, source, out / target, steps, "--memory", f"{mib}MiB", lexicon=lexicon)
        found = compare({"": job}, 1, [source], out)[""]
        row(f"1.9M, {name}, `{steps}` in {mib} MiB", found)
        assert found.mib <= mib


def scale(args):
    for rows in (1_900_000, 19_000_000):
        store, out = args.work / f"scale-{rows}.zarr", args.work / "out"
        words = args.inputs / "glove-343k.words"
        ensure(store, module("synthetic", "vectors", words, store, rows, 100))
        job = job_of(args, store, out / "o.zarr", "extro:2", "--memory", "2GiB")
        row(f"{rows / 1e6:g}M x 100, `extro:2`", compare({"": job}, 1, [store], out)[""])


def on_s3(args):
    if not args.weed:
        return
    out, lexicon = args.work / "out", args.inputs / "wordnet-all.txt"
    source, steps = out / "glove-60k.npy", "retro:1,extro:3"  # The server shares our CPUs.
    dextro.convert(args.inputs / "glove-343k.npy", source, limit=60_000)
    measure(job_of(args, source, out / "o.zarr", steps))
    server, private = SeaweedFS(args.weed, out / "s3"), isolated(out / "private")
    with server, cluster(prefix=private) as (address, _):
        server.upload([source, source.with_suffix(".words"), lexicon])
        for name in ("quiet", "restarted"):
            given = [
                f"s3://{BUCKET}/{file}" for file in (source.name, lexicon.name, f"{name}.zarr")
            ]
            job = fit(given[0], given[1:2], given[2], "--steps", steps, "--scheduler", address)
            with start_until(private + job, "Pass 2") as process:
                if name == "restarted":
                    down = server.restart()
                log = process.stderr.read()
            assert process.returncode == 0, log
            assert bits(given[2]) == bits(out / "o.zarr")
    row(
        "60k, all data on SeaweedFS; a scheduler, two workers and a driver with no shared folder",
        f"the bits of the local run, also when the server restarts in a pass, in {down:.0f} s",
    )


_CHECKS = (workers, kills, on_s3, resuming, full_disk, budgets, scale)
CHECKS = {check.__name__: check for check in _CHECKS}


def main():
    parser = parser_of(__doc__)
    parser.add_argument("inputs", type=Path)
    parser.add_argument("--work", type=Path, help="default: INPUTS/work")
    parser.add_argument("--small-disk", type=Path)
    parser.add_argument("--weed", help="SeaweedFS's program, for the trial on S3")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=list(CHECKS))
    args = parser.parse_args()
    args.work = args.work or args.inputs / "work"
    heading("Robustness", "Trial", "Result")
    for name in args.only:
        empty(args.work / "out")
        CHECKS[name](args)
    empty(args.work / "out")


if __name__ == "__main__":
    main()
