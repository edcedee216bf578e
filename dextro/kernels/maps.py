"""Maps: what a step does to a word outside the lexicon. Each is followed by normalising."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from dextro.kernels.rows import nonzero_rows, normalize, ranges

_NETWORK_BATCH = 256  # Hidden layers of this many rows stay in the cache.
GELU_LINEAR = math.sqrt(8 / math.pi)
GELU_CUBIC = 0.044715 * GELU_LINEAR

Layer: TypeAlias = tuple[np.ndarray, np.ndarray]
"""A matrix, of inputs by outputs, and a bias."""


@dataclass(frozen=True)
class Affine:
    """The map `x @ matrix + bias`, held in float64 so that a long product of them stays exact.

    Parameters
    ----------
    matrix
        (input dims, output dims).
    bias
        (output dims,).
    """

    matrix: np.ndarray
    bias: np.ndarray

    @classmethod
    def centring(cls, mean: np.ndarray, matrix: np.ndarray, covariance: np.ndarray) -> "Affine":
        """Subtract `mean` and apply `matrix`, scaled so rows of that `covariance` get length 1."""
        matrix = matrix / np.sqrt(np.sum(matrix * (covariance @ matrix)))
        return cls(matrix, -mean @ matrix)

    @property
    def dims(self) -> int:
        return len(self.bias)

    @property
    def layers(self) -> list[Layer]:
        return [(self.matrix, self.bias)]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        out = self.on_row(rows)
        out[~nonzero_rows(rows)] = 0
        return out

    def on_row(self, row: np.ndarray) -> np.ndarray:
        """Map one `row`. Unlike a call, this does not keep a zero row at zero."""
        out = row @ self.matrix.astype(np.float32, copy=False)
        out += self.bias.astype(np.float32, copy=False)
        return out


def gelu_divisor(values: np.ndarray) -> np.ndarray:
    """GELU's tanh form is x over this. It is written with exp, which takes half tanh's time."""
    divisor = values * values
    divisor *= -GELU_CUBIC
    divisor -= GELU_LINEAR
    divisor *= values
    with np.errstate(over="ignore"):
        np.exp(divisor, out=divisor)
    divisor += 1
    return divisor


def _gelu(values: np.ndarray) -> np.ndarray:
    divisor = gelu_divisor(values)
    return np.divide(values, divisor, out=divisor)


def _gelu_erf(values: np.ndarray) -> np.ndarray:
    """The exact form, to float32's precision. NumPy has no erf: Abramowitz and Stegun, 7.1.26."""
    size = np.abs(values)
    t = 1 / (1 + 0.2316418883 * size)
    tail = 0.5307027145 * t
    for coefficient in (-0.7265760135, 0.7107068705, -0.142248368, 0.127414796):
        tail += coefficient
        tail *= t
    tail *= np.exp(-0.5 * size * size)  # Now the normal distribution's mass beyond `size`.
    tail *= size
    return np.maximum(values, 0) - tail


ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "gelu": _gelu,
    "gelu_erf": _gelu_erf,
    "relu": lambda values: np.maximum(values, 0),
    "tanh": np.tanh,
}


@dataclass(frozen=True)
class Network:
    """A perceptron added to its input, and then blended with it.

    `(1 - share) * x + share * unit(x + mlp(x))`, for unit rows x.
    """

    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]
    activation: str
    share: float

    @property
    def dims(self) -> int:
        return len(self.biases[-1])

    @property
    def layers(self) -> list[Layer]:
        return list(zip(self.weights, self.biases, strict=True))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        out = np.empty_like(rows)
        for start, stop in ranges(len(rows), _NETWORK_BATCH):
            some = rows[start:stop]
            out[start:stop] = self._blended(some, normalize(self._added(some)))
        out[~nonzero_rows(rows)] = 0
        return out

    def on_row(self, row: np.ndarray) -> np.ndarray:
        return self._blended(row, _unit_row(self._added(row)))

    def _added(self, rows: np.ndarray) -> np.ndarray:
        hidden = rows
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            hidden = hidden @ weight
            hidden += bias
            hidden = ACTIVATIONS[self.activation](hidden)
        moved = hidden @ self.weights[-1]
        moved += rows
        moved += self.biases[-1]
        return moved

    def _blended(self, rows: np.ndarray, moved: np.ndarray) -> np.ndarray:
        return moved if self.share == 1 else self.share * moved + (1 - self.share) * rows


Map: TypeAlias = Affine | Network


def apply_maps(rows: np.ndarray, maps: Sequence[Map]) -> np.ndarray:
    """Put unit rows through the maps in turn."""
    for one in maps:
        rows = normalize(one(rows))
    return rows


def map_row(row: np.ndarray, maps: Sequence[Map]) -> tuple[np.ndarray, float] | None:
    """One float32 row at unit length through the maps, and the length that it had.

    For one row, the masks of `apply_maps` would cost more than the products. So this gives None
    where they are needed: if the row is, or becomes, zero, extremely long or short, or not finite.
    """
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            length = _length(row)
            row = row / length
            for one in maps:
                row = _unit_row(one.on_row(row))
    except FloatingPointError:
        return None
    return row, length


def _length(row: np.ndarray) -> float:
    square = float(row.dot(row))
    if not 1e-20 < square < 1e20:  # Well inside what float32 sums exactly enough.
        raise FloatingPointError
    return math.sqrt(square)


def _unit_row(row: np.ndarray) -> np.ndarray:
    return row / _length(row)


def maps_to_arrays(maps: Sequence[Map]) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for index, one in enumerate(maps):
        if isinstance(one, Affine):
            parts = {"matrix": one.matrix, "bias": one.bias}
        else:
            parts = {"activation": np.array(one.activation), "share": np.array(one.share)}
            parts |= {f"weight{layer}": array for layer, array in enumerate(one.weights)}
            parts |= {f"bias{layer}": array for layer, array in enumerate(one.biases)}
        arrays |= {f"map{index}.{name}": array for name, array in parts.items()}
    return arrays


def maps_from_arrays(arrays: dict[str, np.ndarray]) -> tuple[Map, ...]:
    maps: list[Map] = []
    while parts := {
        name.partition(".")[2]: array
        for name, array in arrays.items()
        if name.startswith(f"map{len(maps)}.")
    }:
        if "matrix" in parts:
            maps.append(Affine(parts["matrix"], parts["bias"]))
        else:
            layers = range(sum(name.startswith("weight") for name in parts))
            weights = tuple(parts[f"weight{layer}"] for layer in layers)
            biases = tuple(parts[f"bias{layer}"] for layer in layers)
            maps.append(Network(weights, biases, str(parts["activation"]), float(parts["share"])))
    return tuple(maps)
