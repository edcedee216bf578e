"""Every vector format. To add one, write a file with a `Format` in it, and list that here."""

from dataclasses import replace

from dextro.errors import InputError
from dextro.files.location import Location
from dextro.files.streams import Source
from dextro.formats.base import HEAD_BYTES, ColumnChoice, Probe, Reader
from dextro.formats.binary import BINARY
from dextro.formats.npy import NPY
from dextro.formats.parquet import PARQUET
from dextro.formats.safetensors import SAFETENSORS
from dextro.formats.spacy import SPACY, SPACY_FOLDER
from dextro.formats.static.reading import STATIC
from dextro.formats.static.writing import STATIC_FOLDER
from dextro.formats.table_encoder import CSV, PROJECTOR, TSV
from dextro.formats.text_layout import GLOVE, WORD2VEC
from dextro.formats.zarr_array import ZARR_ARRAY

# An input is offered to each in turn. Text takes any file, so it comes last.
FORMATS = [
    SPACY,
    STATIC,
    PARQUET,
    ZARR_ARRAY,
    NPY,
    SAFETENSORS,
    BINARY,
    CSV,
    TSV,
    PROJECTOR,
    GLOVE,
    WORD2VEC,
]
FOLDERS = [SPACY_FOLDER, STATIC_FOLDER]


def open_reader(
    source: Source, limit: int | None, ignore_header: bool, columns: ColumnChoice
) -> Reader:
    """The reader of the first format that recognises the content."""
    probe = replace(_probe(source, limit, ignore_header), columns=columns)
    for format in FORMATS:
        if reader := format.open(probe):
            return reader
    raise InputError(
        f"{source} is not a dextro store or a zarr array, nor a folder of Parquet files or of a "
        "model. Give one of those, or a file."
    )


def files_of(location: Location) -> list[Location]:
    """A file and, going by its suffix, those that belong to it."""
    named = (one for one in FORMATS if one.suffix and location.name.endswith(one.suffix))
    return [location, *(side for one in named for side in one.side_files(location))]


def _probe(source: Source, limit: int | None, ignore_header: bool) -> Probe:
    if source.location.is_folder():
        return Probe(source, limit, ignore_header)
    with source.open() as stream:
        head, size = stream.file.read(HEAD_BYTES), source.location.size()
        if stream.packed:  # Judged from how far the first bytes went.
            size = len(head) * size // max(stream.raw.tell(), 1)
        return Probe(source, limit, ignore_header, head, stream.name, stream.packed, size)
