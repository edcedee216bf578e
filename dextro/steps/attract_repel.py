from dataclasses import dataclass

import numpy as np

from dextro.kernels.graphs import Graph, pairs_of, without
from dextro.kernels.losses import margin_loss
from dextro.kernels.rows import ranges
from dextro.steps.base import Context, Sizes, Step, Update

_FIRST_ACCUMULATOR = 0.1


@dataclass(frozen=True)
class AttractRepel(Step):
    """ATTRACT-REPEL (Mrksic et al., 2017): margins against negatives from the same batch.

    The published rate suits rows of raw GloVe's length, so rows are first scaled to `length`.

    Parameters
    ----------
    epochs
        How many times each pair is seen.
    margin, repel_margin
        By how much a synonym should be nearer than the negative, and an antonym further.
    keep
        The pull back to the step's input.
    rate
        AdaGrad's learning rate.
    batch
        The pairs in an update.
    seed
        Of the draws.
    """

    name = "attract-repel"
    slow = True

    epochs: int = 5
    margin: float = 0.6
    repel_margin: float = 0.0
    keep: float = 1e-9
    rate: float = 0.05
    length: float = 3.0
    batch: int = 50
    seed: int = 0

    def apply(self, context: Context) -> Update:
        start, links = context.core.to_array(), context.links
        rows, squares = start * np.float32(self.length), np.full_like(start, _FIRST_ACCUMULATOR)
        random = np.random.default_rng(self.seed)
        kinds = [
            (_pairs_once(without(links.undirected, links.antonyms)), 1.0, self.margin),
            (_pairs_once(links.antonyms), -1.0, self.repel_margin),
        ]
        for epoch in range(1, self.epochs + 1):
            batches = []
            for pairs, sign, margin in kinds:
                shuffled = random.permutation(pairs)
                batches += [
                    (shuffled[a:b], sign, margin) for a, b in ranges(len(pairs), self.batch)
                ]
            for index in random.permutation(len(batches)):
                pairs, sign, margin = batches[index]
                if len(pairs) < 2:  # No other pair to take a negative from.
                    continue
                words = pairs.ravel()
                batch, same = rows[words], words[:, None] == words
                negatives = _negatives(batch, same, sign, random)
                _, gradient = margin_loss(batch, negatives, sign, margin)
                # A word that comes twice gets the sum, so both copies write the same row.
                gradient = same.astype(np.float32) @ gradient
                gradient += self.keep * (batch - self.length * start[words])
                squares[words] = total = squares[words] + gradient**2
                rows[words] = batch - self.rate * gradient / np.sqrt(total)
            context.progress("ATTRACT-REPEL", epoch, self.epochs)
        return Update(core=context.core.replaced(rows))

    def check(self) -> None:
        self._require(self.batch >= 2 and self.length > 0, "batch must be 2 or more, length over 0")

    def working_bytes(self, sizes: Sizes) -> int:
        return 8 * sizes.core * sizes.dims + 30 * sizes.links


def _pairs_once(graph: Graph) -> np.ndarray:
    pairs, _ = pairs_of(graph)
    return pairs[pairs[:, 0] < pairs[:, 1]]


def _negatives(
    batch: np.ndarray, same: np.ndarray, sign: float, random: np.random.Generator
) -> np.ndarray:
    """For each row, another pair's word: half the time the hardest, else any."""
    hardness = sign * (batch @ batch.T) / np.linalg.norm(batch, axis=1)
    by_chance = random.random(len(batch)) < 0.5
    hardness[by_chance] = random.random((by_chance.sum(), len(batch)), np.float32)
    hardness[same | same[np.arange(len(batch)) ^ 1]] = -np.inf
    return hardness.argmax(axis=1)
