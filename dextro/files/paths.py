"""The paths that users give, and the checks that keep an output off an input."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from dextro.errors import InputError
from dextro.files.local import LocalPath
from dextro.files.location import Location
from dextro.files.remote import RemotePath

PathLike: TypeAlias = str | os.PathLike[str] | Location


def locate(path: PathLike) -> Location:
    if isinstance(path, Location):
        return path
    text = os.fspath(path).removeprefix("file://")
    if "://" in text:
        return RemotePath(text.rstrip("/"))
    return LocalPath(Path(text).expanduser().absolute())


def refuse_to_replace(
    target: Location, overwrite: bool, inputs: Iterable[Location | None] = ()
) -> None:
    """Raise unless a file may be written at the target."""
    refuse_to_overlap(target, inputs)
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is a folder or a device. Write to a file.")
    if target.exists() and not overwrite:
        raise InputError(f"{target} exists. Pass --overwrite to replace it.")


def refuse_to_overlap(target: Location, inputs: Iterable[Location | None]) -> None:
    for location in inputs:
        if location and location.overlaps(target):
            raise InputError(
                f"The output {target} would overwrite the input {location}. Write to another path."
            )
