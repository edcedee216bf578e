"""Cut texts into units, the smallest pieces that a token is made of.

A unit is a run of letters and digits, one letter of a script that has no spaces, or one symbol.
Blanks and underscores only separate units.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import polars as pl

_SCRIPTS = "Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"
# Unicode gives no script to the Japanese signs for a long vowel and the like, which come last.
_UNSPACED = "".join(rf"\p{{sc={name}}}" for name in _SCRIPTS) + "\u3006\u30fc\uff70\uff9e\uff9f"
_LETTER = rf"[\p{{Nd}}[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]]"
_SOFT_HYPHEN = "\u00ad"  # Invisible: it only says where a line may break.
# Combining marks belong to the letter before them, and Persian and Indic scripts spell words
# with the zero-width joiners. Without these, a Hindi word would fall apart at every vowel.
_MARK = rf"[\p{{M}}\u200c\u200d{_SOFT_HYPHEN}]"
UNIT = rf"(?:{_LETTER}[{_LETTER}{_MARK}]*|[^\s_]{_MARK}*)"
_BLANKS = re.compile(r"\s+")


@dataclass(frozen=True)
class Units:
    """The units of some texts, in order."""

    positions: np.ndarray
    """For each unit, its text."""
    codes: np.ndarray
    """For each unit, its place in `spellings`."""
    spellings: list[str]
    """The distinct units, each after the blanks and underscores that came before it."""

    @classmethod
    def of(cls, texts: pl.Series) -> "Units":
        lists = texts.str.extract_all(rf"[\s_]*{UNIT}")
        if len(texts) == 1:  # Spares two queries, which would be a third of the time.
            sizes = np.array([len(written := lists[0].to_list())])
        else:
            sizes, written = lists.list.len().to_numpy(), lists.explode().drop_nulls().to_list()
        places: dict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(places.__getitem__, written), np.int32, len(written))
        positions = np.repeat(np.arange(len(texts), dtype=np.int32), sizes)
        return cls(positions, codes, list(map(_tidy, places)))

    def bare(self) -> list[str]:
        """`spellings` with nothing before them."""
        return [spelling.lstrip(" _") for spelling in self.spellings]

    def joined(self, starts: np.ndarray, size: int) -> list[str]:
        """The text of `size` units from each start."""
        spellings = np.array(self.spellings, object)
        columns = [spellings[self.codes[starts + step]].tolist() for step in range(size)]
        return ["".join(parts).lstrip(" _") for parts in zip(*columns, strict=True)]


def batches(texts: pl.Series, size: int, most: int) -> Iterator[tuple[int, int]]:
    """Ranges of at most `most` texts, each closed by the text that takes it to `size` bytes."""
    if len(texts) == 1:
        yield 0, 1
        return
    offsets = np.r_[0, texts.str.len_bytes().to_numpy().cumsum(dtype=np.int64)]
    start = 0
    while start < len(texts):
        stop = min(int(offsets.searchsorted(offsets[start] + size)), start + most, len(texts))
        yield start, stop
        start = stop


def _tidy(unit: str) -> str:
    """With one space for a run of blanks, and one encoding for each accent."""
    if unit.isascii() and unit.removeprefix(" ").isalnum():
        return unit
    tidy = unicodedata.normalize("NFC", _BLANKS.sub(" ", unit))
    return tidy.replace(_SOFT_HYPHEN, "")
