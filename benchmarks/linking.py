"""Linking, beside TF-IDF on character trigrams and bare BLAS products. Prints Markdown tables.

    python -m benchmarks.linking VECTORS TERMS [--texts 1000000]

TERMS is the folder terms/ that `benchmarks.inputs` describes.
"""

import csv
import gzip
import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import dextro
from benchmarks.harness import DEXTRO, compare, heading, parser_of, python, row

MENTIONS = {
    "hpo": ["hpo-new-names", "hpo-new-concepts"],
    "esco": ["esco-vacancies"],
    "medic": ["medic-mentions"],
}
TILE = 2048


def columns(path):
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
    return [list(column) for column in zip(*rows, strict=True)]


def timed(function, *arguments):
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def by_trigrams(names):
    from sklearn.feature_extraction.text import TfidfVectorizer

    concepts, terms = columns(names)
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32)
    index = vectorizer.fit_transform(terms).T.tocsr()

    def link(texts):
        rows = vectorizer.transform(texts)
        blocks = (rows[start : start + 256] @ index for start in range(0, len(texts), 256))
        return [concepts[best] for block in blocks for best in block.toarray().argmax(axis=1)]

    return link


def by_vectors(vectors, names):
    linker = dextro.Linker(vectors, names)
    return lambda texts: [found[0].concept if found else None for found in linker.link(texts)]


def accuracy(args):
    methods = {
        "TF-IDF on trigrams": by_trigrams,
        "The input": partial(by_vectors, args.vectors),
        "`dextro fit`": lambda names: by_vectors(dextro.fit(args.vectors, names), names),
    }
    sets = [name for names in MENTIONS.values() for name in names]
    heading("Accuracy at 1, and texts a second once the names are indexed", "", *sets)
    for label, make in methods.items():
        cells = []
        for lexicon, names in MENTIONS.items():
            link = make(args.terms / f"{lexicon}-names.tsv.gz")
            for name in names:
                texts, right = columns(args.terms / f"{name}.tsv.gz")
                found, seconds = timed(link, texts)
                hits = [one in ids.split("|") for one, ids in zip(found, right, strict=True)]
                cells.append(f"{np.mean(hits):.3f}, {len(texts) / seconds:,.0f}/s")
        row(label, *cells)


def write_distinct_texts(titles, count, path):
    """Each is a different pair of real titles."""
    titles = sorted({title for title in titles if "/" not in title})
    with path.open("w", encoding="utf-8") as file:
        for pair in random.Random(0).sample(range(len(titles) ** 2), count):
            first, second = divmod(pair, len(titles))
            file.write(f"{titles[first]} / {titles[second]}\n")


def bare_products(count, names, cpus):
    """Seconds for `count` rows times all the names, by the faster way to use the CPUs."""
    texts = np.random.default_rng(0).standard_normal((TILE, names.shape[1]), np.float32)

    def multiply(rows):
        scores = np.empty(TILE * TILE, np.float32)
        for done in range(0, rows, TILE):
            for start in range(0, len(names), TILE):
                some, tile = texts[: rows - done], names[start : start + TILE]
                np.matmul(some, tile.T, out=scores[: len(some) * len(tile)].reshape(len(some), -1))

    with threadpool_limits(cpus):
        together = timed(multiply, count)[1]
    with threadpool_limits(1), ThreadPoolExecutor(cpus) as pool:
        apart = timed(lambda: list(pool.map(multiply, [count // cpus] * cpus)))[1]
    return min(together, apart)


def speed(args):
    names = args.terms / "esco-names.tsv.gz"
    titles = columns(args.terms / "esco-vacancies.tsv.gz")[0]
    with tempfile.TemporaryDirectory() as work:
        texts, output = Path(work, "texts.txt"), Path(work, "out", "links.csv")
        write_distinct_texts(titles, args.texts, texts)
        paths = [str(one) for one in (args.vectors, texts, names, output)]
        commands = {
            "`dextro link`": [*DEXTRO, "link", args.vectors, texts, "-l", names, "-o", output],
            "`dextro.link`": python(f"dextro.link(*{paths!r})"),
        }
        measures = compare(commands, args.repeat, [args.vectors, texts], output.parent)

    from dextro.engine.execute.threads import available_cpus

    linker, cpus = dextro.Linker(args.vectors, names), available_cpus()
    rows = np.unique(linker.catalogue.rows, axis=0)  # A search need not multiply a row twice.
    blas = min(bare_products(args.texts, rows, cpus) for _ in range(args.repeat))
    title = f"{args.texts:,} distinct texts against {len(rows):,} distinct rows, on {cpus} CPUs"
    heading(title, "", "Time and peak memory", "Texts a second", "Times BLAS")
    row("BLAS products alone", f"{blas:.2f} s", f"{args.texts / blas:,.0f}", "1")
    for label, took in measures.items():
        row(label, took, f"{args.texts / took.seconds:,.0f}", f"{took.seconds / blas:.2f}")

    linker.link(titles[-1])
    times = [1000 * timed(linker.link, title)[1] for title in list(dict.fromkeys(titles))[:500]]
    heading("One new text from a warm Linker", "Median", "95th percentile")
    row(f"{statistics.median(times):.1f} ms", f"{np.percentile(times, 95):.1f} ms")


def main():
    parts = {"speed": speed, "accuracy": accuracy}
    parser = parser_of(__doc__)
    parser.add_argument("vectors", type=Path, help="a store")
    parser.add_argument("terms", type=Path)
    parser.add_argument("--texts", type=int, default=1_000_000)
    parser.add_argument("--repeat", type=int, default=1)
    parser.add_argument("--only", choices=parts)
    args = parser.parse_args()
    for name in [args.only] if args.only else parts:
        parts[name](args)


if __name__ == "__main__":
    main()
