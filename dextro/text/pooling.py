"""A text's vector is the mean of its tokens' rows: a sparse matrix times the table."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from dextro.kernels.rows import ranges
from dextro.text.tokens import Tokenizer

# Each batch searches the vocabulary and reads the table once, so batches are large.
BATCH_BYTES = 8 << 20
BATCH_TEXTS = 1 << 15
_BLOCK_VALUES = 1 << 24  # Of the table, held at once: 64 MB.
_PER_TEXT_BYTE = 20  # Its token, that token's row, and the join between them.


class Rows(Protocol):
    """What pooling needs of a table."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def take(self, rows: np.ndarray) -> np.ndarray: ...


def pooling_matrix(tokenizer: Tokenizer, texts: pl.Series) -> csr_array:
    """(texts, words): each word's share of each text's known tokens.

    A text's shares add up to 1. One with no known token has no entries.
    """
    positions, rows = tokenizer.rows(texts)
    shares = (1 / np.bincount(positions)[positions]).astype(np.float32)
    return csr_array((shares, (positions, rows)), shape=(len(texts), len(tokenizer)))


def pool(matrix: csr_array, table: Rows) -> np.ndarray:
    """`matrix @ table`, reading only the rows that the matrix uses, in one sweep."""
    used, dims = np.unique(matrix.indices), table.shape[1]
    means = np.zeros((matrix.shape[0], dims), np.float32)
    for start, stop in ranges(len(used), _BLOCK_VALUES // dims):
        means += matrix[:, used[start:stop]] @ table.take(used[start:stop])
    return means


def embed(tokenizer: Tokenizer, table: Rows, texts: pl.Series) -> np.ndarray:
    """(texts, dims): each text's mean row, or zero if it has no known token."""
    means = np.empty((len(texts), table.shape[1]), np.float32)
    for start, stop in _batches(texts):
        means[start:stop] = pool(pooling_matrix(tokenizer, texts[start:stop]), table)
    return means


def count_tokens(tokenizer: Tokenizer, texts: pl.Series) -> np.ndarray:
    """How many known tokens each text has."""
    counts = np.empty(len(texts), np.int64)
    for start, stop in _batches(texts):
        positions = tokenizer.rows(texts[start:stop])[0]
        counts[start:stop] = np.bincount(positions, minlength=stop - start)
    return counts


def working_bytes(texts: int, size: int, shape: tuple[int, int]) -> int:
    """What `embed` needs, result included, for that many texts of `size` bytes in all."""
    batch, dims = min(size, BATCH_BYTES), shape[1]
    taken = min(_BLOCK_VALUES, min(shape[0], batch // 2) * dims)
    means = 4 * dims * min(texts, BATCH_TEXTS)
    return 4 * dims * texts + max(_PER_TEXT_BYTE * batch, 2 * means + 4 * taken + 8 * batch)


def _batches(texts: pl.Series) -> Iterator[tuple[int, int]]:
    """Ranges of texts, each closed by the text that fills it."""
    offsets = np.r_[0, texts.str.len_bytes().to_numpy().cumsum(dtype=np.int64)]
    start = 0
    while start < len(texts):
        full = int(np.searchsorted(offsets, offsets[start] + BATCH_BYTES))
        stop = min(full, start + BATCH_TEXTS, len(texts))
        yield start, stop
        start = stop
