from typing import Annotated, Any

from typer import Argument, Option

from dextro.cli import options as shared
from dextro.cli.terminal import Terminal


@shared.with_options(*shared.READING, *shared.RUNNING)
def command(
    terminal: Terminal,
    vectors: shared.VectorsArgument,
    words: Annotated[list[str], Argument(help="The words to look up.")],
    k: Annotated[int, Option("-k", metavar="N", help="Neighbours a word.")] = 10,
    **options: Any,
) -> None:
    """List words' exact nearest neighbours, by cosine."""
    opened = shared.open_vectors(terminal, vectors, options)
    found = opened.neighbors(words, k, progress=terminal.progress, **options)
    if terminal.as_json:
        terminal.json(
            {word: [{"word": w, "cosine": c} for w, c in near] for word, near in found.items()}
        )
        return
    for word, near in found.items():
        lonely = f"{word} has no neighbours: its row is zero, or the only one"
        terminal.say(word if near else lonely)
        terminal.table([[f"  {cosine:6.3f}", other] for other, cosine in near])
