"""What a format provides to be written as a folder, as another library's model is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dextro.files.location import Location
from dextro.formats.base import Writer
from dextro.store.contents import Contents

WriteRows = Callable[[Contents, Writer, Location], object]
"""Writes rows to one file, a chunk at a time, on the job's workers."""


class FolderWriter(ABC):
    def check(self, contents: Contents) -> None:
        """Refuse, before the fit, vectors that this folder could not hold."""
        return

    @abstractmethod
    def write(self, folder: Location, contents: Contents, write_rows: WriteRows) -> None:
        """Fill a local folder that no one else sees yet."""

    def describe(self, folder: Location, provenance: dict[str, Any]) -> None:
        """Add what tells of the job, such as a model card."""
        return


@dataclass(frozen=True)
class FolderFormat:
    name: str
    holds: Callable[[Location], bool]
    """Whether an input is of this kind. If so, an output with no known suffix is one too."""
    writer: Callable[[Location | None], FolderWriter]
    """Given the input, if it is of this kind."""
