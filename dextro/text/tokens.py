"""Cut texts into tokens, and find each token's row.

For word vectors, a token is the longest run of units that has a row, taken from left to right.
"""

import re
import threading
from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np
import polars as pl

from dextro.kernels.rows import ranges
from dextro.text.index import StringIndex, hashes_of, spread
from dextro.text.units import UNIT, Units, batches
from dextro.vocabulary import DOTLESS, as_strings, either_reading, fold, folded, is_turkish

MOST_UNITS = 16
"""The most units in a token."""
CUT_BYTES = 1 << 19
"""The bytes of text that are cut into tokens at once."""

_SLICE = 1 << 17  # Words that are indexed at once.
_TYPESET = {"\u2019": "'", "\u2010": "-", "\u2011": "-"}
_AS_TYPED = str.maketrans(_TYPESET)
_LOOSELY = _TYPESET | {DOTLESS: "i"}
_AS_LOOSE = str.maketrans(_LOOSELY)
# `c++`, `c#` and `u.s.` end in a symbol. A row such as `last.` must not match a sentence's end.
_SYMBOL_ENDING = re.compile(r"[+#]$|\.[^\W\d]{1,2}\.$")


class Tokenizer(Protocol):
    def __len__(self) -> int:
        """The rows of its table."""

    def rows(self, texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """For each known token, in order: its text's position, and its row."""


class WordTokenizer:
    """For word vectors, which come with no tokenizer of their own."""

    def __init__(self, vocabulary: pl.Series) -> None:
        self.vocabulary = vocabulary
        self._built: _Lookup | None = None
        self._building = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[pl.Series]]:
        return type(self), (self.vocabulary,)

    def __len__(self) -> int:
        return len(self.vocabulary)

    def rows(self, texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        positions, found = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for start, units in _cut(texts):
            rows, _ = self._lookup.tokens(units)
            positions.append(start + units.positions[rows >= 0])
            found.append(rows[rows >= 0])
        return np.concatenate(positions), np.concatenate(found)

    def unknown(self, texts: pl.Series) -> pl.DataFrame:
        """Each `token` that `rows` leaves out, with its text's `position`, spelled as a new row."""
        schema = pl.Schema({"position": pl.UInt32(), "token": pl.String()})
        frames = [pl.DataFrame(schema=schema)]
        for start, units in _cut(texts):
            _, left_out = self._lookup.tokens(units)
            spellings = pl.Series(map(self._lookup.as_new_row, units.bare()), dtype=pl.String)
            columns = [start + units.positions[left_out], spellings.gather(units.codes[left_out])]
            frames.append(pl.DataFrame(columns, schema, orient="col"))
        return pl.concat(frames)

    @property
    def _lookup(self) -> "_Lookup":
        with self._building:
            self._built = self._built or _Lookup(self.vocabulary)
            return self._built


class _Lookup:
    """A vocabulary's words by their folded form, and which runs of units may be among them."""

    def __init__(self, vocabulary: pl.Series) -> None:
        # By the hash of two units: a bit for each size of a word that starts with them.
        self._sizes = np.zeros(1 << min(22, (16 * len(vocabulary)).bit_length()), np.uint16)
        slices = (vocabulary[start:stop] for start, stop in ranges(len(vocabulary), _SLICE))
        self._index = StringIndex(vocabulary, fold, map(self._enter, slices))
        self._turkish = is_turkish(vocabulary)

    def _enter(self, words: pl.Series) -> np.ndarray:
        """Note the words of several units. Returns the hashes of all the words, folded."""
        hashes = words.hash().to_numpy(writable=True)
        unusual = words.str.contains("[^a-z0-9]")  # The others are folded, and are one unit.
        if unusual.any():
            words = folded(words.filter(unusual))
            hashes[unusual.to_numpy()] = hashes_of(words)
            words = words.filter(words.str.contains("[^a-z0-9]")).str.replace_many(_LOOSELY)
            lists = words.str.extract_all(UNIT)
            sizes, units = lists.list.len().to_numpy(), hashes_of(lists.explode().drop_nulls())
            several = (sizes > 1) & (sizes <= MOST_UNITS)
            starts = (np.cumsum(sizes, dtype=np.int64) - sizes)[several]
            bits = (1 << sizes[several] - 1).astype(np.uint16)
            np.bitwise_or.at(self._sizes, self._slots(units[starts], units[starts + 1]), bits)
        return hashes

    def _slots(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return ((first ^ second >> 32) & len(self._sizes) - 1).astype(np.int64)

    def tokens(self, units: Units) -> tuple[np.ndarray, np.ndarray]:
        """For each unit: the row of the token that starts there, or -1; and if it is left out."""
        bare = units.bare()
        loose = hashes_of([_loose(unit) for unit in bare])[units.codes]
        is_word = _are_words(bare)[units.codes]
        allowed = self._sizes[self._slots(loose[:-1], loose[1:])]
        starts, sizes, phrases = _phrases(units, is_word, allowed)
        found = self._find(bare + phrases)
        rows, phrase_rows = np.where(is_word, found[units.codes], -1), found[len(bare) :]
        left_out = is_word & (rows < 0)

        known = np.flatnonzero(phrase_rows >= 0)
        if len(known):
            # `high-speed` should match `high speed`, so its row serves only if a part has none.
            missing = np.r_[0, np.cumsum(left_out)]
            parts_known = missing[(starts + sizes)[known]] == missing[starts[known]]
            compound = [_is_compound(phrases[at]) for at in known.tolist()]
            known = known[~(parts_known & compound)]
            taken = known[_leftmost_longest(starts[known], sizes[known])]
            _, covered = spread(starts[taken], sizes[taken])
            rows[covered], left_out[covered] = -1, False
            rows[starts[taken]] = phrase_rows[taken]
        return rows, left_out

    def as_new_row(self, word: str) -> str:
        """Folded, unless that would guess which letter a Turkish capital I stands for."""
        return word if self._turkish and "I" in word else fold(word)

    def _find(self, words: list[str]) -> np.ndarray:
        """As `find_rows`. A word with no row is tried again with the keyboard's punctuation."""
        rows = self._rows(words)
        again = [at for at in np.flatnonzero(rows < 0).tolist() if _typed(words[at]) != words[at]]
        if again:
            rows[again] = self._rows([_typed(words[at]) for at in again])
        return rows

    def _rows(self, words: list[str]) -> np.ndarray:
        hits, rows = self._index.find(words), np.full(len(words), -1, np.int32)
        _, earliest = np.unique(hits.positions, return_index=True)
        rows[hits.positions[earliest]] = hits.rows[earliest]
        if self._turkish and (capital := [at for at, word in enumerate(words) if "I" in word]):
            dotless = self._rows([fold(words[at].replace("I", DOTLESS)) for at in capital])
            rows[capital] = either_reading(rows[capital], dotless)
        rows[hits.positions[hits.exact]] = hits.rows[hits.exact]
        return rows


def as_texts(texts: Iterable[str]) -> pl.Series:
    return as_strings(texts, "The list of texts", "text")


def candidate_words(texts: pl.Series) -> list[str]:
    """Every word that a `WordTokenizer` may take from these texts, whatever its vocabulary."""
    words: dict[str, None] = {}
    for _, units in _cut(texts):
        bare, every_size = units.bare(), np.full(len(units.codes), (1 << MOST_UNITS) - 1)[1:]
        is_word = _are_words(bare)
        words |= dict.fromkeys(unit for unit, kept in zip(bare, is_word, strict=True) if kept)
        phrases = _phrases(units, is_word[units.codes], every_size)[2]
        words |= dict.fromkeys(phrases) | dict.fromkeys(map(_typed, phrases))
    return list(words)


def _cut(texts: pl.Series) -> Iterator[tuple[int, Units]]:
    for start, stop in batches(texts, CUT_BYTES, len(texts)):
        yield start, Units.of(texts[start:stop])


def _are_words(units: list[str]) -> np.ndarray:
    return np.array([unit[:1].isalnum() for unit in units], bool)


def _phrases(
    units: Units, is_word: np.ndarray, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The starts, sizes and texts of the runs of several units that may be tokens.

    `allowed` has, for each unit but the last, a bit for each size to try.
    """
    firsts = np.flatnonzero((allowed > 0) & is_word[:-1])
    ends = units.positions.searchsorted(units.positions[firsts], "right")
    allowed = allowed[firsts] & (1 << np.minimum(ends - firsts, MOST_UNITS)) - 1
    starts, sizes, phrases = [firsts[:0]], [firsts[:0]], []
    for size in range(2, int(allowed.max(initial=0)).bit_length() + 1):
        if len(some := firsts[allowed >> size - 1 & 1 > 0]):
            joined = units.joined(some, size)
            kept = is_word[some + size - 1]
            for at in np.flatnonzero(~kept).tolist():
                kept[at] = bool(_SYMBOL_ENDING.search(joined[at]))
            starts.append(some[kept])
            sizes.append(np.full(len(starts[-1]), size))
            phrases += [joined[at] for at in np.flatnonzero(kept).tolist()]
    return np.concatenate(starts), np.concatenate(sizes), phrases


def _is_compound(phrase: str) -> bool:
    """Whether it has hyphens or slashes where a phrase has spaces."""
    return ("-" in _typed(phrase) or "/" in phrase) and " " not in phrase and "_" not in phrase


def _leftmost_longest(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Which of these ranges a reader takes who goes from the left, and always takes the longest."""
    order = np.lexsort((-sizes, starts))
    firsts, stops = starts.tolist(), (starts + sizes).tolist()
    taken, free = [], 0
    for at in order.tolist():
        if firsts[at] >= free:
            taken.append(at)
            free = stops[at]
    return np.array(taken, np.int64)


def _typed(word: str) -> str:
    """With the keyboard's apostrophe and hyphen, which most vocabularies use."""
    return word if word.isascii() else word.translate(_AS_TYPED)


def _loose(unit: str) -> str:
    """One form for all the spellings that may find the same row."""
    return unit.lower() if unit.isascii() else fold(unit).translate(_AS_LOOSE)
