"""Tell a file's format from its first bytes, and refuse early what cannot be vectors."""

import codecs
import re

from dextro.errors import InputError, quoted
from dextro.files.location import Location
from dextro.files.signatures import describe_foreign
from dextro.files.streams import Source
from dextro.formats.base import BLOCK_BYTES, Reader, check_dims
from dextro.formats.binary import BinaryReader
from dextro.formats.npy import NpyReader, word_list
from dextro.formats.text import TextReader, split_fields, trailing_values, usual_dims
from dextro.limits import MAX_LINE_BYTES

_HEAD_BYTES = 2 * MAX_LINE_BYTES + 64
_SAMPLE_LINES = 20
_HEADER = re.compile(rb"[ \t\r\n]*(\d{1,30})[ \t]+(\d{1,30})[ \t\r]*(\n|$)")
_NOT_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1f]|[\x80-\xff]{3}")


def open_reader(
    source: Source,
    limit: int | None = None,
    ignore_header: bool = False,
    words: Location | None = None,
) -> Reader:
    with source.open() as stream:
        head = stream.file.read(_HEAD_BYTES)
        packed, name, size = stream.packed, stream.name, source.location.size()
        # A packed file's size is judged from how far the first bytes went.
        unpacked = len(head) * size // max(stream.raw.tell(), 1) if packed else size
    if head.startswith((b"\x93NUMPY", b"PAR1\x15")):
        if packed:
            raise InputError(f"{source} must be unpacked first: this format is not read in order.")
        if head.startswith(b"\x93"):
            return NpyReader.open(source, words or word_list(source.location), limit)
        from dextro.formats.parquet import ParquetReader

        return ParquetReader.open(source, limit)

    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    declared, dims, start = _header(head, start)
    body, whole = head[start:], len(head) < _HEAD_BYTES
    lines = _sample(body, whole)
    if dims is not None:
        check_dims(dims, f"The header of {source}")
    trusted = None if ignore_header else declared
    if trusted and dims and not packed and size > BLOCK_BYTES and trusted * 2 * dims > size:
        raise InputError(
            f"{source}: the header gives {trusted:,} rows, but the file has room for at most "
            f"{size // (2 * dims):,}. If it is not a cut download, pass --ignore-header."
        )

    if dims is not None and _is_binary(body, lines, name):
        estimate = _estimate(unpacked // (4 * dims + 8), trusted, limit)
        return BinaryReader(source, dims, estimate, trusted, limit, True, start)

    fields = [split_fields(line) for line in lines]
    if not _mostly_rows(lines) and (what := describe_foreign(head)):
        raise InputError(f"{source} {what}")
    if b"\r" in body.strip() and b"\n" not in body.strip():
        raise InputError(f"{source} ends its lines with CR alone. Save it with LF or CRLF.")
    if not lines and not whole:
        raise InputError(
            f"{source} starts with a line of over {MAX_LINE_BYTES:,} bytes, the limit."
        )
    if not lines:
        raise InputError(f"{source} has a header that gives {declared} rows, and 0 rows.")
    dims = dims or usual_dims(fields)
    if not dims:
        shown = quoted(lines[0].decode(errors="replace"))
        raise InputError(
            f"{source} is not a file of vectors: each line should hold a word and then numbers, "
            f"divided by spaces or tabs, but the first is {shown}."
        )
    check_dims(dims, source)
    first = lines[0].rstrip(b"\r")
    separator = "\t" if first.count(b"\t") > first.count(b" ") else " "
    by_size = unpacked * (body.count(b"\n") + 1) // len(body)
    return TextReader(
        source,
        dims,
        _estimate(by_size, trusted, limit),
        trusted,
        limit,
        sequential=packed or limit is not None,
        start=start,
        first_line=1 + head.count(b"\n", 0, start),
        size=size,
        separator=separator,
        trailing=first.endswith(separator.encode()),
    )


def _header(head: bytes, start: int) -> tuple[int | None, int | None, int]:
    """The rows and dimensions that a header gives, if there is one, and where the body starts."""
    if match := _HEADER.match(head, start):
        count, dims = int(match[1]), int(match[2])
        rows = [split_fields(line) for line in _sample(head[match.end() :], whole=True)]
        # Two integers are also a row of one dimension, if the rows below look the same.
        one_wide = bool(rows) and all(len(row) == 2 and trailing_values(row) for row in rows)
        if dims == 1 or not one_wide or _NOT_TEXT.search(head, match.end(), match.end() + 4 * dims):
            return count, dims, match.end()
    return None, None, start


def _sample(body: bytes, whole: bool) -> list[bytes]:
    """The first complete lines that are not blank."""
    lines = body.lstrip(b"\r\n").split(b"\n", 5 * _SAMPLE_LINES)
    if not whole or len(lines) > 5 * _SAMPLE_LINES:
        lines.pop()
    kept = [line for line in lines if line.strip(b" \t\r")][:_SAMPLE_LINES]
    return kept if all(len(line) <= MAX_LINE_BYTES for line in kept[:1]) else []


def _mostly_rows(lines: list[bytes]) -> bool:
    return 2 * sum(trailing_values(split_fields(line)[-2:]) for line in lines) > len(lines)


def _is_binary(body: bytes, lines: list[bytes], name: str) -> bool:
    if _mostly_rows(lines) or not body.strip():
        return False
    sample = body[:8192]
    return bool(_NOT_TEXT.search(sample)) or ".bin" in name.lower() or not _is_utf8(sample)


def _is_utf8(sample: bytes) -> bool:
    return len(sample.decode("utf-8", "ignore").encode()) == len(sample)


def _estimate(by_size: int, declared: int | None, limit: int | None) -> int:
    """A header is believed only as far as the file's size bears it out."""
    estimate = declared if declared and declared <= 4 * by_size else by_size
    return max(1, min(estimate, limit or estimate))
