"""What a vector format provides: a way to know its files, a reader, and perhaps a writer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from dextro.errors import InputError, quoted
from dextro.files.location import Location
from dextro.files.streams import Source
from dextro.kernels.rows import first_non_finite
from dextro.limits import MAX_DIMS, MAX_LINE_BYTES
from dextro.store.contents import Contents

BLOCK_BYTES = 8 << 20
HEAD_BYTES = 2 * MAX_LINE_BYTES + 64
NOT_FOR_WORD2VEC = r"^$|[ \t\r\n]"


@dataclass(frozen=True)
class Block:
    words: pl.Series
    rows: np.ndarray
    escaped: int = 0
    """How many of the words were not UTF-8."""
    offset: int | None = None
    """Where the source holds these rows as plain float32, if it does. They then need no copy."""


Piece = Callable[[], Block]
"""The work of making one block, which can be done on any thread."""


@dataclass(frozen=True)
class Reader(ABC):
    """An input whose format is known, and whose rows have not been read yet."""

    source: Source
    dims: int
    estimate: int
    """About how many rows there are."""
    declared: int | None
    """The count in the file's header, if it has one."""
    limit: int | None
    sequential: bool
    """Whether pieces must be made in order. If not, they are small, and can be sent to workers."""

    @classmethod
    def counted(cls, probe: "Probe", count: int, dims: int, *own: Any) -> Self:
        """For an input of `count` rows that can be read in any order. `own` has further fields."""
        return cls(probe.source, dims, probe.limited(count), None, probe.limit, False, *own)

    @property
    def copies_rows(self) -> bool:
        return True

    @property
    def piece_bytes(self) -> int:
        """The memory that making one block takes, if it is more than a few times BLOCK_BYTES."""
        return 0

    def locations(self) -> list[Location]:
        return [self.source.location]

    @property
    def choices(self) -> list[object]:
        """What decides its result besides the bytes of its files, as JSON."""
        return []

    def annotate(self, contents: Contents) -> Contents:
        """Add whatever the input holds besides words and rows, such as a tokenizer."""
        return contents

    @abstractmethod
    def pieces(self) -> Iterator[Piece]: ...


class _Writing:
    bytes_per_value: float = 4

    def carrying(self, contents: Contents) -> Self:
        """A writer that also keeps what it can of the rest of `contents`, such as other columns."""
        return self

    def check(self, words: pl.Series) -> None:
        """Refuse a word that could not be read back."""

    def side_data(self, words: pl.Series) -> list[bytes]:
        """What goes in each of the format's `side_files`."""
        return []


class Encoder(_Writing, ABC):
    """Writes a header and then the blocks' bytes, so that blocks can be encoded in parallel."""

    @abstractmethod
    def header(self, words: pl.Series, dims: int) -> bytes: ...

    @abstractmethod
    def encode(self, words: pl.Series, rows: np.ndarray) -> bytes | memoryview: ...


class StreamWriter(_Writing, ABC):
    """Writes a file that must be made in one place, from blocks of words and rows in order."""

    @abstractmethod
    def write(
        self, target: Location, blocks: Iterable[tuple[pl.Series, np.ndarray]], dims: int
    ) -> None: ...


Writer = Encoder | StreamWriter


@dataclass(frozen=True)
class ColumnChoice:
    """Which of a table's columns hold the words and the rows. None leaves it to the reader."""

    word: str | None = None
    vector: str | None = None
    needs_words: bool = True
    """If not, rows that have none are numbered."""


@dataclass(frozen=True)
class Probe:
    """A first look at an input, from which to tell its format; and how to read it."""

    source: Source
    limit: int | None
    ignore_header: bool
    head: bytes = b""
    """The first bytes, after any decompression. A folder has none."""
    name: str = ""
    """The file's name or, in an archive, the member's. A folder has none."""
    packed: bool = False
    size: int = 0
    """About how many bytes there are after decompression."""
    columns: ColumnChoice = field(default_factory=ColumnChoice)

    def limited(self, count: int) -> int:
        """How many rows to read, of that many."""
        return min(count, self.limit or count)

    def require_unpacked(self) -> None:
        if self.packed:
            raise InputError(
                f"{self.source} must be unpacked first: this format is not read in order."
            )


@dataclass(frozen=True)
class Format:
    name: str
    suffix: str | None
    """None if the format must be asked for by name."""
    open: Callable[[Probe], Reader | None] = lambda _: None
    """A reader, or None if the input is not of this format."""
    writer: Callable[[int | None], Writer] | None = None
    """Makes a writer, given the number of decimals."""
    side_files: Callable[[Location], list[Location]] = lambda _: []
    """The other files that belong to a file of this format."""
    compressible: bool = False
    prints_decimals: bool = False


def check_dims(dims: int, origin: object) -> None:
    if not 1 <= dims <= MAX_DIMS:
        raise InputError(f"{origin} gives {dims:,} dimensions. dextro takes 1 to {MAX_DIMS:,}.")


def check_matrix(words: pl.Series, rows: Any, origin: object) -> None:
    """`rows` is any array that has a shape and a dtype."""
    if rows.ndim != 2 or rows.dtype.kind not in "fiu" or not 0 < len(words) == rows.shape[0]:
        raise InputError(
            f"{len(words):,} words need a matrix of numbers with as many rows, and at least "
            f"one. {origin} is {rows.dtype} of shape {rows.shape}."
        )
    check_dims(rows.shape[1], origin)


def as_float32(words: pl.Series, rows: np.ndarray, origin: object) -> np.ndarray:
    """Contiguous finite float32 rows, or an error that names the word."""
    with np.errstate(over="ignore", invalid="ignore"):
        rows = np.ascontiguousarray(rows, dtype=np.float32)
    if (bad := first_non_finite(rows)) is not None:
        raise non_finite_error(words[bad], origin)
    return rows


def non_finite_error(word: str, origin: object) -> InputError:
    return InputError(
        f"{origin}: the word {quoted(word)} has a value that is NaN, infinite or too large for "
        "float32. Correct or remove its row."
    )


def refuse_words(words: pl.Series, pattern: str, format_name: str) -> None:
    bad = words.filter(words.str.contains(pattern))
    if len(bad):
        others = f" (and {len(bad) - 1:,} more)" if len(bad) > 1 else ""
        raise InputError(
            f"{format_name} cannot hold the word {quoted(bad[0])}{others}: it would not read back. "
            "Pass --replace-spaces _ to replace blanks, or write .zarr or .parquet."
        )


def printed_bytes(decimals: int | None) -> float:
    """About how long a value is as text, with its sign and its delimiter."""
    return 12.5 if decimals is None else decimals + 3.5


def row_heads(words: pl.Series) -> list[bytes]:
    """Each word, and the space after it."""
    return (words + " ").cast(pl.Binary).to_list()


def join_rows(heads: list[bytes], values: list[bytes]) -> bytes:
    parts = [b"\n"] * (3 * len(heads))
    parts[0::3], parts[1::3] = heads, values
    return b"".join(parts)


def word2vec_header(words: pl.Series, dims: int) -> bytes:
    return f"{len(words)} {dims}\n".encode()
