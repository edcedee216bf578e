"""The bytes inside a file that may be compressed, zipped or in a tar archive."""

import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO, Any

from dextro.errors import InputError
from dextro.files import unzip
from dextro.files.location import Location
from dextro.files.signatures import describe_foreign

COMPRESSIONS = ("gz", "bz2", "xz", "zst")
_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def split_compression(name: str) -> tuple[str, str | None]:
    """`("a.txt", "gz")` from `a.txt.gz`, in lower case."""
    stem, _, suffix = name.lower().rpartition(".")
    return (stem, suffix) if suffix in COMPRESSIONS else (name.lower(), None)


def format_suffix(name: str) -> str:
    """`.txt` from `a.txt` or `a.TXT.gz`."""
    return "." + split_compression(name)[0].rpartition(".")[2]


def compress(data: bytes | memoryview, compression: str) -> bytes:
    """Compress a block on its own. In all four formats, joined blocks make a valid file."""
    from xopen import xopen

    buffer = io.BytesIO()
    with xopen(buffer, "wb", threads=0, format=compression) as file:
        file.write(data)
    return buffer.getvalue()


@dataclass(frozen=True)
class Stream:
    file: IO[bytes]
    """The content, after any decompression."""
    raw: IO[bytes]
    """The file as stored. Its position measures progress."""
    name: str

    @property
    def packed(self) -> bool:
        return self.file is not self.raw


@dataclass(frozen=True)
class Source:
    """A file to read, or one member of an archive."""

    location: Location
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.location} ({self.member})" if self.member else str(self.location)

    @contextmanager
    def open(self) -> Iterator[Stream]:
        with ExitStack() as stack:
            raw = stack.enter_context(self.location.open_input())
            if not raw.seekable():
                raise InputError(f"{self} is a pipe, which cannot be read twice. Save it first.")
            stack.enter_context(self._reporting_damage())
            if split_compression(self.location.name)[1] or self.location.name.endswith(".tgz"):
                if what := describe_foreign(raw.read(512)):
                    raise InputError(f"{self} {what}")
                raw.seek(0)
            archive = _open_archive(raw, self.location.name)
            if archive is not None:
                name = self._choose(_members(stack.enter_context(archive)))
                yield Stream(stack.enter_context(self._open_member(archive, raw, name)), raw, name)
            elif self.member:
                raise InputError(f"{self.location} is not an archive, so leave out --member.")
            else:
                from xopen import xopen

                file = stack.enter_context(xopen(raw, "rb", threads=0))
                yield Stream(file, raw, self.location.name)

    def members(self) -> list[str]:
        """The files in an archive: none, if this is not one."""
        with self.location.open_input() as raw, self._reporting_damage():
            archive = _open_archive(raw, self.location.name)
            return [] if archive is None else _members(archive)

    def _choose(self, members: list[str]) -> str:
        if "[Content_Types].xml" in members or "content.xml" in members:
            raise InputError(f"{self} is a spreadsheet or a document. Save it as CSV UTF-8.")
        if any(name.rpartition("/")[2] == "data.pkl" for name in members):
            raise InputError(
                f"{self} is a PyTorch checkpoint. It holds a pickle, which dextro never loads. "
                "Save its matrix with numpy.save, and its words in a .words file beside that."
            )
        if members and all(name.endswith(".npy") for name in members):
            raise InputError(
                f"{self} is a NumPy .npz file. Save its matrix alone with numpy.save, and its "
                "words in a .words file beside that."
            )
        if self.member in members:
            return self.member
        if self.member:
            found = [name for name in members if name.endswith(f"/{self.member}")]
        else:  # A licence or a README is never the data, so it needs no --member to rule it out.
            found = [name for name in members if not _is_notice(name)]
        if len(found) == 1:
            return found[0]
        if not members:
            raise InputError(f"{self.location} is an empty archive.")
        listing = ", ".join(members[:20]) + (", ..." if len(members) > 20 else "")
        raise InputError(f"{self.location} holds {listing}. Pick one with --member.")

    def _open_member(
        self, archive: zipfile.ZipFile | tarfile.TarFile, raw: IO[bytes], name: str
    ) -> IO[bytes]:
        if isinstance(archive, tarfile.TarFile):
            return archive.extractfile(name)  # type: ignore[return-value]
        try:
            return unzip.open_member(archive, raw, name)
        except (RuntimeError, NotImplementedError) as error:
            raise InputError(f"{self} cannot be unzipped ({error}). Unpack it first.") from None

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not _is_damage(error):
                raise
            raise InputError(
                f"{self} is a cut or corrupt compressed file ({error}). Download it again."
            ) from None


def _is_damage(error: Exception) -> bool:
    known = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
    # xopen picks among decompressors whose errors share no base class.
    by_name = type(error).__name__ in ("BadGzipFile", "IsalError", "ZstdError")
    by_origin = type(error).__module__.startswith(("isal", "zlib_ng"))
    return isinstance(error, known) or by_name or by_origin or str(error) == "Invalid data stream"


def _open_archive(raw: IO[bytes], name: str) -> Any:
    head = raw.read(4)
    raw.seek(0)
    if head in (b"PK\x03\x04", b"PK\x05\x06"):
        return zipfile.ZipFile(raw)
    if name.lower().endswith(_TAR_SUFFIXES):
        return tarfile.open(fileobj=raw)
    return None


def _members(archive: zipfile.ZipFile | tarfile.TarFile) -> list[str]:
    if isinstance(archive, zipfile.ZipFile):
        names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    else:
        names = [entry.name for entry in archive if entry.isfile()]
    clutter = ("/__MACOSX/", "/._", "/.DS_Store")
    return [name for name in names if not any(mark in f"/{name}" for mark in clutter)]


def _is_notice(name: str) -> bool:
    return name.rpartition("/")[2].lower().startswith(("readme", "licen"))


class LongLineError(Exception):
    """A line runs past the limit. The caller, which counts lines, reports its number."""


def line_blocks(file: IO[bytes], block_bytes: int, max_line: int) -> Iterator[bytes]:
    """The file in blocks of whole lines."""
    while block := file.read(block_bytes):
        block += file.readline(max_line + 1)
        last = block.rfind(b"\n") + 1
        if len(block) - last > max_line:
            if last:
                yield block[:last]
            raise LongLineError
        yield block
