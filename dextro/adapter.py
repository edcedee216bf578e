"""A fit's maps on their own, and their safetensors file. docs/adapters.md gives the layout.

A service loads this to map its queries, so it imports no large library but NumPy.
"""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dextro.errors import InputError
from dextro.files.location import Location
from dextro.files.paths import PathLike, locate
from dextro.kernels.maps import ACTIVATIONS, Affine, Map, Network, apply_maps, map_row
from dextro.kernels.rows import chunk_height, first_non_finite, lengths, normalize, ranges

NAME_IN_FOLDER = "dextro-adapter.safetensors"
_FORMAT = 1
_MOST_HEADER_BYTES = 1 << 22


class Adapter:
    """The maps that a fit learned, for rows from its input's space. Threads may share one.

    Get one from `Adapter.load` or `dextro.save_adapter`.

    Parameters
    ----------
    maps
        The maps, in the order in which they apply.
    keeps_lengths
        Whether a mapped row gets its input's length back. Otherwise it has length 1.

    Attributes
    ----------
    input_dims, output_dims
        The width of the rows that it takes, and of those that it gives.
    """

    def __init__(self, maps: Sequence[Map], keeps_lengths: bool) -> None:
        if not maps:
            raise InputError("An adapter needs at least one map.")
        self.maps = tuple(map(_in_float32, maps))
        self.keeps_lengths = keeps_lengths
        _check(self.maps)
        self.input_dims, self.output_dims = len(self.maps[0].layers[0][0]), self.maps[-1].dims

    @classmethod
    def load(cls, path: PathLike, *, storage_options: dict[str, Any] | None = None) -> "Adapter":
        """Read an adapter that dextro saved.

        Parameters
        ----------
        path
            A .safetensors file, or a model's folder that holds one.
        storage_options
            fsspec's options, for a URL.

        Returns
        -------
        Adapter
        """
        import safetensors.numpy

        file = locate(path, storage_options)
        if not file.on_the_web and file.is_folder():
            file = _file_in(file)
        about, data = _read(file)
        try:
            return cls._described(json.loads(about), safetensors.numpy.load(data))
        except (safetensors.SafetensorError, ValueError, TypeError, KeyError) as error:
            why = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise InputError(f"{file} is not a usable adapter: {why}. Save it again.") from None

    def transform(self, rows: ArrayLike, *, unit: bool = False) -> np.ndarray:
        """Put rows through the maps, as `dextro.apply` does.

        Parameters
        ----------
        rows
            One row, (input_dims,), or several, (n, input_dims).
        unit
            Give each row length 1, even if the adapter keeps lengths.

        Returns
        -------
        ndarray
            A new float32 array, (output_dims,) or (n, output_dims). A zero row stays zero.
        """
        rows, keeps_lengths = self._as_rows(rows), self.keeps_lengths and not unit
        if rows.size == self.input_dims and (found := map_row(rows.ravel(), self.maps)):
            row, length = found
            if keeps_lengths:
                row *= length
            return row if rows.ndim == 1 else row[None]
        out = self._mapped(np.atleast_2d(rows), keeps_lengths)
        return out[0] if rows.ndim == 1 else out

    def to_bytes(self) -> bytes:
        """The safetensors file. The same maps always give the same bytes."""
        import safetensors.numpy

        tensors: dict[str, np.ndarray] = {}
        for index, one in enumerate(self.maps):
            for place, layer in enumerate(one.layers):
                tensors |= dict(zip(tensor_names(index, place), layer, strict=True))
        maps = [_description(one) for one in self.maps]
        about = {"format": _FORMAT, "keeps_lengths": self.keeps_lengths, "maps": maps}
        # Under one key, because safetensors writes several in a random order.
        return safetensors.numpy.save(tensors, {"dextro": json.dumps(about)})

    def __repr__(self) -> str:
        kinds = ", ".join(_description(one)["kind"] for one in self.maps)
        return f"Adapter({self.input_dims} -> {self.output_dims} dimensions: {kinds})"

    @classmethod
    def _described(cls, about: dict[str, Any], tensors: dict[str, np.ndarray]) -> "Adapter":
        if about["format"] != _FORMAT:
            raise ValueError(f"it has format {about['format']!r}, and this dextro reads {_FORMAT}")
        maps = [_map_from(one, index, tensors) for index, one in enumerate(about["maps"])]
        if len(tensors) != 2 * sum(len(one.layers) for one in maps):
            raise ValueError("it holds tensors that belong to no map")
        if not isinstance(about["keeps_lengths"], bool):
            raise ValueError("keeps_lengths is neither true nor false")
        return cls(maps, about["keeps_lengths"])

    def _as_rows(self, given: ArrayLike) -> np.ndarray:
        try:
            rows = np.asarray(given)
        except ValueError:
            raise InputError("The rows differ in width.") from None
        if rows.dtype != np.float32:
            if rows.dtype.kind == "b" or not np.can_cast(rows.dtype, np.float32, "same_kind"):
                raise InputError(f"An adapter takes rows of real numbers, not of {rows.dtype}.")
            with np.errstate(over="ignore"):
                rows = rows.astype(np.float32)
        if rows.ndim not in (1, 2) or rows.shape[-1] != self.input_dims:
            raise InputError(
                f"The adapter takes a row of {self.input_dims} values, or an array of such rows, "
                f"but got the shape {rows.shape}. Give it vectors from the space it was fitted on."
            )
        return rows

    def _mapped(self, rows: np.ndarray, keeps_lengths: bool) -> np.ndarray:
        out = np.empty((len(rows), self.output_dims), np.float32)
        for start, stop in ranges(len(rows), chunk_height(self.input_dims)):
            chunk = np.array(rows[start:stop], order="C")
            _refuse_non_finite(
                chunk, start, "holds NaN, infinity, or a value too large for float32"
            )
            with np.errstate(over="ignore", invalid="ignore"):
                scale = lengths(chunk) if keeps_lengths else np.float32(1)
                np.multiply(apply_maps(normalize(chunk), self.maps), scale, out=out[start:stop])
            _refuse_non_finite(out[start:stop], start, "would be too large for float32 once mapped")
        return out


def tensor_names(index: int, layer: int) -> tuple[str, str]:
    return f"map{index}.weight{layer}", f"map{index}.bias{layer}"


def _refuse_non_finite(rows: np.ndarray, start: int, fault: str) -> None:
    if (bad := first_non_finite(rows)) is not None:
        raise InputError(f"The row at index {start + bad:,} {fault}.")


def _file_in(folder: Location) -> Location:
    if not (folder / NAME_IN_FOLDER).exists():
        raise InputError(
            f"{folder} holds no {NAME_IN_FOLDER}. If it is a fitted store, save its maps with: "
            f"dextro adapter {folder} -o adapter.safetensors"
        )
    return folder / NAME_IN_FOLDER


def _read(file: Location) -> tuple[str, bytes]:
    """The description and the whole file. A large model given by mistake is left unread."""
    with file.open_input() as stream:
        start = stream.read(8)
        header = stream.read(min(int.from_bytes(start, "little"), _MOST_HEADER_BYTES))
        try:
            about = json.loads(header)["__metadata__"]["dextro"]
        except (ValueError, TypeError, KeyError):
            hint = " An .onnx adapter is for other runtimes." if file.name.endswith(".onnx") else ""
            raise InputError(
                f"{file} is not a .safetensors adapter that dextro wrote.{hint}"
            ) from None
        return about, start + header + stream.read()


def _description(one: Map) -> dict[str, Any]:
    if isinstance(one, Affine):
        return {"kind": "affine", "layers": 1}
    own = {"layers": len(one.weights), "activation": one.activation, "share": one.share}
    return {"kind": "network", **own}


def _map_from(about: dict[str, Any], index: int, tensors: dict[str, np.ndarray]) -> Map:
    names = (tensor_names(index, layer) for layer in range(about["layers"]))
    layers = [(tensors[weight], tensors[bias]) for weight, bias in names]
    if about["kind"] == "affine" and len(layers) == 1:
        return Affine(*layers[0])
    if about["kind"] == "network" and layers:
        weights, biases = zip(*layers, strict=True)
        return Network(weights, biases, about["activation"], about["share"])
    raise ValueError(f"map {index} is of an unknown kind")


def _in_float32(one: Map) -> Map:
    def narrow(array: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.array(array, np.float32, order="C")

    if isinstance(one, Affine):
        return Affine(narrow(one.matrix), narrow(one.bias))
    weights, biases = tuple(map(narrow, one.weights)), tuple(map(narrow, one.biases))
    return Network(weights, biases, one.activation, float(one.share))


def _check(maps: Sequence[Map]) -> None:
    width = maps[0].layers[0][0].shape[:1]
    for index, one in enumerate(maps):
        taken = width
        for weight, bias in one.layers:
            if bias.ndim != 1 or weight.ndim != 2 or weight.shape != width + bias.shape:
                raise InputError(f"the shapes of map {index} do not fit together")
            if not (weight.size and np.isfinite(weight).all() and np.isfinite(bias).all()):
                raise InputError(f"map {index} is empty, or holds NaN or infinity")
            width = bias.shape
        if isinstance(one, Network):
            if one.activation not in ACTIVATIONS:
                raise InputError(f"map {index} has the unknown activation {one.activation!r}")
            if width != taken or not math.isfinite(one.share):
                raise InputError(f"map {index} cannot be blended with its input")
