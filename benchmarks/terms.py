"""Teaching phrases and adding words: scores, and how time grows with the lexicon.

    python -m benchmarks.terms INPUTS DATA [--only scores words growth]

`benchmarks.inputs` makes INPUTS, and describes DATA.
"""

from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

import dextro
from benchmarks.harness import (
    compare,
    ensure,
    fit,
    heading,
    module,
    parser_of,
    row,
    store_of,
)
from benchmarks.linking import MENTIONS
from dextro.evaluation.pairs import PairSet


def linking_scores(vectors_for, data):
    """Accuracy on each file of mentions, then the lowest STS-B score, given a lexicon's vectors."""
    accuracies, sentences = [], []
    for name, files in MENTIONS.items():
        lexicon = data / f"terms/{name}-names.tsv.gz"
        mentions, rated = (
            [data / f"terms/{one}.tsv.gz" for one in files],
            data / "texts/stsb-dev.csv",
        )
        found = dextro.evaluate(
            vectors_for(lexicon), rated, mentions=mentions, lexicon=lexicon, bootstrap=0
        )
        accuracies += [found[one] for one in files]
        sentences.append(found["stsb-dev"])
    return [f"{score:.3f}" for score in (*accuracies, min(sentences))]


def scores_heading(title):
    heading(title, "Vectors", *(one for files in MENTIONS.values() for one in files), "STS-B dev")


def scores(args):
    glove = dextro.open(store_of(args.inputs / "glove-343k.npy", args.work))
    scores_heading("Accuracy at 1")
    row("input", *linking_scores(lambda _: glove, args.data))
    row("fit", *linking_scores(lambda lexicon: dextro.fit(glove, lexicon), args.data))
    added = linking_scores(lambda lexicon: dextro.fit(glove, lexicon, add_words=True), args.data)
    row("fit --add-words", *added)


def words(args):
    glove = dextro.open(store_of(args.inputs / "glove-343k.npy", args.work))
    rare = PairSet.read(args.data / "similarity/rw.txt")
    lexicon, antonyms = (args.inputs / f"wordnet-{kind}.txt" for kind in ("rich", "antonyms"))
    heading("Rare Words, an unknown pair scored 0", "Vectors", "Words", "Pairs known", "Spearman")
    for name, adds in {"input": None, "fit": False, "fit --add-words": True}.items():
        vectors = (
            glove if adds is None else dextro.fit(glove, lexicon, antonyms=antonyms, add_words=adds)
        )
        (left, known), (right, also) = vectors.lookup(rare.left), vectors.lookup(rare.right)
        score = spearmanr(np.vecdot(left, right), rare.ratings)[0]
        row(name, f"{len(vectors):,}", f"{(known & also).sum():,}", f"{score:.3f}")


def growth(args):
    heading("Made-up catalogues, on 343k words", "Names", "fit --memory 2GiB", "Seconds a 100,000")
    store, out = store_of(args.inputs / "glove-343k.npy", args.work), args.work / "out"
    for names in (250_000, 500_000, 1_000_000):
        lexicon, listed = args.work / f"catalogue-{names}.tsv", args.inputs / "glove-343k.words"
        ensure(lexicon, module("synthetic", "catalogue", listed, lexicon, names))
        command = fit(store, [lexicon], out / "o.zarr", "--memory", "2GiB")
        found = compare({"fit": command}, 1, [store], out)["fit"]
        row(f"{names:,}", found, f"{found.seconds / names * 100_000:.1f}")


def main():
    groups = {group.__name__: group for group in (scores, words, growth)}
    parser = parser_of(__doc__)
    parser.add_argument("inputs", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=groups, default=list(groups))
    args = parser.parse_args()
    args.work = args.inputs / "work"
    for name in args.only:
        groups[name](args)


if __name__ == "__main__":
    main()
