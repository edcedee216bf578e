"""TOML job files: everything that `dextro fit` takes, with paths relative to the file."""

import difflib
import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dextro.errors import InputError, redact
from dextro.files import catalog, hub
from dextro.files.location import Location
from dextro.files.paths import PathLike, locate
from dextro.files.streams import Source
from dextro.files.text import text_blocks

_PATHS = ("vectors", "output", "adapter")
_PATH_LISTS = ("lexicons", "groups", "antonyms", "hold_out", "pairs", "mentions")
_KINDS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys((*_PATHS, "preset", "member", "replace_spaces", "scheduler"), (str,)),
    **dict.fromkeys(("layout", "format", "word_column", "vector_column"), (str,)),
    **dict.fromkeys((*_PATH_LISTS, "steps"), (list, str)),
    **dict.fromkeys(("rounds", "limit", "decimals", "workers"), (int,)),
    **dict.fromkeys(("directed", "unit", "check", "ignore_header", "overwrite"), (bool,)),
    **dict.fromkeys(("add_words", "force", "json", "quiet"), (bool,)),
    "floors": (dict,),
    "memory": (str, int),
}
_NOUNS = {
    str: "text",
    list: "a list",
    int: "a whole number",
    bool: "true or false",
    dict: "a table",
}


def read_job(path: PathLike) -> dict[str, Any]:
    location = locate(path)
    try:
        job = tomllib.loads("".join(text for _, text in text_blocks(Source(location))))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{location} is not valid TOML: {error}.") from None
    for key, value in job.items():
        if key not in _KINDS:
            close = difflib.get_close_matches(key.lower(), _KINDS, 1)
            hint = f"Did you mean {close[0]}?" if close else f"There are {', '.join(_KINDS)}."
            raise InputError(f"{location}: {key!r} is not a setting. {hint}")
        if type(value) not in _KINDS[key] or value == "":
            raise InputError(f"{location}: {key} must be {_NOUNS[_KINDS[key][0]]}, not {value!r}.")
        if key in _PATHS:
            job[key] = _beside(location, key, value)
        elif key in _PATH_LISTS:
            paths = [value] if isinstance(value, str) else value
            if not all(isinstance(one, str) for one in paths):
                raise InputError(f"{location}: {key} must be a list of paths or names in quotes.")
            job[key] = [_beside(location, key, one) for one in paths]
    return job


def _is_name(key: str, text: str, folder: Path) -> bool:
    """Whether a setting names a data set or a model. A path in the folder comes first."""
    if catalog.is_known(text):
        return not (folder / text).is_file()
    if key != "vectors" or os.path.lexists(folder / text.partition("/")[0]):
        return False
    from dextro.formats.spacy.pipeline import installed_pipeline

    return hub.is_model_name(text) or bool(installed_pipeline(text))


def _beside(job_file: Location, key: str, path: str) -> str:
    """A path that a job file gives, as the command line would give it."""
    if "://" in path or not job_file.is_local or _is_name(key, path, job_file.path.parent):
        return path
    return str(job_file.path.parent / Path(path).expanduser())


def format_job(job: Mapping[str, Any], place: Location) -> str:
    """A job file to keep at `place`. Its `steps` are dicts, as `Step.to_dict` makes them."""
    lines = []
    for key, value in job.items():
        if value and key != "steps":
            if key in _PATHS:
                value = _seen_from(place, key, value)
            elif key in _PATH_LISTS:
                value = [_seen_from(place, key, one) for one in value]
            lines.append(f"{key} = {json.dumps(value, ensure_ascii=False)}")
    for step in job["steps"]:
        lines += ["", "[[steps]]", *(f"{key} = {json.dumps(value)}" for key, value in step.items())]
    return "\n".join(lines) + "\n"


def _seen_from(job_file: Location, key: str, path: str) -> str:
    """The reverse of `_beside`."""
    if "://" in path or _is_name(key, path, Path()):
        return redact(path)
    absolute = Path(path).expanduser().absolute()
    if job_file.is_local and absolute.is_relative_to(job_file.path.parent):
        return absolute.relative_to(job_file.path.parent).as_posix()
    return absolute.as_posix()
