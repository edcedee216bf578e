"""Write GloVe and word2vec text."""

import codecs
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import polars as pl

from dextro.files.text import NUMBER
from dextro.formats.base import (
    NOT_FOR_WORD2VEC,
    Encoder,
    join_rows,
    printed_bytes,
    refuse_words,
    row_heads,
    word2vec_header,
)
from dextro.kernels.rows import ranges

_NUMBER = NUMBER.pattern.replace(r"\d", "[0-9]")
# A phrase reads back unless its blanks are odd, or its parts could be taken for values.
_NOT_FOR_GLOVE = rf"^$|[\t\r\n]|^ | $|  | {_NUMBER}$| {_NUMBER} (.* )?{_NUMBER} "
_VALUES_IN_CACHE = 1 << 15
_VALUES_TO_ROUND = 1 << 17  # On its way to text, each takes about 60 bytes.


@dataclass(frozen=True)
class TextEncoder(Encoder):
    with_header: bool
    decimals: int | None = None
    """None writes the shortest digits that read back as the same float32."""

    @property
    def bytes_per_value(self) -> float:  # type: ignore[override]
        return printed_bytes(self.decimals)

    def check(self, words: pl.Series) -> None:
        if self.with_header:
            refuse_words(words, NOT_FOR_WORD2VEC, "word2vec text")
        else:
            refuse_words(words, _NOT_FOR_GLOVE, "GloVe text")

    def header(self, words: pl.Series, dims: int) -> bytes:
        if self.with_header:
            return word2vec_header(words, dims)
        # Readers drop a leading BOM, so a first word that starts with one needs another.
        return codecs.BOM_UTF8 if words[0].startswith("\ufeff") else b""

    def encode(self, words: pl.Series, rows: np.ndarray) -> memoryview:
        heads, values = row_heads(words), _print(rows, self.decimals).cast(pl.Binary)
        lengths = words.str.len_bytes() + values.bin.size() + len(" \n")
        offsets = np.concatenate([[0], np.cumsum(lengths.to_numpy(), dtype=np.int64)])
        text = np.empty(offsets[-1], np.uint8)
        for start, stop in ranges(len(rows), _VALUES_IN_CACHE // rows.shape[1]):
            lines = join_rows(heads[start:stop], values[start:stop].to_list())
            _commas_to_spaces(lines, out=text[offsets[start] : offsets[stop]])
        for row in words.str.contains(",", literal=True).arg_true():  # Put back words' commas.
            text.data[offsets[row] : offsets[row] + len(heads[row])] = heads[row]
        return text.data


def _print(rows: np.ndarray, decimals: int | None) -> pl.Series:
    """Each row's values, divided by commas."""
    if decimals is None:  # JSON has the same digits as CSV, and polars prints it a fifth faster.
        lists = pl.Series("", rows).to_frame().to_struct().struct.json_encode()
        return lists.str.slice(len('{"":[')).str.head(-len("]}"))
    spans = ranges(len(rows), _VALUES_TO_ROUND // rows.shape[1])
    return pl.concat([_print_rounded(rows[start:stop], decimals) for start, stop in spans])


def _print_rounded(rows: np.ndarray, decimals: int) -> pl.Series:
    if decimals <= 12 and float(np.abs(rows).max()) * 10**decimals < 2**63:
        # Here a Decimal gives the same digits as `float_precision`, four times as fast.
        # NumPy rounds, since older polars would truncate. Up to 10**12, the product is exact.
        scaled = np.multiply(rows.ravel(), 10**decimals, dtype=np.float64)
        digits = pl.Series(np.rint(scaled, out=scaled).astype(np.int64)).cast(pl.Decimal(38, 0))
        last_place = pl.Series([Decimal(1).scaleb(-decimals)])
        rounded = (digits * last_place).cast(pl.Decimal(38, decimals))
        return rounded.cast(pl.String).reshape(rows.shape).arr.join(",")
    table = pl.from_numpy(rows, orient="row")
    return pl.Series(table.write_csv(include_header=False, float_precision=decimals).splitlines())


def _commas_to_spaces(lines: bytes, out: np.ndarray) -> None:
    """Several times as fast as `bytes.replace`, and without the GIL."""
    codes = np.frombuffer(lines, np.uint8)
    np.subtract(codes, (codes == ord(",")).view(np.uint8) * np.uint8(ord(",") - ord(" ")), out=out)
