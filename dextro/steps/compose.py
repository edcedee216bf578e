import math
from dataclasses import dataclass

import numpy as np

from dextro.kernels.composing import Loss, descend
from dextro.kernels.graphs import Graph
from dextro.kernels.rows import lengths
from dextro.steps.base import Context, Sizes, Step, Update
from dextro.steps.pairing import Pairing
from dextro.units import MIB

# How often each name is drawn: a large lexicon gets more updates, and a small one fewer.
_LEAST_EPOCHS, _MOST_EPOCHS = 2, 20
_MOST_SHARPNESS = 50  # Beyond this, the odds of a batch may overflow float32.
_PER_TERM = 100


@dataclass(frozen=True)
class Compose(Step):
    """Teach phrases: move the rows of their tokens, until synonyms have the same mean row.

    Each update draws pairs of synonyms, and trains each term to pick its partner out of the
    batch. It also changes the rows' lengths, which are their weights in a text's mean.

    Parameters
    ----------
    steps
        The number of updates, for 10,000 to 100,000 terms. It is scaled for other lexicons.
    rate
        AdaGrad's learning rate.
    sharpness
        What cosines are multiplied by before the softmax.
    batch
        The pairs of synonyms in an update.
    push
        The weight of a pair of antonyms in the loss.
    seed
        Of the draws.
    """

    name = "compose"
    needs_terms = True
    slow = True
    grid = {"rate": (0.03, 0.06, 0.1, 0.15), "sharpness": (7.0, 10.0, 14.0)}

    steps: int = 400
    rate: float = 0.06
    sharpness: float = 10.0
    batch: int = 512
    push: float = 0.25
    seed: int = 0

    def apply(self, context: Context) -> Update:
        links, before = context.links, context.lengths
        assert links.phrases is not None and before is not None
        shares, places = links.phrases.pooling, links.token_places
        shape = shares.shape[0], len(before)
        pooling = Graph((shares.data, places[shares.indices], shares.indptr), shape=shape)

        # Values of about 1, so that the rate means the same whatever the input's scale.
        scale = np.sqrt(np.mean(before[places] ** 2) / context.core.shape[1]) or 1.0
        start = (before / scale).astype(np.float32)[:, None]
        unit = context.core.to_array()
        table, squares = unit * start, np.zeros(len(before), np.float32)
        pairing = Pairing(links.phrases.terms, self.seed)
        loss = Loss(self.sharpness, self.batch, self.push)
        updates = self.steps_for(max(pairing.synonyms, pairing.antonyms))
        for done in range(1, updates + 1):
            descend(table, squares, pooling, pairing.draw(self.batch), loss, self.rate)
            context.progress("Teaching phrases", done, updates)

        if links.spelling_of is not None:
            # A token's other spellings make the same move, times their cosine with it.
            others, own = links.respelled, links.spelling_of[links.respelled]
            alike = np.vecdot(unit[others], unit[own])[:, None]
            table[others] += alike * (table[own] - unit[own] * start[own])
        table[before == 0] = 0
        return Update(core=context.core.replaced(table), lengths=scale * lengths(table)[:, 0])

    def steps_for(self, terms: int) -> int:
        """The number of updates for a lexicon with that many `terms`."""
        epoch = max(terms / self.batch, 1)
        usual = min(max(Compose.steps, _LEAST_EPOCHS * epoch), _MOST_EPOCHS * epoch)
        return math.ceil(usual * self.steps / Compose.steps)

    def check(self) -> None:
        self._require(self.batch > 1, "batch must be 2 or more")
        self._require(0 < self.sharpness <= _MOST_SHARPNESS, "sharpness must be over 0, up to 50")

    def working_bytes(self, sizes: Sizes) -> int:
        batch = 12 * self.batch**2 + 64 * self.batch * sizes.dims
        return 8 * MIB + batch + _PER_TERM * sizes.terms
