"""The training loop that `learn` and `explicit` share. Only training needs torch."""

import importlib.util
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from dextro.errors import require
from dextro.kernels.graphs import Graph, pairs_of
from dextro.kernels.maps import Network
from dextro.progress import Progress
from dextro.steps.base import Sizes
from dextro.units import MIB

if TYPE_CHECKING:
    import torch

Tensor: TypeAlias = "torch.Tensor"
Mapper: TypeAlias = Callable[[Tensor], Tensor]
_THREADS = 2  # Fixed, since the thread count changes the rounding.
_VALIDATE_EVERY = 100
_PATIENCE = 3


def check_torch() -> None:
    if importlib.util.find_spec("torch") is None:
        require("torch", "torch")


def training_bytes(sizes: Sizes, parameters: int) -> int:
    return 330 * MIB + 24 * parameters + 20 * sizes.links + 4 * sizes.core * sizes.dims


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
class Training:
    layers: tuple[int, ...]
    """Widths, from the input to the output."""
    activation: str
    steps: int
    rate: float
    decay: float = 0.0
    dropout: float = 0.0
    anneal: bool = False
    """Whether the rate falls to zero along a cosine."""


def train(
    setup: Training,
    batch_loss: Callable[[Mapper], Tensor],
    random: np.random.Generator,
    progress: Progress,
    validation_loss: Callable[[Mapper], Tensor] | None = None,
    share: float = 1.0,
) -> Network:
    """Fit `unit(x + mlp(x))`, starting from the identity. With validation, it stops early."""
    with torch_threads(_THREADS) as torch:
        functions = torch.nn.functional
        activate = torch.tanh if setup.activation == "tanh" else _tanh_gelu
        weights = [random.uniform(-1, 1, (a, b)) / math.sqrt(a) for a, b in pairwise(setup.layers)]
        weights[-1] *= 0
        arrays = weights + [np.zeros(width) for width in setup.layers[1:]]
        tensors = [torch.tensor(array, dtype=torch.float32, requires_grad=True) for array in arrays]
        layers = list(zip(tensors[: len(weights)], tensors[len(weights) :], strict=True))
        scale = math.sqrt(setup.layers[0])  # Gives a unit row's values unit variance.

        def mapper(rows: Tensor) -> Tensor:
            hidden = rows * scale
            if setup.dropout and torch.is_grad_enabled():
                kept = random.random(hidden.shape, np.float32) >= setup.dropout
                hidden = hidden * torch.from_numpy(kept / np.float32(1 - setup.dropout))
            for weight, bias in layers[:-1]:
                hidden = activate(torch.addmm(bias, hidden, weight))
            change = torch.addmm(layers[-1][1], hidden, layers[-1][0])
            return functions.normalize(rows + change / scale)

        optimizer = torch.optim.AdamW(tensors, setup.rate, weight_decay=setup.decay, fused=True)
        best, best_loss, worse = tensors, math.inf, 0
        for step in range(1, setup.steps + 1):
            if setup.anneal:
                fall = (1 + math.cos(math.pi * (step - 1) / setup.steps)) / 2
                optimizer.param_groups[0]["lr"] = setup.rate * fall
            optimizer.zero_grad()
            batch_loss(mapper).backward()
            optimizer.step()
            if validation_loss and (step % _VALIDATE_EVERY == 0 or step == setup.steps):
                with torch.no_grad():
                    loss = float(validation_loss(mapper))
                worse = 0 if loss < best_loss else worse + 1
                if not worse:
                    best, best_loss = [tensor.detach().clone() for tensor in tensors], loss
            progress("Training", setup.steps if worse == _PATIENCE else step, setup.steps)
            if worse == _PATIENCE:
                break
        fitted = [tensor.detach().numpy() for tensor in best]

    matrices, biases = fitted[: len(weights)], fitted[len(weights) :]
    matrices[0] = matrices[0] * scale  # The network that is kept takes plain unit rows.
    matrices[-1], biases[-1] = matrices[-1] / scale, biases[-1] / scale
    return Network(tuple(matrices), tuple(biases), setup.activation, share)


def _tanh_gelu(values: Tensor) -> Tensor:
    import torch

    return torch.nn.functional.gelu(values, approximate="tanh")
