"""The top of a GloVe or word2vec file, text or binary: its header, if any, and its first lines."""

import codecs
import re
from dataclasses import dataclass

from dextro.errors import InputError
from dextro.formats.base import BLOCK_BYTES, HEAD_BYTES, Probe, check_dims
from dextro.formats.text import split_fields, trailing_values
from dextro.limits import MAX_LINE_BYTES

_SAMPLE_LINES = 20
_HEADER = re.compile(rb"[ \t\r\n]*(\d{1,30})[ \t]+(\d{1,30})[ \t\r]*(\n|$)")
NOT_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1f]|[\x80-\xff]{3}")


@dataclass(frozen=True)
class Top:
    probe: Probe
    declared: int | None
    dims: int | None
    start: int
    """The offset of the first row, past any BOM and header."""
    lines: list[bytes]

    @classmethod
    def of(cls, probe: Probe) -> "Top":
        head = probe.head
        start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
        declared, dims, start = _header(head, start)
        top = cls(probe, declared, dims, start, _sample(head[start:], len(head) < HEAD_BYTES))
        if dims is not None:
            check_dims(dims, f"The header of {probe.source}")
            room = probe.size // (2 * dims)
            if not probe.packed and probe.size > BLOCK_BYTES and (top.trusted or 0) > room:
                raise InputError(
                    f"{probe.source}: the header gives {declared:,} rows, but the file has room "
                    f"for at most {room:,}. If it is not a cut download, pass --ignore-header."
                )
        return top

    @property
    def body(self) -> bytes:
        return self.probe.head[self.start :]

    @property
    def trusted(self) -> int | None:
        """The number of rows to expect."""
        return None if self.probe.ignore_header else self.declared

    @property
    def mostly_text_rows(self) -> bool:
        rows = sum(trailing_values(split_fields(line)[-2:]) for line in self.lines)
        return 2 * rows > len(self.lines)

    def estimate(self, by_size: int) -> int:
        """Of the rows to read. A header is believed only as far as the file's size bears it out."""
        estimate = self.trusted if self.trusted and self.trusted <= 4 * by_size else by_size
        return max(1, self.probe.limited(estimate))


def _header(head: bytes, start: int) -> tuple[int | None, int | None, int]:
    """The rows and dimensions that a header gives, if there is one, and where the body starts."""
    if match := _HEADER.match(head, start):
        count, dims = int(match[1]), int(match[2])
        rows = [split_fields(line) for line in _sample(head[match.end() :], whole=True)]
        # Two integers are also a row of one dimension, if the rows below look the same.
        one_wide = bool(rows) and all(len(row) == 2 and trailing_values(row) for row in rows)
        if dims == 1 or not one_wide or NOT_TEXT.search(head, match.end(), match.end() + 4 * dims):
            return count, dims, match.end()
    return None, None, start


def _sample(body: bytes, whole: bool) -> list[bytes]:
    """The first complete lines that are not blank."""
    lines = body.lstrip(b"\r\n").split(b"\n", 5 * _SAMPLE_LINES)
    if not whole or len(lines) > 5 * _SAMPLE_LINES:
        lines.pop()
    kept = [line for line in lines if line.strip(b" \t\r")][:_SAMPLE_LINES]
    return kept if all(len(line) <= MAX_LINE_BYTES for line in kept[:1]) else []
