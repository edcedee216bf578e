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
    mentions: shared.Mentions = None,
    search: Annotated[
        list[str] | None,
        Option(metavar="FOLDER", help="Documents and queries, in BEIR's layout. May repeat."),
    ] = None,
    bootstrap: Annotated[
        int, Option(metavar="N", help="Resamples for 95% intervals; 0 for none.")
    ] = 1000,
    split: Annotated[
        bool,
        Option(
            "--split", help="Also score pairs by whether their words were in the fit's lexicon."
        ),
    ] = False,
    lexicons: shared.Lexicons = None,
    groups: shared.Groups = None,
    layout: shared.Layout = None,
    seed: shared.Seed = 0,
    **options: Any,
) -> None:
    """Score vectors or models, side by side.

    Pairs are scored by Spearman's correlation with people's ratings, mentions by how often they
    find their concept, and a search by nDCG@10. With none of those, WordSim-353 is scored. Brackets
    hold 95% intervals, and a change is from the first vectors.
    """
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
