"""Words in row order, as a polars Series: about 16 bytes a word, where a dict takes 150."""

import io
import unicodedata
from collections.abc import Iterable

import numpy as np
import polars as pl

from dextro.errors import InputError, quoted
from dextro.kernels.rows import ranges
from dextro.limits import MAX_WORD_BYTES

_SLICE = 1 << 19  # Words worked on at once, which bounds the temporaries.
DOTLESS = "\u0131"
"""The Turkish lower case of `I`."""


def as_strings(given: Iterable[str], origin: object, noun: str) -> pl.Series:
    """A lone string is one item, though Python would iterate over its letters."""
    if isinstance(given, pl.Series) and given.dtype == pl.String and not given.has_nulls():
        return given
    strings = [given] if isinstance(given, str) else list(given)
    for position, one in enumerate(strings, 1):
        if not isinstance(one, str):
            raise InputError(f"{origin}: {noun} {position} is {one!r}, which is not text.")
    try:
        return pl.Series(strings, dtype=pl.String)
    except UnicodeEncodeError as error:
        raise InputError(f"{origin}: {quoted(error.object)} is not valid Unicode.") from None


def as_words(words: Iterable[str], origin: object = "The word list") -> pl.Series:
    words = as_strings(words, origin, "word")
    too_long = words.filter(words.str.len_bytes() > MAX_WORD_BYTES)
    if len(too_long):
        raise InputError(
            f"{origin}: the word {quoted(too_long[0])} is longer than {MAX_WORD_BYTES:,} bytes."
        )
    return words.alias("word")


def decode_words(raw: list[bytes], origin: object) -> tuple[pl.Series, int]:
    r"""The words, and how many were not UTF-8. Their bad bytes become `\xNN`, and stay distinct."""
    words = [word.decode("utf-8", "backslashreplace") for word in raw]
    escaped = sum(
        "\\x" in word and word.encode() != data for word, data in zip(words, raw, strict=True)
    )
    return as_words(pl.Series(words, dtype=pl.String), origin), escaped


def long_word_bytes(words: pl.Series) -> int:
    """The bytes of the words that polars cannot keep inside their 16-byte views."""
    lengths = words.str.len_bytes()
    return int(lengths.filter(lengths > 12).cast(pl.Int64).sum())


def repeated_rows(words: pl.Series) -> np.ndarray:
    """The rows whose word has come before."""
    ordered = words.hash().to_numpy(writable=True)
    ordered.sort()
    clashes = ordered[1:][ordered[1:] == ordered[:-1]]
    del ordered
    if not len(clashes):
        return np.empty(0, np.int64)
    hashes = words.hash().to_frame("hash").with_row_index("row")
    suspects = hashes.join(pl.DataFrame({"hash": clashes}), on="hash", how="semi")["row"].sort()
    return suspects.filter(~words.gather(suspects).is_first_distinct()).to_numpy().astype(np.int64)


def folded(words: pl.Series) -> pl.Series:
    """The form under which `Ice_Cream` and `ice cream`, or two spellings of an accent, are one."""
    lower = pl.first().str.to_lowercase()
    unusual = pl.when(lower.str.contains(r"[_[:^ascii:]]")).then(lower)  # Null for the others.
    # The Turkish capital I with a dot is lowered to an i with a second dot.
    tidy = unusual.str.normalize("NFC").str.replace_all("i\u0307", "i", literal=True)
    tidy = tidy.str.replace_all("[_\u00a0]", " ")
    query = words.to_frame().lazy().select(tidy.fill_null(lower))
    return query.collect(engine="streaming").to_series()


def fold(word: str) -> str:
    """`folded` for one word, without the half millisecond that a query takes to start."""
    lower = word.lower().replace("_", " ")
    if lower.isascii():
        return lower
    return unicodedata.normalize("NFC", lower).replace("i\u0307", "i").replace("\u00a0", " ")


def is_turkish(vocabulary: pl.Series) -> bool:
    """An English vocabulary has a few words with a dotless i too, which must not hide `It`."""
    return vocabulary.str.contains(DOTLESS, literal=True).sum() >= max(len(vocabulary), 1) / 100


def either_reading(usual: np.ndarray, turkish: np.ndarray) -> np.ndarray:
    """The row for a word with a capital I. If both readings have one, neither is safe to take."""
    return np.where(np.minimum(usual, turkish) < 0, np.maximum(usual, turkish), -1)


def find_rows(vocabulary: pl.Series, wanted: pl.Series, *, exact: bool = False) -> np.ndarray:
    """Each wanted word's row, or -1: an exact match, else the earliest that folds the same."""
    rows = _first_rows(vocabulary, wanted, folding=False)
    missing = np.flatnonzero(rows < 0)
    for start, stop in () if exact else ranges(len(missing), _SLICE):
        some = missing[start:stop]
        rows[some] = _folded_rows(vocabulary, wanted.gather(some))
    return rows


def _folded_rows(vocabulary: pl.Series, wanted: pl.Series) -> np.ndarray:
    with_capital_i = wanted.str.contains("I", literal=True).arg_true()
    dotless = wanted.gather(with_capital_i).str.replace_all("I", DOTLESS, literal=True)
    found = _first_rows(vocabulary, folded(pl.concat([wanted, dotless])), folding=True)
    rows, turkish = np.split(found, [len(wanted)])
    if (turkish >= 0).any() and is_turkish(vocabulary):
        rows[with_capital_i] = either_reading(rows[with_capital_i], turkish)
    return rows


def _first_rows(vocabulary: pl.Series, wanted: pl.Series, folding: bool) -> np.ndarray:
    if len(wanted) == 1 and not folding:  # A scan is much quicker than a join.
        row = vocabulary.index_of(wanted[0])
        return np.array([-1 if row is None else row])
    rows = np.full(len(wanted), len(vocabulary))
    asked = wanted.to_frame("word").with_row_index("position")
    for start, stop in ranges(len(vocabulary), _SLICE):
        part = folded(vocabulary[start:stop]) if folding else vocabulary[start:stop]
        hits = part.to_frame("word").with_row_index("row", start).join(asked, on="word")
        np.minimum.at(rows, hits["position"].to_numpy(), hits["row"].to_numpy())
    rows[rows == len(vocabulary)] = -1
    return rows


def to_parquet(words: pl.Series) -> bytes:
    buffer = io.BytesIO()
    # Rechunked, so that the same words give the same bytes however they were read.
    words.rechunk().to_frame("word").write_parquet(buffer, compression="lz4", statistics=False)
    return buffer.getvalue()


def from_parquet(data: bytes) -> pl.Series:
    return pl.read_parquet(data)["word"]
