"""Embedding texts with a static model, beside model2vec's `encode`.

    python -m benchmarks.embedding STATIC_FOLDER DATA

DATA is as for `benchmarks.terms`, with `classification/*.csv.gz`. No text is given twice. The
vectors must agree, so `tokenizer.json` must cut texts at the `max_length` in `config.json`.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import dextro
from benchmarks.harness import DEXTRO, compare, heading, parser_of, python, row
from dextro.kernels.rows import normalize

THEIR_SCRIPT = """
import sys, numpy, model2vec
model, texts, output = sys.argv[1:]
lines = open(texts, encoding="utf-8").read().splitlines()
numpy.save(output, model2vec.StaticModel.from_pretrained(model).encode(lines))
"""


def distinct(columns):
    texts = pl.concat(columns).drop_nulls().str.replace_all(r"\s", " ").str.strip_chars()
    return texts.filter(texts != "").unique(maintain_order=True).to_list()


def read_texts(data):
    names = [
        pl.read_csv(file, separator="\t", quote_char=None, infer_schema=False)["term"]
        for file in sorted(data.glob("terms/*-names.tsv.gz"))
        if "-new-" not in file.name
    ]
    documents = [pl.read_csv(file)["text"] for file in sorted(data.glob("classification/*.gz"))]
    return {"names": distinct(names), "documents": distinct(documents)}


def label(name, texts):
    return f"{len(texts):,} {name} of {np.mean([len(text.split()) for text in texts]):.0f} words"


def require_agreement(ours, theirs):
    gap = np.abs(normalize(ours) - normalize(theirs)).max(axis=1)
    if gap.max() > 1e-5:
        raise SystemExit(f"The vectors differ for {np.count_nonzero(gap > 1e-5):,} texts.")


def timed(load, texts, repeat):
    """The best time, and the vectors. Each run has a new model, which has met only other texts."""
    seconds = []
    for _ in range(repeat):
        encode = load()
        encode([f"Warm up {number}." for number in range(10_000)])
        started = time.perf_counter()
        vectors = encode(texts)
        seconds.append(time.perf_counter() - started)
        del encode  # Or the next would share its tokenizer, and the words that this has read.
    return min(seconds), vectors


def in_process(args, name, texts):
    from model2vec import StaticModel

    ours = timed(lambda: dextro.open(args.static).embed, texts, args.repeat)
    theirs = timed(lambda: StaticModel.from_pretrained(args.static).encode, texts, args.repeat)
    require_agreement(ours[1], theirs[1])
    cells = (f"{seconds:.2f} s" for seconds in (ours[0], theirs[0]))
    row(label(name, texts), "`Vectors.embed`, warm", *cells, f"{ours[0] / theirs[0]:.2f}")


def from_files(args, name, texts):
    file, scratch = args.work / "texts.txt", args.work / "out"
    file.write_text("\n".join(texts) + "\n", encoding="utf-8")
    paths = str(args.static), str(file), str(output := scratch / "vectors.npy")
    run = partial(compare, repeat=args.repeat, inputs=paths[:2], scratch=scratch)
    theirs = run({"script": [sys.executable, "-c", THEIR_SCRIPT, *paths]})["script"]
    expected = output.rename(args.work / "expected.npy")
    commands = {
        "`dextro embed`": [*DEXTRO, "embed", *paths[:2], "-o", output, "--unit"],
        "`dextro.embed`": python(f"dextro.embed(*{paths}, unit=True)"),
    }
    for way, command in commands.items():
        ours = run({way: command})[way]
        require_agreement(np.load(output), np.load(expected))
        row(label(name, texts), way, ours, theirs, f"{ours.seconds / theirs.seconds:.2f}")


def main():
    parser = parser_of(__doc__)
    parser.add_argument("static", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeat", type=int, default=2)
    args = parser.parse_args()
    heading("Embedding", "Texts", "Through", "dextro", "model2vec", "Ratio")
    sets = read_texts(args.data)
    with tempfile.TemporaryDirectory() as work:
        args.work = Path(work)
        for race in (from_files, in_process):
            for name, texts in sets.items():
                race(args, name, texts)


if __name__ == "__main__":
    main()
