from dataclasses import dataclass

import numpy as np

from dextro.steps.base import Context, Sizes, Step, Update
from dextro.steps.training import (
    LinkSampler,
    Mapper,
    Tensor,
    Training,
    check_torch,
    train,
    training_bytes,
)

_EPOCHS = 40  # A small lexicon is seen no more often than this, or it would be memorised.


@dataclass(frozen=True)
class Learn(Step):
    """A non-linear map for every word, trained to bring linked words together.

    The result is `share` of the network's output and the rest of its input.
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
        import torch

        rows, random = context.core.to_array(), np.random.default_rng(self.seed)
        links = LinkSampler(context.links.undirected)
        antonyms = LinkSampler(context.links.antonyms)

        def batch_loss(mapper: Mapper) -> Tensor:
            near, far = links.draw(self.batch, random), antonyms.draw(self.batch // 2, random)
            inputs = torch.from_numpy(rows[np.concatenate([near, far]).ravel()])
            return self.loss(inputs, mapper(inputs), len(near))

        pairs = len(links.pairs) + len(antonyms.pairs)
        steps = min(self.steps, -(-_EPOCHS * pairs // self.batch))
        layers = (rows.shape[1], self.hidden, rows.shape[1])
        setup = Training(layers, "gelu", steps, self.rate, self.decay, self.dropout, anneal=True)
        return Update(train(setup, batch_loss, random, context.progress, share=self.share))

    def loss(self, inputs: Tensor, outputs: Tensor, linked: int) -> Tensor:
        """Rows come in pairs: first `linked` pairs of neighbours, then pairs of antonyms."""
        import torch

        left, right = outputs[0::2], outputs[1::2]
        total = self.keep * (1 - (inputs * outputs).sum(1)).mean()
        if linked:
            logits = self.sharpness * left[:linked] @ right[:linked].T
            total = total + torch.nn.functional.cross_entropy(logits, torch.arange(linked))
        if linked < len(left):
            opposed = (left[linked:] * right[linked:]).sum(1)
            total = total + self.repel * torch.relu(opposed + self.margin).mean()
        return total

    def check(self) -> None:
        check_torch()
        self._require(self.share <= 1 and self.dropout < 1, "share and dropout must be under 1")
        self._require(self.hidden > 0 and self.batch > 1, "hidden and batch must be 2 or more")

    def working_bytes(self, sizes: Sizes) -> int:
        return training_bytes(sizes, 2 * sizes.dims * self.hidden)
