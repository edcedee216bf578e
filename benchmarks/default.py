"""What the default does to users' tasks, at any size and in a cased language.

    python -m benchmarks.default VECTORS --wordnet FOLDER --pairs FILE... [--search FOLDER]
        [--texts CSV] [--others VECTORS...] [--cased VECTORS --thesaurus OPENTHESAURUS]

The first of --pairs is also scored on small vocabularies, drawn from VECTORS and from --others.
"""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import dextro
from benchmarks.harness import heading, parser_of, row
from dextro import Lexicon
from dextro.evaluation.pairs import PairSet
from dextro.kernels.rows import normalize

SIZES = (50, 100, 300, 450, 1000, 3000, 5000, 20_000)


@cache
def neighbours(lexicon):
    found, words = defaultdict(set), lexicon.edges.words.to_list()
    for head, tail in zip(lexicon.edges.heads.tolist(), lexicon.edges.tails.tolist(), strict=True):
        found[words[head]].add(words[tail])
        found[words[tail]].add(words[head])
    return found


def synonym_score(vectors, links, among):
    """The mean reciprocal rank of each word's nearest synonym in `links`, among the given words."""
    place, rows = {word: index for index, word in enumerate(among)}, normalize(vectors[among])
    cosines = normalize(vectors[list(links)]) @ rows.T
    ranks = []
    for found, (word, synonyms) in zip(cosines, links.items(), strict=True):
        for spelling in {word.lower(), word.title(), word.upper(), word} & place.keys():
            found[place[spelling]] = -1
        ranks.append(np.count_nonzero(found >= found[[place[one] for one in synonyms]].max()))
    return np.mean(1 / np.maximum(ranks, 1))


def compare_on_subset(vectors, lexicons, antonyms, pairs, count, seed):
    """The default's change in two scores on `count` words: rated pairs, and held-out synonyms.

    Half of the words are rated ones, if there are enough. Their synonyms and other words follow.
    """
    random, known = np.random.default_rng(seed), set(vectors.words)
    rated = np.column_stack([pairs.left, pairs.right])
    rated = [word for pair in random.permutation(rated) if known >= set(pair) for word in pair]
    words = list(dict.fromkeys(map(str, rated)))[: count // 2]
    near = [known & neighbours(lexicons[0])[word] for word in words[:300]]
    words += [str(random.choice(sorted(found))) for found in near if found]
    words = list(dict.fromkeys(words + vectors.words[: 2 * count]))[:count]
    small = dextro.Vectors.from_numpy(words, vectors[words])

    def fit(hidden):
        opposed = antonyms.without([*hidden, *antonyms.unmatched(small)])
        taught = [one.without(hidden) for one in lexicons]
        return dextro.fit(small, taught, antonyms=opposed if len(opposed) else None)

    on_pairs = dextro.evaluate([small, fit([])], pairs, bootstrap=0).scores["fitted"][pairs.name]
    inside = set(words)
    drawn = map(str, random.permutation(words)[:2500])
    links = {word: inside & neighbours(lexicons[0])[word] for word in drawn}
    links = [(word, found) for word, found in links.items() if found]
    hidden = dict(links[: len(links) // 5])
    before, after = (synonym_score(one, hidden, words) for one in (small, fit(hidden)))
    return on_pairs.change, after - before


def sizes(args):
    heading("Small vocabularies: mean (worst) change", "Vectors", "Rows", "Rated", "Synonyms")
    pairs, antonyms = PairSet.read(args.pairs[0]), Lexicon.from_wordnet(args.wordnet, "antonyms")
    lexicons = [Lexicon.from_wordnet(args.wordnet, kind) for kind in ("rich", "synonyms")]
    for path in [args.vectors, *args.others]:
        vectors = dextro.open(path)
        for count in SIZES:
            seeds = range(10 if count < 1000 else 2)
            found = [compare_on_subset(vectors, lexicons, antonyms, pairs, count, k) for k in seeds]
            cells = (f"{np.mean(one):+.3f} ({min(one):+.3f})" for one in zip(*found, strict=True))
            row(vectors.name, f"{count:,}", *cells)


def tasks(args):
    vectors, wordnet = dextro.open(args.vectors), Lexicon.from_wordnet(args.wordnet, "full")
    embeddings = {
        "the input": vectors,
        "`whiten`": dextro.fit(vectors, steps="whiten"),
        "`local`": dextro.fit(vectors, wordnet, preset="local"),
        "the default": dextro.fit(vectors, wordnet),
    }
    scores = dextro.evaluate(embeddings, args.pairs, search=args.search, bootstrap=0)
    accuracy = old_classifier(vectors, args.texts) if args.texts else None
    heading("Tasks", "", *scores.sets, "Old classifier")
    for name, one in embeddings.items():
        cells = [f"{score.value:.3f}" for score in scores.scores[name].values()]
        row(name, *cells, f"{accuracy(one):.3f}" if accuracy else "-")


def old_classifier(vectors, path):
    """Trains on the input's mean rows, and returns a function that tests on other vectors'."""
    from sklearn.linear_model import LogisticRegression

    table = pl.read_csv(path).sample(fraction=1, shuffle=True, seed=0)
    test, train = table.head(len(table) // 5), table.tail(-(len(table) // 5))
    model = LogisticRegression(max_iter=1000).fit(vectors.embed(train["text"]), train["label"])
    return lambda other: model.score(other.embed(test["text"]), test["label"])


def spellings(args):
    """3,000 links are hidden, and looked for from each spelling of their first word."""
    if not args.cased:
        return
    vectors, random = dextro.open(args.cased), np.random.default_rng(0)
    lines = re.sub(r"\([^)]*\)|(?m:^#.*)", "", Path(args.thesaurus).read_text("utf-8")).split("\n")
    known = set(vectors.words)
    groups = [[word for word in map(str.strip, line.split(";")) if word in known] for line in lines]
    edges = sorted({(a, b) for group in groups for a in group for b in group if a < b})
    hidden = [edges[index] for index in random.permutation(len(edges))[:3000]]
    taught = Lexicon.from_edges(sorted(set(edges) - set(hidden)))
    embeddings = {
        "Input": vectors,
        "`whiten`": dextro.fit(vectors, steps="whiten"),
        "Default": dextro.fit(vectors, taught),
    }
    listed = set(taught.words)
    among = list(dict.fromkeys([b for _, b in hidden] + vectors.words[:10_000]))
    heading("Held-out links, from each spelling", "Spelling", "Words", *embeddings)
    cases = {"As listed": str, "lower": str.lower, "Title": str.title, "UPPER": str.upper}
    for name, spell in cases.items():
        links = {
            spell(a): [b]
            for a, b in hidden
            if spell(a) in known and (spell is str or spell(a) not in listed)
        }
        found = (f"{synonym_score(one, links, among):.3f}" for one in embeddings.values())
        row(name, len(links), *found)


TABLES = {table.__name__: table for table in (tasks, sizes, spellings)}


def main():
    parser = parser_of(__doc__)
    parser.add_argument("vectors")
    parser.add_argument("--wordnet", default="wordnet", help="a folder or an archive")
    parser.add_argument("--pairs", nargs="+", default=["men", "ws353", "simlex", "simverb"])
    parser.add_argument("--search", help="a folder in BEIR's layout")
    parser.add_argument("--texts", help="a label,text CSV")
    parser.add_argument("--others", nargs="+", default=[])
    parser.add_argument("--cased", help="German vectors with a row for each spelling")
    parser.add_argument("--thesaurus", help="openthesaurus.txt")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    args = parser.parse_args()
    for name in args.only:
        TABLES[name](args)


if __name__ == "__main__":
    main()
