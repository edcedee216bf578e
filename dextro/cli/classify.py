from typing import Annotated, Any

from typer import Option

import dextro
from dextro.cli import options as shared
from dextro.cli.terminal import Terminal


@shared.with_options("memory")
def command(
    terminal: Terminal,
    vectors: shared.ManyVectors,
    data: Annotated[str, Option(metavar="FILE", help="A CSV with the columns label and text.")],
    mode: Annotated[
        str,
        Option(
            metavar="NAME",
            help="Whether training may change the vectors: frozen, trainable or both.",
        ),
    ] = "both",
    seeds: Annotated[int, Option(metavar="N", help="Runs of each, with different splits.")] = 3,
    baseline: Annotated[bool, Option(help="Also try random vectors.")] = True,
    max_tokens: Annotated[int, Option(metavar="N", help="Cut texts after this many tokens.")] = 100,
    epochs: Annotated[int, Option(metavar="N", help="The most passes over the texts.")] = 30,
    **options: Any,
) -> None:
    """Compare vectors by how well they classify your texts.

    It trains a small convolutional network (a TextCNN) on each set of vectors, and reports its
    accuracy on texts that it was not trained on.
    """
    results = dextro.classify(
        vectors,
        data,
        modes=("frozen", "trainable") if mode == "both" else (mode,),
        seeds=seeds,
        baseline=baseline,
        max_tokens=max_tokens,
        epochs=epochs,
        memory=shared.take_budget(options),
        progress=terminal.progress,
    )
    if terminal.as_json:
        terminal.json([result.to_dict() for result in results])
        return
    rows = [["embedding", "mode", "accuracy", "spread", "tokens known"]]
    for one in results:
        spread = "-" if one.spread is None else f"{one.spread:.3f}"
        rows.append([one.embedding, one.mode, f"{one.mean:.3f}", spread, f"{one.coverage:.1%}"])
    terminal.table(rows)
