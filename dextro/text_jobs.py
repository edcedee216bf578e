"""The functions that go from a file of texts to a file of results: `embed` and `link`."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Unpack

from dextro import opening
from dextro.engine.execute.settings import RunSettings
from dextro.engine.read.inputs import Origin
from dextro.engine.read.sentence_model import ModelInput
from dextro.engine.texts.job import TextJob
from dextro.engine.texts.output import TableOutput
from dextro.engine.texts.pipeline import run
from dextro.engine.texts.summary import TextSummary
from dextro.engine.texts.work import Embedding, Linking, Work
from dextro.errors import InputError
from dextro.files import catalog
from dextro.files.location import Location
from dextro.files.paths import PathLike, UniversalPath, locate
from dextro.job_options import JobOptions, refuse_unknown
from dextro.lexicon.given import as_lexicons


class TextOptions(JobOptions, total=False):
    """The keywords that `embed` and `link` share."""

    column: str | None


def embed(
    vectors: Any,
    texts: PathLike,
    output: PathLike,
    *,
    unit: bool = False,
    **options: Unpack[TextOptions],
) -> TextSummary:
    """Copy a file of texts, adding a `vector` column. For texts in memory, use `Vectors.embed`.

    Parameters
    ----------
    vectors
        Anything that `dextro.open` takes: word vectors, a static model or a sentence model.
    texts
        A file with a text on each line, or a CSV, TSV, JSON Lines or Parquet table.
    output
        A .parquet, .jsonl, .csv or .tsv file; or a .npy file, which gets only the vectors.
    unit
        Give every vector length 1.
    **options
        `column` names the texts' column, if the header does not make it plain. The others are as
        in `fit`: `member`, `limit`, `ignore_header`, `word_column` and `vector_column` for the
        vectors; `overwrite`, `force`, `storage_options`, `memory`, `workers`, `scheduler` and
        `progress` for the job.

    Returns
    -------
    TextSummary
        It counts the texts, and those with no known token, whose vector is zero.
    """
    return _Draft.of(texts, output, Embedding.suffixes, options).run(vectors, Embedding(unit))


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
    """Copy a file of texts, adding each one's best concepts. For texts in memory, use `Linker`.

    Parameters
    ----------
    vectors
        Anything that `dextro.open` takes: word vectors, a static model or a sentence model.
    texts
        A file with a text on each line, or a CSV, TSV, JSON Lines or Parquet table.
    lexicon
        The concepts, in any form that `fit` takes.
    output
        A .csv, .tsv, .parquet or .jsonl file. It gets the columns `match_concept`, `match_term`
        and `match_score`, and `match_rank` if `k` is over 1.
    k
        The most concepts for a text. Each takes a row.
    min_score
        Leave out the matches that score less. A text with no match keeps one row.
    **options
        `column` names the texts' column, if the header does not make it plain. The others are as
        in `fit`: `member`, `limit`, `ignore_header`, `word_column` and `vector_column` for the
        vectors; `overwrite`, `force`, `storage_options`, `memory`, `workers`, `scheduler` and
        `progress` for the job.

    Returns
    -------
    TextSummary
        It counts the texts, those with no known token, and those that scored too little.
    """
    if not isinstance(k, Integral) or k < 1:
        raise InputError(f"-k must be 1 or more, not {k!r}.")
    if min_score is not None and not -1 <= min_score <= 1:
        raise InputError(f"--min-score takes a cosine, from -1 to 1, not {min_score}.")
    draft = _Draft.of(texts, output, Linking.suffixes, options)
    lexicon = opening.with_options(lexicon, options.get("storage_options"))
    lexicons = tuple(as_lexicons(lexicon, draft.settings.progress, draft.settings.memory))
    if not lexicons:
        raise InputError("Give the lexicon whose concepts the texts are linked to, with -l.")
    work = Linking(lexicons, int(k), None if min_score is None else float(min_score))
    return draft.run(vectors, work)


@dataclass(frozen=True)
class _Draft:
    """A job's files and options, checked early so that a mistake fails before anything is read."""

    texts: Location
    output: TableOutput
    options: TextOptions
    settings: RunSettings

    @classmethod
    def of(
        cls, texts: PathLike, output: PathLike, suffixes: tuple[str, ...], options: TextOptions
    ) -> "_Draft":
        refuse_unknown(options, TextOptions)
        if not isinstance(texts, str | os.PathLike | UniversalPath | Location):
            raise InputError(
                "The texts must be a path. For texts in memory, use Vectors.embed or dextro.Linker."
            )
        settings, storage = RunSettings.among(options), options.get("storage_options")
        destination = TableOutput.at(locate(output, storage), suffixes)
        source = catalog.find(texts, None, settings.progress, storage).location
        if not source.on_the_web:
            source.require()
        return cls(source, destination, options, settings)

    def run(self, vectors: Any, work: Work) -> TextSummary:
        get: Callable[..., Any] = self.options.get
        held = opening.in_memory(vectors)  # It may own a temporary folder, so it lives to the end.
        given = opening.with_options(vectors, get("storage_options")) if held is None else held
        member, limit, ignore_header = get("member"), get("limit"), get("ignore_header", False)
        columns = {name: get(name) for name in ("word_column", "vector_column")}
        origin: Origin
        if model := opening.sentence_model(
            given, member=member, limit=limit, ignore_header=ignore_header, **columns
        ):
            origin = ModelInput(model.encoder)
        else:
            origin = opening.origin_of(
                given, member, limit, ignore_header, self.settings.progress, **columns
            )
        replacing = get("overwrite", False), get("force", False)
        job = TextJob(origin, self.texts, get("column"), work, self.output, *replacing)
        return run(job, self.settings)
