"""Similarity sets: pairs of words, or of sentences, each with a rating."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from dextro.budget import Budget, Memory
from dextro.errors import InputError
from dextro.evaluation.inputs import text_size
from dextro.evaluation.pair_files import mostly_texts, read_pairs
from dextro.files import catalog
from dextro.files.location import Location
from dextro.files.paths import PathLike
from dextro.limits import MAX_WORD_BYTES
from dextro.progress import Progress, silent
from dextro.text.tokens import as_texts, candidate_words
from dextro.vocabulary import as_strings

if TYPE_CHECKING:
    from dextro.evaluation.mentions import MentionSet

Named = TypeVar("Named", "PairSet", "MentionSet")

# A file is one of the standard sets only if it is whole, so a dev split never counts as one.
_STANDARD = {
    "men": (r"men", 3000),
    "ws353": (r"ws|wordsim|combined", 353),
    "simlex": (r"simlex", 999),
    "simverb": (r"simverb", 3500),
    "rw": (r"rw|rare", 2034),
}
_SUFFIXES = re.compile(r"(\.(txt|csv|tsv|tab|zip|gz|bz2|xz|zst|tar))+$", re.IGNORECASE)
_PART_OF_SPEECH = re.compile(r"-[nvj]$")
_PER_PAIR = 200  # Two Python strings, and their places in lists.
PER_SCORED_PAIR = 200  # Its items' numbers, its cosines, and its ranks in a resample.


@dataclass(frozen=True)
class PairSet:
    name: str
    left: list[str]
    right: list[str]
    ratings: np.ndarray
    origin: Location | None = None
    rated_by: str | None = None
    """Which of a file's columns the ratings are from, if it has several of numbers."""

    @classmethod
    def read(cls, path: PathLike, progress: Progress = silent, memory: Memory = None) -> "PairSet":
        source = catalog.find_local(path, progress=progress)
        budget, size = Budget.of(memory), text_size(source)
        budget.hold(_PER_PAIR * size.lines + size.bytes)
        budget.expect(PER_SCORED_PAIR * size.lines + 2 * size.bytes)
        budget.require(f"the pairs of {source}")
        left, right, ratings = [], [], []
        pairs, rated_by = read_pairs(source)
        for first, second, rating in pairs:
            left.append(first)
            right.append(second)
            ratings.append(rating)
        if all(_PART_OF_SPEECH.search(word) for word in left + right):  # MEN's lemma form
            left, right = ([word[:-2] for word in side] for side in (left, right))
        stem = stem_of(source.location)
        standard = (
            name
            for name, (pattern, size) in _STANDARD.items()
            if len(left) == size and re.search(pattern, stem.lower())
        )
        name = path if catalog.is_name(path) else next(standard, stem)
        return cls(name, left, right, np.array(ratings), source.location, rated_by)

    @classmethod
    def of(cls, triples: Iterable[tuple[str, str, float]], name: str = "pairs") -> "PairSet":
        try:
            left, right, ratings = zip(*triples, strict=True)
            scores = np.array(ratings, np.float64)
        except (ValueError, TypeError):
            raise InputError(
                "Pairs must be (word, word, rating) or (text, text, rating)."
            ) from None
        if not np.isfinite(scores).all():
            raise InputError("Every rating must be a finite number.")
        first, second = (as_strings(side, "The pairs", "item").to_list() for side in (left, right))
        return cls(name, first, second, scores)

    @cached_property
    def of_texts(self) -> bool:
        """Whether the items are embedded as texts. If not, each must have a row of its own."""
        return mostly_texts(self.left + self.right)

    def words(self) -> list[str]:
        """The words whose rows the score can depend on."""
        items = self.left + self.right
        if not self.of_texts:
            return items
        words = items + candidate_words(as_texts(items))
        return [word for word in words if len(word.encode()) <= MAX_WORD_BYTES]

    def subset(self, keep: np.ndarray) -> "PairSet":
        left, right = ([side[index] for index in keep] for side in (self.left, self.right))
        return replace(self, left=left, right=right, ratings=self.ratings[keep])

    def __len__(self) -> int:
        return len(self.left)


def as_pair_sets(given: Any, progress: Progress = silent, memory: Memory = None) -> list[PairSet]:
    """From a name, a path or a list of triples; or a list or a dict of those, named apart."""
    budget = Budget.of(memory)
    read = partial(_as_pair_set, progress=progress, budget=budget)
    if isinstance(given, Mapping):
        named = zip(given, budget.each(read, given.values()), strict=True)
        return [replace(one, name=name) for name, one in named]
    several = isinstance(given, list | tuple) and not is_rows(given)
    return named_apart(budget.each(read, given if several else [given]))


def stem_of(location: Location) -> str:
    return _SUFFIXES.sub("", location.name)


def named_apart(sets: list[Named], taken: Iterable[str] = ()) -> list[Named]:
    """With names that differ from each other's, and from those that are taken."""
    names, apart = list(taken), []
    for one in sets:
        apart.append(replace(one, name=distinct_name(one.name, names)))
        names.append(one.name)
    return apart


def distinct_name(name: str, earlier: list[str]) -> str:
    return f"{name} ({len(earlier) + 1})" if name in earlier else name


def is_rows(given: Any) -> bool:
    """Whether this is one set, as a list of tuples, and not a list of sets."""
    first = given[0] if isinstance(given, list | tuple) and given else None
    return isinstance(first, list | tuple) and bool(first) and isinstance(first[0], str)


def _as_pair_set(given: Any, progress: Progress, budget: Budget) -> PairSet:
    if isinstance(given, PairSet):
        return given
    return PairSet.of(given) if is_rows(given) else PairSet.read(given, progress, budget)
