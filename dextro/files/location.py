"""A file or a folder, on a local disk or behind an fsspec URL.

Locations are small and picklable, so tasks carry them in place of data.
"""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

from dextro.errors import InputError, redact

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
    def write(self, parts: Iterable[Bytes], *, durable: bool = False) -> None:
        """Write a whole file, making its folder. A durable one survives a power cut."""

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

    def start_sync(self) -> None:
        """Begin to flush a file without waiting, and let what is flushed leave the cache."""
        return

    def free_bytes(self) -> int | None:
        return None

    def tag(self) -> str | None:
        """A token that the storage itself changes whenever the content changes."""
        return None


@dataclass(frozen=True)
class LocalPath(Location):
    path: Path

    def __str__(self) -> str:
        with suppress(ValueError, OSError):
            return str(self.path.relative_to(Path.cwd()))
        return str(self.path)

    @property
    def name(self) -> str:
        return self.path.name

    def __truediv__(self, name: str) -> "LocalPath":
        return LocalPath(self.path / name)

    def sibling(self, name: str) -> "LocalPath":
        return LocalPath(self.path.parent / name)

    def exists(self) -> bool:
        return self.path.exists()

    def is_folder(self) -> bool:
        return self.path.is_dir()

    def is_file(self) -> bool:
        return self.path.is_file()

    def size(self) -> int:
        return self.path.stat().st_size

    def children(self) -> list[str]:
        return sorted(os.listdir(self.path)) if self.is_folder() else []

    def open(self, mode: str) -> BinaryIO:
        if "w" in mode:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        return self.path.open(mode)  # type: ignore[return-value]

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(-1 if stop is None else stop - start)

    def read_into(self, buffer: memoryview, offset: int = 0) -> int:
        with self.path.open("rb") as file:
            file.seek(offset)
            return file.readinto(buffer)

    def write(self, parts: Iterable[Bytes], *, durable: bool = False) -> None:
        with self.open("wb") as file:
            file.writelines(parts)  # type: ignore[arg-type]
            if durable:
                file.flush()
                os.fsync(file.fileno())

    def replace(self, data: bytes) -> None:
        partial = self.sibling(f".{self.name}.partial")
        partial.write([data], durable=True)
        partial.move(self)

    def move(self, target: Location) -> None:
        assert isinstance(target, LocalPath)
        if target.is_file():  # A private output stays private.
            shutil.copymode(target.path, self.path)
        os.replace(self.path, target.path)
        LocalPath(target.path.parent).sync()

    def remove(self) -> None:
        if self.path.is_dir() and not self.path.is_symlink():
            shutil.rmtree(self.path)
        else:
            self.path.unlink(missing_ok=True)

    def overlaps(self, other: Location) -> bool:
        with suppress(OSError):  # This also sees hard links, and case where the disk ignores it.
            if isinstance(other, LocalPath) and self.path.samefile(other.path):
                return True
        return super().overlaps(other)

    def canonical(self) -> str:
        return self.path.resolve().as_posix()

    def sync(self) -> None:
        folder = self.is_folder()
        if folder and os.name == "nt":  # Windows cannot open a folder.
            return
        descriptor = os.open(self.path, os.O_RDONLY if folder else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def start_sync(self) -> None:
        if hasattr(os, "posix_fadvise"):
            with self.path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def free_bytes(self) -> int:
        nearest = next(folder for folder in (self.path, *self.path.parents) if folder.exists())
        return shutil.disk_usage(nearest).free


@dataclass(frozen=True, repr=False)
class RemotePath(Location):
    url: str

    def __str__(self) -> str:
        return redact(self.url)

    __repr__ = __str__

    @property
    def on_the_web(self) -> bool:
        return self.url.startswith(("http://", "https://"))

    def resolve(self) -> tuple[Any, str]:
        """The fsspec file system, and the path in it."""
        import fsspec

        try:
            # A cached listing would hide what other processes have written since.
            return fsspec.url_to_fs(self.url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(f"{self} cannot be opened: {error}") from None

    def _call(self, method: str, *args: Any, **options: Any) -> Any:
        system, path = self.resolve()
        return getattr(system, method)(path, *args, **options)

    def __truediv__(self, name: str) -> "RemotePath":
        return RemotePath(f"{self.url}/{name}")

    def sibling(self, name: str) -> "RemotePath":
        return RemotePath(f"{self.url.partition('?')[0].rpartition('/')[0]}/{name}")

    def exists(self) -> bool:
        return self._call("exists")

    def is_folder(self) -> bool:
        return self._call("isdir")

    def is_file(self) -> bool:
        return self._call("isfile")

    def size(self) -> int:
        return self._call("size")

    def children(self) -> list[str]:
        system, path = self.resolve()
        try:
            inside = [entry.rstrip("/") for entry in system.ls(path, detail=False)]
        except FileNotFoundError:
            return []
        return sorted(entry.rpartition("/")[2] for entry in inside if entry != path)

    def open(self, mode: str) -> BinaryIO:
        return self._call("open", mode, block_size=16 << 20)

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        return self._call("cat_file", start=start or None, end=stop)

    def read_into(self, buffer: memoryview, offset: int = 0) -> int:
        data = self.read(offset, offset + len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def write(self, parts: Iterable[Bytes], *, durable: bool = False) -> None:
        self.replace(b"".join(parts))  # type: ignore[arg-type]

    def replace(self, data: bytes) -> None:
        self._call("pipe_file", data)

    def create(self, data: bytes) -> None:
        """Write a file, or raise FileExistsError if there is one: a conditional put."""
        self._call("pipe_file", data, mode="create")

    def move(self, target: Location) -> None:
        assert isinstance(target, RemotePath)
        self._call("cp_file", target.resolve()[1])
        self._call("rm_file")

    def remove(self) -> None:
        system, path = self.resolve()
        # `rm` would read the name as a glob, and could take other people's files with it.
        for found in system.find(path):
            with suppress(FileNotFoundError):
                system.rm_file(found)

    def canonical(self) -> str:
        return self.url.rpartition("::")[2]

    def tag(self) -> str | None:
        info = self._call("info")
        etag = info.get("ETag") or info.get("etag")
        return f"{info['size']}:{etag}" if etag else None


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
