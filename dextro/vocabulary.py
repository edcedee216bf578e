"""Words in row order, as a polars Series: about 16 bytes a word, where a dict takes 150."""

import io
import unicodedata
from collections.abc import Iterable

import numpy as np
import polars as pl

from dextro.errors import InputError, quoted
from dextro.kernels.rows import ranges
from dextro.limits import MAX_WORD_BYTES

# Any character that folding may change or combine. The ranges that are left out never are: ASCII,
# and small or caseless letters of Latin-1, Greek, Cyrillic, Hebrew, Arabic, kana, Han and Hangul.
_MAY_CHANGE = (
    r"[A-Z_]|[^\x00-\x7F\xDF-\xFF\u03AC-\u03CE\u0430-\u045F\u05D0-\u05EA\u0621-\u064A"
    r"\u3041-\u3096\u30A1-\u30FC\u4E00-\u9FFF\uAC00-\uD7A3]"
)
_SLICE = 1 << 18  # Words worked on at once, which bounds the temporaries.
_SLOTS_PER_WORD = 3  # At least. In a fuller table, more words have to try a second slot.
_EMPTY = -1
DOTLESS = "\u0131"
"""The Turkish lower case of `I`."""


def as_strings(given: Iterable[str], origin: object, noun: str) -> pl.Series:
    """The strings as a Series. A lone string is one item, and not a list of its letters."""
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
    # Most words fold to themselves. The streaming engine looks for the others on every CPU.
    query = words.to_frame().lazy().select(pl.first().str.contains(_MAY_CHANGE))
    changing = query.collect(engine="streaming").to_series().arg_true()
    lower = words.gather(changing).str.to_lowercase().str.replace_all("_", " ", literal=True)
    beyond_ascii = (lower.str.len_chars() < lower.str.len_bytes()).arg_true()
    tidy = lower.gather(beyond_ascii).str.normalize("NFC")
    # The Turkish capital I with a dot is lowered to an i with a second dot.
    tidy = tidy.str.replace_many(["i\u0307", "\u00a0"], ["i", " "])
    return words.clone().scatter(changing, lower.scatter(beyond_ascii, tidy))


def fold(word: str) -> str:
    """`folded` for one word, without the half millisecond that a query takes to start."""
    lower = word.lower().replace("_", " ")
    if lower.isascii():
        return lower
    return unicodedata.normalize("NFC", lower).replace("i\u0307", "i").replace("\u00a0", " ")


def is_turkish(vocabulary: pl.Series) -> bool:
    """Whether 1% of the words have a dotless i. A large English vocabulary has a few too."""
    return vocabulary.str.contains(DOTLESS, literal=True).sum() >= max(len(vocabulary), 1) / 100


def either_reading(usual: np.ndarray, turkish: np.ndarray) -> np.ndarray:
    """The row of a word with a capital I, lowered either way; -1 if both ways find a row."""
    return np.where(np.minimum(usual, turkish) < 0, np.maximum(usual, turkish), -1)


def find_rows(vocabulary: pl.Series, wanted: pl.Series, *, exact: bool = False) -> np.ndarray:
    """Each wanted word's row, or -1: an exact match, else the earliest that folds the same."""
    rows = np.empty(len(wanted), np.int64)
    for start, stop in ranges(len(wanted), _SLICE):
        rows[start:stop] = _first_rows(vocabulary, wanted[start:stop], folding=False)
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
    if len(wanted) == 1 and not folding:  # A scan is much quicker than a hash table.
        row = vocabulary.index_of(wanted[0])
        return np.array([-1 if row is None else row])
    asked = WordCodes()
    codes = asked.add(wanted)
    rows = np.full(len(asked.words), len(vocabulary))
    for start, stop in ranges(len(vocabulary), _SLICE):
        found = asked.find(folded(vocabulary[start:stop]) if folding else vocabulary[start:stop])
        hits = np.flatnonzero(found >= 0)
        np.minimum.at(rows, found[hits], hits + start)
    rows[rows == len(vocabulary)] = -1
    return rows[codes]


class WordCodes:
    """A hash table that numbers distinct words from 0, a whole batch at a time.

    It is built once and grows, where a polars join would build its table anew for each batch.
    A word's code is in the slot that its hash names or, if that was taken, in the next free one.
    """

    def __init__(self) -> None:
        self.words = pl.Series("word", dtype=pl.String)
        """In order of code."""
        self._hashes = np.empty(0, np.int64)
        self._slots = np.full(1, _EMPTY, np.int32)

    def find(self, words: pl.Series) -> np.ndarray:
        """Each word's code, or -1."""
        return self._find(words, _hashes_of(words))

    def add(self, words: pl.Series) -> np.ndarray:
        """Each word's code, after giving one to those that had none."""
        hashes = _hashes_of(words)
        codes = self._find(words, hashes)
        unseen = np.flatnonzero(codes == _EMPTY)
        while len(unseen):  # More than once only if two new words have the same hash.
            first = pl.Series(hashes[unseen]).is_first_distinct().to_numpy()
            new, again = unseen[first], unseen[~first]
            codes[new] = len(self.words) + np.arange(len(new))
            self._append(words.gather(new), hashes[new])
            codes[again] = self._find(words.gather(again), hashes[again])
            unseen = again[codes[again] == _EMPTY]
        return codes

    def _find(self, words: pl.Series, hashes: np.ndarray) -> np.ndarray:
        codes, slots = self._probe(hashes, hashes)
        # Words may share a hash, so the spelling decides.
        unsure = np.flatnonzero(codes != _EMPTY)
        while len(unsure):
            differs = self.words.gather(codes[unsure]).ne_missing(words.gather(unsure))
            unsure = unsure[differs.to_numpy()]
            codes[unsure], slots[unsure] = self._probe(hashes[unsure], slots[unsure] + 1)
            unsure = unsure[codes[unsure] != _EMPTY]
        return codes

    def _probe(self, hashes: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The code and number of the first slot from each start that is empty or has that hash."""
        last = len(self._slots) - 1
        slots = starts & last
        codes = self._slots.take(slots)
        going = np.flatnonzero(codes != _EMPTY)
        while len(going := going[self._hashes.take(codes[going]) != hashes[going]]):
            slots[going] = onward = (slots[going] + 1) & last
            codes[going] = found = self._slots.take(onward)
            going = going[found != _EMPTY]
        return codes, slots

    def _append(self, words: pl.Series, hashes: np.ndarray) -> None:
        first = len(self.words)
        # Copied, since these strings would otherwise keep their whole batch in memory.
        self.words = pl.concat([self.words, words + ""], rechunk=True)
        self._hashes = np.concatenate([self._hashes, hashes])
        if len(self._slots) < (needed := _SLOTS_PER_WORD * len(self.words)):
            self._slots, first = np.full(1 << needed.bit_length(), _EMPTY, np.int32), 0
        codes, slots = np.arange(first, len(self.words), dtype=np.int32), self._hashes[first:]
        while len(codes):
            slots = slots & len(self._slots) - 1
            free = self._slots.take(slots) == _EMPTY
            self._slots[slots[free]] = codes[free]  # Of those that want the same slot, one gets it.
            left = self._slots.take(slots) != codes
            codes, slots = codes[left], slots[left] + 1


def _hashes_of(words: pl.Series) -> np.ndarray:
    return words.hash().to_numpy().view(np.int64)


def to_parquet(words: pl.Series) -> bytes:
    buffer = io.BytesIO()
    # Rechunked, so that the same words give the same bytes however they were read.
    words.rechunk().to_frame("word").write_parquet(buffer, compression="lz4", statistics=False)
    return buffer.getvalue()


def from_parquet(data: bytes) -> pl.Series:
    return pl.read_parquet(data)["word"]
