"""Teaching models, scored by their own library's loader, and timed beside its trainer.

    python -m benchmarks.models STATIC_FOLDER DATA [--only GROUP...]

`benchmarks.inputs` describes DATA. The trainer also needs `pip install datasets accelerate`.
"""

import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

import dextro
from benchmarks.commands import SENTENCE_MODEL
from benchmarks.harness import fit, heading, measure, module, parser_of, python, row
from benchmarks.linking import MENTIONS, columns
from benchmarks.terms import scores_heading
from dextro.evaluation.pairs import PairSet
from dextro.kernels.rows import normalize
from dextro.text.catalogue import Catalogue
from dextro.text.tokens import as_texts

SHORT = "compose:100:rate=0.15"


def static_encoder(folder):
    from model2vec import StaticModel

    return StaticModel.from_pretrained(folder).encode


def sentence_encoder(folder):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(folder), device="cpu")
    return lambda texts: model.encode(texts, batch_size=256)


def accuracies(encode, data, name):
    def embed(texts):
        return np.array(encode(list(texts)), np.float32)

    catalogue = Catalogue.of([dextro.Lexicon.read(data / f"terms/{name}-names.tsv.gz")], embed)
    for file in MENTIONS[name]:
        texts, right = columns(data / f"terms/{file}.tsv.gz")
        names = catalogue.search(as_texts(texts), embed(texts)).names[:, 0]
        found = zip(names, catalogue.ids.gather(catalogue.owners[names]), right, strict=True)
        yield np.mean([at >= 0 and concept in listed.split("|") for at, concept, listed in found])


def sentences(encode, data):
    rated = PairSet.read(data / "texts/stsb-dev.csv")
    left, right = (
        normalize(np.array(encode(side), np.float32)) for side in (rated.left, rated.right)
    )
    return spearmanr(np.vecdot(left, right), rated.ratings)[0]


def scores(title, model, encoder, args):
    scores_heading(title)
    before = encoder(model)
    found = [score for name in MENTIONS for score in accuracies(before, args.data, name)]
    row("input", *(f"{score:.3f}" for score in (*found, sentences(before, args.data))))
    found, rated = [], []
    for name in MENTIONS:
        measure(
            fit(model, [args.data / f"terms/{name}-names.tsv.gz"], args.work / f"{title}-{name}")
        )
        after = encoder(args.work / f"{title}-{name}")
        found += accuracies(after, args.data, name)
        rated.append(sentences(after, args.data))
    row("fit", *(f"{score:.3f}" for score in (*found, min(rated))))


def static(args):
    scores("static", args.static, static_encoder, args)


def sentence(args):
    scores("sentence", args.sentence, sentence_encoder, args)


def race(args, model, commands):
    """Each command writes a model to `out`, and is timed from its start to its end."""
    heading(f"HPO, {Path(model).name}", "Trainer", "Time", *MENTIONS["hpo"], "STS-B dev")
    for index, (name, command) in enumerate(commands.items()):
        out = args.work / f"{Path(model).name}-{index}"
        took, encode = measure(command(out)), sentence_encoder(out)
        found = *accuracies(encode, args.data, "hpo"), sentences(encode, args.data)
        row(name, f"{took.seconds:.1f} s", *(f"{score:.3f}" for score in found))


def trainer(model, lexicon, steps, batch, rate):
    return lambda out: module("trainer", model, lexicon, out, steps, batch, rate)


def static_trainer(args):
    model, lexicon = args.static, args.data / "terms/hpo-names.tsv.gz"
    commands = {
        "dextro fit": lambda out: fit(model, [lexicon], out),
        "dextro.fit": lambda out: python(
            f"dextro.fit(*{str(model), str(lexicon)}, output={str(out)!r})"
        ),
        "dextro fit --preset terms": lambda out: fit(model, [lexicon], out, "--preset", "terms"),
        f"dextro fit --steps {SHORT}": lambda out: fit(model, [lexicon], out, "--steps", SHORT),
    }
    for rate in args.rates:
        commands[f"their trainer, rate {rate}"] = trainer(model, lexicon, 400, 512, rate)
    commands["their trainer, 100 steps, rate 0.08"] = trainer(model, lexicon, 100, 512, 0.08)
    race(args, model, commands)


def sentence_trainer(args):
    model, lexicon = args.sentence, args.data / "terms/hpo-names.tsv.gz"
    commands = {
        "dextro fit": lambda out: fit(model, [lexicon], out),
        "their trainer": trainer(model, lexicon, args.steps, 64, 2e-5),
    }
    race(args, model, commands)


def main():
    groups = {one.__name__: one for one in (static, sentence, static_trainer, sentence_trainer)}
    parser = parser_of(__doc__)
    parser.add_argument("static", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sentence", default=SENTENCE_MODEL)
    parser.add_argument("--rates", nargs="+", default=["0.02"], help="for the static trainer")
    parser.add_argument(
        "--steps", default="490", help="of fine-tuning; 490 of 64 are HPO's pairs once"
    )
    parser.add_argument("--only", nargs="+", choices=groups, default=list(groups))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        args.work = Path(work)
        for name in args.only:
            groups[name](args)


if __name__ == "__main__":
    main()
