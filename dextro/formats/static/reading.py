"""Read a static model's folder as vectors with a tokenizer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from dextro.errors import InputError
from dextro.files.location import Location
from dextro.files.model_files import CONFIG, MODULES, SENTENCE_CONFIG, WEIGHTS, is_more_than_a_table
from dextro.formats.base import Block, Format, Piece, Probe, Reader, as_float32, check_dims
from dextro.formats.safetensors import TABLE, Tensor, tensors_in
from dextro.kernels.rows import chunk_height, ranges
from dextro.store.contents import Contents
from dextro.text.subwords import SubwordTokenizer
from dextro.vocabulary import as_words

TOKENIZER = "tokenizer.json"
_TABLES = (TABLE, "embedding.weight")
_PER_TOKENIZER_BYTE = 40  # Parsed by the library, and its tokens as Python strings.


def table_folder(folder: Location) -> Location | None:
    """Where a model's table and tokenizer are, if it is no more than those."""
    if is_more_than_a_table(folder):
        return None
    places = folder, folder / "0_StaticEmbedding"
    return next((one for one in places if (one / TOKENIZER).is_file()), None)


@dataclass(frozen=True)
class _Rows:
    """A token's row is `table[mapping[token]] * weights[token]`."""

    table: Tensor
    mapping: Tensor | None
    weights: Tensor | None

    def block(self, words: pl.Series, first: int) -> Block:
        span = first, first + len(words)
        if self.mapping:  # The table is then a small set of shared rows.
            places, table = self.mapping.read(*span), self.table.read()
            if places.dtype.kind == "f" or places.min() < 0 or places.max() >= len(table):
                raise InputError(f"{self.table.file}: its mapping names rows that it lacks.")
            rows = table[places]
        else:
            rows = self.table.read(*span)
        if self.weights:
            rows = rows.astype(np.float32) * self.weights.read(*span)[:, None]
        return Block(words, as_float32(words, rows, self.table.file))


@dataclass(frozen=True)
class StaticReader(Reader):
    inner: Location
    """The folder that holds the table and the tokenizer."""
    rows: _Rows
    tokenizer: SubwordTokenizer

    @classmethod
    def open(cls, probe: Probe) -> "StaticReader | None":
        folder = probe.source.location
        if probe.name or not (inner := table_folder(folder)):
            return None
        if not (inner / WEIGHTS).is_file():
            raise InputError(
                f"{folder} has a tokenizer but no {WEIGHTS}. dextro never loads pickled weights, "
                "such as pytorch_model.bin: save the model as safetensors."
            )
        if probe.limit is not None:
            raise InputError(f"--limit would leave the tokenizer of {folder} without rows.")
        tensors = tensors_in(inner / WEIGHTS)
        table = next((tensors[name] for name in _TABLES if name in tensors), None)
        if table is None or len(table.shape) != 2:
            raise InputError(
                f"{folder} is not a static model, as it has no matrix named "
                f"{' or '.join(_TABLES)}; nor a sentence-transformers model, which has {MODULES}."
            )
        check_dims(table.shape[1], folder)
        definition = (inner / TOKENIZER).read().decode(errors="replace")
        tokenizer = SubwordTokenizer.read(definition, inner / TOKENIZER)
        rows, count = _Rows(table, tensors.get("mapping"), tensors.get("weights")), len(tokenizer)
        per_token = [one.shape for one in (rows.mapping, rows.weights) if one]
        if set(per_token) - {(count,)} or (not rows.mapping and table.shape[0] < count):
            raise InputError(
                f"{folder}: its table does not have a row for each of its {count:,} tokens."
            )
        return cls.counted(probe, count, table.shape[1], inner, rows, tokenizer)

    @property
    def piece_bytes(self) -> int:
        shared = 4 * self.dims * self.rows.table.shape[0] if self.rows.mapping else 0
        return shared + _PER_TOKENIZER_BYTE * len(self.tokenizer.definition) // 4

    def locations(self) -> list[Location]:
        settings = (self.source.location / name for name in (CONFIG, MODULES, SENTENCE_CONFIG))
        return [self.inner / WEIGHTS, self.inner / TOKENIZER, *filter(Location.is_file, settings)]

    def pieces(self) -> Iterator[Piece]:
        words = as_words(self.tokenizer.words(), self.inner / TOKENIZER)
        for start, stop in ranges(len(words), chunk_height(self.dims)):
            yield partial(self.rows.block, words[start:stop], start)

    def annotate(self, contents: Contents) -> Contents:
        return replace(contents, tokenizer_json=self.tokenizer.definition)


STATIC = Format("static", None, StaticReader.open)
