"""Time every command and its Python form, beside a baseline, and print Markdown tables.

    python -m benchmarks.speed INPUTS --baseline "python reference.py" --pairs FILE... --texts CSV

INPUTS holds glove-343k and glove-1.9m as .txt, .npy and .words, and wordnet-{all,rich,synonyms,
antonyms}.txt. The baseline takes VECTORS LEXICON -o OUT --steps S --rounds N, on .txt and .npy.
"""

import argparse
import json
import shlex
import subprocess
import sys
from contextlib import nullcontext
from functools import cache
from pathlib import Path

from benchmarks import formats
from benchmarks.harness import (
    DEXTRO,
    cluster,
    compare,
    empty,
    ensure,
    heading,
    python,
    row,
    store_of,
)

# Each job: steps, rounds, whether it is text to text, and its products and Gram matrices.
JOBS = {
    "`extro`, text": ("extro", 1, True, 1, 1),
    "`extro`": ("extro", 1, False, 1, 0),
    "`retro:1,extro` x 8": ("retro:1,extro", 8, False, 8, 7),
    "`retro:10`": ("retro:10", 1, False, 0, 0),
}
SYNTHETIC = [sys.executable, "-m", "benchmarks.synthetic"]


@cache
def rates(work, dims):
    return json.loads(
        subprocess.check_output([sys.executable, "-m", "benchmarks.floors", work, str(dims)])
    )


def floor(work, store, text, products, grams):
    count, dims = json.loads((store / "vectors/zarr.json").read_text())["shape"]
    rate = rates(work, dims)
    total = products * rate["product"] + grams * rate["gram"] + max(products, 1) * rate["read"]
    # As text, a value is read as about 8 bytes and written as about 12.
    total += (
        rate["parse"] + rate["print"] + rate["read"] + 3 * rate["write"] if text else rate["write"]
    )
    return total * count * dims / 1e9


def fit_rows(args, name, npy, lexicon, jobs, address=None):
    store, out = store_of(npy, args.work), args.work / "out"
    for job in jobs:
        steps, rounds, text, *algebra = JOBS[job]
        ours, theirs = (npy.with_suffix(".txt"),) * 2 if text else (store, npy)
        recipe, target = ["--steps", steps, "--rounds", rounds], out / f"o{ours.suffix}"
        command = [*DEXTRO, "fit", ours, "-l", lexicon, "-o", target, *recipe]
        given = f"{str(ours)!r}, {str(lexicon)!r}, {steps!r}, rounds={rounds}"
        call = f"dextro.fit({given}, output={str(target)!r})"
        baseline = [*args.baseline, theirs, lexicon, "-o", out / f"o{theirs.suffix}", *recipe]
        commands = {"baseline": baseline, "cli": command, "api": python(call)}
        commands |= {"cluster": [*command, "--scheduler", address]} if address else {}
        found = compare(commands, args.repeat, {ours, theirs}, out)
        base, cli, api = (found[key].seconds for key in ("baseline", "cli", "api"))
        remote = f"{found['cluster'].seconds / cli:.2f}" if address else "-"
        over_floor = cli / floor(args.work, store, text, *algebra)
        row(
            name,
            job,
            found["baseline"],
            found["cli"],
            f"{cli / base:.2f}",
            f"{api / base:.2f}",
            remote,
            f"{over_floor:.1f}",
        )


def fit_heading(title):
    heading(
        title,
        "Input",
        "Job",
        "Baseline",
        "dextro",
        "CLI / baseline",
        "Python / baseline",
        "Cluster / local",
        "CLI / floor",
    )


def fits(args):
    fit_heading("Fits")
    with nullcontext((None, ())) if args.no_cluster else cluster() as (address, _):
        for size in args.sizes:
            fit_rows(
                args,
                size,
                args.inputs / f"glove-{size}.npy",
                args.inputs / "wordnet-all.txt",
                JOBS,
                address,
            )


def shapes(args):
    fit_heading("Other shapes")
    words, wordnet = args.inputs / "glove-343k.words", args.inputs / "wordnet-all.txt"
    dense = args.work / "dense-343k.txt"
    ensure(dense, [*SYNTHETIC, "lexicon", words, dense, 3_000_000])
    long_word = "\u0441\u043b\u043e\u0432\u043e\u65e5\u672c\u8a9e\xe9" * 4
    cases = {
        "1.9M x 50": (1_900_000, 50, ""),
        "343k x 1,024": (342_912, 1024, ""),
        "1M x 100, 90-byte words": (10**6, 100, long_word),
    }
    with nullcontext((None, ())) if args.no_cluster else cluster() as (address, _):
        for name, (rows, dims, prefix) in cases.items():
            npy, text = (args.work / f"synthetic-{dims}.{suffix}" for suffix in ("npy", "txt"))
            ensure(npy, [*SYNTHETIC, "vectors", words, npy, rows, dims, prefix])
            ensure(text, [*DEXTRO, "convert", npy, text])
            fit_rows(args, name, npy, wordnet, list(JOBS)[:2], address)
        jobs = ["`extro`", "`retro:10`"]
        fit_rows(args, "343k, 3M links", args.inputs / "glove-343k.npy", dense, jobs, address)


def command_cases(args, source, store, fitted, lexicons, antonyms):
    """Each command's arguments, and the same work in Python."""
    out, pairs = str(args.work / "out" / "o"), args.pairs or ["ws353"]
    teach = [part for one in lexicons for part in ("-l", one)] + ["--antonyms", antonyms]
    taught = f"{store!r}, {lexicons!r}, antonyms={antonyms!r}"
    many = subprocess.check_output(
        python(f"print(*[w for w in dextro.open({store!r}).words if w.isalpha()][:1000])"),
        encoding="utf-8",
    ).split()
    cases = {
        "convert .npy to a store": (
            ["convert", source, f"{out}.zarr"],
            f"convert({source!r}, {out + '.zarr'!r})",
        ),
        "inspect, or open and look up": (["inspect", store], f"open({store!r})['love']"),
        "inspect --verify": (["inspect", store, "--verify"], f"open({store!r}).verify()"),
        "neighbors, 1 word": (
            ["neighbors", store, "love"],
            f"open({store!r}).most_similar('love')",
        ),
        "neighbors, 1,000 words": (
            ["neighbors", store, *many],
            f"open({store!r}).neighbors({many!r})",
        ),
        "evaluate": (["evaluate", store, "--pairs", *pairs], f"evaluate({store!r}, {pairs!r})"),
        "fit, extro": (
            ["fit", store, *teach, "--steps", "extro", "-o", f"{out}.zarr"],
            f"fit({taught}, steps='extro', output={out + '.zarr'!r})",
        ),
        "fit, balanced": (
            ["fit", store, *teach, "-o", f"{out}.zarr"],
            f"fit({taught}, output={out + '.zarr'!r})",
        ),
        "apply": (
            ["apply", fitted, store, "-o", f"{out}.zarr"],
            f"apply({fitted!r}, {store!r}, {out + '.zarr'!r})",
        ),
        "retrofit": (
            ["retrofit", "-i", store, "-l", lexicons[0], "-o", out],
            f"retrofit({store!r}, {lexicons[0]!r}, {out!r})",
        ),
        "lexicon neighbors": (
            ["lexicon", "neighbors", store, "-o", out],
            f"open({store!r}).neighbor_lexicon().write({out!r})",
        ),
        "report": (
            ["report", store, fitted, "--words", "love", "happy", "--pairs", *pairs, "-o", out],
            f"write_report({[store, fitted]!r}, {out!r}, words=['love', 'happy'], pairs={pairs!r})",
        ),
        "tune": (
            ["tune", store, *teach, "--pairs", pairs[0], "-o", out],
            f"tune({taught}, pairs={pairs[0]!r})",
        ),
    }
    if args.texts:
        options = [
            "--data",
            args.texts,
            "--mode",
            "frozen",
            "--seeds",
            1,
            "--epochs",
            1,
            "--no-baseline",
        ]
        call = f"classify({store!r}, {args.texts!r}, "
        call += "modes=['frozen'], seeds=1, epochs=1, baseline=False)"
        cases["classify, one epoch"] = (["classify", store, *options], call)
    return cases


def wordnet_files(args):
    rich, synonyms, antonyms = (
        str(args.inputs / f"wordnet-{kind}.txt") for kind in ("rich", "synonyms", "antonyms")
    )
    return [rich, synonyms], antonyms


def commands(args):
    sample = args.work / "sample.npy"
    ensure(sample, [*DEXTRO, "convert", "sample", sample])
    inputs = {"sample": (sample, ["sample-wordnet", "sample-synonyms"], "sample-antonyms")}
    inputs |= {
        size: (args.inputs / f"glove-{size}.npy", *wordnet_files(args)) for size in args.sizes
    }
    cells = {}
    for name, (npy, lexicons, antonyms) in inputs.items():
        store, fitted = store_of(npy, args.work), args.work / f"{name}-fitted.zarr"
        ensure(fitted, [*DEXTRO, "fit", store, "-l", lexicons[0], "-o", fitted])
        for case, (arguments, call) in command_cases(
            args, str(npy), str(store), str(fitted), lexicons, antonyms
        ).items():
            both = {"cli": [*DEXTRO, *arguments], "api": python(f"dextro.{call}")}
            slow = arguments[0] in ("tune", "classify", "report", "retrofit", "lexicon")
            read = [path for path in (npy, store, fitted) if str(path) in arguments]
            cli, api = compare(both, 1 if slow else args.repeat, read, args.work / "out").values()
            cells.setdefault(case, []).append(
                f"{cli.seconds:.2f} / {api.seconds:.2f} s, {max(cli.mib, api.mib):,.0f} MiB"
            )
    heading("Commands: CLI / Python", "Command", *inputs)
    for case, found in cells.items():
        row(case, *found)

    heading("Commands with no vectors", "Command", "Time, peak")
    cases = {"--help": [*DEXTRO, "--help"], "demo": [*DEXTRO, "demo"]}
    if args.wordnet:
        out = str(args.work / "out" / "l.txt")
        cases["lexicon wordnet"] = [*DEXTRO, "lexicon", "wordnet", args.wordnet, "-o", out]
        cases["Lexicon.from_wordnet"] = python(
            f"dextro.Lexicon.from_wordnet({args.wordnet!r}).write({out!r})"
        )
    for case, found in compare(cases, args.repeat, scratch=args.work / "out").items():
        row(f"`{case}`", found)


def methods(args):
    """The slow steps, once each, at the largest size."""
    heading(f"Trained methods at {args.sizes[-1]} words", "Steps", "Budget", "Time, peak")
    store, out = store_of(args.inputs / f"glove-{args.sizes[-1]}.npy", args.work), args.work / "out"
    lexicons, antonyms = wordnet_files(args)
    cases = {"general": (lexicons, "1GiB")}
    cases |= dict.fromkeys(
        ["attract-repel", "explicit", "counterfit"], ([args.inputs / "wordnet-all.txt"], "2GiB")
    )
    if args.wordnet:
        typed = args.work / "wordnet-typed.parquet"
        ensure(typed, [*DEXTRO, "lexicon", "wordnet", args.wordnet, "-o", typed])
        cases["functional"] = ([typed], "2GiB")
    for steps, (paths, memory) in cases.items():
        teach = [part for one in paths for part in ("-l", one)] + ["--antonyms", antonyms]
        command = [
            *DEXTRO,
            "fit",
            store,
            *teach,
            "--steps",
            steps,
            "--memory",
            memory,
            "-o",
            out / "o.zarr",
        ]
        row(f"`{steps}`", memory, compare({steps: command}, 1, [store], out)[steps])


GROUPS = {
    "fits": fits,
    "shapes": shapes,
    "commands": commands,
    "methods": methods,
    "formats": formats.run,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("inputs", type=Path)
    parser.add_argument("--baseline", type=shlex.split, help="needed for fits and shapes")
    parser.add_argument("--pairs", nargs="+", help="similarity sets; tune uses the first")
    parser.add_argument("--texts", help="a label,text CSV for classify")
    parser.add_argument("--wordnet", help="WordNet's folder")
    parser.add_argument("--work", type=Path, help="default: INPUTS/work")
    parser.add_argument("--sizes", nargs="+", default=["343k", "1.9m"])
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--no-cluster", action="store_true")
    args = parser.parse_args()
    if not args.baseline and {"fits", "shapes"} & set(args.only):
        parser.error("fits and shapes need --baseline")
    args.work = args.work or args.inputs / "work"
    empty(args.work / "out")
    for name in args.only:
        GROUPS[name](args)
    empty(args.work / "out")


if __name__ == "__main__":
    main()
