from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import dextro
from dextro.budget import Budget
from dextro.cli import options as shared
from dextro.cli.terminal import Terminal

if TYPE_CHECKING:
    from dextro import Lexicon

app = Typer(help="Build, convert or check a lexicon file.", no_args_is_help=True)
Target = Annotated[
    str,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="A .csv, .tsv, .parquet or .jsonl file keeps each link's type. Any other gets lines "
        "of a word and its neighbours.",
    ),
]


@app.command()
@shared.with_options("memory", "overwrite")
def wordnet(
    terminal: Terminal,
    output: Target,
    source: Annotated[
        str, Argument(help="WordNet's folder or archive. By default, it is downloaded.")
    ] = "wordnet",
    kind: Annotated[
        str,
        Option(
            metavar="NAME",
            help="Which links: synonyms, all (also broader and narrower words), rich (also "
            "similar and derived ones), antonyms, or full (rich and antonyms).",
        ),
    ] = "all",
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Build a lexicon from WordNet."""
    budget = shared.take_budget(options)
    built = dextro.Lexicon.from_wordnet(source, kind, memory=budget, progress=terminal.progress)
    _write(terminal, built, output, overwrite, budget)


@app.command()
@shared.with_options("memory", "overwrite")
def ppdb(
    terminal: Terminal,
    source: Annotated[str, Argument(help="A PPDB 1.0 or 2.0 file, which may be compressed.")],
    output: Target,
    antonyms: Annotated[
        bool, Option("--antonyms", help="Take its antonyms: the Exclusion rules.")
    ] = False,
    min_score: Annotated[
        float | None, Option(metavar="X", help="The least PPDB2.0Score to keep.")
    ] = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Build a lexicon from the Paraphrase Database."""
    budget = shared.take_budget(options)
    built = dextro.Lexicon.from_ppdb(source, antonyms=antonyms, min_score=min_score, memory=budget)
    _write(terminal, built, output, overwrite, budget)


@app.command()
@shared.with_options("member", "ignore_header", *shared.RUNNING, "overwrite")
def neighbors(
    terminal: Terminal,
    vectors: shared.VectorsArgument,
    output: Target,
    k: Annotated[int, Option("-k", metavar="N", help="The most links from each word.")] = 5,
    min_cosine: Annotated[float, Option(metavar="X", help="The least cosine of a link.")] = 0.6,
    first: Annotated[
        int, Option("--limit", metavar="N", help="Link only the first N words.")
    ] = 50_000,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Build a lexicon that links each word to its nearest words."""
    from dextro.files.paths import locate, refuse_to_replace

    refuse_to_replace(locate(output), overwrite, [locate(vectors)])
    options["limit"] = first
    opened = shared.open_vectors(terminal, vectors, options)
    budget = shared.take_budget(options)
    built = opened.neighbor_lexicon(
        k, min_cosine, first, memory=budget, progress=terminal.progress, **options
    )
    _write(terminal, built, output, overwrite, budget)


@app.command()
@shared.with_options("member", "memory", "overwrite")
def convert(
    terminal: Terminal,
    source: Annotated[str, Argument(help="A lexicon in any layout.")],
    target: Annotated[str, Argument(help="Its suffix picks the layout, unless --to does.")],
    layout: Annotated[str | None, Option(metavar="NAME", help="The source's layout.")] = None,
    to: Annotated[
        str | None,
        Option(metavar="NAME", help="solr, json, concepts, edges, parquet or adjacency."),
    ] = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Write a lexicon in another layout."""
    budget = shared.take_budget(options)
    read = dextro.Lexicon.read(source, layout, memory=budget, progress=terminal.progress, **options)
    _write(terminal, read, target, overwrite, budget, to)


@app.command()
@shared.with_options(*shared.READING, "memory")
def unmatched(
    terminal: Terminal,
    vectors: shared.VectorsArgument,
    lexicons: shared.Lexicons = None,
    groups: shared.Groups = None,
    layout: shared.Layout = None,
    **options: Any,
) -> None:
    """List a lexicon's terms that a fit cannot use.

    Either the term has no vector, or none of the terms that it is linked to has one.
    """
    from dextro.evaluation.inputs import open_within
    from dextro.lexicon.given import as_lexicons

    budget = shared.take_budget(options)
    read = as_lexicons(
        shared.lexicon_files(lexicons, groups, False, layout), terminal.progress, budget
    )
    if not read:
        raise dextro.InputError("Give a lexicon with -l.")
    (opened,) = open_within(vectors, budget, terminal.progress, **options).values()
    budget.require("listing these words", sum(one.edges.footprint.listing for one in read))
    words = sorted({word for lexicon in read for word in lexicon.unused(opened)})
    if terminal.as_json:
        terminal.json(words)
    else:
        terminal.say(*words)


def _write(
    terminal: Terminal,
    lexicon: "Lexicon",
    output: str,
    overwrite: bool,
    budget: Budget,
    layout: str | None = None,
) -> None:
    from dextro.files.paths import locate

    left_out = lexicon.write(output, layout, overwrite=overwrite, memory=budget)
    name, words = str(locate(output)), len(lexicon.words)
    if terminal.as_json:
        terminal.json({"output": name, "words": words, "links": len(lexicon), "left_out": left_out})
    elif not terminal.quiet:
        terminal.say(f"Wrote {name}: {words:,} words, {len(lexicon):,} links.")
    for why, count in left_out.items():
        terminal.warn(f"{name} leaves out {count:,} {why}.")
