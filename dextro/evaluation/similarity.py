"""Spearman's correlation between cosines and people's ratings, with bootstrap intervals."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from dextro import vocabulary
from dextro.display import html_table, text_table
from dextro.errors import InputError
from dextro.evaluation.pairs import PairSet, as_pair_sets
from dextro.kernels.ranks import centred_ranks, correlation, resamples, spearman
from dextro.opening import open_all
from dextro.progress import Progress, silent
from dextro.vectors import Vectors

MEANS = {"gen": ("men", "ws353"), "spec": ("simlex", "simverb")}
SPLITS = {"both": 2, "one": 1, "neither": 0}
MIN_PAIRS = 3
_RESAMPLE_CELLS = 1 << 20
Interval = tuple[float, float]


@dataclass(frozen=True)
class Score:
    value: float
    pairs: int
    """Those that were scored: the ones whose words every embedding knows."""
    total: int
    known: int
    """Those whose words this embedding knows."""
    interval: Interval | None = None
    change: float | None = None
    """From the first embedding's score."""
    change_interval: Interval | None = None
    by_lexicon: dict[str, tuple[float | None, int]] | None = None
    """The score and the count of pairs with both, one or neither of their words in the lexicon."""


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, dict[str, Score]]
    """By embedding, then by set. `gen` and `spec` are there when their sets are."""

    def __getitem__(self, name: str) -> float:
        """The last embedding's score on a set."""
        return list(self.scores.values())[-1][name].value

    def __float__(self) -> float:
        (name,) = self.sets
        return self[name]

    @property
    def sets(self) -> list[str]:
        return list(next(iter(self.scores.values())))

    def to_dict(self) -> dict[str, Any]:
        return {
            name: {
                key: {k: v for k, v in asdict(score).items() if v is not None}
                for key, score in row.items()
            }
            for name, row in self.scores.items()
        }

    def table(self) -> list[list[str]]:
        """Cells for display, headings first: a row a set, a column an embedding."""
        rows = [["set", "pairs", *self.scores]]
        for name in self.sets:
            scores = [row[name] for row in self.scores.values()]
            label = name.capitalize() if name in MEANS else name
            rows.append([label, f"{scores[0].pairs}/{scores[0].total}", *map(_level, scores)])
            if len(scores) > 1 and scores[1].change_interval:
                rows.append(["  change", "", *map(_change, scores)])
            for split, (_, count) in (scores[0].by_lexicon or {}).items():
                values = [(score.by_lexicon or {})[split][0] for score in scores]
                cells = ["-" if value is None else f"{value:.3f}" for value in values]
                rows.append([f"  {split} in lexicon", str(count), *cells])
        return rows

    def __repr__(self) -> str:
        return "\n".join(text_table(self.table()))

    def _repr_html_(self) -> str:
        return html_table("Spearman's correlation", self.table())


def _level(score: Score) -> str:
    interval = " [{:.3f}, {:.3f}]".format(*score.interval) if score.interval else ""
    return f"{score.value:.3f}{interval}"


def _change(score: Score) -> str:
    if score.change is None or score.change_interval is None:
        return ""
    return "{:+.3f} [{:+.3f}, {:+.3f}]".format(score.change, *score.change_interval)


def evaluate(
    vectors: Any,
    pairs: Any = "ws353",
    *,
    bootstrap: int = 1000,
    lexicon: Any = None,
    split: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> Evaluation:
    """Score one embedding, or a list or a dict of them side by side on the same pairs.

    Intervals are 95% over `bootstrap` resamples of the pairs; changes are paired. Given a
    `lexicon`, or with `split` and a fitted store, scores are also split by whether a pair's
    words are in the lexicon.
    """
    if bootstrap < 0:
        raise InputError(f"--bootstrap must be 0 or more, not {bootstrap}.")
    sets = as_pair_sets(pairs, progress)
    embeddings = open_all(vectors, progress)
    if not sets or not embeddings:
        raise InputError("Give at least one embedding and one set of pairs.")
    words = sorted({word for one in sets for word in one.left + one.right})
    place = {word: index for index, word in enumerate(words)}
    rows = [one.lookup(words) for one in embeddings.values()]
    linked = _in_lexicon(words, lexicon, embeddings.values()) if split or lexicon else None

    scores: dict[str, list[Score]] = {}
    samples: dict[str, np.ndarray] = {}
    for one in sets:
        left, right = (np.array([place[word] for word in side]) for side in (one.left, one.right))
        known = [found[left] & found[right] for _, found in rows]
        shared = np.logical_and.reduce(known)
        _check_enough(one, shared)
        left, right, ratings = left[shared], right[shared], one.ratings[shared]
        cosines = [np.vecdot(unit[left], unit[right]) for unit, _ in rows]
        inside = None if linked is None else linked[left].astype(int) + linked[right]
        scores[one.name] = []
        for values, own in zip(cosines, known, strict=True):
            score = Score(spearman(values, ratings), len(values), len(one), int(own.sum()))
            scores[one.name].append(replace(score, by_lexicon=_split(values, ratings, inside)))
        samples[one.name] = _bootstrap(cosines, ratings, bootstrap, seed)
    for name, parts in MEANS.items():
        if all(part in scores for part in parts):
            scores[name] = list(map(_mean, *(scores[part] for part in parts)))
            samples[name] = np.mean([samples[part] for part in parts], axis=0)
    by_embedding = {
        embedding: {name: _with_intervals(scores[name], samples[name], index) for name in scores}
        for index, embedding in enumerate(embeddings)
    }
    return Evaluation(by_embedding)


def _check_enough(pairs: PairSet, shared: np.ndarray) -> None:
    if shared.sum() < MIN_PAIRS:
        raise InputError(
            f"{pairs.name}: only {shared.sum()} of its {len(pairs)} pairs have both words in the "
            f"vectors, and a correlation needs {MIN_PAIRS}. Check the language and the file."
        )
    if np.ptp(pairs.ratings[shared]) == 0:
        raise InputError(
            f"{pairs.name}: every known pair has the same rating, so none can be ranked."
        )


def _in_lexicon(words: list[str], lexicon: Any, embeddings: Iterable[Vectors]) -> np.ndarray:
    if lexicon:
        from dextro.lexicon.lexicon import as_lexicons

        listed = [one.words for one in as_lexicons(lexicon)]
    else:
        fitted = [(one.vocabulary, one.contents.fitted) for one in embeddings]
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


def _bootstrap(cosines: list[np.ndarray], ratings: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Embeddings by resamples. All embeddings see the same resamples, which pairs them."""
    out = np.empty((len(cosines), count))
    random = np.random.default_rng([seed, len(ratings)])
    batch = max(1, _RESAMPLE_CELLS // len(ratings))
    for start in range(0, count, batch):
        counts = resamples(len(ratings), min(batch, count - start), random)
        rated = centred_ranks(ratings, counts)
        for index, values in enumerate(cosines):
            ranks = centred_ranks(values, counts)
            out[index, start : start + batch] = correlation(ranks, rated, counts)
    return out


def _mean(one: Score, other: Score) -> Score:
    counts = one.pairs + other.pairs, one.total + other.total, one.known + other.known
    return Score((one.value + other.value) / 2, *counts)


def _with_intervals(scores: list[Score], samples: np.ndarray, index: int) -> Score:
    def interval(values: np.ndarray) -> Interval | None:
        return tuple(np.quantile(values, [0.025, 0.975]).tolist()) if len(values) else None

    score = replace(scores[index], interval=interval(samples[index]))
    if not index:
        return score
    change = score.value - scores[0].value
    return replace(score, change=change, change_interval=interval(samples[index] - samples[0]))
