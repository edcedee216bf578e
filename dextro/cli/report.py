from typing import Annotated, Any

from typer import Argument, Option

import dextro
from dextro.cli import options as shared
from dextro.cli.terminal import Terminal


@shared.with_options("memory", "overwrite")
def command(
    terminal: Terminal,
    before: shared.VectorsArgument,
    after: Annotated[list[str], Argument(help="The results to compare with it.")],
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="The page to write.")
    ] = "report.html",
    words: Annotated[
        list[str] | None,
        Option(
            metavar="WORD",
            help="Words whose neighbours to show. By default, some of the lexicon's.",
        ),
    ] = None,
    pairs: shared.Pairs = None,
    mentions: shared.Mentions = None,
    lexicons: shared.Lexicons = None,
    groups: shared.Groups = None,
    layout: shared.Layout = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Write a web page that shows what a fit changed.

    The page has scores, nearest words before and after, and the words that moved most. It is one
    file, and needs no network.
    """
    from dextro.files.paths import locate

    dextro.write_report(
        [before, *after],
        output,
        words=words or (),
        pairs=pairs,
        mentions=mentions,
        lexicon=shared.lexicon_files(lexicons, groups, False, layout),
        overwrite=overwrite,
        memory=shared.take_budget(options),
        progress=terminal.progress,
    )
    if terminal.as_json:
        terminal.json({"output": str(locate(output))})
    elif not terminal.quiet:
        terminal.say(f"Wrote {locate(output)}.")
