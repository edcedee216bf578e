from typing import Annotated, Any

from typer import Argument

import dextro
from dextro.cli import options as shared
from dextro.cli import summary
from dextro.cli.terminal import Terminal


@shared.with_options("unit", *shared.JOB)
def command(
    terminal: Terminal,
    store: Annotated[str, Argument(help="A .zarr store that dextro fit wrote, or an adapter.")],
    vectors: shared.VectorsArgument,
    output: shared.Output,
    **options: Any,
) -> None:
    """Put rows, with or without words, through a fit's maps."""
    result = dextro.apply(store, vectors, output, progress=terminal.progress, **options)
    summary.show(terminal, result)
