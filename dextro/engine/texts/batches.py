"""A job's texts in scratch space. Each batch has a folder, which also takes its result."""

import json
from dataclasses import asdict, dataclass

import polars as pl
import pyarrow as pa

from dextro.engine.texts.summary import Tally
from dextro.files.checked import is_intact, read_all_checked, write_checked_bytes
from dextro.files.location import Location
from dextro.formats.texts.base import TextTable
from dextro.formats.texts.reading import texts_of
from dextro.formats.texts.writing import from_arrow_bytes, to_arrow_bytes
from dextro.kernels.rows import chunk_height
from dextro.progress import Progress

_MOST_BYTES = 4 << 20
_MOST_ROWS = 1 << 16
_MODEL_BYTES, _MODEL_ROWS = 128 << 10, 2048


@dataclass(frozen=True)
class Limits:
    """The most rows and bytes of a batch. They ignore the budget, which a rerun may change."""

    rows: int
    size: int

    @classmethod
    def of(cls, dims: int, copies: int) -> "Limits":
        """`copies` is how many rows of the output one text may become."""
        rows = min(2 * chunk_height(dims), _MOST_ROWS // copies)
        return cls(max(rows, 1), _MOST_BYTES // copies)

    def for_a_model(self) -> "Limits":
        """Smaller, so that a killed job loses only seconds of a sentence model's slow work."""
        return Limits(min(self.rows, _MODEL_ROWS), min(self.size, _MODEL_BYTES))


@dataclass(frozen=True)
class Batch:
    folder: Location
    start: int
    count: int
    size: int
    """The bytes of all its columns."""
    column: int

    @property
    def part(self) -> Location:
        """Its share of the output."""
        return self.folder / "part"

    def rows(self) -> pa.Table:
        return from_arrow_bytes(read_all_checked(self.folder / "rows"))

    def texts(self) -> pl.Series:
        return texts_of(self.rows(), self.column)

    def finish(self, part: bytes | memoryview, tally: Tally) -> None:
        write_checked_bytes(self.part, part)
        write_checked_bytes(self.folder / "tally", json.dumps(asdict(tally)).encode())

    def finished(self) -> Tally | None:
        """None unless a run has left this batch's whole result."""
        if not (is_intact(self.folder / "tally") and is_intact(self.part)):
            return None
        return Tally(**json.loads(bytes(read_all_checked(self.folder / "tally"))))


def split(
    label: str, table: TextTable, limits: Limits, folder: Location, progress: Progress
) -> list[Batch]:
    batches, start = list[Batch](), 0
    for rows in table.batches(limits.rows, limits.size):
        progress(label, start, 0)
        batches.append(Batch(folder / str(start), start, len(rows), rows.nbytes, table.column))
        write_checked_bytes(batches[-1].folder / "rows", to_arrow_bytes(rows))
        start += len(rows)
    return batches
