from typing import Annotated, Any

from typer import Option

import dextro
from dextro.cli import options as shared
from dextro.cli.terminal import Terminal


@shared.with_options(*shared.READING, "memory", "workers")
def command(
    terminal: Terminal,
    vectors: shared.ManyVectors,
    pairs: shared.Pairs = None,
    bootstrap: Annotated[
        int, Option(metavar="N", help="Resamples for 95% intervals; 0 for none.")
    ] = 1000,
    split: Annotated[
        bool,
        Option(
            "--split", help="Also score by whether the words were in a fit's lexicon, or in -l."
        ),
    ] = False,
    lexicons: shared.Lexicons = None,
    seed: shared.Seed = 0,
    **options: Any,
) -> None:
    """Score embeddings on word similarity, side by side."""
    from dextro.evaluation.pairs import as_pair_sets

    sets = as_pair_sets(pairs or "ws353", terminal.progress)
    opened = [dextro.open(one, progress=terminal.progress, **options) for one in vectors]
    result = dextro.evaluate(
        opened, sets, bootstrap=bootstrap, lexicon=lexicons, split=split, seed=seed
    )
    if terminal.as_json:
        terminal.json(result.to_dict())
    else:
        terminal.table(result.table())
