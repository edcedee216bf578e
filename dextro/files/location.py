"""A file or a folder, on a local disk or behind an fsspec URL.

Locations are small and picklable, so tasks carry them in place of data. Local ones use pathlib:
fsspec's local files cannot be pipes, and a local job need not wait for fsspec to load.
"""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias, TypeVar

from dextro.errors import InputError, redact
from dextro.files import disk
from dextro.files.remote import Remote
from dextro.files.urls import Chain

if TYPE_CHECKING:
    import numpy as np

Bytes: TypeAlias = "bytes | memoryview | np.ndarray"
T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Location:
    """Make one with `paths.locate`."""

    url: str
    """A URL, or an absolute local path. It may hold a login, so show `str(location)` instead."""
    storage_options: dict[str, Any] = field(default_factory=dict, compare=False)
    expected_bytes: int = field(default=0, compare=False)
    """The size of the file that `open` will write, from which an upload sizes its parts."""

    def __str__(self) -> str:
        if not self.is_local:
            return redact(self.url)
        with suppress(ValueError, OSError):
            return str(self.path.relative_to(Path.cwd()))
        return self.url

    def __repr__(self) -> str:
        return f"Location({str(self)!r})"

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    @property
    def on_the_web(self) -> bool:
        return self.url.startswith(("http://", "https://"))

    @property
    def path(self) -> Path:
        assert self.is_local, f"{self} is not on a local disk"
        return Path(self.url)

    @property
    def name(self) -> str:
        if self.is_local:
            return self.path.name
        return redact(Chain.of(self.url).address).rpartition("/")[2]

    def __truediv__(self, name: str) -> "Location":
        if self.is_local:
            return Location(str(self.path / name))
        chain = Chain.of(self.url)
        divider = "" if chain.address.endswith("/") else "/"
        return Location(chain.at(chain.address + divider + name), self.storage_options)

    def sibling(self, name: str) -> "Location":
        if self.is_local:
            return Location(str(self.path.parent / name))
        chain = Chain.of(self.url)
        parent = chain.address.partition("?")[0].rpartition("/")[0]
        return Location(chain.at(f"{parent}/{name}"), self.storage_options)

    def canonical(self) -> str:
        """The path with links resolved, the URL without its caches, or a member's archive."""
        if self.is_local:
            return self.path.resolve().as_posix()
        chain = Chain.of(self.url)
        return Location(chain.archive[2:]).canonical() if chain.archive else chain.address

    def followed(self) -> "Location":
        """What a symbolic link leads to, which need not exist. A rename would replace the link."""
        is_link = self.is_local and self.path.is_symlink()
        return Location(str(self.path.resolve())) if is_link else self

    def overlaps(self, other: "Location") -> bool:
        """Whether the two are the same, or one is inside the other."""
        with suppress(OSError):  # `samefile` sees hard links, and names that differ only in case.
            if self.is_local and other.is_local and self.path.samefile(other.path):
                return True
        mine, theirs = f"{self.canonical()}/", f"{other.canonical()}/"
        return mine.startswith(theirs) or theirs.startswith(mine)

    def exists(self) -> bool:
        return self.path.exists() if self.is_local else self._kind() is not None

    def require(self) -> None:
        if not self.exists():
            raise InputError(f"{self} does not exist. Check the path.")

    def is_folder(self) -> bool:
        return self.path.is_dir() if self.is_local else self._kind() == "directory"

    def is_file(self) -> bool:
        return self.path.is_file() if self.is_local else self._kind() == "file"

    def size(self) -> int:
        return self.path.stat().st_size if self.is_local else self._remote.info()["size"]

    def tag(self) -> str | None:
        """A token that the storage itself changes whenever the content changes, if it has one."""
        info = {} if self.is_local else self._remote.info()
        etag = info.get("ETag") or info.get("etag")
        return f"{info['size']}:{etag}" if etag else None

    def free_bytes(self) -> int | None:
        if not self.is_local:
            return None
        nearest = next(folder for folder in (self.path, *self.path.parents) if folder.exists())
        return shutil.disk_usage(nearest).free

    def children(self) -> list[str]:
        """The names in a folder: none, if it does not exist."""
        try:
            return sorted(os.listdir(self.path) if self.is_local else self._remote.children())
        except (FileNotFoundError, NotADirectoryError):
            return []

    def open(self, mode: str) -> BinaryIO:
        """Off a local disk, the mode is `rb` or `wb`, and writing belongs inside `patiently`."""
        if not self.is_local:
            assert mode in ("rb", "wb")
            remote = self._remote
            return (
                remote.open_to_read() if mode == "rb" else remote.open_to_write(self.expected_bytes)
            )
        if mode.startswith(("w", "x", "a")):
            self.path.parent.mkdir(parents=True, exist_ok=True)
        return self.path.open(mode)  # type: ignore[return-value]

    def open_input(self) -> BinaryIO:
        """Open a file that the user named for reading. A failure is an InputError."""
        try:
            return self.open("rb")
        except OSError as error:
            self.require()
            raise InputError(f"{self} cannot be read: {error.strerror or error}.") from None

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        if not self.is_local:
            return self._remote.read(start, stop)
        with self.open("rb") as file:
            file.seek(start)
            return file.read(-1 if stop is None else stop - start)

    def read_into(self, buffer: memoryview, offset: int = 0) -> int:
        """Fill a byte buffer from the offset on, and return the number of bytes read."""
        if self.is_local:
            with self.path.open("rb") as file:
                file.seek(offset)
                return file.readinto(buffer)
        data = self.read(offset, offset + len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def write(self, parts: Iterable[Bytes]) -> None:
        """Write a whole file, making its folder. It survives a power cut only after `sync`."""
        if self.is_local:
            with self.open("wb") as file:
                file.writelines(parts)  # type: ignore[arg-type]
        else:
            self._remote.write(b"".join(parts))  # type: ignore[arg-type]

    def create(self, data: bytes) -> None:
        """Write a file, or raise FileExistsError if there is one.

        The data must be unique to the caller: that is how a repeated request knows its own file.
        """
        if self.is_local:
            with self.open("xb") as file:
                file.write(data)
        else:
            self._remote.create(data)

    def replace(self, data: bytes) -> None:
        """Write a small file so that readers see the old content or the new, never a mix."""
        if self.is_local or self._remote.has_folders():
            target = self.followed()
            partial = target.sibling(f".{target.name}.partial")
            partial.write([data])
            partial.sync()
            partial.move(target)
        else:
            self.write([data])  # An object store's put is atomic.

    def move(self, target: "Location") -> None:
        """Make this file appear whole at a target on the same storage, replacing what is there."""
        if self.is_local:
            disk.rename(self.path, target.path)
        else:
            self._remote.move(target._remote)

    def remove(self) -> None:
        """Delete a file or a tree, if it exists."""
        if not self.is_local:
            self._remote.remove()
        elif self.path.is_dir() and not self.path.is_symlink():
            shutil.rmtree(self.path)
        else:
            self.path.unlink(missing_ok=True)

    def sync(self) -> None:
        """Flush a file, or a folder's entries, to the disk."""
        if self.is_local:
            disk.sync(self.path)

    def write_behind(self) -> None:
        """Begin to flush a file without waiting, and drop its flushed pages from the cache."""
        if self.is_local and hasattr(os, "posix_fadvise"):
            with self.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def patiently(self, action: Callable[[], T]) -> T:
        """Do something to this file, from its start again if the server fails midway."""
        return action() if self.is_local else self._remote.patiently(action)

    @property
    def _remote(self) -> Remote:
        return Remote(self.url, self.storage_options)

    def _kind(self) -> str | None:
        try:
            return self._remote.kind()
        except PermissionError:
            # Without the right to list a bucket, a folder shows only by a file known to be in it.
            with suppress(PermissionError):
                if (self / "zarr.json")._remote.kind():
                    return "directory"
            raise
