"""The keywords that every job takes. `dextro.fit` describes each."""

from collections.abc import Mapping
from typing import Any, TypedDict

from dextro.progress import Progress


class JobOptions(TypedDict, total=False):
    member: str | None
    limit: int | None
    ignore_header: bool
    word_column: str | None
    vector_column: str | None
    overwrite: bool
    force: bool
    storage_options: dict[str, Any] | None
    memory: int | str
    workers: int | None
    scheduler: Any
    progress: Progress


def refuse_unknown(options: Mapping[str, Any], known: type) -> None:
    """As Python would, if the keys of the TypedDict `known` were the function's own arguments."""
    if unknown := set(options).difference(known.__annotations__):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
