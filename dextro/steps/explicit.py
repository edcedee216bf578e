from dataclasses import dataclass
from functools import partial

import numpy as np

from dextro.kernels.graphs import without
from dextro.kernels.losses import explicit_loss
from dextro.kernels.nearest import Queries
from dextro.steps.base import Context, Sizes, Step, Update
from dextro.steps.training import Batch, LinkSampler, Training, train, training_bytes

_VALIDATION_BATCHES = 16


@dataclass(frozen=True)
class Explicit(Step):
    """Explicit retrofitting, ER-CNT (Glavas and Vulic, 2018): one deep map for every word.

    A link's distance (0 for synonyms, 2 for antonyms) is contrasted with the distances from its
    words to their `neighbors` nearest words, which should stay as they were.

    Parameters
    ----------
    steps
        The most updates. It stops early once held-out links stop gaining.
    keep
        The weight in the loss of each word's distance from its input.
    antonyms
        The share of each batch that is antonyms.
    layers, hidden
        The number of tanh layers, and their width.
    batch
        The links in an update.
    rate
        Adam's learning rate.
    seed
        Of the first weights and the draws.
    """

    name = "explicit"
    slow = True

    steps: int = 1500
    keep: float = 1.5
    antonyms: float = 0.5
    neighbors: int = 4
    layers: int = 4
    hidden: int = 512
    batch: int = 64
    rate: float = 6e-4
    seed: int = 0

    def apply(self, context: Context) -> Update:
        rows, links = context.core.to_array(), context.links
        random = np.random.default_rng(self.seed)
        found = context.nearest_in_core(Queries(rows, np.arange(len(rows)), self.neighbors))
        near = np.where(found.rows >= 0, found.rows, np.arange(len(rows))[:, None])
        synonyms = LinkSampler(without(links.undirected, links.antonyms))
        antonyms = LinkSampler(links.antonyms)
        # Links that touch one word in twenty are kept for deciding when to stop.
        held = random.random(len(rows)) < 0.05

        def draw(validating: bool = False) -> Batch:
            count = self.batch * (10 if validating else 1)
            opposed = round(count * self.antonyms)
            near_pairs = synonyms.draw(count - opposed, random)
            far_pairs = antonyms.draw(opposed, random)
            pairs = np.concatenate([near_pairs, far_pairs])
            targets = np.repeat(np.array([0, 2], np.float32), [len(near_pairs), len(far_pairs)])
            wanted = held[pairs].any(axis=1) == validating
            if wanted.any():
                pairs, targets = pairs[wanted], targets[wanted]
            words = np.concatenate([pairs[..., None], near[pairs]], axis=2)
            return Batch(words, partial(explicit_loss, targets=targets, keep=self.keep))

        validation = [draw(validating=True) for _ in range(_VALIDATION_BATCHES)]
        setup = Training(self._widths(rows.shape[1]), "tanh", self.steps, self.rate)
        return Update(train(setup, rows, draw, random, context.progress, validation))

    def check(self) -> None:
        counts = (self.neighbors, self.layers, self.hidden, self.batch)
        self._require(min(counts) >= 1, "neighbors, layers, hidden and batch must be 1 or more")
        self._require(self.antonyms < 1, "antonyms must be under 1")

    def working_bytes(self, sizes: Sizes) -> int:
        batch_rows = 2 * self.batch * (1 + self.neighbors)
        return training_bytes(sizes, self._widths(sizes.dims), 2 * batch_rows)

    def _widths(self, dims: int) -> tuple[int, ...]:
        return (dims, *[self.hidden] * self.layers, dims)
