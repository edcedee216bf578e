"""A sentence-transformers model's folder, checked before the library sees any of it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from dextro.errors import InputError, quoted, require
from dextro.files.location import Location
from dextro.files.model_files import (
    CONFIG,
    SENTENCE_CONFIG,
    SUFFIXES,
    WEIGHTS,
    is_more_than_a_table,
    read_json,
    read_modules,
    read_settings,
)

_SHARDS = f"{WEIGHTS}.index.json"
_LIBRARY = "sentence_transformers."
_ROUTERS = {"Router", "Asym"}
_WEIGHTLESS = {"Pooling", "Normalize", "Dropout", "WordWeights", "BoW", *_ROUTERS}
_TRANSFORMERS = {"Transformer", "CLIPModel"}
_OTHERS = {"Dense", "LayerNorm", "WeightedLayerPooling", "CNN", "LSTM", "WordEmbeddings"}
_STOCK = {"StaticEmbedding", *_WEIGHTLESS, *_TRANSFORMERS, *_OTHERS}
_PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")
_NO_CODE = "dextro runs no code that comes with a model."


def is_sentence_model(folder: Location) -> bool:
    """One that is only a static table is read as vectors with a tokenizer instead."""
    return not folder.on_the_web and is_more_than_a_table(folder)


def no_words(name: object) -> InputError:
    return InputError(
        f"{name} is a sentence model, which embeds a text whole, and this needs a table of words. "
        "The commands that take such a model are fit, embed, link and evaluate."
    )


@dataclass(frozen=True)
class ModelFolder:
    location: Location
    name: str
    files: tuple[str, ...]
    """Those that make up the model, from the folder's top."""

    @classmethod
    def open(cls, location: Location, name: str) -> "ModelFolder":
        """Refuses a model that could be loaded only by running its code, or by unpickling."""
        kind = read_settings(location / SENTENCE_CONFIG).get("model_type", "SentenceTransformer")
        if kind != "SentenceTransformer":
            raise InputError(f"{name} is a {kind}, which does not give one dense row for a text.")
        listed = [(one["path"], one["type"]) for one in read_modules(location)]
        paths = {PurePosixPath(), *_checked(location, PurePosixPath(), listed)}
        files = (path / file for path in paths for file in _parts(location / str(path)))
        return cls(location, name, tuple(sorted(map(str, files))))

    @property
    def weight_bytes(self) -> int:
        """Once loaded, as float32."""
        files = (self.location / name for name in self.files if name.endswith(".safetensors"))
        return sum(map(_tensor_bytes, files))

    @property
    def tokenizer_bytes(self) -> int:
        return sum((self.location / one).size() for one in self.files if "tokenizer" in one)


def _parts(folder: Location) -> Iterator[str]:
    for name in folder.children():
        wanted = name.endswith(SUFFIXES) or name.startswith(("LICENSE", "NOTICE"))
        if wanted and not name.startswith((".", "dextro")) and (folder / name).is_file():
            yield name


def _checked(
    top: Location, parent: PurePosixPath, modules: list[tuple[str, str]]
) -> Iterator[PurePosixPath]:
    """The folder of each module, and of those that it routes to."""
    for relative, type_name in modules:
        path, kind = parent / relative, type_name.rpartition(".")[2]
        if path.is_absolute() or ".." in path.parts or "\\" in relative or ":" in relative:
            raise InputError(f"{top} has a module at {quoted(relative)}, outside its folder.")
        if not type_name.startswith(_LIBRARY) or kind not in _STOCK:
            raise InputError(
                f"{top} needs the module {quoted(type_name, 100)}, which is not one of "
                f"sentence-transformers' own. {_NO_CODE}"
            )
        folder = top / str(path)
        _check_settings(folder)
        if kind not in _WEIGHTLESS:
            _check_weights(folder, kind)
        yield path
        if kind in _ROUTERS:
            config = read_settings(folder / "router_config.json") or read_settings(folder / CONFIG)
            routes = [(key, str(value)) for key, value in config.get("types", {}).items()]
            if any(path / key == path for key, _ in routes):
                raise InputError(f"{folder} routes to itself.")
            yield from _checked(top, path, routes)


def _check_weights(folder: Location, kind: str) -> None:
    named = [read_settings(folder / CONFIG).get("transformers_weights", WEIGHTS)]
    if kind in _TRANSFORMERS and not (folder / WEIGHTS).is_file():
        named = list(read_settings(folder / _SHARDS).get("weight_map", {}).values()) or named
    for name in map(str, dict.fromkeys(named)):
        if name.endswith(".safetensors") and (folder / name).is_file():
            continue
        pickles = ", ".join(one for one in folder.children() if one.endswith(_PICKLES))
        found = f"has its weights only in {pickles}" if pickles else f"has no {name}"
        raise InputError(
            f"{folder} {found}. dextro reads weights only from safetensors, since loading a "
            "pickle can run code. If you trust the model, save it again with "
            "SentenceTransformer(model).save(folder)."
        )


def _check_settings(folder: Location) -> None:
    for name in folder.children():
        if name == "adapter_config.json":
            raise InputError(
                f"{folder} is a PEFT adapter, whose base model is elsewhere. Merge the two first."
            )
        if name.endswith("config.json"):
            for key, value in _entries(read_json(folder / name)):
                if _names_code(key, value):
                    raise InputError(
                        f"{folder / name} names code or files outside the model: its {key} is "
                        f"{quoted(str(value), 100)}. {_NO_CODE}"
                    )


def _entries(settings: Any) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items() if isinstance(settings, dict) else ():
        yield key, value
        yield from _entries(value)


def _names_code(key: str, value: Any) -> bool:
    if key == "activation_function":  # The library would put tanh in the place of a foreign one.
        return "." in str(value) and not str(value).startswith("torch.nn.")
    if key == "tokenizer_class":
        return "." in str(value) and not str(value).startswith(_LIBRARY)
    if key.endswith("_implementation"):  # A name with a slash is a kernel to fetch from the hub.
        return "/" in str(value)
    return key in ("auto_map", "tokenizer_name_or_path") and bool(value)


def _tensor_bytes(file: Location) -> int:
    safetensors = require("safetensors", "sentence")
    try:
        with safetensors.safe_open(file.path, "numpy") as tensors:
            names = tensors.keys()
            return sum(4 * math.prod(tensors.get_slice(name).get_shape()) for name in names)
    except safetensors.SafetensorError as error:
        raise InputError(f"{file} is damaged: {error}") from None
