"""The options that several commands share, each defined once."""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import dextro
from dextro.budget import DEFAULT_MEMORY, Budget
from dextro.cli.terminal import Terminal

if TYPE_CHECKING:
    from dextro import Vectors
    from dextro.lexicon.given import LexiconFile

VECTORS_HELP = (
    "A file of vectors in any format, a .zarr folder, a model's folder or name, a URL, or a "
    "public set such as glove.42B.300d."
)
OUTPUT_HELP = (
    "The suffix picks the format: .zarr (dextro's own, the fastest), .txt, .vec, .bin, .parquet, "
    ".npy, .safetensors, .csv or .tsv. With none, a model is written as a folder."
)

VectorsArgument = Annotated[str, Argument(help=VECTORS_HELP)]
ManyVectors = Annotated[list[str], Argument(help=VECTORS_HELP)]
Output = Annotated[str, Option("--output", "-o", metavar="PATH", help=OUTPUT_HELP)]
TextsArgument = Annotated[
    str, Argument(help="A file of lines, or a CSV, TSV, Parquet or JSON Lines table.")
]


def _paths(*flags: str, help: str) -> Any:
    return Option(*flags, metavar="FILE", help=help)


Lexicons = Annotated[
    list[str] | None,
    _paths(
        "--lexicon", "-l", help="A thesaurus, a term list or an ontology; or wordnet. May repeat."
    ),
]
Groups = Annotated[
    list[str] | None,
    _paths("--groups", help="A lexicon in which each line is a group of synonyms. May repeat."),
]
Antonyms = Annotated[
    list[str] | None, _paths("--antonyms", help="A lexicon of words to push apart. May repeat.")
]
Pairs = Annotated[
    list[str] | None,
    _paths(
        "--pairs",
        help="Word or sentence pairs that people rated, to score on: files, or public sets such "
        "as ws353, men and simlex.",
    ),
]
Mentions = Annotated[
    list[str] | None,
    _paths("--mentions", help="Tables of texts and their right concepts, to score linking on."),
]
Layout = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The layout of the -l files, if they do not show it: adjacency, groups, edges, "
        "concepts, solr, mythes, openthesaurus, omw, cilin, conceptnet, obo, skos or json.",
    ),
]
Directed = Annotated[
    bool, Option("--directed", help="Link a line's first word to the rest, but not back.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seed for the random choices.")]

_SHARED: dict[str, tuple[Any, Any]] = {
    "member": (str | None, Option(metavar="NAME", help="The file to read in an archive.")),
    "limit": (int | None, Option(metavar="N", help="Read only the first N vectors.")),
    "ignore_header": (
        bool,
        Option("--ignore-header", help="Go on if the file's header miscounts its vectors."),
    ),
    "word_column": (str | None, Option(metavar="NAME", help="Parquet's column of words or ids.")),
    "vector_column": (str | None, Option(metavar="NAME", help="Parquet's column of vectors.")),
    "format": (
        str | None,
        Option(metavar="NAME", help="The output's format, whatever its suffix, such as projector."),
    ),
    "unit": (bool, Option("--unit", help="Scale every vector to length 1.")),
    "column": (
        str | None,
        Option(metavar="NAME", help="The table's column of texts. [default: text, or the like]"),
    ),
    "decimals": (int | None, Option(metavar="N", help="Decimals in text output. [default: exact]")),
    "replace_spaces": (
        str | None,
        Option(metavar="TEXT", help="Write this in place of blanks in words."),
    ),
    "memory": (str | None, Option(metavar="SIZE", help="The most memory to use. [default: 1GiB]")),
    "workers": (
        int | None,
        Option(min=1, metavar="N", help="Threads. [default: one a CPU, as memory allows]"),
    ),
    "scheduler": (str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")),
    "overwrite": (
        bool,
        Option("--overwrite", help="Replace an existing output, once the new one is whole."),
    ),
    "force": (
        bool,
        Option("--force", help="Run from the start, even if the output is up to date."),
    ),
    "json": (bool, Option("--json", help="Print the result as JSON.")),
    "quiet": (bool, Option("--quiet", "-q", help="Show no progress, and no summary of a job.")),
}
READING = ("member", "limit", "ignore_header", "word_column", "vector_column")
RUNNING = ("memory", "workers", "scheduler")
JOB = (*READING, "format", "decimals", "replace_spaces", *RUNNING, "overwrite", "force")
TEXT_JOB = ("column", *READING, *RUNNING, "overwrite", "force")
Command = Callable[..., None]


def with_options(*names: str) -> Callable[[Command], Command]:
    """Add shared options to a `command(terminal, ..., **options)`.

    It gets those that were given as keywords for the library, and `--json` and `--quiet` as
    the terminal.
    """
    names = (*names, "json", "quiet")

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(json: bool, quiet: bool, **given: Any) -> None:
            for name in given.keys() & names:
                if given[name] is None or given[name] is False:
                    del given[name]
            if "workers" in given and "polars" not in sys.modules:
                # polars has a pool of its own, whose size is fixed when it is imported.
                os.environ.setdefault("POLARS_MAX_THREADS", str(given["workers"]))
            with Terminal(json, quiet) as terminal:
                command(terminal, **given)

        _, *declared = inspect.signature(command).parameters.values()
        own = [one for one in declared if one.kind is not one.VAR_KEYWORD and one.name not in names]
        parameters = own + [_shared_parameter(name) for name in names]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {one.name: one.annotation for one in parameters}
        return wrapper

    return decorate


def _shared_parameter(name: str) -> inspect.Parameter:
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if _SHARED[name][0] is bool else None,
        annotation=Annotated[_SHARED[name]],
    )


def lexicon_files(
    paths: list[str] | None, groups: list[str] | None, directed: bool, layout: str | None = None
) -> list["LexiconFile"]:
    from dextro.lexicon.given import LexiconFile

    lexicons = [LexiconFile(path, layout, directed) for path in paths or ()]
    return lexicons + [LexiconFile(path, "groups") for path in groups or ()]


def take_budget(options: dict[str, Any]) -> Budget:
    """The budget that `--memory` gives, which is taken out of `options`."""
    return Budget(options.pop("memory", DEFAULT_MEMORY))


def open_vectors(terminal: Terminal, path: str, options: dict[str, Any]) -> "Vectors":
    """Open them with the options for reading, which are taken out of `options`."""
    reading = {name: options.pop(name) for name in READING if name in options}
    reading |= {name: options.get(name) for name in ("memory", "workers")}
    return dextro.open(path, progress=terminal.progress, **reading)
