"""The tables of Deep Extrofitting (Jo, 2018), on any vectors, with dextro's presets added.

    python -m benchmarks.tables VECTORS --wordnet FOLDER --pairs MEN WS353 SIMLEX SIMVERB [MORE...]
                                [--texts CSV...] [--lexicons FILE...] [--plots FOLDER]

Every series is scored at each depth during one run.
"""

import random
from pathlib import Path

import dextro
from benchmarks.harness import heading, parser_of, row
from dextro import Lexicon
from dextro.evaluation.pairs import as_pair_sets

DEPTH = 8
PRESETS = ("local", "balanced", "general", "similarity")


class Study:
    def __init__(self, args):
        self.args = args
        self.vectors, self.sets = dextro.open(args.vectors), as_pair_sets(args.pairs)
        kinds = ("all", "rich", "synonyms", "antonyms")
        self.wordnet = {kind: Lexicon.from_wordnet(args.wordnet, kind) for kind in kinds}
        self.input = self.score(self.vectors)
        self.fitted = {}

    def score(self, vectors):
        return dextro.evaluate(vectors, self.sets, bootstrap=0)

    def heading(self, title, first):
        heading(title, first, *self.input.sets)

    def row(self, label, scores):
        row(label, *(f"{scores[name]:.3f}".replace("0.", ".") for name in self.input.sets))

    def fit(self, steps, lexicon=None, **options):
        return dextro.fit(
            self.vectors, lexicon or self.wordnet["all"], steps, memory="4GiB", **options
        )

    def method(self, name):
        """A fit with the lexicons that suit it, kept for the tables that share it."""
        if name not in self.fitted:
            steps, _, rounds = name.partition(" x ")
            wordnet, options = self.wordnet, {"rounds": int(rounds or 1)}
            if steps in (*PRESETS, "counterfit", "attract-repel", "explicit"):
                options["antonyms"] = wordnet["antonyms"]
            if steps in PRESETS:
                options["lexicon"] = [wordnet["rich"], wordnet["synonyms"]]
            self.fitted[name] = self.fit(steps, **options)
        return self.fitted[name]

    def series(self, steps, rounds=1, every=1):
        scores = [self.input]

        def watch(count, _step, vectors):
            if count % every == 0:
                scores.append(self.score(vectors))

        self.fit(steps, rounds=rounds, on_step=watch)
        return scores


def depth(study):
    series = {
        "Stacked `extro:n`": study.series(f"extro:{DEPTH}"),
        "Shrinking `shrink:n`": study.series(f"shrink:{DEPTH}"),
        "Stepwise RExtro `retro:1,extro` x n": study.series("retro:1,extro", DEPTH, 2),
        "Stepwise ERetro `extro,retro:1` x n": study.series("extro,retro:1", DEPTH, 2),
    }
    for title, scores in series.items():
        study.heading(title, "n")
        for count, found in enumerate(scores):
            study.row(count, found)
    if study.args.plots:
        means = {
            title.partition(" `")[0]: [{"Gen": one["gen"], "Spec": one["spec"]} for one in scores]
            for title, scores in series.items()
        }
        dextro.plot_depth(means).savefig(study.args.plots / "depth.png", dpi=130)

    study.heading("RExtro `retro:n,extro:m`", "n, m")
    for sweeps in (1, 3, 10):
        for count, found in enumerate(study.series(f"retro:{sweeps},extro:3")[2:], 1):
            study.row(f"{sweeps}, {count}", found)
    study.heading("ERetro `extro:n,retro:m`", "n, m")
    for count in (1, 2, 3):
        # Each sweep is anchored to the step's input, so `retro:3` is not three `retro:1`.
        deeper = study.fit(f"extro:{count}")
        for sweeps in (1, 3, 10):
            result = dextro.fit(deeper, study.wordnet["all"], f"retro:{sweeps}", memory="4GiB")
            study.row(f"{count}, {sweeps}", study.score(result))


def methods(study):
    study.heading("Methods", "Steps")
    names = ["whiten", "retro", "functional", "counterfit", "attract-repel", "explicit", "extro"]
    names += ["retro:1,extro", f"retro:1,extro x {DEPTH}", f"extro,retro:1 x {DEPTH}", *PRESETS]
    scores = {"input": study.input}
    study.row("the input", study.input)
    for name in names:
        scores[name] = study.score(study.method(name))
        study.row(f"`{name}`", scores[name])
    if study.args.plots:
        shown = {
            name: (one["gen"], one["spec"])
            for name, one in scores.items()
            if not name.startswith("extro,")
        }
        dextro.plot_tradeoff(shown, PRESETS).savefig(study.args.plots / "tradeoff.png", dpi=130)


def unseen(study):
    study.heading("With no SimLex or SimVerb word in the lexicons", "Steps")
    wordnet, held = study.wordnet, [one for one in study.sets if one.name in ("simlex", "simverb")]
    lexicons = [wordnet["rich"], wordnet["synonyms"]]
    for steps in ("whiten", "balanced", "general"):
        fitted = study.fit(steps, lexicons, antonyms=wordnet["antonyms"], hold_out=held)
        study.row(f"`{steps}`", study.score(fitted))


def lexicons(study):
    study.heading("`balanced` with other lexicons, and no antonyms", "Lexicon")
    study.row("none: the input", study.input)
    every = study.wordnet["all"]
    known = every.words.filter(study.vectors.find(every.words) >= 0)
    heads = random.Random(0).sample(known.to_list(), 50)
    others = {
        "WordNet, all": every,
        "50 random lines of it": {head: every.neighbors(head) for head in heads},
    }
    for name, lexicon in (others | {Path(path).stem: path for path in study.args.lexicons}).items():
        study.row(name, study.score(study.fit("balanced", lexicon)))


def classification(study):
    args = study.args
    if not args.texts:
        return
    names = ["whiten", "retro", "counterfit", "extro"]
    names += [f"retro:1,extro x {DEPTH}", f"extro,retro:1 x {DEPTH}", *PRESETS]
    embeddings = {"input": study.vectors} | {name: study.method(name) for name in names}
    data_sets = [Path(path).name.partition(".")[0] for path in args.texts]
    for mode in args.modes:
        options = {"modes": [mode], "seeds": args.seeds, "max_tokens": args.max_tokens}
        columns = [dextro.classify(embeddings, path, **options) for path in args.texts]
        heading(f"Classification, {mode}", "Embedding", *data_sets)
        for found in zip(*columns, strict=True):
            row(f"`{found[0].embedding}`", *map(accuracy_cell, found))


def accuracy_cell(accuracy):
    spread = "" if accuracy.spread is None else f" \xb1 {accuracy.spread:.3f}"
    return f"{accuracy.mean:.3f}{spread}"


TABLES = {table.__name__: table for table in (depth, methods, unseen, lexicons, classification)}


def main():
    parser = parser_of(__doc__)
    parser.add_argument("vectors")
    parser.add_argument("--wordnet", default="wordnet", help="a folder or an archive")
    parser.add_argument("--pairs", nargs="+", default=["men", "ws353", "simlex", "simverb", "rw"])
    parser.add_argument("--texts", nargs="+", default=[], help="label,text CSV files")
    parser.add_argument(
        "--lexicons", nargs="+", default=[], help="more lexicons to try the default on"
    )
    parser.add_argument("--modes", nargs="+", default=["frozen", "trainable"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--max-tokens", type=int, default=100)
    parser.add_argument("--plots", type=Path, help="a folder for depth.png and tradeoff.png")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    args = parser.parse_args()
    study = Study(args)
    for name in args.only:
        TABLES[name](study)


if __name__ == "__main__":
    main()
