from typing import Annotated, Any

from typer import Option

import dextro
from dextro.cli import options as shared
from dextro.cli.mentions import Mentions
from dextro.cli.terminal import Terminal


@shared.with_options(*shared.READING, "memory", "workers")
def command(
    terminal: Terminal,
    vectors: shared.ManyVectors,
    pairs: shared.Pairs = None,
    mentions: Mentions = None,
    search: Annotated[
        list[str] | None,
        Option(metavar="FOLDER", help="A search set in BEIR's layout, for nDCG@10. May repeat."),
    ] = None,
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
    groups: shared.Groups = None,
    layout: shared.Layout = None,
    seed: shared.Seed = 0,
    **options: Any,
) -> None:
    """Score embeddings on word pairs, sentence pairs, linking and search, side by side."""
    from dextro.evaluation.inputs import open_within
    from dextro.evaluation.linking import check_mentions
    from dextro.evaluation.similarity import read_sets
    from dextro.lexicon.given import as_lexicons

    budget = shared.take_budget(options)
    sets, linked, searches = read_sets(pairs or None, mentions, search, terminal.progress, budget)
    files = shared.lexicon_files(lexicons, groups, False, layout)
    read = as_lexicons(files, terminal.progress, budget)
    check_mentions(linked, read, budget)
    opened = open_within(vectors, budget, terminal.progress, **options)
    result = dextro.evaluate(
        opened,
        sets,
        mentions=linked,
        search=searches,
        bootstrap=bootstrap,
        lexicon=read,
        split=split,
        seed=seed,
        memory=budget,
        progress=terminal.progress,
    )
    if terminal.as_json:
        terminal.json(result.to_dict())
    else:
        terminal.table(result.table())
