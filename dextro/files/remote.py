"""A file behind an fsspec URL. Whatever differs between file systems is evened out here."""

import io
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO, TypeVar

from dextro.errors import DextroError, InputError, TransferError, redact
from dextro.files import retry
from dextro.files.options import hiding_secrets, without_secrets
from dextro.files.urls import Chain

T = TypeVar("T")

_BLOCK_BYTES = 16 << 20
_COPY_BLOCK_BYTES = 50 << 20  # s3fs's own.
_MOST_PARTS = 8_000  # S3 takes 10,000. The rest is for a size that was only estimated.
_COPY_POLL_SECONDS = 0.5


@dataclass(frozen=True, repr=False)
class Remote:
    url: str
    options: dict[str, Any]

    def __str__(self) -> str:
        return redact(self.url)

    def info(self) -> dict[str, Any]:
        return self._call(lambda system, path: system.info(path))

    def kind(self) -> str | None:
        """`file`, `directory` or None.

        fsspec's `isdir` needs the right to list, and its `isfile` takes an outage for a no.
        """
        try:
            return self.info()["type"]
        except (FileNotFoundError, NotADirectoryError):
            return None

    def children(self) -> list[str]:
        def names(system: Any, path: str) -> list[str]:
            if _has_folders(system) and system.info(path)["type"] != "directory":
                return []
            entries = {entry.rstrip("/") for entry in system.ls(path, detail=False)}
            return [entry.rpartition("/")[2] for entry in entries - {path}]

        return self._call(names)

    def read(self, start: int, stop: int | None) -> bytes:
        def fetch(system: Any, path: str) -> bytes:
            try:
                return system.cat_file(path, start=start or None, end=stop)
            except Exception as error:
                if retry.status_of(error) == 416:  # The range begins at or past the end.
                    return b""
                raise

        return self._call(fetch)

    def open_to_read(self) -> BinaryIO:
        def start(system: Any, path: str) -> _Reader:
            return _Reader(self, system, system.open(path, "rb", block_size=_BLOCK_BYTES))

        return io.BufferedReader(self._call(start))

    def open_to_write(self, expected_bytes: int) -> BinaryIO:
        block = max(_BLOCK_BYTES, _part_bytes(expected_bytes))
        return self._write(lambda system, path: system.open(path, "wb", block_size=block))

    def write(self, data: bytes) -> None:
        self._write(lambda system, path: system.pipe_file(path, data))

    def create(self, data: bytes) -> None:
        def put(system: Any, path: str) -> None:
            try:
                if "sftp" in system.protocol:  # Its `pipe_file` looks first and then writes.
                    with system.open(path, "wxb") as file:
                        file.write(data)
                else:
                    system.pipe_file(path, data, mode="create")
            except Exception as error:
                # S3 answers 409 while another put is under way. SFTP never says why it failed.
                taken = retry.status_of(error) in (409, 412)
                if taken or (_has_folders(system) and system.exists(path)):
                    raise FileExistsError(f"{self} exists.") from None
                raise

        try:
            self._write(put)
        except FileExistsError:
            # A put whose answer was lost is sent again, and then finds what it wrote itself.
            with suppress(FileNotFoundError):
                if self.read(0, None) == data:
                    return
            raise

    def has_folders(self) -> bool:
        return self._call(lambda system, _: _has_folders(system), contacts=False)

    def move(self, target: "Remote") -> None:
        here, there = (one._call(lambda _, path: path, contacts=False) for one in (self, target))
        if self.has_folders():
            self._call(lambda system, _: system.mv(here, there))
        else:
            self._call(lambda system, _: _copy(system, here, there))
            self._delete("rm_file", here)

    def remove(self) -> None:
        folders = self.has_folders()
        # `rm` would read the name as a glob, and could take other people's files with it.
        tree = self._call(lambda system, path: system.find(path, withdirs=folders, detail=True))
        for found, info in sorted(tree.items(), reverse=True):  # A folder after what is in it.
            method = "rmdir" if folders and info.get("type") == "directory" else "rm_file"
            self._delete(method, found)

    def _delete(self, method: str, path: str) -> None:
        with suppress(FileNotFoundError):
            self._call(lambda system, _: getattr(system, method)(path))

    def patiently(self, action: Callable[[], T]) -> T:
        """Do something that is safe to repeat, through an outage of this file's server."""
        chain = Chain.of(self.url)
        protocol, _, rest = (chain.archive or chain.address).partition("://")
        server = protocol, rest.partition("/")[0], repr(self.options)
        with hiding_secrets(self.options):
            try:
                return retry.patiently(server, action)
            except Exception as error:
                if not retry.is_temporary(error):
                    raise
                # Not an OSError, which a caller might take for a missing or a damaged file.
                raise TransferError(
                    f"{self} cannot be reached ({self._reason(error)}). "
                    "Run the same command again when its server is up."
                ) from None

    def _write(self, action: Callable[[Any, str], T]) -> T:
        if Chain.of(self.url).archive:
            archive = redact(Chain.of(self.url).archive[2:])
            raise InputError(f"{archive} is an archive, which dextro only reads. Write elsewhere.")

        def in_its_folder(system: Any, path: str) -> T:
            if _has_folders(system):  # On S3, making a folder could create a mistyped bucket.
                _make_folder(system, path.rpartition("/")[0])
            return action(system, path)

        return self._call(in_its_folder)

    def _call(self, action: Callable[[Any, str], T], contacts: bool = True) -> T:
        """An action that never `contacts` the server must not count as an answer from it."""
        try:
            if contacts:
                return self.patiently(lambda: action(*self._resolve()))
            with hiding_secrets(self.options):
                return action(*self._resolve())
        except (OSError, DextroError, MemoryError):
            raise
        except Exception as error:  # Each storage library has errors of its own.
            if isinstance(error, KeyError) and Chain.of(self.url).archive:
                raise FileNotFoundError(f"{self} does not exist.") from None
            raise TransferError(f"{self}: {self._reason(error)}") from None

    def _resolve(self) -> tuple[Any, str]:
        """The fsspec file system, and the path in it."""
        import tarfile
        import zipfile

        import fsspec

        # fsspec writes into the options that are keyed by protocol, so it gets copies.
        options = {
            name: dict(value) if isinstance(value, dict) else value
            for name, value in self.options.items()
        }
        # A cached listing would hide what other processes have written since. SFTP keeps none,
        # and hands every option to its SSH client, which refuses this one.
        if not Chain.of(self.url).address.startswith(("sftp://", "ssh://")):
            options["use_listings_cache"] = False
        try:
            return fsspec.url_to_fs(self.url, **options)
        except (ImportError, TypeError, ValueError, zipfile.BadZipFile, tarfile.TarError) as error:
            raise InputError(f"{self} cannot be opened: {self._reason(error)}") from None

    def _reason(self, error: Exception) -> str:
        return without_secrets(str(error) or type(error).__name__, self.options)


class _Reader(io.RawIOBase):
    """An open file whose reads outlast an outage."""

    def __init__(self, remote: Remote, system: Any, file: Any) -> None:
        self.remote, self.file, self.position = remote, file, 0
        self.system = system  # An archive's file system closes its files when it is let go.

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            self.file.seek(0, io.SEEK_END)
            offset += self.file.tell()
        elif whence == io.SEEK_CUR:
            offset += self.position
        if offset < 0:
            raise OSError(f"{self.remote} is shorter than its format needs.")
        self.position = offset
        return offset

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        def fetch() -> bytes:
            self.file.seek(self.position)
            return self.file.read(len(buffer))

        data = self.remote.patiently(fetch)
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)

    def close(self) -> None:
        self.file.close()
        super().close()


def _has_folders(system: Any) -> bool:
    """Real folders come with a rename of the system's own. Object stores' clients are async."""
    from fsspec import AbstractFileSystem

    while isinstance(inner := getattr(system, "fs", None), AbstractFileSystem):  # Under a cache.
        system = inner
    return not system.async_impl and type(system).mv is not AbstractFileSystem.mv


def _make_folder(system: Any, folder: str) -> None:
    # Other threads make the same folders, and each level is a race that may be lost once.
    for _ in folder.split("/"):
        with suppress(OSError):  # If it never works, the write that follows says so.
            if not system.isdir(folder):
                system.makedirs(folder, exist_ok=True)
            return


def _part_bytes(size: int) -> int:
    return -(-size // _MOST_PARTS)


def _copy(system: Any, source: str, target: str) -> None:
    """Return only when the copy is whole."""
    part = _part_bytes(system.size(source)) if "s3" in system.protocol else 0
    system.cp_file(source, target, **({"block": part} if part > _COPY_BLOCK_BYTES else {}))
    if "abfs" in system.protocol:  # Azure copies in the background, and adlfs does not wait.
        from fsspec.asyn import sync

        blob = system.service_client.get_blob_client(*system.split_path(target)[:2])
        while (copy := sync(system.loop, blob.get_blob_properties).copy).status == "pending":
            time.sleep(_COPY_POLL_SECONDS)
        if copy.status in ("failed", "aborted"):
            raise TransferError(f"The copy to {target} ended as {copy.status}. Run the job again.")
