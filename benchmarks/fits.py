"""Fits beside a baseline, a cluster and the published scripts. Groups of `benchmarks.speed`."""

import json
import subprocess
from contextlib import nullcontext
from functools import cache
from typing import NamedTuple

from benchmarks.harness import (
    DEXTRO,
    cluster,
    compare,
    ensure,
    fit,
    heading,
    module,
    python,
    row,
    store_of,
)


class Job(NamedTuple):
    label: str
    steps: str
    products: int
    grams: int
    """How often every row goes through a matrix, and into a Gram matrix."""
    rounds: int = 1
    text: bool = False


TEXT = Job("`extro`, text", "extro", products=1, grams=1, text=True)
EXTRO = Job("`extro`", "extro", products=1, grams=0)
DEEP = Job("`retro:1,extro` x 8", "retro:1,extro", products=8, grams=7, rounds=8)
RETRO = Job("`retro:10`", "retro:10", products=0, grams=0)
RATIOS = ("CLI / baseline", "Python / baseline", "Cluster / local", "CLI / floor")
LONG_PREFIX = "\u0441\u043b\u043e\u0432\u043e\u65e5\u672c\u8a9e\xe9" * 4
SHAPES = {
    "1.9M x 50": (1_900_000, 50, ""),
    "343k x 1,024": (342_912, 1024, ""),
    "1M x 100, 90-byte words": (10**6, 100, LONG_PREFIX),
}


@cache
def rates(work, dims):
    return json.loads(subprocess.check_output(module("floors", work, str(dims))))


def floor(work, store, job):
    count, dims = json.loads((store / "vectors/zarr.json").read_text())["shape"]
    uses = {"product": job.products, "gram": job.grams, "read": max(job.products, 1), "write": 1}
    if job.text:  # A value is read as about 8 bytes, and written as about 12.
        uses |= {"parse": 1, "print": 1, "read": 2, "write": 3}
    return sum(times * rates(work, dims)[name] for name, times in uses.items()) * count * dims / 1e9


def time_job(args, npy, lexicon, job, address):
    """A table row's cells, after the input's name."""
    store, out = store_of(npy, args.work), args.work / "out"
    ours, theirs = (npy.with_suffix(".txt"),) * 2 if job.text else (store, npy)
    recipe, target = ["--steps", job.steps, "--rounds", job.rounds], out / f"o{ours.suffix}"
    given = f"{str(ours)!r}, {str(lexicon)!r}, {job.steps!r}, rounds={job.rounds}"
    commands = {
        "baseline": [*args.baseline, theirs, lexicon, "-o", out / f"o{theirs.suffix}", *recipe],
        "cli": fit(ours, [lexicon], target, *recipe),
        "api": python(f"dextro.fit({given}, output={str(target)!r})"),
    }
    if address:
        commands["cluster"] = [*commands["cli"], "--scheduler", address]
    found = compare(commands, args.repeat, {ours, theirs}, out)
    baseline, cli, api = (found[key].seconds for key in ("baseline", "cli", "api"))
    remote = f"{found['cluster'].seconds / cli:.2f}" if address else "-"
    shares = f"{cli / baseline:.2f}", f"{api / baseline:.2f}", remote
    over_floor = f"{cli / floor(args.work, store, job):.1f}"
    return job.label, found["baseline"], found["cli"], *shares, over_floor


def table(args, title, cases):
    heading(title, "Input", "Job", "Baseline", "dextro", *RATIOS)
    with nullcontext((None, ())) if args.no_cluster else cluster() as (address, _):
        for name, npy, lexicon, jobs in cases:
            for job in jobs:
                row(name, *time_job(args, npy, lexicon, job, address))


def fits(args):
    wordnet, jobs = args.inputs / "wordnet-all.txt", (TEXT, EXTRO, DEEP, RETRO)
    cases = [(size, args.inputs / f"glove-{size}.npy", wordnet, jobs) for size in args.sizes]
    table(args, "Fits", cases)


def shapes(args):
    words, cases = args.inputs / "glove-343k.words", []
    for name, (rows, dims, prefix) in SHAPES.items():
        npy, text = (args.work / f"synthetic-{dims}.{suffix}" for suffix in ("npy", "txt"))
        ensure(npy, module("synthetic", "vectors", words, npy, rows, dims, prefix))
        ensure(text, [*DEXTRO, "convert", npy, text])
        cases.append((name, npy, args.inputs / "wordnet-all.txt", (TEXT, EXTRO)))
    dense = args.work / "dense-343k.txt"
    ensure(dense, module("synthetic", "lexicon", words, dense, 3_000_000))
    cases.append(("343k, 3M links", args.inputs / "glove-343k.npy", dense, (EXTRO, RETRO)))
    table(args, "Other shapes", cases)


def scripts(args):
    """Text to text at the smallest size: the scripts need tens of gigabytes at the largest."""
    heading("Published scripts", "Method", "The script", "dextro", "Times as fast")
    text, out = args.inputs / f"glove-{args.sizes[0]}.txt", args.work / "out"
    lexicon, target = args.inputs / "wordnet-all.txt", out / "o.txt"
    flags = ["-i", text, "-l", lexicon, "-o", target]
    cases = {
        "Extrofitting": (args.extrofit_script, fit(text, [lexicon], target, "--steps", "extro")),
        "Retrofitting": (args.retrofit_script, [*DEXTRO, "retrofit", *flags]),
    }
    for name, (script, command) in cases.items():
        if script:
            both = {"theirs": [*script, *flags], "ours": command}
            theirs, ours = compare(both, args.repeat, [text], out).values()
            row(name, theirs, ours, f"{theirs.seconds / ours.seconds:.0f}")
