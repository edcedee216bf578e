"""A file or a folder, on a local disk or behind an fsspec URL.

Locations are small and picklable, so tasks carry them in place of data.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

from dextro.errors import InputError

if TYPE_CHECKING:
    import numpy as np

Bytes: TypeAlias = "bytes | memoryview | np.ndarray"


class Location(ABC):
    @property
    def name(self) -> str:
        return str(self).replace(os.sep, "/").rpartition("/")[2]

    @property
    def on_the_web(self) -> bool:
        return False

    def require(self) -> None:
        if not self.exists():
            raise InputError(f"{self} does not exist. Check the path.")

    def open_input(self) -> BinaryIO:
        """Open a file that the user named, blaming a failure on the input."""
        try:
            return self.open("rb")
        except OSError as error:
            self.require()
            raise InputError(f"{self} cannot be read: {error.strerror or error}.") from None

    @abstractmethod
    def __truediv__(self, name: str) -> "Location": ...

    @abstractmethod
    def sibling(self, name: str) -> "Location": ...

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def is_folder(self) -> bool: ...

    @abstractmethod
    def is_file(self) -> bool: ...

    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def children(self) -> list[str]:
        """The names in a folder: none, if it does not exist."""

    @abstractmethod
    def open(self, mode: str) -> BinaryIO: ...

    @abstractmethod
    def read(self, start: int = 0, stop: int | None = None) -> bytes: ...

    @abstractmethod
    def read_into(self, buffer: memoryview, offset: int = 0) -> int:
        """Fill a byte buffer from the offset on, and return the bytes read."""

    @abstractmethod
    def write(self, parts: Iterable[Bytes]) -> None:
        """Write a whole file, making its folder. It survives a power cut only after `sync`."""

    @abstractmethod
    def replace(self, data: bytes) -> None:
        """Write a small file so that readers see the old content or the new, never a mix."""

    @abstractmethod
    def move(self, target: "Location") -> None:
        """Make this file appear whole at the target, in place of whatever is there."""

    @abstractmethod
    def remove(self) -> None:
        """Delete a file or a tree, if it exists."""

    def overlaps(self, other: "Location") -> bool:
        """Whether the two are the same, or one is inside the other."""
        mine, theirs = f"{self.canonical()}/", f"{other.canonical()}/"
        return mine.startswith(theirs) or theirs.startswith(mine)

    @abstractmethod
    def canonical(self) -> str: ...

    def sync(self) -> None:
        """Flush a file, or a folder's entries, to the disk."""
        return

    def write_behind(self) -> None:
        """Begin to flush a file without waiting, and let what is flushed leave the cache."""
        return

    def free_bytes(self) -> int | None:
        return None

    def tag(self) -> str | None:
        """A token that the storage itself changes whenever the content changes."""
        return None
