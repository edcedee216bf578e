"""word2vec binary: a text header, then each word, a space and its float32 values."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from dextro.errors import InputError
from dextro.formats.base import (
    BLOCK_BYTES,
    NOT_FOR_WORD2VEC,
    Block,
    Encoder,
    Format,
    Piece,
    Probe,
    Reader,
    as_float32,
    join_rows,
    refuse_words,
    row_heads,
    word2vec_header,
)
from dextro.formats.top import NOT_TEXT, Top
from dextro.limits import MAX_WORD_BYTES
from dextro.vocabulary import decode_words


@dataclass(frozen=True)
class BinaryReader(Reader):
    start: int
    """The offset of the first row, past the header."""

    def pieces(self) -> Iterator[Piece]:
        # Values may hold any byte, so a row's start is known only from the row before.
        count, rest = 0, b""
        with self.source.open() as stream:
            stream.file.read(self.start)
            while fresh := stream.file.read(BLOCK_BYTES):
                data = rest + fresh
                words, offsets, end = _scan(data, 4 * self.dims)
                wanted = len(words) if self.limit is None else self.limit - count
                if words:
                    yield partial(self._block, data, words[:wanted], offsets[:wanted])
                count, rest = count + len(words), data[end:]
                if self.limit is not None and count >= self.limit:
                    return
                if len(rest) > MAX_WORD_BYTES + 4 * self.dims + 2:
                    raise InputError(
                        f"{self.source}: word {count + 1:,} is longer than {MAX_WORD_BYTES:,} "
                        f"bytes. The header's {self.dims} dimensions may be wrong."
                    )
        if rest.strip():
            of = f" of {self.declared:,}" if self.declared else ""
            raise InputError(
                f"{self.source} ends in the middle of row {count + 1:,}{of}. "
                "The download was probably cut: fetch it again."
            )

    def _block(self, data: bytes, raw_words: list[bytes], offsets: list[int]) -> Block:
        words, escaped = decode_words([word.lstrip(b"\n") for word in raw_words], self.source)
        windows = np.lib.stride_tricks.sliding_window_view(np.frombuffer(data, "u1"), 4 * self.dims)
        return Block(words, as_float32(words, windows[offsets].view("<f4"), self.source), escaped)


def _scan(data: bytes, row_bytes: int) -> tuple[list[bytes], list[int], int]:
    """The words of the whole rows in `data`, their values' offsets, and where the last ends."""
    words, offsets, position, last = [], [], 0, len(data) - row_bytes
    while 0 <= (space := data.find(b" ", position)) < last:
        words.append(data[position:space])
        offsets.append(space + 1)
        position = space + 1 + row_bytes
    return words, offsets, position


@dataclass(frozen=True)
class BinaryEncoder(Encoder):
    def check(self, words: pl.Series) -> None:
        refuse_words(words, NOT_FOR_WORD2VEC, "word2vec binary")

    def header(self, words: pl.Series, dims: int) -> bytes:
        return word2vec_header(words, dims)

    def encode(self, words: pl.Series, rows: np.ndarray) -> bytes:
        # The original tool ends each row with a newline, and some readers count on it.
        values = np.ascontiguousarray(rows, "<f4").view(f"V{4 * rows.shape[1]}")
        return join_rows(row_heads(words), values[:, 0].tolist())


def _open(probe: Probe) -> BinaryReader | None:
    top = Top.of(probe)
    if top.dims is None or top.mostly_text_rows or not top.body.strip():
        return None
    sample = top.body[:8192]
    is_utf8 = len(sample.decode("utf-8", "ignore").encode()) == len(sample)
    if is_utf8 and not NOT_TEXT.search(sample) and ".bin" not in probe.name.lower():
        return None
    estimate = top.estimate(probe.size // (4 * top.dims + 8))
    return BinaryReader(probe.source, top.dims, estimate, top.trusted, probe.limit, True, top.start)


BINARY = Format("binary", ".bin", _open, lambda _: BinaryEncoder(), compressible=True)
