from typing import Annotated, Any

from typer import Option

import dextro
from dextro.cli import options as shared
from dextro.cli import summary
from dextro.cli.terminal import Terminal


@shared.with_options(*shared.JOB)
def command(
    terminal: Terminal,
    vectors: Annotated[str, Option("--input", "-i", metavar="PATH", help=shared.VECTORS_HELP)],
    output: Annotated[
        str,
        Option(
            "--output",
            "-o",
            metavar="PATH",
            help="GloVe text, unless the suffix names another format.",
        ),
    ],
    lexicons: shared.Lexicons = None,
    sweeps: Annotated[
        int, Option("--numiter", "-n", metavar="N", help="How many times to move the words.")
    ] = 10,
    directed: shared.Directed = False,
    layout: shared.Layout = None,
    **options: Any,
) -> None:
    """Stand in for Faruqui's retrofit.py, with its options.

    Retrofitting moves each word of the lexicon towards the words that it is listed with.
    """
    read = shared.lexicon_files(lexicons, None, directed, layout)
    result = dextro.retrofit(vectors, read, output, sweeps, progress=terminal.progress, **options)
    summary.show(terminal, result)
