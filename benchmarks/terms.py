"""Teaching phrases and adding words: scores, time beside `extro`, and growth with the lexicon.

    python -m benchmarks.terms INPUTS DATA [--only scores words speed growth]

INPUTS is as for `benchmarks.speed`, with hp.obo too. DATA holds terms/, texts/stsb-dev.csv and
similarity/rw.txt.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

import dextro
from benchmarks.harness import compare, ensure, fit, heading, module, python, row, store_of
from dextro.evaluation.pairs import PairSet

MENTIONS = {
    "hpo": ("hpo-new-names", "hpo-new-concepts"),
    "esco": ("esco-vacancies",),
    "medic": ("medic-mentions",),
}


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


def speed(args):
    heading("hp.obo beside extro with WordNet", "Input", "extro", "CLI", "Python", "CLI / extro")
    out, obo = args.work / "out", args.inputs / "hp.obo"
    for size in ("343k", "1.9m"):
        store, target = store_of(args.inputs / f"glove-{size}.npy", args.work), out / "o.zarr"
        commands = {
            "extro": fit(store, [args.inputs / "wordnet-all.txt"], target, "--steps", "extro"),
            "cli": fit(store, [obo], target),
            "api": python(f"dextro.fit({str(store)!r}, {str(obo)!r}, output={str(target)!r})"),
        }
        extro, cli, api = compare(commands, args.repeat, [store], out).values()
        row(size, extro, cli, api, f"{cli.seconds / extro.seconds:.2f}")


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
    groups = {group.__name__: group for group in (scores, words, speed, growth)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("inputs", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=groups, default=list(groups))
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    args.work = args.inputs / "work"
    for name in args.only:
        groups[name](args)


if __name__ == "__main__":
    main()
