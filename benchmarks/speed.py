"""Time every command and its Python form, and fits beside a baseline. Prints Markdown tables.

    python -m benchmarks.speed INPUTS DATA --wordnet FOLDER [--other CHECKOUT] [--only GROUP...]

`benchmarks.inputs` makes INPUTS, and describes DATA. The groups:

ratios    The main jobs beside the in-memory baseline, and the default beside `extro`
trained   The trained methods, beside the code of --other if that is given
commands  Every command and its Python form
fits      Text to text and other recipes, beside the baseline
shapes    Narrow rows, wide rows and long words, beside the baseline
formats   Reading and writing each format, beside gensim

A row that fails is reported, and the others still run.
"""

import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import harness
from benchmarks.commands import commands
from benchmarks.fits import fits, ratios, shapes, trained
from benchmarks.formats import formats

GROUPS = {group.__name__: group for group in (ratios, trained, commands, fits, shapes, formats)}


@dataclass
class Bench:
    """What the groups share: the options, and the inputs that are made on first use."""

    inputs: Path
    data: Path
    work: Path
    wordnet: str
    other: Path | None
    sizes: list[str]
    repeat: int
    prepare: bool
    failures: list[str] = field(default_factory=list)

    @property
    def out(self):
        return self.work / "out"

    def npy(self, size):
        return self.inputs / f"glove-{size}.npy"

    def store(self, size):
        return harness.store_of(self.npy(size), self.work)

    def lexicon(self, kind):
        return self.inputs / f"wordnet-{kind}.txt"

    def made(self, name, command):
        """A file in the work folder. `command` gives the command line that writes it to a path."""
        return harness.ensure(self.work / name, command(self.work / name))

    def synthetic(self, kind, name, *arguments):
        words = self.npy(self.sizes[0]).with_suffix(".words")
        return self.made(name, lambda to: harness.module("synthetic", kind, words, to, *arguments))

    def compare(self, commands, inputs, allowance, touch=0):
        if self.prepare:
            return dict.fromkeys(commands, harness.Measure(float("nan"), float("nan")))
        return harness.compare(commands, self.repeat, inputs, self.out, allowance, touch)

    def attempt(self, label):
        return harness.attempt(label, self.failures)


def main():
    parser = harness.parser_of(__doc__)
    parser.add_argument("inputs", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, help="default: INPUTS/work")
    parser.add_argument("--wordnet", default="wordnet", help="its folder, else it is downloaded")
    parser.add_argument("--other", type=Path, help="another checkout of dextro")
    parser.add_argument("--sizes", nargs=2, default=["343k", "1.9m"], metavar=("SMALL", "LARGE"))
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--repeat", type=int, default=5, help="the most runs of a short command")
    parser.add_argument("--prepare", action="store_true", help="make the inputs, and time nothing")
    options = vars(parser.parse_args())
    if options["other"] and not (options["other"] / "dextro/__init__.py").exists():
        parser.error(f"{options['other']} is not a checkout of dextro")
    groups, options["work"] = options.pop("only"), options["work"] or options["inputs"] / "work"
    bench = Bench(**options)
    harness.empty(bench.out)
    for name in groups:
        started = time.perf_counter()
        with bench.attempt(name):
            GROUPS[name](bench)
        print(f"{name} took {time.perf_counter() - started:.0f} s", file=sys.stderr)
    harness.empty(bench.out)
    if bench.failures:
        sys.exit(f"Failed: {'; '.join(bench.failures)}")


if __name__ == "__main__":
    main()
