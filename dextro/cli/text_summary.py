"""What `embed` or `link` did, in a few lines."""

from typing import TYPE_CHECKING

from dextro.cli.terminal import Terminal
from dextro.errors import quoted

if TYPE_CHECKING:
    from dextro.engine.texts.summary import TextSummary


def show(terminal: Terminal, summary: "TextSummary") -> None:
    if terminal.as_json:
        terminal.json(summary.to_dict())
    elif not terminal.quiet:
        terminal.say(_headline(summary))
        terminal.table([[f"  {label}", text] for label, text in _details(summary)])
    for warning in summary.warnings:
        terminal.warn(warning)


def _headline(summary: "TextSummary") -> str:
    size = f"{summary.texts:,} text{'s' * (summary.texts != 1)}"
    if summary.status == "current":
        return f"{summary.output} is up to date: {size}."
    reused = f", with {summary.reused_batches:,} of {summary.batches:,} batches from an earlier run"
    ending = reused if summary.reused_batches else ""
    return f"Wrote {summary.output}: {size}, in {summary.seconds['total']:.1f} s{ending}."


def _details(summary: "TextSummary") -> list[tuple[str, str]]:
    lines = [("column", summary.column)]
    if summary.concepts:
        lines.append(("lexicon", f"{summary.concepts:,} concepts, {summary.names:,} names"))
        lines.append(("matched", f"{summary.texts - summary.unknown - summary.weak:,}"))
    else:
        lines.append(("dimensions", str(summary.dimensions)))
    if summary.weak:
        lines.append(("weak", f"{summary.weak:,} scored under --min-score, and have no match"))
    if summary.unknown:
        empty = f" ({summary.empty:,} empty)" if summary.empty else ""
        result = "no match" if summary.concepts else "a zero vector"
        lines.append(("unknown", f"{summary.unknown:,} with no known token{empty}, so {result}"))
        lines += [("", f"row {one['row']:,}: {quoted(one['text'])}") for one in summary.examples]
    return lines
