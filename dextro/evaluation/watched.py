"""The few rows that some sets' scores depend on, so that a trial need compute no others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from dextro.budget import Budget
from dextro.evaluation.linking import catalogue_bytes, score_mentions
from dextro.evaluation.similarity import evaluate
from dextro.evaluation.splits import Sets
from dextro.kernels.rows import lengths
from dextro.lexicon.lexicon import Lexicon
from dextro.text.catalogue import named_concepts
from dextro.text.pooling import embed
from dextro.vectors import Vectors

_COPIES = 4  # Of the rows, while a trial moves and scores them.


class Watched:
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
        words = source.find({word for part in parts for one in part.pairs for word in one.words()})
        tokens = [source.contents.tokenizer.rows(some)[1] for some in texts]
        self.rows = np.unique(np.concatenate([words[words >= 0], *tokens]))
        budget.hold(_COPIES * 4 * len(self.rows) * dims)
        budget.require("scoring each trial")
        self._lengths = lengths(source.contents.table.take(self.rows))

    def scores(self, values: np.ndarray) -> list[dict[str, float]]:
        """For each part, by set. `values` are the rows of a trial, over their input lengths."""
        values, source = values * self._lengths, self._source
        linked = iter(self._accuracies(values))
        found = []
        for part in self._parts:
            scores = {}
            if part.pairs:
                vectors = Vectors.from_numpy(source.vocabulary.gather(self.rows), values)
                result = evaluate(vectors, part.pairs, bootstrap=0)
                scores = {one.name: result[one.name] for one in part.pairs}
            found.append(scores | {one.name: next(linked) for one in part.mentions})
        return found

    def _accuracies(self, values: np.ndarray) -> list[float]:
        if not self._mentions:
            return []
        # Texts are cut into tokens by the whole vocabulary, as they will be after a real fit.
        table = _SomeRows(self.rows, values, (len(self._source), values.shape[1]))
        embedder = partial(embed, self._source.contents.tokenizer, table)
        found = score_mentions(self._mentions, [embedder], self._lexicons, 0, 0, Budget())
        return [one.scores[0].value for one in found]


@dataclass(frozen=True)
class _SomeRows:
    rows: np.ndarray
    values: np.ndarray
    shape: tuple[int, int]

    def take(self, rows: np.ndarray) -> np.ndarray:
        return self.values[np.searchsorted(self.rows, rows)]
