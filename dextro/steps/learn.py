from dataclasses import dataclass
from functools import partial

import numpy as np

from dextro.kernels.losses import learn_loss
from dextro.steps.base import Context, Sizes, Step, Update
from dextro.steps.training import Batch, LinkSampler, Training, train, training_bytes

_EPOCHS = 40  # A small lexicon is seen no more often than this, or it would be memorised.


@dataclass(frozen=True)
class Learn(Step):
    """A non-linear map for every word, trained to bring linked words together.

    The result is `share` of the network's output and the rest of its input.

    Parameters
    ----------
    steps
        The number of updates, or fewer if that would be over 40 epochs.
    keep
        The weight in the loss of each word's distance from its input.
    repel, margin
        The weight of antonyms in the loss, and how far under 0 their cosine should be.
    sharpness
        What cosines are multiplied by before the softmax.
    hidden
        The width of the one hidden layer.
    batch
        The links in an update. It takes half as many pairs of antonyms.
    dropout
        The share of input values that training sets to zero.
    rate, decay
        AdamW's first learning rate, and its weight decay.
    seed
        Of the first weights and the draws.
    """

    name = "learn"
    slow = True

    steps: int = 2000
    share: float = 1.0
    keep: float = 1.0
    repel: float = 2.0
    margin: float = 0.4
    sharpness: float = 10.0
    hidden: int = 1024
    batch: int = 256
    dropout: float = 0.15
    rate: float = 0.003
    decay: float = 0.1
    seed: int = 0

    def apply(self, context: Context) -> Update:
        rows, random = context.core.to_array(), np.random.default_rng(self.seed)
        links = LinkSampler(context.links.undirected)
        antonyms = LinkSampler(context.links.antonyms)
        loss = partial(
            learn_loss,
            keep=self.keep,
            sharpness=self.sharpness,
            repel=self.repel,
            margin=self.margin,
        )

        def draw() -> Batch:
            near, far = links.draw(self.batch, random), antonyms.draw(self.batch // 2, random)
            return Batch(np.concatenate([near, far]).ravel(), partial(loss, linked=len(near)))

        pairs = len(links.pairs) + len(antonyms.pairs)
        updates = min(self.steps, -(-_EPOCHS * pairs // self.batch))
        widths = self._widths(rows.shape[1])
        setup = Training(widths, "gelu", updates, self.rate, self.decay, self.dropout, anneal=True)
        return Update(train(setup, rows, draw, random, context.progress, share=self.share))

    def check(self) -> None:
        self._require(self.share <= 1, "share must be 1 or less")
        self._require(self.dropout < 1, "dropout must be under 1")
        self._require(self.hidden >= 1, "hidden must be 1 or more")
        self._require(self.batch >= 2, "batch must be 2 or more")

    def working_bytes(self, sizes: Sizes) -> int:
        return training_bytes(sizes, self._widths(sizes.dims), 3 * self.batch)

    def _widths(self, dims: int) -> tuple[int, ...]:
        return dims, self.hidden, dims
