"""The functions that go from a file of texts to a file of results: `embed` and `link`."""

import os
from numbers import Integral
from typing import Any, TypedDict, Unpack

from dextro import opening
from dextro.engine.execute.settings import RunSettings
from dextro.engine.texts.job import TextJob
from dextro.engine.texts.output import TableOutput
from dextro.engine.texts.pipeline import run
from dextro.engine.texts.summary import TextSummary
from dextro.engine.texts.work import Embedding, Linking, Work
from dextro.errors import InputError
from dextro.files.location import Location
from dextro.files.paths import PathLike, UniversalPath, locate
from dextro.lexicon.given import as_lexicons
from dextro.progress import Progress


class TextOptions(TypedDict, total=False):
    """`column` names the texts' column. The others are as in `fit`, and read the vectors."""

    column: str | None
    member: str | None
    limit: int | None
    ignore_header: bool
    overwrite: bool
    force: bool
    storage_options: dict[str, Any] | None
    memory: int | str
    workers: int | None
    scheduler: Any
    progress: Progress


def embed(
    vectors: Any,
    texts: PathLike,
    output: PathLike,
    *,
    unit: bool = False,
    **options: Unpack[TextOptions],
) -> TextSummary:
    """Write a file of texts again with a row for each: the mean of its tokens' rows, or zero.

    For texts that are in memory, use `Vectors.embed`.
    """
    settings, destination = _check(texts, output, Embedding.suffixes, options)
    return _run(vectors, texts, Embedding(unit), destination, settings, options)


def link(
    vectors: Any,
    texts: PathLike,
    lexicon: Any,
    output: PathLike,
    *,
    k: int = 1,
    min_score: float | None = None,
    **options: Unpack[TextOptions],
) -> TextSummary:
    """Write a file of texts again with each text's `k` nearest concepts, a row for each.

    For texts that are in memory, use a `Linker`.
    """
    if not isinstance(k, Integral) or k < 1:
        raise InputError(f"-k must be 1 or more, not {k!r}.")
    if min_score is not None and not -1 <= min_score <= 1:
        raise InputError(f"--min-score takes a cosine, from -1 to 1, not {min_score}.")
    settings, destination = _check(texts, output, Linking.suffixes, options)
    lexicon = opening.with_options(lexicon, options.get("storage_options"))
    lexicons = tuple(as_lexicons(lexicon, settings.progress, settings.memory))
    if not lexicons:
        raise InputError("Give the lexicon whose concepts the texts are linked to, with -l.")
    work = Linking(lexicons, int(k), None if min_score is None else float(min_score))
    return _run(vectors, texts, work, destination, settings, options)


def _check(
    texts: PathLike, output: PathLike, suffixes: tuple[str, ...], options: TextOptions
) -> tuple[RunSettings, TableOutput]:
    """So that a mistake fails before anything is read."""
    if unknown := set(options).difference(TextOptions.__annotations__):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if not isinstance(texts, str | os.PathLike | UniversalPath | Location):
        raise InputError(
            "The texts must be a path. For texts in memory, use Vectors.embed or dextro.Linker."
        )
    source = locate(texts, options.get("storage_options"))
    if not source.on_the_web:
        source.require()
    target = locate(output, options.get("storage_options"))
    return RunSettings.among(options), TableOutput.at(target, suffixes)


def _run(
    vectors: Any,
    texts: PathLike,
    work: Work,
    output: TableOutput,
    settings: RunSettings,
    options: TextOptions,
) -> TextSummary:
    storage = options.get("storage_options")
    held = opening.in_memory(vectors)  # It may own a temporary folder, so it lives to the end.
    given = opening.with_options(vectors, storage) if held is None else held
    reading = options.get("member"), options.get("limit"), options.get("ignore_header", False)
    origin = opening.origin_of(given, *reading, settings.progress)
    replacing = options.get("overwrite", False), options.get("force", False)
    job = TextJob(origin, locate(texts, storage), options.get("column"), work, output, *replacing)
    return run(job, settings)
