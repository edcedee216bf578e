"""Spearman's correlation between cosines and people's ratings of pairs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from dextro import vocabulary
from dextro.budget import Budget
from dextro.errors import InputError
from dextro.evaluation.pairs import PER_SCORED_PAIR, PairSet
from dextro.evaluation.scores import MEANS, Measured, Score, resample_batches
from dextro.kernels.ranks import centred_ranks, correlation, spearman
from dextro.kernels.rows import ranges
from dextro.text import pooling
from dextro.text.tokens import as_texts
from dextro.units import MIB
from dextro.vectors import Vectors

if TYPE_CHECKING:
    from dextro.lexicon.lexicon import Lexicon

SPLITS = {"both": 2, "one": 1, "neither": 0}
MIN_PAIRS = 3
_BLOCK_VALUES = 1 << 22  # Of the rows on one side of the pairs that are compared at once.
_RESAMPLING = 40 * MIB


def score_pairs(
    sets: list[PairSet],
    embeddings: Sequence[Vectors],
    bootstrap: int,
    seed: int,
    budget: Budget,
    split: bool = False,
    lexicons: Sequence["Lexicon"] = (),
) -> dict[str, Measured]:
    """By set, followed by the means whose sets are all there.

    With `split`, word pairs are also scored by whether their words are in the `lexicons` or,
    given none, in the lexicons that the embeddings were fitted with.
    """
    measured = {}
    # Sets of a kind are looked up together, so that each table is read once for them all.
    for of_texts in {one.of_texts for one in sets}:
        alike = [one for one in sets if one.of_texts == of_texts]
        working = _working_bytes(alike, embeddings, bootstrap)
        budget.require(f"scoring {sum(map(len, alike)):,} pairs", working)
        items, left, right = _numbered(alike)
        found = [_cosines(one, items, left, right, of_texts) for one in embeddings]
        inside = None
        if split and not of_texts:
            linked = _in_lexicon(items, lexicons, embeddings)
            inside = linked[left].astype(int) + linked[right]
        start = 0
        for one in alike:
            own = slice(start, start := start + len(one))
            own_found = [(cosines[own], known[own]) for cosines, known in found]
            counts = None if inside is None else inside[own]
            measured[one.name] = _score(one, own_found, counts, bootstrap, seed)
    measured = {one.name: measured[one.name] for one in sets}
    for name, parts in MEANS.items():
        if all(part in measured for part in parts):
            first, second = (measured[part] for part in parts)
            scores = list(map(_mean, first.scores, second.scores))
            measured[name] = Measured(scores, (first.samples + second.samples) / 2)
    return measured


def _working_bytes(sets: list[PairSet], embeddings: Sequence[Vectors], bootstrap: int) -> int:
    pairs = sum(map(len, sets))
    size = sum(len(item) for one in sets for item in one.left + one.right)

    def block(shape: tuple[int, int]) -> int:
        count = min(pairs, _BLOCK_VALUES // shape[1])
        texts = pooling.working_bytes(2 * count, size * count // pairs, shape)
        return 16 * count * shape[1] + (texts if sets[0].of_texts else 0)

    per_pair = PER_SCORED_PAIR + 10 * len(embeddings)
    samples = 8 * bootstrap * (len(embeddings) * len(sets) + 4)
    blocks = max(block(one.shape) for one in embeddings)
    return per_pair * pairs + 2 * size + samples + max(blocks, _RESAMPLING)


def _numbered(sets: list[PairSet]) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """The distinct items in order of spelling, and each pair's two positions among them."""
    listed = pl.concat(map(as_texts, [one.left for one in sets] + [one.right for one in sets]))
    left, right = np.split(listed.rank("dense").to_numpy() - 1, 2)
    return listed.unique().sort(), left, right


def _cosines(
    vectors: Vectors, items: pl.Series, left: np.ndarray, right: np.ndarray, of_texts: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's cosine, and whether both its items are known. Only a block's rows are held."""
    lookup = vectors.lookup_texts if of_texts else vectors.lookup
    cosines, known = np.empty(len(left), np.float32), np.empty(len(left), bool)
    for start, stop in ranges(len(left), _BLOCK_VALUES // vectors.shape[1]):
        used, places = np.unique([left[start:stop], right[start:stop]], return_inverse=True)
        unit, found = lookup(items.gather(used))
        first, second = places.reshape(2, -1)
        cosines[start:stop] = np.vecdot(unit[first], unit[second])
        known[start:stop] = found[first] & found[second]
        del unit  # Or it would still be here while the next block is read.
    return cosines, known


def _score(
    pairs: PairSet,
    found: list[tuple[np.ndarray, np.ndarray]],
    inside: np.ndarray | None,
    bootstrap: int,
    seed: int,
) -> Measured:
    known = [mask for _, mask in found]
    shared = np.logical_and.reduce(known)
    _check_enough(pairs, shared)
    cosines, ratings = [values[shared] for values, _ in found], pairs.ratings[shared]
    inside = None if inside is None else inside[shared]
    scores = []
    for values, own in zip(cosines, known, strict=True):
        score = Score(spearman(values, ratings), len(values), len(pairs), int(own.sum()))
        split = _split(values, ratings, inside)
        scores.append(replace(score, by_lexicon=split, rated_by=pairs.rated_by))
    samples = np.empty((len(cosines), bootstrap))
    for columns, counts in resample_batches(len(ratings), bootstrap, seed):
        rated = centred_ranks(ratings, counts)
        for index, values in enumerate(cosines):
            samples[index, columns] = correlation(centred_ranks(values, counts), rated, counts)
    return Measured(scores, samples)


def _check_enough(pairs: PairSet, shared: np.ndarray) -> None:
    if shared.sum() < MIN_PAIRS:
        needed = "a word of each text" if pairs.of_texts else "both words"
        raise InputError(
            f"{pairs.name}: only {shared.sum()} of its {len(pairs)} pairs have {needed} in the "
            f"vectors, and a correlation needs {MIN_PAIRS}. Check the language and the file."
        )
    if np.ptp(pairs.ratings[shared]) == 0:
        raise InputError(
            f"{pairs.name}: every known pair has the same rating, so none can be ranked."
        )


def _in_lexicon(
    words: pl.Series, lexicons: Sequence["Lexicon"], embeddings: Iterable[Vectors]
) -> np.ndarray:
    if lexicons:
        listed = [one.words for one in lexicons]
    else:
        fitted = [(one.vocabulary, one.contents.fitted) for one in embeddings if len(one)]
        listed = [words.gather(one.core_rows) for words, one in fitted if one]
    if not listed:
        raise InputError(
            "None of these is a fitted store, so give the lexicon to split by with -l."
        )
    wanted = vocabulary.as_words(words)
    return np.logical_or.reduce([vocabulary.find_rows(one, wanted) >= 0 for one in listed])


def _split(
    cosines: np.ndarray, ratings: np.ndarray, inside: np.ndarray | None
) -> dict[str, tuple[float | None, int]] | None:
    if inside is None:
        return None
    splits = {}
    for name, words_inside in SPLITS.items():
        mask = inside == words_inside
        count = int(mask.sum())
        splits[name] = spearman(cosines[mask], ratings[mask]) if count >= MIN_PAIRS else None, count
    return splits


def _mean(one: Score, other: Score) -> Score:
    counts = one.pairs + other.pairs, one.total + other.total, one.known + other.known
    return Score((one.value + other.value) / 2, *counts)
