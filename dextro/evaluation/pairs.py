"""Similarity sets: pairs of words with a rating, in whatever layout their publisher chose."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dextro.errors import InputError
from dextro.files import catalog
from dextro.files.location import Location
from dextro.files.paths import PathLike
from dextro.files.streams import Source
from dextro.files.text import (
    Row,
    find_delimiter,
    header_key,
    is_number,
    parse_number,
    read_rows,
    sample_lines,
)
from dextro.progress import Progress, silent

# A file is one of the standard sets only if it is whole, so a dev split never counts as one.
_STANDARD = {
    "men": (r"men", 3000),
    "ws353": (r"ws|wordsim|combined", 353),
    "simlex": (r"simlex", 999),
    "simverb": (r"simverb", 3500),
    "rw": (r"rw|rare", 2034),
}
_WORD_COLUMN = re.compile(r"(word|term|w|lemma|verb)[12ab]|first|second|left|right|source|target")
_SCORE_COLUMN = re.compile(
    r"score|sim(ilarity|lex999|verb.*)?|human.*|mean.*|rating|gold|relatedness"
)
_SUFFIXES = re.compile(r"(\.(txt|csv|tsv|tab|zip|gz|bz2|xz|zst|tar))+$", re.IGNORECASE)
_PART_OF_SPEECH = re.compile(r"-[nvj]$")


@dataclass(frozen=True)
class PairSet:
    name: str
    left: list[str]
    right: list[str]
    ratings: np.ndarray
    origin: Location | None = None

    @classmethod
    def read(cls, path: PathLike, progress: Progress = silent) -> "PairSet":
        source = catalog.find_local(path, progress=progress)
        left, right, ratings = zip(*_pairs(source), strict=True)
        if all(_PART_OF_SPEECH.search(word) for word in left + right):  # MEN's lemma form
            left, right = (tuple(word[:-2] for word in side) for side in (left, right))
        stem = _SUFFIXES.sub("", source.location.name)
        standard = (
            name
            for name, (pattern, size) in _STANDARD.items()
            if len(left) == size and re.search(pattern, stem.lower())
        )
        name = path if catalog.is_name(path) else next(standard, stem)
        return cls(name, list(left), list(right), np.array(ratings), source.location)

    @classmethod
    def of(cls, triples: Iterable[tuple[str, str, float]], name: str = "pairs") -> "PairSet":
        try:
            left, right, ratings = zip(*triples, strict=True)
            scores = np.array(ratings, np.float64)
        except (ValueError, TypeError):
            raise InputError("Pairs must be (word, word, rating).") from None
        if not np.isfinite(scores).all():
            raise InputError("Every rating must be a finite number.")
        return cls(name, list(left), list(right), scores)

    def subset(self, keep: np.ndarray) -> "PairSet":
        left, right = ([side[index] for index in keep] for side in (self.left, self.right))
        return PairSet(self.name, left, right, self.ratings[keep], self.origin)

    def __len__(self) -> int:
        return len(self.left)


def as_pair_sets(given: Any, progress: Progress = silent) -> list[PairSet]:
    """From a name, a path or a list of triples; or a list or a dict of those, named apart."""
    if isinstance(given, Mapping):
        named = [(name, _as_pair_set(one, progress)) for name, one in given.items()]
    else:
        several = isinstance(given, list | tuple) and not _is_triples(given)
        sets = [_as_pair_set(one, progress) for one in (given if several else [given])]
        names = [one.name for one in sets]
        named = [
            (one.name + (f" ({index + 1})" if one.name in names[:index] else ""), one)
            for index, one in enumerate(sets)
        ]
    return [PairSet(name, one.left, one.right, one.ratings, one.origin) for name, one in named]


def _is_triples(given: Any) -> bool:
    first = given[0] if isinstance(given, list | tuple) and given else None
    return isinstance(first, list | tuple) and bool(first) and isinstance(first[0], str)


def _as_pair_set(given: Any, progress: Progress) -> PairSet:
    if isinstance(given, PairSet):
        return given
    return PairSet.of(given) if _is_triples(given) else PairSet.read(given, progress)


def _pairs(source: Source) -> list[tuple[str, str, float]]:
    sample = sample_lines(source)
    delimiter = find_delimiter(sample)
    comma_ratings = sum(bool(re.fullmatch(r"[^,]+\s\d+,\d+", line)) for line in sample)
    if delimiter == "," and 2 * comma_ratings > len(sample):
        delimiter = None  # Blanks divide the cells, and the commas are decimal marks.
    rows = [row for row in read_rows(source, delimiter) if not _is_comment(row[1])]
    if delimiter == "\t" and all(len(cells) < 3 for _, cells in rows):
        rows = [(line, " ".join(cells).split()) for line, cells in rows]
    start = next((i for i, (_, cells) in enumerate(rows) if _is_data(cells)), None)
    if start is None:
        raise InputError(f"{source} holds no rated pairs. Each line should be: word word rating.")
    first, second, rating = _columns(rows, start, source)
    pairs = []
    for index, (line, cells) in enumerate(rows):
        cells = cells + [""] * (max(first, second, rating) + 1 - len(cells))
        above = index == start - 1 and cells[second] and _is_faulty_rating(cells[rating])
        if index < start and not above:
            continue
        if not cells[first] or not cells[second]:
            raise InputError(
                f"{source}, line {line} needs two words and a rating. Correct or remove it."
            )
        value = parse_number(cells[rating], source, line, "rating")
        pairs.append((cells[first], cells[second], value))
    return pairs


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and (" " in cells[0] or cells[0] == "#" or not _is_data(cells))


def _is_data(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(filled) >= 3 and any(map(is_number, filled)) and not _is_header(cells)


def _is_header(cells: list[str]) -> bool:
    keys = [header_key(cell) for cell in cells]
    word_columns = sum(bool(_WORD_COLUMN.fullmatch(key)) for key in keys)
    return word_columns >= 2 and any(map(_SCORE_COLUMN.fullmatch, keys))


def _is_faulty_rating(cell: str) -> bool:
    """Of the row just above the first sound one, which may equally be a header."""
    return bool(re.search(r"(?i)^$|(^|\s)\W*\d|^(nan|inf|n/?a)$|^#", cell))


def _columns(rows: list[Row], start: int, source: Source) -> tuple[int, int, int]:
    body = [cells for _, cells in rows[start : start + 200]]

    def share(index: int, numeric: bool) -> float:
        cells = [row[index] for row in body if index < len(row) and row[index]]
        return sum(is_number(cell) == numeric for cell in cells) / len(body)

    width = range(max(map(len, body)))
    words = [index for index in width if share(index, numeric=False) > 0.5]
    numbers = [index for index in width if share(index, numeric=True) >= 0.5]
    for _, cells in rows[:start]:
        keys = [header_key(cell) for cell in cells]
        named = [i for i, key in enumerate(keys) if _WORD_COLUMN.fullmatch(key)]
        rated = [i for i, key in enumerate(keys) if _SCORE_COLUMN.fullmatch(key) and i in numbers]
        if len(named) == 2 and not set(named) & set(numbers):
            words = named
            numbers = rated or numbers
    if len(words) < 2 or not numbers:
        raise InputError(
            f"{source} needs two columns of words and one of ratings, but line {rows[start][0]} "
            f"is {' '.join(body[0])[:60]!r}."
        )
    return words[0], words[1], next((index for index in numbers if index > words[1]), numbers[0])
