from typing import Annotated, Any

from typer import Option

import dextro
from dextro.cli import options as shared
from dextro.cli import text_summary
from dextro.cli.terminal import Terminal

_OUTPUT_HELP = "The suffix picks the format: .parquet, .npy, .jsonl, .csv or .tsv."


@shared.with_options(*shared.TEXT_JOB)
def command(
    terminal: Terminal,
    vectors: shared.VectorsArgument,
    texts: shared.TextsArgument,
    output: Annotated[str, Option("--output", "-o", metavar="PATH", help=_OUTPUT_HELP)],
    unit: Annotated[bool, Option("--unit", help="Give every vector length 1.")] = False,
    **options: Any,
) -> None:
    """Turn each text of a file into a vector."""
    summary = dextro.embed(vectors, texts, output, unit=unit, progress=terminal.progress, **options)
    text_summary.show(terminal, summary)
