from typing import Any

import dextro
from dextro.cli import options as shared
from dextro.cli.terminal import Terminal

_STEPS = ("whiten", "extro", "balanced")
_WORDS = ("increase", "strong", "win", "happy")


@shared.with_options()
def command(terminal: Terminal) -> None:
    """Run the main job on a bundled sample of real GloVe."""
    before = dextro.open("sample")
    lexicons = shared.read_lexicons(
        ["sample-wordnet", "sample-synonyms"], None, False, terminal.progress
    )
    antonyms = dextro.Lexicon.read("sample-antonyms")
    here: dict[str, Any] = {"scheduler": "threads"}
    fitted = {
        name: dextro.fit(before, lexicons, name, antonyms=antonyms, **here) for name in _STEPS
    }
    scores = dextro.evaluate({"before": before} | fitted, "ws353", bootstrap=0)
    sides = {"before": before, "after": fitted["balanced"]}
    near = {name: one.neighbors(_WORDS, 5, **here) for name, one in sides.items()}
    if terminal.as_json:
        terminal.json({"scores": scores.to_dict(), "neighbors": near})
        return

    notes = ("the input", "the control, with no lexicon", "extrofitting", "the default")
    first = scores.scores["before"]["ws353"]
    terminal.say(f"Taught WordNet to {len(before):,} words of GloVe.", "")
    terminal.say(f"Agreement with people on WordSim-353 (Spearman, {first.pairs} pairs)")
    terminal.table(
        [
            [f"  {name}", f"{row['ws353'].value:.3f}", note]
            for (name, row), note in zip(scores.scores.items(), notes, strict=True)
        ]
    )
    terminal.say("", "Nearest words, before and after the default")
    terminal.table(
        [
            [
                f"  {word}" * (side == "before"),
                side,
                ", ".join(other for other, _ in near[side][word]),
            ]
            for word in _WORDS
            for side in sides
        ]
    )
    terminal.say("", "On all of GloVe: dextro fit glove.42B.300d -l wordnet -o fitted.zarr")
