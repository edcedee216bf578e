from typing import Annotated, Any

from typer import Option

import dextro
from dextro.cli import options as shared
from dextro.cli import text_summary
from dextro.cli.terminal import Terminal

_OUTPUT_HELP = "The suffix picks the format: .csv, .tsv, .parquet or .jsonl."


@shared.with_options(*shared.TEXT_JOB)
def command(
    terminal: Terminal,
    vectors: shared.VectorsArgument,
    texts: shared.TextsArgument,
    output: Annotated[str, Option("--output", "-o", metavar="PATH", help=_OUTPUT_HELP)],
    lexicons: shared.Lexicons = None,
    groups: shared.Groups = None,
    layout: shared.Layout = None,
    k: Annotated[int, Option("-k", min=1, metavar="N", help="Concepts for each text.")] = 1,
    min_score: Annotated[
        float | None, Option(metavar="COSINE", help="Leave a weaker match empty.")
    ] = None,
    **options: Any,
) -> None:
    """Match each text of a file to a lexicon's concepts."""
    files = shared.lexicon_files(lexicons, groups, directed=False, layout=layout)
    options |= {"k": k, "min_score": min_score, "progress": terminal.progress}
    text_summary.show(terminal, dextro.link(vectors, texts, files, output, **options))
