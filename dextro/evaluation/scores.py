"""What `evaluate` returns: scores, their bootstrap intervals, and the table that shows them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from dextro.display import html_table, text_table
from dextro.kernels.ranks import resamples
from dextro.kernels.rows import ranges

MEANS = {"gen": ("men", "ws353"), "spec": ("simlex", "simverb")}
BOOTSTRAP = 1000
_RESAMPLE_CELLS = 1 << 20
Interval = tuple[float, float]


@dataclass(frozen=True)
class SearchCounts:
    """How much of a search set's corpus an embedding could find."""

    documents: int
    known_documents: int
    """Those with a token that this embedding knows. No query can find the others."""
    absent_documents: int
    """Those that are judged relevant but are not in the corpus."""


@dataclass(frozen=True)
class Score:
    """One embedding's score on one set. Fields that do not apply to the set are None."""

    value: float
    """Spearman's correlation for pairs, nDCG@10 for a search, and accuracy at 1 for mentions."""
    pairs: int
    """The items that were scored: pairs that every embedding knows, or all queries or mentions."""
    total: int
    """The items in the set."""
    known: int
    """The items whose words this embedding knows."""
    interval: Interval | None = None
    """The 95% bootstrap interval of `value`."""
    change: float | None = None
    """From the first embedding's score."""
    change_interval: Interval | None = None
    """The 95% interval of `change`, from the same resamples for both embeddings."""
    by_lexicon: dict[str, tuple[float | None, int]] | None = None
    """The score and the count of pairs with both, one or neither of their words in the lexicon."""
    search: SearchCounts | None = None
    rated_by: str | None = None
    """Which of a file's columns the ratings are from, if it has several of numbers."""
    absent: int | None = None
    """How many mentions have no concept that is in the lexicon."""
    at_5: "Score | None" = None
    """The share of mentions with a right concept among the first five."""
    reciprocal_rank: "Score | None" = None
    """The mean of 1 / rank of each mention's best right concept."""

    @property
    def kind(self) -> tuple[str, str]:
        """What the set counts, and what `value` measures."""
        if self.at_5:
            return "mentions", "accuracy at 1"
        return ("queries", "nDCG@10") if self.search else ("pairs", "Spearman's correlation")


@dataclass(frozen=True)
class Measured:
    """Every embedding's score on one set, before intervals are drawn."""

    scores: list[Score]
    samples: np.ndarray
    """(embeddings, resamples). All embeddings see the same resamples, which pairs them."""
    at_5: "Measured | None" = None
    reciprocal_rank: "Measured | None" = None

    def with_intervals(self, index: int, base: int = 0) -> Score:
        """One embedding's score, and its change from that of the embedding at `base`."""
        at_5, reciprocal_rank = (
            one.with_intervals(index, base) if one else None
            for one in (self.at_5, self.reciprocal_rank)
        )
        score = replace(
            self.scores[index],
            interval=_interval(self.samples[index]),
            at_5=at_5,
            reciprocal_rank=reciprocal_rank,
        )
        if index == base:
            return score
        changes = _interval(self.samples[index] - self.samples[base])
        return replace(score, change=score.value - self.scores[base].value, change_interval=changes)


def resample_batches(size: int, count: int, seed: int) -> Iterator[tuple[slice, np.ndarray]]:
    """`count` resamples, a few at a time: which ones, and how often each draws each item."""
    random = np.random.default_rng([seed, size])
    for start, stop in ranges(count, max(1, _RESAMPLE_CELLS // size)):
        yield slice(start, stop), resamples(size, stop - start, random)


def resampled_means(values: np.ndarray, count: int, seed: int) -> np.ndarray:
    """From (embeddings, items) to (embeddings, resamples)."""
    size, samples = values.shape[1], np.empty((len(values), count))
    for columns, counts in resample_batches(size, count, seed):
        samples[:, columns] = values.astype(np.float64) @ counts.T / size
    return samples


def _interval(values: np.ndarray) -> Interval | None:
    return tuple(np.quantile(values, [0.025, 0.975]).tolist()) if len(values) else None


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`. It prints as a table, and `evaluation["ws353"]` is a score."""

    scores: dict[str, dict[str, Score]]
    """By embedding, then by set. Two means follow, each if both its sets are there: `gen`
    (relatedness) of `men` and `ws353`, and `spec` (similarity) of `simlex` and `simverb`."""

    @classmethod
    def of(cls, names: Iterable[str], measured: Mapping[str, Measured], base: int = 0) -> Self:
        """From the embeddings' names, in order, and what was measured on each set."""
        return cls(
            {
                name: {key: one.with_intervals(index, base) for key, one in measured.items()}
                for index, name in enumerate(names)
            }
        )

    def __getitem__(self, name: str) -> float:
        """The last embedding's score on a set."""
        return list(self.scores.values())[-1][name].value

    def __float__(self) -> float:
        """The last embedding's score, if there is only one set."""
        (name,) = self.sets
        return self[name]

    @property
    def sets(self) -> list[str]:
        """The sets' names, in the table's order."""
        return list(next(iter(self.scores.values())))

    def label(self, name: str) -> str:
        """A set's name for display. That of a mean says which sets it is of."""
        is_mean = name in MEANS and set(MEANS[name]) <= set(self.sets)
        return f"{name.capitalize()} (mean of {', '.join(MEANS[name])})" if is_mean else name

    def to_dict(self) -> dict[str, Any]:
        """`scores` as plain data for JSON, without the fields that are None."""

        def given(fields: list[tuple[str, Any]]) -> dict[str, Any]:
            return {key: value for key, value in fields if value is not None}

        return {
            name: {key: asdict(score, dict_factory=given) for key, score in row.items()}
            for name, row in self.scores.items()
        }

    def table(self) -> list[list[str]]:
        """Cells for display, headings first: a row a set, a column an embedding."""
        rows = [["set", " or ".join(self._measures()), *self.scores]]
        for name in self.sets:
            scores = [row[name] for row in self.scores.values()]
            counted, measure = scores[0].kind
            label = self.label(name) + ("" if counted == "pairs" else f" {measure}")
            rows += _with_change(label, f"{scores[0].pairs}/{scores[0].total}", scores)
            rows += _mention_details(scores) if counted == "mentions" else []
            for split, (_, count) in (scores[0].by_lexicon or {}).items():
                values = [(score.by_lexicon or {})[split][0] for score in scores]
                cells = ["-" if value is None else f"{value:.3f}" for value in values]
                rows.append([f"  {split} in lexicon", str(count), *cells])
            rows += _search_gaps(scores)
            if scores[0].rated_by:
                rows.append(["  rated by", "", scores[0].rated_by, *[""] * (len(scores) - 1)])
        return rows

    def _measures(self) -> dict[str, str]:
        """What the sets count, and what each kind is scored by."""
        return dict(score.kind for score in next(iter(self.scores.values())).values())

    def __repr__(self) -> str:
        return "\n".join(text_table(self.table()))

    def _repr_html_(self) -> str:
        return html_table(" and ".join(self._measures().values()), self.table())


def _level(score: Score) -> str:
    interval = " [{:.3f}, {:.3f}]".format(*score.interval) if score.interval else ""
    return f"{score.value:.3f}{interval}"


def _change(score: Score) -> str:
    if score.change is None or score.change_interval is None:
        return ""
    return "{:+.3f} [{:+.3f}, {:+.3f}]".format(score.change, *score.change_interval)


def _with_change(label: str, count: str, scores: list[Score], indent: str = "") -> list[list[str]]:
    rows = [[indent + label, count, *map(_level, scores)]]
    if len(scores) > 1 and scores[1].change_interval:
        rows.append([f"{indent}  change", "", *map(_change, scores)])
    return rows


def _mention_details(scores: list[Score]) -> list[list[str]]:
    at_5 = [one.at_5 for one in scores if one.at_5]
    reciprocal = [one.reciprocal_rank for one in scores if one.reciprocal_rank]
    gaps = {
        "with no known token": [one.total - one.known for one in scores],
        "with no concept in the lexicon": [one.absent or 0 for one in scores],
    }
    return [
        *_with_change("accuracy at 5", "", at_5, "  "),
        *_with_change("reciprocal rank", "", reciprocal, "  "),
        *_gap_rows(gaps),
    ]


def _search_gaps(scores: list[Score]) -> list[list[str]]:
    searches = [(score, score.search) for score in scores if score.search]
    gaps = {
        "queries with no known token": [score.total - score.known for score, _ in searches],
        "documents with no known token": [n.documents - n.known_documents for _, n in searches],
        "relevant documents not in corpus": [n.absent_documents for _, n in searches],
    }
    return _gap_rows(gaps)


def _gap_rows(gaps: dict[str, list[int]]) -> list[list[str]]:
    """A row for each kind of text that could not be matched, if there were any."""
    return [[f"  {what}", "", *map(str, counts)] for what, counts in gaps.items() if any(counts)]
