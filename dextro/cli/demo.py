"""What the default fit is for, measured on the bundled sample: first words, then phrases."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import dextro
from dextro.cli import options as shared
from dextro.cli.terminal import Terminal

if TYPE_CHECKING:
    import polars as pl

    from dextro.report.mentions import Linking

_HERE: dict[str, Any] = {"scheduler": "threads"}
_MEASURES = {
    "synonym_first": "A synonym is nearer than an antonym, on taught pairs",
    "held_out": "Words held out of a trial find their links (1 / rank)",
    "ws353": "Agreement with people on relatedness (WordSim-353)",
}
_COMMON_WORDS = 500
_EXAMPLES = 4
_SHORT_TERMS = "compose:100:rate=0.15"  # A quarter of the updates of the preset `terms`.


@shared.with_options()
def command(terminal: Terminal) -> None:
    """Show what a fit does, on a bundled sample of real GloVe."""
    vectors = dextro.open("sample")
    words, linking = _teach_words(vectors), _teach_phrases(vectors)
    if terminal.as_json:
        terminal.json(words | {"linking": asdict(linking)})
        return
    terminal.say(f"Taught WordNet's synonyms and antonyms to {len(vectors):,} words of GloVe.", "")
    _show_scores(terminal, words["scores"])
    _show_neighbors(terminal, **words["neighbors"])
    _show_linking(terminal, linking)
    terminal.say("", "On all of GloVe: dextro fit glove.42B.300d -l wordnet -o fitted.zarr")


def _teach_words(before: "dextro.Vectors") -> dict[str, Any]:
    related, synonyms, antonyms = (
        dextro.Lexicon.read(f"sample-{kind}") for kind in ("wordnet", "synonyms", "antonyms")
    )

    def fit(steps: str | None = None, check: bool = False) -> "dextro.Vectors":
        lexicons = [related, synonyms]
        return dextro.fit(before, lexicons, steps, antonyms=antonyms, check=check, **_HERE)

    extro, default = fit("extro", check=True), fit()
    embeddings = {"before": before, "whiten": fit("whiten"), "extro": extro, "default": default}
    hidden = _held_out(default)
    held_out = hidden.before, hidden.whitened, _held_out(extro).after, hidden.after
    rated = dextro.evaluate(embeddings, "ws353", bootstrap=0).scores
    opposites = _pairs(antonyms, "antonym")
    triples = _pairs(synonyms, "synonym").join(opposites, on="word")
    scores = {
        name: {
            "synonym_first": _synonym_first(vectors, triples),
            "held_out": rank,
            "ws353": rated[name]["ws353"].value,
        }
        for (name, vectors), rank in zip(embeddings.items(), held_out, strict=True)
    }
    examples = _nearest_to_an_antonym(before, opposites)[:_EXAMPLES]
    sides = {"before": before, "after": default}
    near = {side: vectors.neighbors(examples, 5, **_HERE) for side, vectors in sides.items()}
    return {"scores": scores, "neighbors": near}


def _held_out(fitted: "dextro.Vectors") -> Any:
    assert fitted.summary and fitted.summary.evidence
    return fitted.summary.evidence.held_out


def _pairs(lexicon: "dextro.Lexicon", relation: str) -> "pl.DataFrame":
    import polars as pl

    edges = lexicon.edges
    ends = {"word": edges.words.gather(edges.heads), relation: edges.words.gather(edges.tails)}
    return pl.DataFrame(ends)


def _synonym_first(vectors: "dextro.Vectors", triples: "pl.DataFrame") -> float:
    word, synonym, antonym = (vectors.lookup(column)[0] for column in triples)
    return float(((word * (synonym - antonym)).sum(axis=1) > 0).mean())


def _nearest_to_an_antonym(vectors: "dextro.Vectors", opposites: "pl.DataFrame") -> list[str]:
    """The sample lists its commonest words first."""
    nearest = vectors.neighbors(vectors.words[:_COMMON_WORDS], 1, **_HERE)
    opposed = set(opposites.iter_rows())
    return [word for word, [(other, _)] in nearest.items() if (word, other) in opposed]


def _teach_phrases(before: "dextro.Vectors") -> "Linking":
    from dextro.budget import Budget
    from dextro.evaluation.mentions import MentionSet
    from dextro.progress import silent
    from dextro.report.mentions import compare_linking

    terms, mentions = dextro.Lexicon.read("sample-terms"), MentionSet.read("sample-mentions")
    after = dextro.fit(before, terms, _SHORT_TERMS, **_HERE)
    embedders = {"before": before.embed, "after": after.embed}
    return compare_linking([mentions], embedders, [terms], silent, Budget())[mentions.name]


def _show_scores(terminal: Terminal, scores: dict[str, dict[str, float]]) -> None:
    rows = [
        [f"  {label}", *(f"{one[measure]:.3f}" for one in scores.values())]
        for measure, label in _MEASURES.items()
    ]
    terminal.table([["Higher is better", *scores], *rows])
    terminal.say(
        "whiten is the control, with no lexicon; extro is extrofitting (Jo, 2018).",
        "The default is for matching by meaning, so it pushes opposites apart. People rate",
        "opposites as related, which is why it trails the other two on relatedness.",
    )


def _show_neighbors(terminal: Terminal, before: dict[str, Any], after: dict[str, Any]) -> None:
    terminal.say("", "Nearest words, for the commonest words whose nearest was an antonym")
    rows = []
    for word in before:
        old, new = (", ".join(other for other, _ in side[word]) for side in (before, after))
        rows += [[f"  {word}", "before", old], ["", "default", new]]
    terminal.table(rows)


def _show_linking(terminal: Terminal, linking: "Linking") -> None:
    before, after = linking.scores.values()
    gained, lost = linking.gained["after"], linking.lost["after"]
    terminal.say(
        "",
        f"Taught it WordNet's phrases, briefly. Of {before.total} that were kept from the fit,",
        f"{before.value:.1%} found their concept before and {after.value:.1%} after: "
        f"{gained.count} gained, {lost.count} lost. Two of each:",
    )
    rows = [
        [f"  {kind}", one.text, str(one.before.term), str(one.after.term)]
        for kind, changes in {"gained": gained, "lost": lost}.items()
        for one in changes.listed[:2]
    ]
    terminal.table([["", "phrase", "match before", "match after"], *rows])
    terminal.say("The gain depends on the term list: docs/results.md has larger and smaller ones.")
