"""What every vector format provides: a reader of blocks, an encoder of blocks, or both."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from dextro.errors import InputError, quoted
from dextro.files.streams import Source
from dextro.kernels.rows import first_non_finite
from dextro.limits import MAX_DIMS

BLOCK_BYTES = 8 << 20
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
    source: Source
    dims: int
    estimate: int
    """About how many rows there are."""
    declared: int | None
    """The count in the file's header, if it has one."""
    limit: int | None
    sequential: bool
    """If not, the pieces are small and picklable, and can all be listed at once."""

    @property
    def copies_rows(self) -> bool:
        return True

    @abstractmethod
    def pieces(self) -> Iterator[Piece]: ...


class Encoder(ABC):
    """A format that is a header and then the blocks' bytes, one after another."""

    bytes_per_value: float = 4

    def check(self, words: pl.Series) -> None:
        """Refuse a word that could not be read back."""
        return

    @abstractmethod
    def header(self, words: pl.Series, dims: int) -> bytes: ...

    @abstractmethod
    def encode(self, words: pl.Series, rows: np.ndarray) -> bytes | memoryview: ...


def check_dims(dims: int, origin: object) -> None:
    if not 1 <= dims <= MAX_DIMS:
        raise InputError(f"{origin} gives {dims:,} dimensions. dextro takes 1 to {MAX_DIMS:,}.")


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


def row_heads(words: pl.Series) -> list[bytes]:
    """Each word, and the space after it."""
    return (words + " ").cast(pl.Binary).to_list()


def join_rows(heads: list[bytes], values: list[bytes]) -> bytes:
    parts = [b"\n"] * (3 * len(heads))
    parts[0::3], parts[1::3] = heads, values
    return b"".join(parts)


def word2vec_header(words: pl.Series, dims: int) -> bytes:
    return f"{len(words)} {dims}\n".encode()
