"""What a job did, in a few lines."""

from typing import TYPE_CHECKING

from dextro.cli.terminal import Terminal

if TYPE_CHECKING:
    from dextro.engine.evidence.record import Evidence
    from dextro.engine.summary import Summary
    from dextro.lexicon.coverage import Coverage
    from dextro.lexicon.lexicon import Lexicon
    from dextro.vectors import Vectors

_MOST_RELATIONS = 12


def show(terminal: Terminal, result: "Vectors") -> None:
    summary = result.summary
    assert summary is not None
    if terminal.as_json:
        terminal.json(summary.to_dict())
    elif not terminal.quiet:
        size = f"{summary.words:,} words, {summary.dimensions} dimensions"
        if not summary.words:
            size = f"a sentence model of {summary.dimensions} dimensions"
        if summary.status == "current":
            terminal.say(f"{summary.output} is up to date: {size}.")
        else:
            took = f"in {summary.seconds['total']:.1f} s"
            resumed = ", resuming an earlier run" if summary.status == "resumed" else ""
            terminal.say(f"Wrote {summary.output}: {size}, {took}{resumed}.")
        terminal.table([[f"  {label}", text] for label, text in details(summary)])
    for warning in summary.warnings:
        terminal.warn(warning)


def details(summary: "Summary") -> list[tuple[str, str]]:
    lines = []
    if summary.steps:
        from dextro.steps.recipes import describe

        lines.append(("steps", describe(summary.steps)))
    if summary.reason:
        lines.append(("because", summary.reason))
    for one in summary.coverage:
        lines.append(("lexicon", str(one)))
        lines += [("", f"{label}: {text}") for label, text in understood(one)]
    if summary.contested:
        both = "pairs were listed as both synonyms and antonyms, and count as antonyms"
        lines.append(("conflicts", f"{summary.contested:,} {both}"))
    if summary.added_words:
        lines.append(("added", f"{summary.added_words:,} words, after the input's own"))
    if summary.core:
        shared = summary.other_spellings
        spellings = f", {shared:,} of them through a spelling in another case" if shared else ""
        by_tokens = any(one.by_tokens for one in summary.coverage)
        what = "tokens of the lexicon's terms" if by_tokens else "words that the lexicon links"
        lines.append(("taught", f"{summary.core:,} {what}{spellings}"))
    if repeats := summary.repeated_words:
        lines.append(("repeats", f"{repeats:,} left out: each word keeps its first vector"))
    if escaped := summary.non_utf8_words:
        lines.append(("not UTF-8", f"{escaped:,} kept, with bad bytes written as \\xNN"))
    for name, score in summary.scores.items():
        before = f"{score['before']:.3f} -> " if "before" in score else ""
        known = f"{score['pairs']} of {score['total']} {score.get('counts', 'pairs')}"
        lines.append((name, f"{before}{score['after']:.3f} on {known}"))
    return lines + (_evidence(summary.evidence) if summary.evidence else [])


def understood(lexicon: "Lexicon | Coverage") -> list[tuple[str, str]]:
    """How a lexicon's file was read."""

    def listed(counts: dict[str, int]) -> str:
        shown = [f"{count:,} {name}" for name, count in list(counts.items())[:_MOST_RELATIONS]]
        return ", ".join(shown) + (", ..." if len(counts) > _MOST_RELATIONS else "")

    typed = {} if list(lexicon.relations) == ["plain"] else lexicon.relations
    lines = {
        "read as": lexicon.layout,
        "relations": listed(typed),
        "left out": listed(lexicon.skipped),
    }
    return [(label, text) for label, text in lines.items() if text]


def _evidence(evidence: "Evidence") -> list[tuple[str, str]]:
    lines = [("held-out", "not measured: the lexicon has too few links to spare any")]
    if held := evidence.held_out:
        whitened = "" if held.whitened is None else f"{held.whitened:.3f} by whitening alone, "
        task = "How near their linked words are (1 is best)"
        lines = [
            ("held-out", f"a trial hid the links of {held.words:,} words. {task}:"),
            (
                "",
                f"{held.before:.3f} before, {whitened}{held.after:.3f} after the trial "
                f"({held.after - held.before:+.3f}, standard error {held.error:.3f})",
            ),
            ("", f"{held.listed:.3f} in the result, which saw their links"),
        ]
    if names := evidence.names:
        task = f"{names.names:,} hidden names find their own among {names.among:,} concepts:"
        gain = f"{names.after - names.before:+.3f}, standard error {names.error:.3f}"
        lines = [
            ("held-out", f"how often {task}"),
            ("", f"{names.before:.3f} before, {names.after:.3f} after the fit ({gain})"),
        ]
    if drift := evidence.drift:
        cosine = (
            "" if drift.cosine is None else f", and a cosine of {drift.cosine:.2f} to the input"
        )
        lines.append(
            ("other words", f"keep {drift.neighbors_kept:.0%} of their neighbours{cosine}")
        )
    return lines
