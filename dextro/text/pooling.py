"""A text's vector is the mean of its tokens' rows: a sparse matrix times the table."""

from typing import Protocol

import numpy as np
import polars as pl
from scipy.sparse import csr_array, eye_array, hstack

from dextro.kernels.graphs import compacted
from dextro.kernels.rows import ranges
from dextro.text.tokens import CUT_BYTES, Tokenizer
from dextro.text.units import batches

# Each batch reads the table once, so batches are large.
BATCH_BYTES = 8 << 20
BATCH_TEXTS = 1 << 15
_BLOCK_VALUES = 1 << 23  # Of the table, read at once: 32 MB.
_PER_TEXT_BYTE = 8  # Its share of the pooling matrix, and of the copies made of that.
_PER_CUT_BYTE = 60  # While texts are cut into tokens.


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
    counts = np.bincount(positions, minlength=len(texts))
    starts = np.append(0, counts.cumsum()).astype(np.int32 if len(rows) < 1 << 31 else np.int64)
    # SciPy would sort each text's rows itself, but several times more slowly.
    cells = positions.astype(np.int64) << 32
    cells |= rows
    cells.sort()
    parts = np.ones(len(rows), np.float32), cells.astype(np.int32), starts
    matrix = csr_array(parts, shape=(len(texts), len(tokenizer)))
    matrix.sum_duplicates()
    matrix.data /= np.repeat(counts.astype(np.float32), np.diff(matrix.indptr))
    return matrix


def pool(matrix: csr_array, table: Rows) -> np.ndarray:
    """`matrix @ table`, reading only the rows that the matrix uses, in one sweep.

    A text's rows are added one by one in the table's order, so its batch changes no bit.
    """
    (narrow, used), texts, dims = _narrowed(matrix), matrix.shape[0], table.shape[1]
    height = max(1, _BLOCK_VALUES // dims)
    if len(used) <= height:
        return narrow @ table.take(used)
    # The sums so far stand above each block, so that they are the first term of the next sums.
    stack, carry = np.zeros((texts + height, dims), np.float32), eye_array(texts, dtype=np.float32)
    for start, stop in ranges(len(used), height):
        block = stack[: texts + stop - start]
        block[texts:] = table.take(used[start:stop])
        block[:texts] = hstack([carry.tocsr(), narrow[:, start:stop]], format="csr") @ block
    return stack[:texts].copy()


def _narrowed(matrix: csr_array) -> tuple[csr_array, np.ndarray]:
    """As `compacted`. With many entries, marking the columns is faster than sorting them."""
    if 16 * matrix.nnz < matrix.shape[1]:
        return compacted(matrix)
    is_used = np.zeros(matrix.shape[1], bool)
    is_used[matrix.indices] = True
    used, places = np.flatnonzero(is_used), is_used.cumsum(dtype=matrix.indices.dtype) - 1
    parts = matrix.data, places[matrix.indices], matrix.indptr
    return csr_array(parts, shape=(matrix.shape[0], len(used))), used


def embed(tokenizer: Tokenizer, table: Rows, texts: pl.Series) -> np.ndarray:
    """(texts, dims): each text's mean row, or zero if it has no known token."""
    means = np.empty((len(texts), table.shape[1]), np.float32)
    for start, stop in batches(texts, BATCH_BYTES, BATCH_TEXTS):
        means[start:stop] = pool(pooling_matrix(tokenizer, texts[start:stop]), table)
    return means


def count_tokens(tokenizer: Tokenizer, texts: pl.Series) -> np.ndarray:
    """How many known tokens each text has."""
    counts = np.empty(len(texts), np.int64)
    for start, stop in batches(texts, BATCH_BYTES, BATCH_TEXTS):
        positions = tokenizer.rows(texts[start:stop])[0]
        counts[start:stop] = np.bincount(positions, minlength=stop - start)
    return counts


def working_bytes(texts: int, size: int, shape: tuple[int, int]) -> int:
    """What `embed` needs, result included, for that many texts of `size` bytes in all."""
    batch, dims = min(size, BATCH_BYTES), shape[1]
    taken = min(_BLOCK_VALUES, min(shape[0], batch // 2) * dims)
    means = 4 * dims * min(texts, BATCH_TEXTS)
    cutting = _PER_CUT_BYTE * min(size, CUT_BYTES)
    return 4 * dims * texts + _PER_TEXT_BYTE * batch + max(cutting, 2 * means + 8 * taken)
