"""Write vectors as a folder that both model2vec and sentence-transformers load."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from dextro.files.location import Location
from dextro.files.model_files import (
    CONFIG,
    MODULES,
    SENTENCE_CONFIG,
    WEIGHTS,
    module_entry,
    module_kinds,
    read_settings,
    write_json,
)
from dextro.formats.folders import FolderFormat, FolderWriter, WriteRows
from dextro.formats.model_card import write_card
from dextro.formats.safetensors import SafetensorsEncoder
from dextro.formats.static.reading import TOKENIZER, table_folder
from dextro.formats.static.word_tokenizer import UNKNOWN, word_tokenizer
from dextro.store.contents import Contents
from dextro.store.tables import ArrayTable, Stacked

_USAGE = """from model2vec import StaticModel
from sentence_transformers import SentenceTransformer

StaticModel.from_pretrained("this-folder").encode(["a text"])
SentenceTransformer("this-folder").encode(["a text"])"""


@dataclass(frozen=True)
class StaticWriter(FolderWriter):
    source: Location | None
    """The input, if it is such a model. Its settings are kept."""

    def write(self, folder: Location, contents: Contents, write_rows: WriteRows) -> None:
        if contents.tokenizer_json is None:
            contents = _with_unknown(contents)
            (folder / TOKENIZER).write(word_tokenizer(contents.words))
        else:
            (folder / TOKENIZER).write([contents.tokenizer_json.encode()])
        write_rows(contents, SafetensorsEncoder(), folder / WEIGHTS)

        config = self._config()
        config |= {"hidden_dim": contents.table.shape[1], "embedding_dtype": "float32"}
        config.pop("vocabulary_quantization", None)  # Each token now has a row of its own.
        modules = [module_entry(0, "StaticEmbedding", ".")]
        if config["normalize"]:
            modules.append(module_entry(1, "Normalize", "1_Normalize"))
        write_json(folder / CONFIG, config)
        write_json(folder / MODULES, modules)
        if self.source and (self.source / SENTENCE_CONFIG).is_file():
            (folder / SENTENCE_CONFIG).write([(self.source / SENTENCE_CONFIG).read()])

    def _config(self) -> dict[str, Any]:
        """model2vec's settings. New ones read a long text whole, as sentence-transformers does."""
        source, usual = self.source, {"model_type": "model2vec", "max_length": None}
        normalizes = not source or "Normalize" in module_kinds(source)
        return {"normalize": normalizes} | ((source and read_settings(source / CONFIG)) or usual)

    def describe(self, folder: Location, provenance: dict[str, Any]) -> None:
        write_card(folder, self.source, provenance, "model2vec", _USAGE)


def _with_unknown(contents: Contents) -> Contents:
    """The tokenizer needs a token for unknown words. A zero row changes no text's direction."""
    if UNKNOWN in contents.words:
        return contents
    zero = ArrayTable(np.zeros((1, contents.table.shape[1]), np.float32))
    words = pl.concat([contents.words, pl.Series([UNKNOWN])])
    return replace(contents, words=words, table=Stacked(contents.table, zero))


STATIC_FOLDER = FolderFormat("model2vec", lambda folder: bool(table_folder(folder)), StaticWriter)
