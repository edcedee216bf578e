"""The files of a table that Spark, Dask or Hugging Face wrote as a folder."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from dextro.errors import InputError
from dextro.files.location import Location

Value = str | int | None

_SUFFIXES = (".parquet", ".parq", ".pq")
_ZARR = {"zarr.json", ".zarray", ".zgroup"}
_DELETED = "whose files may hold deleted rows. Export it as Parquet"
_NOT_PLAIN = {
    "_delta_log": f"is a Delta table, {_DELETED}",
    ".hoodie": f"is a Hudi table, {_DELETED}",
    "_temporary": "has a folder _temporary, so its job has not finished. Wait, or run it again",
}
_NULL = "__HIVE_DEFAULT_PARTITION__"


class Part(NamedTuple):
    file: Location
    partition: dict[str, Value]
    """The columns that the folders above it give, as in `year=2024/`."""


def parts_in(folder: Location) -> list[Part]:
    """In the order of their names, with part-2 before part-10. Other kinds of file are ignored."""
    parts = list(_walk(folder, {}))
    for key in {key for part in parts for key in part.partition}:
        having = [part.partition for part in parts if part.partition.get(key) is not None]
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", str(one[key])) for one in having):
            for one in having:
                one[key] = int(str(one[key]))
    return parts


def _walk(folder: Location, partition: dict[str, Value]) -> Iterator[Part]:
    names = folder.children()
    if _ZARR.intersection(names):
        return
    for marker in _NOT_PLAIN.keys() & names:
        if marker != "_temporary" or "_SUCCESS" not in names:
            raise InputError(f"{folder} {_NOT_PLAIN[marker]}.")
    if any(name.endswith(".metadata.json") for name in names):
        raise InputError(f"{folder} describes an Iceberg table, {_DELETED}.")
    for name in sorted(names, key=_by_number):
        key, equals, value = name.partition("=")
        place = folder / name
        if name.startswith(".") or (name.startswith("_") and not equals):
            continue
        if place.is_folder():
            own = {unquote(key): None if value == _NULL else unquote(value)} if equals else {}
            yield from _walk(place, partition | own)
        # Hive and Athena give their files no suffix.
        elif name.lower().endswith(_SUFFIXES) or (place.is_file() and place.read(0, 4) == b"PAR1"):
            yield Part(place, dict(partition))


def _by_number(name: str) -> list[str | int]:
    return [int(one) if index % 2 else one for index, one in enumerate(re.split("([0-9]+)", name))]
