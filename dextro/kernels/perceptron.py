"""A perceptron in training: its two passes, and Adam."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dextro.kernels.maps import GELU_CUBIC, GELU_LINEAR, Layer, gelu_divisor
from dextro.kernels.rows import ranges

_VALUES_AT_ONCE = 1 << 16  # Adam's arrays of this many values stay in the cache.
_MOMENTUM = 0.9


def parameter_count(widths: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))


def layers_in(parameters: np.ndarray, widths: Sequence[int]) -> list[Layer]:
    """Each layer's matrix and bias, as views of one flat array."""
    layers, start = [], 0
    for inputs, outputs in pairwise(widths):
        block = parameters[start : start + (inputs + 1) * outputs].reshape(-1, outputs)
        layers.append((block[:-1], block[-1]))
        start += block.size
    return layers


def _gelu(values: np.ndarray) -> np.ndarray:
    gate = gelu_divisor(values)
    np.divide(1, gate, out=gate)
    slope = values * values
    slope *= 3 * GELU_CUBIC
    slope += GELU_LINEAR
    values *= gate
    slope *= values
    slope *= 1 - gate
    slope += gate
    return slope


def _tanh(values: np.ndarray) -> np.ndarray:
    slope = np.square(np.tanh(values, out=values))
    return np.subtract(1, slope, out=slope)


# Each activates the values in place, and returns its derivative at them.
_ACTIVATE = {"gelu": _gelu, "tanh": _tanh}


class Pass:
    """Rows put through the layers, with what the gradient needs kept."""

    def __init__(self, layers: Sequence[Layer], activation: str, rows: np.ndarray) -> None:
        self._layers, self._inputs, self._slopes = layers, [rows], []
        for matrix, bias in layers[:-1]:
            hidden = self._inputs[-1] @ matrix
            hidden += bias
            self._slopes.append(_ACTIVATE[activation](hidden))
            self._inputs.append(hidden)
        self.outputs = self._inputs[-1] @ layers[-1][0]
        self.outputs += layers[-1][1]

    def back(self, slope: np.ndarray, gradient: Sequence[Layer]) -> None:
        """Fill in a loss's gradient, given its slope with respect to the outputs."""
        for index, (matrix, bias) in reversed(list(enumerate(gradient))):
            np.matmul(self._inputs[index].T, slope, out=matrix)
            slope.sum(axis=0, out=bias)
            if index:
                slope = slope @ self._layers[index][0].T
                slope *= self._slopes[index - 1]


class Adam:
    """AdamW on a flat array of parameters, which it changes in place."""

    def __init__(self, parameters: np.ndarray, decay: float = 0, memory: float = 0.999) -> None:
        """`memory` is the second beta."""
        self._parameters, self._decay, self._updates = parameters, decay, 0
        self._memory = memory
        # Decaying sums of the gradients and of their squares: `update` scales them to means.
        self._sums = np.zeros((2, len(parameters)), parameters.dtype)

    def update(self, gradient: np.ndarray, rate: float) -> None:
        """The gradient is overwritten."""
        self._updates += 1
        to_mean = (1 - _MOMENTUM) / (1 - _MOMENTUM**self._updates)
        to_root = math.sqrt((1 - self._memory) / (1 - self._memory**self._updates))
        for start, stop in ranges(len(gradient), _VALUES_AT_ONCE):
            values, work = self._parameters[start:stop], gradient[start:stop]
            total, squares = self._sums[:, start:stop]
            total *= _MOMENTUM
            total += work
            squares *= self._memory
            squares += np.square(work, out=work)
            np.sqrt(squares, out=work)
            work += 1e-8 / to_root
            np.divide(total, work, out=work)
            work *= rate * to_mean / to_root
            if self._decay:
                values *= 1 - rate * self._decay
            values -= work
