"""A spaCy pipeline's folder. spaCy is never imported: it would load torch, and take seconds."""

from dextro.formats.base import Format
from dextro.formats.folders import FolderFormat
from dextro.formats.spacy.pipeline import Pipeline
from dextro.formats.spacy.reading import PipelineReader
from dextro.formats.spacy.writing import PipelineWriter

SPACY = Format("spacy", None, PipelineReader.open)
SPACY_FOLDER = FolderFormat("spacy", lambda folder: bool(Pipeline.at(folder)), PipelineWriter.of)
