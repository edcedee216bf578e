"""The memory that a lexicon takes as it is read, matched and used, from its counts alone."""

from dataclasses import dataclass

from dextro.units import MIB

PER_LINK = 28
"""A matched link: 8 bytes in the graph, 8 in a step's matrix, and 12 when that is put in bands."""
PER_CORE_WORD = 100
PER_LINK_ON_TRIAL = 16
"""A matched link again, in the trial fit's graphs."""
_PER_NAME_SORTED = 64
_BATCH = 48 * MIB  # A block of text or of rows, on its way to becoming codes.


@dataclass(frozen=True)
class Footprint:
    """Each property is a number of bytes. `held` lasts, and the others come on top for a while."""

    links: int = 0
    words: int = 0
    word_bytes: int = 0
    weighted: bool = False
    typed: bool = False
    names: int = 0
    """The names in all concepts. Each concept also counts as a word, for its id."""
    pairs: int = 0
    """The most links that a fit makes between those names."""

    @property
    def _link_bytes(self) -> int:
        return 4 * (2 + self.weighted + self.typed) * self.links

    @property
    def held(self) -> int:
        return self._link_bytes + 4 * self.names + 24 * self.words + self.word_bytes

    @property
    def reading(self) -> int:
        """The dictionary of words, and then words and links again as they are put in order."""
        words = 72 * self.words + 2 * self.word_bytes
        return _BATCH + self._link_bytes + _PER_NAME_SORTED * self.names + words

    @property
    def finding(self) -> int:
        """Looking up its words, and picking out the links whose two ends have rows."""
        folding = 3 * self.word_bytes * min(self.words, 1 << 19) // max(self.words, 1)
        links = self._link_bytes + 4 * self.links + _PER_NAME_SORTED * self.names
        return _BATCH + folding + links + 64 * self.words

    def graphing(self, usable: int) -> int:
        """Making a graph of that many links. Weights need sorting, to keep a link's largest."""
        return (56 + 32 * self.weighted + 12 * self.typed) * usable + 24 * self.words

    @property
    def phrasing(self) -> int:
        """Its terms in one list, their tokens, and graphs of its links outside concepts."""
        terms = 160 * self.words + 4 * self.word_bytes + _PER_NAME_SORTED * self.names
        return _BATCH + terms + self.graphing(self.links)

    @property
    def listing(self) -> int:
        """Its words as Python strings, sorted and printed."""
        return _BATCH + 200 * self.words + 4 * self.word_bytes

    @property
    def writing(self) -> int:
        text = 2 * self.links * (self.word_bytes // max(self.words, 1) + 1)
        return _BATCH + 160 * self.links + 4 * text

    @property
    def fitting(self) -> int:
        """The most that a fit may need for it: every link matches, and none is listed twice."""
        links = self.links + self.pairs
        fitted = 2 * (PER_LINK + PER_LINK_ON_TRIAL) * links
        return max(fitted, self.graphing(links)) + 2 * PER_CORE_WORD * self.words
