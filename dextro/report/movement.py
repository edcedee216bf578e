"""Which words a fit moved most, in the lexicon and outside it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from dextro.report.alignment import SAMPLE_ROWS, cosines_to_own_rows
from dextro.vectors import Vectors

# Counted from the start of the vocabulary, where most files have their commonest words.
_LEXICON_WORDS, _OTHER_WORDS, _COMMON_WORDS = 30_000, 10_000, 1000
_LISTED, _NEIGHBORS, _EXAMPLES = 12, 4, 3
_UNMOVED_COSINE = 1 - 1e-5  # Allows for float32 rounding.


@dataclass(frozen=True)
class Move:
    word: str
    cosine: float
    """Between its row before and its row after."""
    before: list[str]
    after: list[str]


@dataclass(frozen=True)
class Group:
    compared: int = 0
    moved: int = 0
    largest: tuple[Move, ...] = ()


@dataclass(frozen=True)
class Movement:
    lexicon: Group = Group()
    others: Group = Group()
    examples: tuple[str, ...] = ()
    """A few of the lexicon's words that are common and, if any did, moved."""


def movement_bytes(before: Vectors, after: Vectors) -> int:
    """Both sides' rows and a copy of one, and the float64 work of finding a rotation."""
    rows, dims = (
        min(len(after), _LEXICON_WORDS + _OTHER_WORDS),
        max(before.shape[1], after.shape[1]),
    )
    return dims * (12 * rows + 40 * min(rows, SAMPLE_ROWS) + 48 * dims)


def measure_movement(before: Vectors, after: Vectors, linked: pl.Series | None = None) -> Movement:
    """`linked` has the lexicon's words. Without it, they are those that `after` was fitted on."""
    words, in_lexicon = _candidates(after, linked)
    (old, _), (new, _) = before.lookup(words), after.lookup(words)
    shared = np.flatnonzero(old.any(axis=1) & new.any(axis=1))
    if not len(shared):
        return Movement()
    words = [words[index] for index in shared]
    old, in_lexicon = old[shared], in_lexicon[shared]
    new = new[shared]  # Only now, so that the two copies are not made at once.
    cosines = cosines_to_own_rows(old, new, in_lexicon)
    moved = cosines < _UNMOVED_COSINE

    def nearest(rows: np.ndarray, index: int) -> list[str]:
        order = np.argsort(-(rows @ rows[index]), kind="stable")[: _NEIGHBORS + 1]
        return [words[other] for other in order if other != index][:_NEIGHBORS]

    def furthest_first(indices: np.ndarray) -> np.ndarray:
        return indices[np.argsort(cosines[indices], kind="stable")]

    def group(members: np.ndarray) -> Group:
        movers = furthest_first(np.flatnonzero(members & moved))
        largest = tuple(
            Move(words[index], float(cosines[index]), nearest(old, index), nearest(new, index))
            for index in movers[:_LISTED]
        )
        return Group(int(members.sum()), len(movers), largest)

    movers = np.flatnonzero(in_lexicon & moved)
    common = movers[: min(max(len(movers) // 2, _EXAMPLES), _COMMON_WORDS)]
    ranked = furthest_first(common) if len(common) else np.flatnonzero(in_lexicon)
    examples = _varied({words[index]: nearest(new, index) for index in ranked[:_LISTED]})
    return Movement(group(in_lexicon), group(~in_lexicon), examples)


def _varied(neighbors: dict[str, list[str]]) -> tuple[str, ...]:
    """The first few words, but a neighbour of an earlier one goes last: it shows the same thing."""
    fresh: list[str] = []
    repeats: list[str] = []
    for word in neighbors:
        (repeats if any(word in neighbors[one] for one in fresh) else fresh).append(word)
    return tuple((fresh + repeats)[:_EXAMPLES])


def _candidates(after: Vectors, linked: pl.Series | None) -> tuple[list[str], np.ndarray]:
    """The words to compare, in row order, and a mask of those that are in the lexicon."""
    in_lexicon = np.zeros(len(after), bool)
    if linked is not None:
        rows = after.find(linked)
        in_lexicon[rows[rows >= 0]] = True
    elif fitted := after.contents.fitted:
        in_lexicon[fitted.core_rows] = True
    rows = np.union1d(
        np.flatnonzero(in_lexicon)[:_LEXICON_WORDS], np.flatnonzero(~in_lexicon)[:_OTHER_WORDS]
    )
    return after.vocabulary.gather(rows).to_list(), in_lexicon[rows]
