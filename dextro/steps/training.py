"""The training loop that `learn` and `explicit` share."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from dextro.errors import InputError, require
from dextro.kernels.graphs import Graph, pairs_of
from dextro.kernels.maps import Network
from dextro.kernels.perceptron import Adam, Pass, layers_in, parameter_count
from dextro.kernels.rows import inverse_lengths
from dextro.progress import Progress
from dextro.steps.base import Sizes
from dextro.steps.halves import TwoThreads, halves_of
from dextro.units import MIB

_VALIDATE_EVERY = 100
_PATIENCE = 3
_CHECKED_ROWS = 64


def training_bytes(sizes: Sizes, widths: Sequence[int], batch_rows: int) -> int:
    # The parameters, the best so far, a gradient from each half, Adam's two sums, and the result.
    network = 4 * 7 * parameter_count(widths)
    batch = 4 * 5 * batch_rows * sum(widths)
    return 16 * MIB + network + batch + 20 * sizes.links + 4 * sizes.core * sizes.dims


@contextmanager
def torch_threads(count: int) -> Iterator[Any]:
    torch = require("torch", "torch")
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield torch
    finally:
        torch.set_num_threads(before)


class LinkSampler:
    """Draws links in proportion to their weights."""

    def __init__(self, graph: Graph) -> None:
        self.pairs, weights = pairs_of(graph)
        self._cumulative = np.cumsum(weights, dtype=np.float64)

    def draw(self, count: int, random: np.random.Generator) -> np.ndarray:
        if not len(self.pairs):
            return self.pairs
        points = random.random(count) * self._cumulative[-1]
        return self.pairs[np.searchsorted(self._cumulative, points)]


@dataclass(frozen=True)
class Batch:
    words: np.ndarray
    """Positions in the core, in any shape."""
    loss: Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray]]
    """Takes the network's inputs and outputs. Gives a loss, and its gradient in the outputs."""


@dataclass(frozen=True)
class Training:
    widths: tuple[int, ...]
    """From the input to the output."""
    activation: str
    updates: int
    rate: float
    decay: float = 0.0
    dropout: float = 0.0
    anneal: bool = False
    """Whether the rate falls to zero along a cosine."""

    def rate_at(self, done: int) -> float:
        fall = (1 + math.cos(math.pi * done / self.updates)) / 2
        return self.rate * fall if self.anneal else self.rate


class Trainee:
    """`unit(x + mlp(x))` in training. It starts as the identity."""

    def __init__(
        self, setup: Training, rows: np.ndarray, random: np.random.Generator, threads: TwoThreads
    ) -> None:
        self._setup, self._rows, self._threads = setup, rows, threads
        self._scale = math.sqrt(setup.widths[0])  # Gives a unit row's values unit variance.
        self.parameters = np.zeros(parameter_count(setup.widths), rows.dtype)
        self._layers = layers_in(self.parameters, setup.widths)
        for matrix, _ in self._layers[:-1]:
            matrix[:] = random.uniform(-1, 1, matrix.shape) / math.sqrt(len(matrix))
        self._randoms = random.spawn(2)
        self._gradients = np.empty((2, len(self.parameters)), rows.dtype)
        self._parts = halves_of(len(self.parameters))
        self._optimizers = [Adam(self.parameters[part], setup.decay) for part in self._parts]

    def loss(self, batch: Batch) -> float:
        return self._evaluated(batch, dropout=0)[0]

    def update(self, batch: Batch, rate: float) -> None:
        _, backs = self._evaluated(batch, self._setup.dropout)
        self._threads.map(lambda back, gradient: back(gradient), backs, list(self._gradients))

        def descend(optimizer: Adam, part: slice) -> None:
            first, second = self._gradients[:, part]
            optimizer.update(np.add(first, second, out=first), rate)

        self._threads.map(descend, self._optimizers, self._parts)

    def network(self, share: float) -> Network:
        """It takes plain unit rows, so the scale goes into its outer layers."""
        layers = layers_in(self.parameters.copy(), self._setup.widths)
        matrices, biases = zip(*layers, strict=True)
        matrices[0][:] *= self._scale
        matrices[-1][:] /= self._scale
        biases[-1][:] /= self._scale
        return Network(matrices, biases, self._setup.activation, share)

    def _evaluated(
        self, batch: Batch, dropout: float
    ) -> tuple[float, Sequence[Callable[[np.ndarray], None]]]:
        """The loss, and for each half of the batch a function that fills in its gradient."""
        inputs = self._rows[batch.words.ravel()]
        outputs = np.empty_like(inputs)

        def forward(half: slice, random: np.random.Generator) -> Callable[[np.ndarray], None]:
            given = inputs[half] * (self._scale / (1 - dropout))
            if dropout:
                given *= random.random(given.shape, np.float32) >= dropout
            through = Pass(self._layers, self._setup.activation, given)
            moved = np.divide(through.outputs, self._scale, out=outputs[half])
            moved += inputs[half]
            shrink = inverse_lengths(moved)[:, None]
            moved *= shrink

            def back(gradient: np.ndarray) -> None:
                slope = slopes.reshape(outputs.shape)[half]
                slope -= np.vecdot(slope, moved)[:, None] * moved  # The part along the sphere.
                slope *= shrink / self._scale
                through.back(slope, layers_in(gradient, self._setup.widths))

            return back

        backs = self._threads.map(forward, halves_of(len(inputs)), self._randoms)
        shape = (*batch.words.shape, inputs.shape[1])
        loss, slopes = batch.loss(inputs.reshape(shape), outputs.reshape(shape))
        return loss, backs


def train(
    setup: Training,
    rows: np.ndarray,
    draw: Callable[[], Batch],
    random: np.random.Generator,
    progress: Progress,
    validation: Sequence[Batch] = (),
    share: float = 1.0,
) -> Network:
    """With validation batches, it stops early, and returns the network that did best on them."""
    with TwoThreads.started() as threads, np.errstate(over="ignore", invalid="ignore"):
        trainee = Trainee(setup, rows, random, threads)
        best, best_loss, worse = trainee.parameters, math.inf, 0
        for done in range(1, setup.updates + 1):
            trainee.update(draw(), setup.rate_at(done - 1))
            if validation and (done % _VALIDATE_EVERY == 0 or done == setup.updates):
                loss = fmean(map(trainee.loss, validation))
                worse = 0 if loss < best_loss else worse + 1
                if not worse:
                    best, best_loss = trainee.parameters.copy(), loss
            progress("Training", setup.updates if worse == _PATIENCE else done, setup.updates)
            if worse == _PATIENCE:
                break
        trainee.parameters[:] = best
        network = trainee.network(share)
        if not np.isfinite(network(rows[:_CHECKED_ROWS])).all():
            raise InputError("Training diverged to NaN or infinite rows. Try a lower rate.")
        return network
