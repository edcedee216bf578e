import json
import sys
from collections.abc import Iterable
from typing import Annotated, Any

from typer import Argument, Option

from dextro.cli import options as shared
from dextro.cli.terminal import Terminal


@shared.with_options(*shared.READING, *shared.RUNNING)
def command(
    terminal: Terminal,
    vectors: shared.VectorsArgument,
    words: Annotated[list[str], Argument(help="The words to look up.")],
    k: Annotated[int, Option("-k", metavar="N", help="How many to list for each word.")] = 10,
    **options: Any,
) -> None:
    """List the nearest words to some words, by cosine."""
    opened = shared.open_vectors(terminal, vectors, options)
    found = opened.iter_neighbors(words, k, progress=terminal.progress, **options)
    if terminal.as_json:
        _print_json(found, terminal)
        return
    for word, near in found:
        lonely = f"{word} has no neighbours: its vector is zero, or the only one"
        terminal.say(word if near else lonely)
        terminal.table([[f"  {cosine:6.3f}", other] for other, cosine in near])


def _print_json(found: Iterable[tuple[str, list[tuple[str, float]]]], terminal: Terminal) -> None:
    """What `Terminal.json` would print, without holding it: that takes 1 KB a neighbour."""
    for index, (word, near) in enumerate(found):
        terminal.say()  # Takes the progress bars away.
        sys.stdout.write(f"{',' if index else '{'}\n  {json.dumps(word)}: [")
        sys.stdout.writelines(
            f'{"," if rank else ""}\n    {{\n      "word": {json.dumps(other)},'
            f'\n      "cosine": {cosine!r}\n    }}'
            for rank, (other, cosine) in enumerate(near)
        )
        sys.stdout.write("\n  ]" if near else "]")
    print("\n}")
