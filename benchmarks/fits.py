"""Fits beside the baseline, or beside another checkout's code. Groups of `benchmarks.speed`."""

import sys

import numpy as np

from benchmarks.harness import DEXTRO, cluster, fit, heading, module, row, store_of

EXTRO = ("--steps", "extro")
DEEP = ("--steps", "retro:1,extro", "--rounds", 8)
RETRO = ("--steps", "retro:10")
COLUMNS = ("Job", "Input", "Time, peak", "Against", "Its time, peak", "Ratio")
LONG_PREFIX = "\u0441\u043b\u043e\u0432\u043e\u65e5\u672c\u8a9e\xe9" * 4
_BASELINE_COPIES = 4  # Of the matrix: three in its memory, and its output in the page cache.


def ratio_row(job, name, ours, against, theirs):
    row(job, name, ours, against, theirs, f"{ours.seconds / theirs.seconds:.2f}")


def race(bench, job, name, npy, recipe, *, lexicon=None, text=False, allowance=10, variants=None):
    """A row for dextro against the baseline, and one for each variant against dextro.

    `variants` holds other options for the same input and lexicon, by their labels.
    """
    with bench.attempt(f"{job} at {name}"):
        lexicon = lexicon or bench.lexicon("all")
        ours, theirs = (npy.with_suffix(".txt"),) * 2 if text else (store_of(npy, bench.work), npy)
        our_target, their_target = (bench.out / f"o{source.suffix}" for source in (ours, theirs))
        commands = {"baseline": module("baseline", theirs, lexicon, "-o", their_target, *recipe)}
        for label, options in ({job: recipe} | (variants or {})).items():
            commands[label] = fit(ours, [lexicon], our_target, *options)
        touch = _BASELINE_COPIES * npy.stat().st_size
        found = bench.compare(commands, {ours, theirs}, allowance, touch)
        ratio_row(job, name, found[job], "the baseline", found["baseline"])
        for label in variants or ():
            ratio_row(label, name, found[label], job, found[job])


def shape_of(npy):
    return np.load(npy, mmap_mode="r").shape


def ratios(bench):
    heading("Store to store", *COLUMNS)
    small, large = bench.sizes
    default = {"The default, with its evidence": ()}
    race(bench, "`extro`", large, bench.npy(large), EXTRO, allowance=45, variants=default)
    race(bench, "`retro:1,extro` x 8", large, bench.npy(large), DEEP)
    with cluster() as (address, _):
        remote = {"`extro` on two workers": (*EXTRO, "--scheduler", address)}
        race(bench, "`extro`", small, bench.npy(small), EXTRO, allowance=20, variants=remote)
    links = int(float(f"{9 * shape_of(bench.npy(small))[0]:.0e}"))  # 3M for 343k words.
    dense = bench.synthetic("lexicon", f"dense-{small}.txt", links)
    race(bench, "`retro:10`", f"{small}, {links:,} links", bench.npy(small), RETRO, lexicon=dense)


def fits(bench):
    heading("More fits", *COLUMNS)
    small, large = bench.sizes
    for size in bench.sizes:
        race(bench, "`extro`, text to text", size, bench.npy(size), EXTRO, text=True)
    race(bench, "`retro:1,extro` x 8", small, bench.npy(small), DEEP)
    race(bench, "`retro:10`", large, bench.npy(large), RETRO)


def shapes(bench):
    heading("Other shapes", *COLUMNS)
    few, many = (shape_of(bench.npy(size))[0] for size in bench.sizes)
    for rows, dims, prefix in ((many, 50, ""), (few, 1024, ""), (many // 2, 100, LONG_PREFIX)):
        npy = bench.synthetic("vectors", f"synthetic-{rows}x{dims}.npy", rows, dims, prefix)
        name = f"{rows:,} x {dims:,}" + ", 90-byte words" * bool(prefix)
        race(bench, "`extro`", name, npy, EXTRO)


def in_checkout(folder, command):
    """A dextro command, run by the code in a folder. -P keeps the current folder off the path."""
    return ["env", f"PYTHONPATH={folder.resolve()}", sys.executable, "-P", *command[1:]]


def trained(bench):
    heading("Trained methods, store to store", *COLUMNS)
    size, every = bench.sizes[-1], [bench.lexicon("all")]
    typed = bench.made(
        "wordnet-typed.parquet", lambda to: [*DEXTRO, "lexicon", "wordnet", bench.wordnet, "-o", to]
    )
    jobs = [
        ("general", [bench.lexicon("rich"), bench.lexicon("synonyms")], "1GiB", bench.other),
        ("explicit", every, "2GiB", bench.other),
        ("counterfit", every, "2GiB", bench.other),
        ("attract-repel", every, "2GiB", None),
        ("functional", [typed], "2GiB", None),
    ]
    for steps, lexicons, memory, other in jobs:
        with bench.attempt(steps):
            store, label = bench.store(size), f"`{steps}` in {memory}"
            options = "--antonyms", bench.lexicon("antonyms"), "--steps", steps, "--memory", memory
            commands = {"ours": fit(store, lexicons, bench.out / "o.zarr", *options)}
            if other:
                commands["theirs"] = in_checkout(other, commands["ours"])
            found = bench.compare(commands, [store], allowance=0)
            if other:
                ratio_row(label, size, found["ours"], "the other code", found["theirs"])
            else:
                row(label, size, found["ours"], "-", "-", "-")
