"""Locations on a disk of this machine, or on one that it mounts."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from dextro.files.location import Bytes, Location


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

    def write(self, parts: Iterable[Bytes]) -> None:
        with self.open("wb") as file:
            file.writelines(parts)  # type: ignore[arg-type]

    def replace(self, data: bytes) -> None:
        partial = self.sibling(f".{self.name}.partial")
        partial.write([data])
        partial.sync()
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

    def write_behind(self) -> None:
        if hasattr(os, "posix_fadvise"):
            with self.path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def free_bytes(self) -> int:
        nearest = next(folder for folder in (self.path, *self.path.parents) if folder.exists())
        return shutil.disk_usage(nearest).free
