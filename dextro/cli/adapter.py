from typing import Annotated, Any

from typer import Argument, Option

import dextro
from dextro.cli import options as shared
from dextro.cli.terminal import Terminal

_FITTED_HELP = "A .zarr that dextro fit wrote, an adapter, or a model's folder that holds one."
_OUTPUT_HELP = "The suffix picks the format: .safetensors or .onnx."


@shared.with_options("overwrite")
def command(
    terminal: Terminal,
    fitted: Annotated[str, Argument(help=_FITTED_HELP)],
    output: Annotated[str, Option("--output", "-o", metavar="PATH", help=_OUTPUT_HELP)],
    **options: Any,
) -> None:
    """Save what a fit does to any vector, as one small file.

    This file is an adapter. It holds the fit's maps: the matrices or small networks that every
    vector went through. Use it with dextro apply, from Python, or in any ONNX runtime.
    """
    from dextro.files.paths import locate

    adapter = dextro.save_adapter(fitted, output, **options)
    shown, count = str(locate(output)), len(adapter.maps)
    if terminal.as_json:
        names = ("input_dims", "output_dims", "keeps_lengths")
        terminal.json({"output": shown, "maps": count} | {n: getattr(adapter, n) for n in names})
    elif not terminal.quiet:
        terminal.say(
            f"{shown} holds {count} {'map' if count == 1 else 'maps'}, from {adapter.input_dims} "
            f"dimensions to {adapter.output_dims}."
        )
