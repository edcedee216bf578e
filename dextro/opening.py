"""From whatever a caller passes for vectors to a Vectors, or to a job's origin."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dextro.errors import InputError
from dextro.files import catalog, hub
from dextro.files.location import Location
from dextro.files.paths import UniversalPath, locate
from dextro.files.streams import Source
from dextro.files.temporary import TemporaryFolder
from dextro.progress import Progress, silent
from dextro.sentence.folder import ModelFolder, is_sentence_model, no_words
from dextro.sentence_model import SentenceModel
from dextro.store.layout import is_store
from dextro.store.reading import Store
from dextro.vectors import Vectors
from dextro.vocabulary import as_words

if TYPE_CHECKING:
    from dextro.engine.read.inputs import Origin


def with_options(given: Any, storage_options: dict[str, Any] | None) -> Any:
    """A URL, or each URL in a list, as a location that carries the options."""
    if storage_options and isinstance(given, list):
        return [with_options(one, storage_options) for one in given]
    is_url = isinstance(given, str | UniversalPath) and "://" in str(given)
    return locate(given, storage_options) if storage_options and is_url else given


def _is_zarr(given: Any) -> bool:
    return isinstance(given, tuple) and len(given) == 2 and hasattr(given[1], "store_path")


def in_memory(given: Any) -> Vectors | None:
    """Vectors from a Python object that holds its rows. None for a path, a URL or a name."""
    if isinstance(given, Vectors):
        return given
    if hasattr(given, "index_to_key"):
        return Vectors.from_gensim(given)
    if hasattr(given, "iloc"):
        return Vectors.from_pandas(given)
    if isinstance(given, tuple) and len(given) == 2 and not _is_zarr(given):
        return (Vectors.from_dask if hasattr(given[1], "dask") else Vectors.from_numpy)(*given)
    if hasattr(given, "shape"):
        raise InputError("An array needs its words: pass (words, array).")
    return None


def source_of(given: Any, member: str | None, progress: Progress) -> Source:
    """What a path, a URL, a data set's name or a model's name on the hub stands for."""
    named = _named_model(given)
    return Source(named) if named else catalog.find(given, member, progress)


def _named_model(given: Any) -> Location | None:
    """From the hub, or an installed spaCy pipeline."""
    if hub.is_model_name(given):
        return hub.fetch_model(given)
    if not isinstance(given, str) or not given.isidentifier() or catalog.is_name(given):
        return None
    from dextro.formats.spacy.pipeline import installed_pipeline

    return installed_pipeline(given)


def model_folder(given: Any) -> Location | None:
    """The local folder that a path or a model's name stands for, if it stands for one."""
    if isinstance(given, SentenceModel):
        return given.folder.location
    if named := _named_model(given):
        return named
    if not isinstance(given, str | os.PathLike | Location) or catalog.is_name(given):
        return None
    location = locate(given)
    return location if location.is_local and location.is_folder() else None


def sentence_model(given: Any, **reading: Any) -> SentenceModel | None:
    """If it is one. `reading` has the options for a file of vectors, which are then refused."""
    if not isinstance(given, SentenceModel):
        if not (folder := model_folder(given)) or not is_sentence_model(folder):
            return None
        name = given if hub.is_model_name(given) else folder.name
        given = SentenceModel(ModelFolder.open(folder, name))
    for option, value in reading.items():
        if value is not None and value is not False:
            raise InputError(f"--{option.replace('_', '-')} does not apply to a sentence model.")
    return given


def origin_of(
    given: Any,
    member: str | None,
    limit: int | None,
    ignore_header: bool,
    progress: Progress,
    word_column: str | None = None,
    vector_column: str | None = None,
) -> "Origin":
    """From a path, a name, `(words, zarr array)`, or a Vectors that the caller keeps alive."""
    from dextro.engine.read.inputs import ParsedInput, TableInput
    from dextro.engine.read.paths import PathOrigin
    from dextro.formats.base import ColumnChoice
    from dextro.formats.zarr_array import ZarrReader

    if limit is not None and limit < 1:
        raise InputError(f"--limit must be 1 or more, not {limit}.")
    if (folder := model_folder(given)) and is_sentence_model(folder):
        raise no_words(given)
    if isinstance(given, Vectors):
        return TableInput(given.contents.first(limit))
    if _is_zarr(given):
        return ParsedInput(ZarrReader.of(as_words(given[0]), given[1], limit))
    return PathOrigin(
        source_of(given, member, progress),
        limit,
        ignore_header,
        ColumnChoice(word_column, vector_column),
    )


def open(
    source: Any,
    *,
    member: str | None = None,
    limit: int | None = None,
    ignore_header: bool = False,
    word_column: str | None = None,
    vector_column: str | None = None,
    memory: int | str | None = None,
    workers: int | None = None,
    progress: Progress = silent,
    storage_options: dict[str, Any] | None = None,
) -> Vectors:
    """Open vectors or a model.

    A store or a sentence model opens at once. A file is first parsed into a temporary folder.

    Parameters
    ----------
    source
        A path, a URL, a name such as "glove.42B.300d", or a model's folder or name. Or an object:
        `Vectors`, a DataFrame indexed by word, gensim's `KeyedVectors`, or `(words, array)`.
    member
        The file to read in an archive that holds several.
    limit
        Read only this many rows, from the first.
    ignore_header
        Go on if a header's count of rows is wrong.
    word_column, vector_column
        Parquet's column of words or ids, and its column of vectors.
    memory
        The most memory to use while parsing, in bytes or as text such as the default, "1GiB".
    workers
        The most threads to parse with.
    progress
        Called as `progress(label, done, total)`.
    storage_options
        fsspec's options, for a URL.

    Returns
    -------
    Vectors
        Their rows are read when they are asked for.
    """
    source = with_options(source, storage_options)
    reading = {"member": member, "limit": limit, "ignore_header": ignore_header}
    columns = {"word_column": word_column, "vector_column": vector_column}
    if (model := sentence_model(source, **reading, **columns)) is not None:
        return model
    if (ready := in_memory(source)) is not None:
        source, name = ready, ready.name
        if limit is None:
            return ready
    elif _is_zarr(source) or catalog.is_name(source) or hub.is_model_name(source):
        name = source if isinstance(source, str) else "vectors"
    else:
        location = locate(source)
        name = location.name
        if (
            limit is None
            and not location.on_the_web
            and location.is_folder()
            and is_store(location)
        ):
            return Vectors.of(Store.open(location).contents(), name)  # Without loading the engine.

    from dextro.engine.execute.settings import RunSettings
    from dextro.engine.queries import load

    folder, settings = TemporaryFolder(), RunSettings(memory or RunSettings.memory, workers)
    origin = origin_of(source, member, limit, ignore_header, progress, word_column, vector_column)
    contents = load(origin, folder.location, replace(settings, progress=progress))
    return Vectors.of(contents, name, (folder, ready))


def open_all(sources: Any, progress: Progress = silent) -> dict[str, Vectors]:
    """Several embeddings by distinct names: from one, a list, or a dict that names them."""
    if isinstance(sources, dict):
        return {str(name): open(one, progress=progress) for name, one in sources.items()}
    given = sources if isinstance(sources, list) else [sources]
    opened = [open(one, progress=progress) for one in given]
    names = [one.name for one in opened]
    return {
        name if names.count(name) == 1 else f"{name} ({index})": one
        for index, (name, one) in enumerate(zip(names, opened, strict=True), 1)
    }
