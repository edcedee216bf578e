"""Teaching a spaCy pipeline, scored by spaCy's own loader: similarity, and agreement on news.

    python -m benchmarks.pipelines PIPELINE TEXTS --pairs FILE... -- -l LEXICON [FIT OPTIONS]

TEXTS is a CSV file with a column `text`, such as AG News. Agreement is with the pipeline's own
output before the fit, not with people's labels.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import spacy
from scipy.stats import spearmanr

from benchmarks.harness import fit, heading, measure, row
from dextro.evaluation.pairs import PairSet
from dextro.files.paths import locate
from dextro.formats.spacy.pipeline import Pipeline


def similarity(nlp, pairs):
    """Spearman's correlation, over the pairs whose words both have a vector."""
    triples = zip(pairs.left, pairs.right, pairs.ratings, strict=True)
    rated = [(nlp.vocab[a], nlp.vocab[b], score) for a, b, score in triples]
    known = [(a.similarity(b), score) for a, b, score in rated if a.vector_norm and b.vector_norm]
    return spearmanr(*zip(*known, strict=True)).statistic


def annotations(nlp, texts):
    """The entities' spans with their labels, and each token's tag and its head with its label."""
    entities, tags, arcs = set(), [], []
    for number, doc in enumerate(nlp.pipe(texts, batch_size=64)):
        entities |= {(number, span.start, span.end, span.label_) for span in doc.ents}
        tags += [token.tag_ for token in doc]
        arcs += [f"{token.head.i} {token.dep_}" for token in doc]
    return entities, np.array(tags), np.array(arcs)


def agreement(before, after):
    f_score = 2 * len(before[0] & after[0]) / (len(before[0]) + len(after[0]))
    return f_score, np.mean(before[1] == after[1]), np.mean(before[2] == after[2])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipeline", type=Path)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--pairs", type=Path, nargs="+", required=True)
    parser.add_argument("--sample", type=int, default=1000)
    parser.add_argument("options", nargs="+", help="for dextro fit, after --")
    given = parser.parse_args()
    column = pl.read_csv(given.texts)["text"]
    texts = column.gather(np.random.default_rng(0).permutation(len(column))[: given.sample])
    rated = {path.name: PairSet.read(path) for path in given.pairs}

    with tempfile.TemporaryDirectory() as work:
        taught = Path(work) / "taught"
        measure(fit(given.pipeline, [], taught, *given.options))
        heading(given.pipeline.name, "Pipeline", *rated, "Entities, F", "Tags", "Arcs")
        before = None
        original = Pipeline.at(locate(given.pipeline)).folder.path
        for name, folder in {"Original": original, "Taught": taught}.items():
            nlp = spacy.load(folder)
            found = annotations(nlp, texts)
            before = before or found
            scores = [similarity(nlp, pairs) for pairs in rated.values()]
            row(name, *(f"{score:.3f}" for score in (*scores, *agreement(before, found))))
            del nlp


if __name__ == "__main__":
    main()
