from typing import Annotated, Any

from typer import Argument

import dextro
from dextro.cli import options as shared
from dextro.cli import summary
from dextro.cli.terminal import Terminal


@shared.with_options("unit", *shared.JOB)
def command(
    terminal: Terminal,
    fitted: Annotated[str, Argument(help="A .zarr that dextro fit wrote, or an adapter.")],
    vectors: shared.VectorsArgument,
    output: shared.Output,
    **options: Any,
) -> None:
    """Transform more vectors as an earlier fit did.

    Use it for vectors from the same model as the fit's input, with or without words. They get what
    the fit did to every vector, but not the further moves of the words that its lexicon listed.
    """
    result = dextro.apply(fitted, vectors, output, progress=terminal.progress, **options)
    summary.show(terminal, result)
