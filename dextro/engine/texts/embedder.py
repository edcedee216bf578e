"""How a batch of texts becomes rows.

A sentence model embeds each batch by itself. For word vectors, all batches are first cut into
tokens. One pass over the table then copies out the rows that they use, so no batch has to go
through the table again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from dextro.engine.execute.base import Executor
from dextro.engine.read.sentence_model import ModelInput, encode
from dextro.engine.texts.batches import Batch
from dextro.files.checked import pack_arrays, unpack_arrays
from dextro.files.location import Location
from dextro.kernels.rows import chunk_height, ranges
from dextro.sentence.encoder import Encoder
from dextro.store.contents import Contents
from dextro.store.tables import Table, read_exactly
from dextro.text import pooling
from dextro.text.tokens import Tokenizer

Embedder = Callable[[Batch], np.ndarray]
"""Gives (texts, dims), with a zero row for a text that has no known token. It can be pickled."""

_CHUNKS_PER_SPAN = 4
_BATCHES_PER_TASK = 4


def embed_names(
    contents: Contents | ModelInput, folder: Location, executor: Executor, names: pl.Series
) -> np.ndarray:
    if isinstance(contents, ModelInput):
        return contents.embed("Embedding the lexicon's names", names, folder, executor)[0]
    executor.progress("Embedding the lexicon's names", 0, 0)
    return pooling.embed(contents.tokenizer, contents.table, names)


def prepare(
    contents: Contents | ModelInput, batches: Sequence[Batch], folder: Location, executor: Executor
) -> Embedder:
    """An embedder for these batches."""
    if isinstance(contents, ModelInput):
        return partial(_encode, executor.broadcast(contents.encoder, folder / "model"))
    count, dims = contents.table.shape
    tokenizer = executor.broadcast(contents.tokenizer, folder / "tokenizer")
    # A task returns a bit for each word, so there are few tasks however many the texts.
    size = max(_BATCHES_PER_TASK, len(batches) // (16 * executor.workers))
    size = min(size, -(-len(batches) // executor.workers))
    groups = [(batches[start:stop],) for start, stop in ranges(len(batches), size)]
    marks = executor.map("Finding tokens", partial(_tokenize, tokenizer), groups)
    used = np.flatnonzero(np.unpackbits(np.bitwise_or.reduce(marks)))
    span = _CHUNKS_PER_SPAN * chunk_height(dims)
    picked = _Picked(folder / "rows", (count, dims), span, used)
    spans = [(index,) for index in np.unique(used // span).tolist()]
    everywhere = executor.broadcast(picked, folder / "picked")
    executor.map("Reading their rows", partial(_copy, contents.table, everywhere), spans)
    return partial(_pool, everywhere)


@dataclass(frozen=True)
class _Picked:
    """Some rows of a table, under their own numbers: a plain file for each span of the table."""

    folder: Location
    shape: tuple[int, int]
    span: int
    rows: np.ndarray

    def within(self, span: int, rows: np.ndarray) -> slice:
        return slice(*rows.searchsorted([span * self.span, (span + 1) * self.span]))

    def take(self, rows: np.ndarray) -> np.ndarray:
        """The rows must ascend."""
        out = np.empty((len(rows), self.shape[1]), np.float32)
        for span in np.unique(rows // self.span).tolist():
            held, wanted = self.rows[self.within(span, self.rows)], self.within(span, rows)
            out[wanted] = self._open(span, len(held))[held.searchsorted(rows[wanted])]
        return out

    def _open(self, span: int, height: int) -> np.ndarray:
        file, shape = self.folder / str(span), (height, self.shape[1])
        if file.is_local:  # Only the pages that a batch touches are read.
            return np.memmap(file.path, np.float32, "r", shape=shape)
        read_exactly(file, rows := np.empty(shape, np.float32), 0)
        return rows


def _encode(encoder: Callable[[], Encoder], batch: Batch) -> np.ndarray:
    return encode(encoder, batch.texts())


def _tokenize(tokenizer: Callable[[], Tokenizer], batches: Sequence[Batch]) -> np.ndarray:
    used = np.zeros(len(tokenizer()), bool)
    for batch in batches:
        matrix = pooling.pooling_matrix(tokenizer(), batch.texts())
        arrays = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
        (batch.folder / "tokens").write([pack_arrays(arrays)])
        used[matrix.indices] = True
    return np.packbits(used)


def _copy(table: Table, picked: Callable[[], _Picked], span: int) -> None:
    rows = table.take(picked().rows[picked().within(span, picked().rows)])
    (picked().folder / str(span)).write([rows.reshape(-1).view(np.uint8)])


def _pool(picked: Callable[[], _Picked], batch: Batch) -> np.ndarray:
    arrays = unpack_arrays((batch.folder / "tokens").read())
    parts = arrays["data"], arrays["indices"], arrays["indptr"]
    return pooling.pool(csr_array(parts, shape=(batch.count, picked().shape[0])), picked())
