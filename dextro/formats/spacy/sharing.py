"""From a row for each word back to a pipeline's rows, which several words may share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import polars as pl

from dextro.files.location import Location
from dextro.formats.base import StreamWriter
from dextro.formats.npy import npy_header
from dextro.formats.spacy.pipeline import Pipeline, read_rows
from dextro.kernels.rows import chunk_height, lengths, normalize, ranges


def deciding_words(row_of: np.ndarray, taught: np.ndarray) -> np.ndarray:
    """A mask of the words whose results make up their row.

    Those are a row's taught words. If it has none, its words share one result: the first's.
    """
    decides = np.zeros(len(row_of), bool)
    decides[np.unique(row_of, return_index=True)[1]] = True
    decides &= ~np.isin(row_of, row_of[taught])
    decides[taught] = True
    return decides


@dataclass(frozen=True)
class SharedRows(StreamWriter):
    """Gives each row the mean direction and the mean length of the words that decide it.

    Words come in the keys' order, not the rows', so the sums are kept in the file itself.
    """

    pipeline: Pipeline
    height: int
    row_of: np.ndarray
    decides: np.ndarray

    def write(
        self, target: Location, blocks: Iterable[tuple[pl.Series, np.ndarray]], dims: int
    ) -> None:
        counts = np.bincount(self.row_of[self.decides], minlength=self.height)
        header, length, first = npy_header(self.height, dims), np.zeros(self.height), 0
        target.write([header])
        with target.path.open("r+b") as file:
            file.truncate(len(header) + 4 * dims * self.height)
        with target.path.open("r+b", buffering=0) as file:
            matrix = _Matrix(file, len(header), dims)
            for _, values in blocks:
                span, first = slice(first, first + len(values)), first + len(values)
                rows, values = self.row_of[span][self.decides[span]], values[self.decides[span]]
                alone = counts[rows] == 1
                matrix.put(rows[alone], values[alone])
                matrix.add(rows[~alone], values[~alone])
                np.add.at(length, rows, lengths(values)[:, 0])
            for rows in _batches(counts > 1, dims):
                mean_length = length[rows, None] / counts[rows, None]
                matrix.put(rows, normalize(matrix.get(rows)) * mean_length)
            if self.pipeline.matrix().shape[1] == dims:
                for rows in _batches(counts == 0, dims):  # No key leads to these.
                    matrix.put(rows, self.pipeline.take(rows))


@dataclass(frozen=True)
class _Matrix:
    file: BinaryIO
    offset: int
    dims: int

    def get(self, rows: np.ndarray) -> np.ndarray:
        return read_rows(self.file, self.offset, rows, self.dims, np.dtype("<f4"))

    def put(self, rows: np.ndarray, values: np.ndarray) -> None:
        for row, value in zip(rows.tolist(), np.ascontiguousarray(values, "<f4"), strict=True):
            self.file.seek(self.offset + row * value.nbytes)
            data = value.tobytes()
            while data:  # A disk that fills takes a part, and raises only at the next write.
                data = data[self.file.write(data) :]

    def add(self, rows: np.ndarray, values: np.ndarray) -> None:
        distinct, places = np.unique(rows, return_inverse=True)
        sums = self.get(distinct)
        np.add.at(sums, places, values)
        self.put(distinct, sums)


def _batches(mask: np.ndarray, dims: int) -> list[np.ndarray]:
    rows = np.flatnonzero(mask)
    return [rows[start:stop] for start, stop in ranges(len(rows), chunk_height(dims))]
