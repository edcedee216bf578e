"""From a fit to an adapter file, and from either to the maps that `apply` uses."""

import os
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from dextro import opening
from dextro.adapter import NAME_IN_FOLDER, Adapter
from dextro.engine.write.output import Output
from dextro.engine.write.with_adapter import OutputWithAdapter
from dextro.errors import InputError, require
from dextro.files.location import Location
from dextro.files.paths import PathLike, UniversalPath, locate, refuse_to_overlap, refuse_to_replace
from dextro.formats import onnx
from dextro.store.contents import Fitted

_ENCODERS = {".safetensors": Adapter.to_bytes, ".onnx": onnx.encode}


def save_adapter(
    fitted: Any,
    output: PathLike,
    *,
    overwrite: bool = False,
    storage_options: dict[str, Any] | None = None,
) -> Adapter:
    """Write a fit's maps, without its rows, to one small file.

    Parameters
    ----------
    fitted
        A fitted store, an `Adapter` or its file, or a model's folder that holds one.
    output
        A path that ends in .safetensors or .onnx.
    overwrite
        Replace an existing file. One that already has the same bytes is always left as it is.
    storage_options
        fsspec's options, for URLs.

    Returns
    -------
    Adapter
        The maps that were saved.
    """
    target = locate(output, storage_options)
    encode = _ENCODERS[writable_suffix(target)]
    maps, reads = maps_of(fitted, storage_options)
    refuse_to_overlap(target, reads)
    data = encode(adapter := _adapter_of(maps))
    if not (target.is_file() and target.size() == len(data) and target.read() == data):
        refuse_to_replace(target, overwrite)
        target.replace(data)
    return adapter


def encode_adapter(fitted: Fitted, suffix: str) -> bytes:
    """The file's content, for ".safetensors" or ".onnx". Raises if the fit has no maps."""
    return _ENCODERS[suffix](_adapter_of(fitted))


def maps_of(given: Any, storage_options: dict[str, Any] | None) -> tuple[Fitted, list[Location]]:
    """The maps of a store or an adapter, and the files that they were read from."""
    if isinstance(given, Adapter):
        return _as_fitted(given), []
    if place := _place_of_adapter(given, storage_options):
        return _as_fitted(Adapter.load(place)), [place]
    fitted = opening.open(given, storage_options=storage_options)
    if fitted.contents.fitted is None:
        raise InputError(
            f"{fitted.name} holds no maps. Give a .zarr store that dextro fit wrote, or an "
            "adapter, which fit --adapter saves beside any output."
        )
    return fitted.contents.fitted, fitted.contents.table.locations()


def with_adapter(output: Output, target: Location) -> Output:
    """The same output, which also saves the fit's maps."""
    encode = partial(encode_adapter, suffix=writable_suffix(target))
    if any(target.overlaps(one) for one in output.locations()):
        raise InputError(f"The adapter {target} needs a path outside the output {output.target}.")
    return OutputWithAdapter(output.target, output.settings, output, target.followed(), encode)


def _adapter_of(fitted: Fitted) -> Adapter:
    if not fitted.maps:
        raise InputError(
            "This fit has no maps to save: it moved only the lexicon's own words or tokens. Use "
            "its rows, or fit with --preset balanced, which learns maps."
        )
    return Adapter(fitted.maps, fitted.keeps_lengths)


def _as_fitted(adapter: Adapter) -> Fitted:
    return Fitted(adapter.input_dims, adapter.maps, np.empty(0, np.int64), adapter.keeps_lengths)


def _place_of_adapter(given: Any, storage_options: dict[str, Any] | None) -> Location | None:
    """The adapter file, or the folder that holds one, if that is what was given."""
    if not isinstance(given, str | os.PathLike | UniversalPath | Location):
        return None
    place = opening.model_folder(given) or locate(given, storage_options)
    if _suffix(place) in _ENCODERS:
        return place
    return place if not place.on_the_web and (place / NAME_IN_FOLDER).exists() else None


def _suffix(file: Location) -> str:
    return PurePosixPath(file.name).suffix.lower()


def writable_suffix(target: Location) -> str:
    if (suffix := _suffix(target)) not in _ENCODERS:
        raise InputError(f"{target}: an adapter's name must end in {' or '.join(_ENCODERS)}.")
    if target.on_the_web:
        raise InputError(f"{target} is a web address, which cannot be written to.")
    if suffix == ".onnx":
        require("onnx", "onnx")
    return suffix
