"""Write vectors as a CSV or TSV table, or as the TensorBoard projector's pair of files."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from dextro.files.spreadsheet import guarded
from dextro.formats.base import Encoder, Format, printed_bytes, refuse_words
from dextro.formats.table import METADATA, TableReader
from dextro.formats.word_list import encode_word_list


@dataclass(frozen=True)
class TableEncoder(Encoder):
    delimiter: str
    decimals: int | None

    @property
    def bytes_per_value(self) -> float:  # type: ignore[override]
        return printed_bytes(self.decimals)

    def check(self, words: pl.Series) -> None:
        refuse_words(words, r"^$|[\r\n]|^ ", "A table")

    def header(self, words: pl.Series, dims: int) -> bytes:
        return self.delimiter.join(["word", *map(str, range(dims))]).encode() + b"\n"

    def encode(self, words: pl.Series, rows: np.ndarray) -> bytes:
        return self._printed(pl.from_numpy(rows, orient="row").insert_column(0, guarded(words)))

    def _printed(self, table: pl.DataFrame) -> bytes:
        return table.write_csv(
            include_header=False, separator=self.delimiter, float_precision=self.decimals
        ).encode()


@dataclass(frozen=True)
class ProjectorEncoder(TableEncoder):
    def check(self, words: pl.Series) -> None:
        refuse_words(words, r"^$|[\t\r\n]|^ | $", "The projector's metadata")

    def header(self, words: pl.Series, dims: int) -> bytes:
        return b""

    def encode(self, words: pl.Series, rows: np.ndarray) -> bytes:
        return self._printed(pl.from_numpy(rows, orient="row"))

    def side_data(self, words: pl.Series) -> list[bytes]:
        return [encode_word_list(words)]


_table = partial(Format, compressible=True, prints_decimals=True)
CSV = _table("csv", ".csv", TableReader.open, partial(TableEncoder, ","))
TSV = _table("tsv", ".tsv", writer=partial(TableEncoder, "\t"))
PROJECTOR = Format(
    "projector",
    suffix=None,
    writer=partial(ProjectorEncoder, "\t"),
    side_files=lambda file: [file.sibling(METADATA)],
    prints_decimals=True,
)
