from typing import Annotated, Any

from typer import Argument

import dextro
from dextro.cli import options as shared
from dextro.cli import summary
from dextro.cli.terminal import Terminal


@shared.with_options(*shared.JOB)
def command(
    terminal: Terminal,
    source: shared.VectorsArgument,
    target: Annotated[str, Argument(help=shared.OUTPUT_HELP)],
    **options: Any,
) -> None:
    """Copy vectors from any format to any other."""
    summary.show(terminal, dextro.convert(source, target, progress=terminal.progress, **options))
