"""The few rows that some sets' scores depend on, so that a trial need compute no others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dextro.budget import Budget
from dextro.evaluation.linking import catalogue_bytes, score_mentions
from dextro.evaluation.similarity import evaluate
from dextro.evaluation.splits import Sets
from dextro.kernels.rows import lengths, nonzero_rows, normalize
from dextro.lexicon.lexicon import Lexicon
from dextro.text.catalogue import named_concepts
from dextro.text.pooling import embed
from dextro.text.tokens import as_texts
from dextro.vectors import Vectors

_COPIES = 4  # Of the rows, while a trial moves and scores them.


class Watched:
    """Scores trials of `source` on the sets of each part. `rows` are those that it needs."""

    def __init__(
        self, source: Vectors, parts: Sequence[Sets], lexicons: Sequence[Lexicon], budget: Budget
    ) -> None:
        self._source, self._parts, self._lexicons = source, parts, lexicons
        self._mentions = [one for part in parts for one in part.mentions]
        dims, texts = source.shape[1], [one.texts for one in self._mentions]
        if texts:
            ids, names, _ = named_concepts(lexicons)
            budget.hold(catalogue_bytes(ids, names, dims))
            texts.append(names)
        pair_sets = [one for part in parts for one in part.pairs]
        self._by_tokens = source.contents.tokenizer_json is not None
        if self._by_tokens:  # A static model reads even a single word as a text.
            texts += [as_texts(one.left + one.right) for one in pair_sets]
        words = source.find({word for one in pair_sets for word in one.words()})
        tokens = [source.contents.tokenizer.rows(some)[1] for some in texts]
        self.rows = np.unique(np.concatenate([words[words >= 0], *tokens]))
        budget.hold(_COPIES * 4 * len(self.rows) * dims)
        budget.require("scoring each trial")
        self._lengths = lengths(source.contents.table.take(self.rows))

    def scores(self, unit_rows: np.ndarray) -> list[dict[str, float]]:
        """For each part, by set. `unit_rows` are a trial's result for the watched rows."""
        values, source = unit_rows * self._lengths, self._source
        trial = _Trial(source, _SomeRows(self.rows, values, (len(source), values.shape[1])))
        accuracies = iter(self._accuracies(trial))
        found = []
        for part in self._parts:
            scores = {}
            if part.pairs:
                words = source.vocabulary.gather(self.rows)
                vectors = trial if self._by_tokens else Vectors.from_numpy(words, values)
                result = evaluate(vectors, part.pairs, bootstrap=0)
                scores = {one.name: result[one.name] for one in part.pairs}
            found.append(scores | {one.name: next(accuracies) for one in part.mentions})
        return found

    def _accuracies(self, trial: Vectors) -> list[float]:
        if not self._mentions:
            return []
        found = score_mentions(self._mentions, [trial.embed], self._lexicons, 0, 0, Budget())
        return [one.scores[0].value for one in found]


@dataclass(frozen=True)
class _SomeRows:
    rows: np.ndarray
    values: np.ndarray
    shape: tuple[int, int]

    def take(self, rows: np.ndarray) -> np.ndarray:
        return self.values[np.searchsorted(self.rows, rows)]


class _Trial(Vectors):
    """Cuts texts into tokens as the source does, and reads the tokens' rows from a trial."""

    def __init__(self, source: Vectors, table: _SomeRows) -> None:
        super().__init__(lambda: source.contents)
        self._table = table

    @property
    def shape(self) -> tuple[int, int]:
        return self._table.shape

    def embed(self, texts: Iterable[str]) -> np.ndarray:
        return embed(self.contents.tokenizer, self._table, as_texts(texts))

    def lookup_texts(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        unit = normalize(self.embed(texts))
        return unit, nonzero_rows(unit)
