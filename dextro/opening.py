"""From whatever a caller passes for vectors to a Vectors."""

from typing import Any

from dextro.errors import InputError
from dextro.files import catalog
from dextro.files.streams import Source
from dextro.files.temporary import TemporaryFolder
from dextro.progress import Progress, silent
from dextro.store.contents import Contents
from dextro.store.reading import Store
from dextro.vectors import Vectors


def in_memory(given: Any) -> Vectors | None:
    """Vectors from a Python object, or None for a path, a URL or a name."""
    if isinstance(given, Vectors):
        return given
    if hasattr(given, "index_to_key"):
        return Vectors.from_gensim(given)
    if hasattr(given, "iloc"):
        return Vectors.from_pandas(given)
    if isinstance(given, tuple) and len(given) == 2:
        return (Vectors.from_dask if hasattr(given[1], "dask") else Vectors.from_numpy)(*given)
    if hasattr(given, "shape"):
        raise InputError("An array needs its words: pass (words, array).")
    return None


def open(
    source: Any,
    *,
    member: str | None = None,
    limit: int | None = None,
    ignore_header: bool = False,
    memory: int | str | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Vectors:
    """Open a store, a file of any format, a URL or a named set; or wrap a Python object.

    A store opens at once. A file is first parsed into a temporary folder.
    """
    if (ready := in_memory(source)) is not None and limit is None:
        return ready
    origin: Contents | Source
    if ready:
        origin, name = ready.contents, ready.name
    else:
        origin = catalog.find(source, member, progress)
        location = origin.location
        name = source if catalog.is_name(source) else location.name
        if limit is None and not location.on_the_web and location.is_folder():
            return Vectors.of(Store.open(location).contents(), name)

    from dextro.engine.inputs import Input
    from dextro.engine.queries import load

    folder = TemporaryFolder()
    contents = load(Input(origin, limit, ignore_header), folder.location, memory, workers, progress)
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
