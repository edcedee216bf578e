"""A spaCy pipeline's folder."""

from dextro.errors import InputError
from dextro.files.location import Location
from dextro.formats.base import Format
from dextro.formats.folders import FolderFormat, FolderWriter


def _writer(source: Location | None) -> FolderWriter:
    raise InputError("spaCy pipelines cannot be written yet.")


SPACY = Format("spacy", None)
SPACY_FOLDER = FolderFormat("spacy", lambda _: False, _writer)
