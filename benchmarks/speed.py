"""Time every command and its Python form, beside a baseline, and print Markdown tables.

    python -m benchmarks.speed INPUTS --baseline "python reference.py" --pairs FILE... --texts CSV

INPUTS holds glove-343k and glove-1.9m as .txt, .npy and .words, and wordnet-{all,rich,synonyms,
antonyms}.txt. The baseline takes VECTORS LEXICON -o OUT --steps S --rounds N, on .txt and .npy.
A published script takes -i VECTORS -l LEXICON -o OUT.
"""

import argparse
import shlex
from pathlib import Path

from benchmarks.commands import commands, methods
from benchmarks.fits import fits, scripts, shapes
from benchmarks.formats import formats, zipped
from benchmarks.harness import empty

GROUPS = {
    group.__name__: group for group in (fits, shapes, scripts, commands, methods, formats, zipped)
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("inputs", type=Path)
    parser.add_argument("--baseline", type=shlex.split, help="needed for fits and shapes")
    for method in ("extrofit", "retrofit"):
        parser.add_argument(f"--{method}-script", type=shlex.split, metavar="COMMAND")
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
