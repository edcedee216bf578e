"""Train a map on fixed rows, with the loss of `compose`. It needs only NumPy."""

import math
from dataclasses import dataclass

import numpy as np

from dextro.kernels.composing import Batch, Loss
from dextro.kernels.maps import Affine, Map, Network
from dextro.kernels.perceptron import Adam
from dextro.kernels.rows import normalize
from dextro.lexicon.terms import Terms
from dextro.progress import Progress
from dextro.steps.pairing import Pairing
from dextro.units import MIB

_BATCH, _PUSH = 512, 0.25
# How often each name is drawn: a large lexicon gets more updates, and a small one fewer.
_LEAST_EPOCHS, _MOST_EPOCHS = 2, 20
_LEAST_UPDATES, _WARM_UPDATES = 40, 10
_ADAM_MEMORY = 0.99
_THRESHOLD = 3.0
"""A hidden unit starts as a noisy copy of a term, and is active only this many standard
deviations along it. So texts that are unlike any term hardly move."""


@dataclass(frozen=True)
class Lesson:
    """A map's shape, and how it is trained. It is `x + relu(x A + a) B`, or else `x + x B`."""

    name: str
    hidden: int
    updates: int
    rate: float
    sharpness: float
    strengths: tuple[float, ...] = (1.0,)
    """The shares of the trained change that are tried, gentlest first."""

    def updates_for(self, terms: int) -> int:
        epoch = terms / _BATCH
        usual = min(max(self.updates, _LEAST_EPOCHS * epoch), _MOST_EPOCHS * epoch)
        return max(math.ceil(usual), _LEAST_UPDATES)

    def working_bytes(self, dims: int) -> int:
        weights = dims * (2 * self.hidden or dims)
        return 8 * MIB + 24 * weights + 32 * _BATCH * (self.hidden + 3 * dims)


# From the simplest. Their constants were chosen on HPO, ESCO and STS-B together.
LESSONS = {
    "linear": Lesson("linear", hidden=0, updates=100, rate=0.003, sharpness=14),
    "mlp": Lesson(
        "mlp", hidden=1024, updates=250, rate=0.003, sharpness=14, strengths=(0.4, 0.6, 1)
    ),
}


class Learner:
    """A map in training. It starts as the identity, and may be shown other terms midway."""

    def __init__(self, lesson: Lesson, rows: np.ndarray, terms: int) -> None:
        """`rows` have length 1. `terms` counts those that it will be taught."""
        self.lesson, self._rows, dims = lesson, rows, rows.shape[1]
        self._done, self._updates = 0, lesson.updates_for(terms)
        self._scale = np.float32(math.sqrt(dims))  # Gives a unit row's values unit variance.
        self._weights = [np.zeros((lesson.hidden or dims, dims), np.float32)]
        if lesson.hidden:
            random = np.random.default_rng(0)
            first = random.standard_normal((lesson.hidden, dims), np.float32) / self._scale
            first = normalize(first + rows[random.choice(len(rows), lesson.hidden)])
            self._weights += [first.T.copy(), np.full(lesson.hidden, -_THRESHOLD, np.float32)]
        self._optimizers = [Adam(one.ravel(), memory=_ADAM_MEMORY) for one in self._weights]

    def learn(self, terms: Terms, share: float, progress: Progress) -> None:
        """Go on until this share of all the updates is done."""
        pairing, loss = Pairing(terms, self._done), Loss(self.lesson.sharpness, _BATCH, _PUSH)
        while self._done < share * self._updates:
            self._descend(self._slopes(pairing.draw(_BATCH), loss))
            progress(f"Training the {self.lesson.name} map", self._done, self._updates)

    def map_at(self, strength: float) -> Map:
        last, dims = np.float32(strength) * self._weights[0], self._rows.shape[1]
        if not self.lesson.hidden:
            return Affine(np.eye(dims) + last, np.zeros(dims))
        _, first, bias = self._weights
        biases = bias.copy(), np.zeros(dims, np.float32)
        return Network((first * self._scale, last / self._scale), biases, "relu", 1.0)

    def _slopes(self, batch: Batch, loss: Loss) -> list[np.ndarray]:
        last, *inner = self._weights
        hidden = rows = self._rows[batch.terms] * self._scale
        if inner:
            hidden = rows @ inner[0]
            hidden += inner[1]
            np.maximum(hidden, 0, out=hidden)
        slope = loss.slope(rows + hidden @ last, batch)
        if not inner:
            return [hidden.T @ slope]
        back = slope @ last.T
        back *= hidden > 0
        return [hidden.T @ slope, rows.T @ back, back.sum(axis=0)]

    def _descend(self, slopes: list[np.ndarray]) -> None:
        """Adam, at a rate that falls to zero over the second half."""
        left, self._done = 1 - self._done / self._updates, self._done + 1
        rate = self.lesson.rate * min(self._done / _WARM_UPDATES, 1, 2 * left)
        for optimizer, slope in zip(self._optimizers, slopes, strict=True):
            optimizer.update(slope.ravel(), rate)
