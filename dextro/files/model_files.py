"""The files of a model's folder, as sentence-transformers and model2vec lay them out."""

import json
from typing import Any

from dextro.errors import InputError
from dextro.files.location import Location

MODULES = "modules.json"
WEIGHTS = "model.safetensors"
CONFIG = "config.json"
SENTENCE_CONFIG = "config_sentence_transformers.json"
SUFFIXES = (".safetensors", ".json", ".txt", ".model", ".spm", ".codes", ".tiktoken", ".jinja")
"""Of a model's weights, settings and vocabularies. Code, pickles and ONNX exports are left out."""


def read_json(file: Location) -> Any:
    try:
        return json.loads(file.read())
    except ValueError as error:
        raise InputError(f"{file} is not valid JSON: {error}.") from None


def write_json(file: Location, value: Any) -> None:
    file.write([json.dumps(value, indent=2).encode()])


def read_settings(file: Location) -> dict[str, Any]:
    """Empty, if there is no such file."""
    found = read_json(file) if file.is_file() else {}
    if not isinstance(found, dict):
        raise InputError(f"{file} should hold a JSON object.")
    return found


def read_modules(folder: Location) -> list[dict[str, Any]]:
    """The parts that a text passes through, in order. Empty, if the folder has no such list."""

    def is_module(one: Any) -> bool:
        return isinstance(one, dict) and all(isinstance(one.get(k), str) for k in ("path", "type"))

    if not (folder / MODULES).is_file():
        return []
    found = read_json(folder / MODULES)
    if not isinstance(found, list) or not found or not all(map(is_module, found)):
        raise InputError(f"{folder / MODULES} should list modules, each with a type and a path.")
    return found


def module_kinds(folder: Location) -> list[str]:
    """Such as `Transformer`, `Pooling` and `Normalize`."""
    return [one["type"].rpartition(".")[2] for one in read_modules(folder)]


def module_entry(index: int, kind: str, path: str) -> dict[str, Any]:
    """For `modules.json`, under the type name that every version of the library knows."""
    type_name = f"sentence_transformers.models.{kind}"
    return {"idx": index, "name": str(index), "path": path, "type": type_name}


def is_more_than_a_table(folder: Location) -> bool:
    """A static model only averages rows of a table, and perhaps normalises the result."""
    return not set(module_kinds(folder)) <= {"StaticEmbedding", "Normalize"}
