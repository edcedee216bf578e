"""Locations behind an fsspec URL, such as on S3 or the web."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

from dextro.errors import InputError, redact
from dextro.files.location import Bytes, Location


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

    def write(self, parts: Iterable[Bytes]) -> None:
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
