"""A copy of a model with a map after its last module, made of `Dense` and `Normalize` alone."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from dextro.errors import require
from dextro.files.location import Location
from dextro.files.model_files import (
    CONFIG,
    MODULES,
    WEIGHTS,
    module_entry,
    read_modules,
    write_json,
)
from dextro.kernels.maps import Affine, Map
from dextro.sentence.encoder import Encoder

_IDENTITY, _RELU = "torch.nn.modules.linear.Identity", "torch.nn.modules.activation.ReLU"


@dataclass(frozen=True)
class _Dense:
    matrix: np.ndarray
    bias: np.ndarray
    activation: str = _IDENTITY

    def write(self, folder: Location) -> None:
        inputs, outputs = self.matrix.shape
        config = {"in_features": inputs, "out_features": outputs, "bias": True}
        write_json(folder / CONFIG, config | {"activation_function": self.activation})
        tensors = {"linear.weight": self.matrix.T, "linear.bias": self.bias}
        tensors = {name: np.ascontiguousarray(one, np.float32) for name, one in tensors.items()}
        (folder / WEIGHTS).write([require("safetensors.numpy", "sentence").save(tensors)])


def write_model(source: Encoder, maps: Sequence[Map], unit: bool, target: Location) -> None:
    """The source's own files are copied as they are, so all its settings stay."""
    for name in source.folder.files:
        (target / name).path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile((source.folder.location / name).path, (target / name).path)
    modules = read_modules(source.folder.location)
    for layer in _layers(source, maps, unit):
        kind, taken = "Dense" if layer else "Normalize", {one["name"] for one in modules}
        if not layer and modules[-1]["type"].endswith(".Normalize"):
            continue
        index = next(
            number
            for number in count(len(modules))
            if str(number) not in taken and not (target / f"{number}_{kind}").exists()
        )
        path = f"{index}_{kind}"
        modules.append(module_entry(index, kind, path))
        if layer:
            layer.write(target / path)
    write_json(target / MODULES, modules)


def _layers(source: Encoder, maps: Sequence[Map], unit: bool) -> Iterator[_Dense | None]:
    """None stands for normalising."""
    if not maps and not unit:
        return
    if source.dims < source.full_dims:  # The library would cut rows short only after the map.
        yield _Dense(np.eye(source.full_dims, source.dims), np.zeros(source.dims))
    yield None
    for one in maps:
        if isinstance(one, Affine):
            yield _Dense(one.matrix, one.bias)
        else:
            assert one.activation == "relu" and one.share == 1
            # The map adds the row to its network's output. No stock module has such a skip
            # connection, so the row crosses the hidden layer as relu(x) - relu(-x).
            (first, second), eye = one.weights, np.eye(one.dims, dtype=np.float32)
            bias = np.pad(one.biases[0], (0, 2 * one.dims))
            yield _Dense(np.hstack([first, eye, -eye]), bias, _RELU)
            yield _Dense(np.vstack([second, eye, -eye]), one.biases[1])
        yield None
