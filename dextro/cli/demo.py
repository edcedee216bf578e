from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import dextro
from dextro.cli import options as shared
from dextro.cli.terminal import Terminal

if TYPE_CHECKING:
    from dextro.report.mentions import Linking

_STEPS = {
    "whiten": "the control, with no lexicon",
    "extro": "extrofitting",
    "balanced": "the preset whose strength the default chooses",
}
_WORDS = ("increase", "strong", "win", "happy")
_PHRASE_STEPS = "compose:steps=100"  # Shorter than the preset, to keep the demo quick.


@shared.with_options()
def command(terminal: Terminal) -> None:
    """Run the main job on a bundled sample of real GloVe."""
    before, antonyms = dextro.open("sample"), dextro.Lexicon.read("sample-antonyms")
    lexicons = [dextro.Lexicon.read(name) for name in ("sample-wordnet", "sample-synonyms")]
    here: dict[str, Any] = {"scheduler": "threads"}
    fitted = {
        name: dextro.fit(before, lexicons, name, antonyms=antonyms, **here) for name in _STEPS
    }
    evaluation = dextro.evaluate({"before": before} | fitted, "ws353", bootstrap=0)
    sides = {"before": before, "after": fitted["balanced"]}
    near = {name: one.neighbors(_WORDS, 5, **here) for name, one in sides.items()}
    linking = _teach_phrases(before)
    if terminal.as_json:
        found = {"scores": evaluation.to_dict(), "neighbors": near, "linking": asdict(linking)}
        terminal.json(found)
        return

    scores = {name: row["ws353"] for name, row in evaluation.scores.items()}
    notes = {"before": "the input"} | _STEPS
    terminal.say(f"Taught WordNet to {len(before):,} words of GloVe.", "")
    terminal.say(f"Agreement with people on WordSim-353 (Spearman, {scores['before'].pairs} pairs)")
    terminal.table([[f"  {name}", f"{one.value:.3f}", notes[name]] for name, one in scores.items()])
    terminal.say("", "Nearest words, before and after balanced")
    rows = []
    for word in _WORDS:
        listed = {side: ", ".join(other for other, _ in near[side][word]) for side in sides}
        rows += [[f"  {word}", "before", listed["before"]], ["", "after", listed["after"]]]
    terminal.table(rows)
    _show_linking(terminal, linking)
    terminal.say("", "On all of GloVe: dextro fit glove.42B.300d -l wordnet -o fitted.zarr")


def _teach_phrases(before: "dextro.Vectors") -> "Linking":
    from dextro.budget import Budget
    from dextro.evaluation.mentions import MentionSet
    from dextro.progress import silent
    from dextro.report.mentions import compare_linking

    terms, mentions = dextro.Lexicon.read("sample-terms"), MentionSet.read("sample-mentions")
    after = dextro.fit(before, terms, _PHRASE_STEPS, scheduler="threads")
    embedders = {"before": before.embed, "after": after.embed}
    return compare_linking([mentions], embedders, [terms], silent, Budget())[mentions.name]


def _show_linking(terminal: Terminal, linking: "Linking") -> None:
    before, after = linking.scores.values()
    gained, lost = linking.gained["after"], linking.lost["after"]
    terminal.say(
        "",
        f"Taught it phrases too. How often {before.total} unseen ones find their WordNet concept",
        f"  {before.value:.3f} before, {after.value:.3f} after compose: "
        f"{gained.count} gained, {lost.count} lost",
    )
    shown = [("gained", one) for one in gained.listed[:3]] + [
        ("lost", one) for one in lost.listed[:1]
    ]
    rows = [
        [f"  {kind}", one.text, str(one.before.term), str(one.after.term)] for kind, one in shown
    ]
    terminal.table([["", "phrase", "match before", "match after"], *rows])
