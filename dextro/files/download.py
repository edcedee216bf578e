"""Fetch a file over HTTP, going on where a transfer was cut. It appears whole or not at all."""

import hashlib
import uuid
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from dextro.errors import InputError, TransferError, redact
from dextro.files import retry
from dextro.files.location import Location
from dextro.progress import Progress, silent

if TYPE_CHECKING:
    import requests

_TIMEOUT_SECONDS = (10, 60)
_BLOCK_BYTES = 1 << 18  # A cut loses the block that was on its way.


def download(url: str, target: Location, progress: Progress = silent) -> None:
    partial = target.sibling(f".{target.name}.{uuid.uuid4().hex}.partial")
    try:
        _Transfer(url, partial, progress, checked=False).run()
        partial.move(target)
    finally:
        partial.remove()


def download_checked(
    url: str, target: Location, checksums: Collection[str], progress: Progress = silent
) -> None:
    """Save the URL on a local disk, if it has one of the checksums, such as `sha256:9f..`.

    What a failed run fetched stays for the next, so only one job may call this for a target.
    """
    address = hashlib.sha256(redact(url).encode()).hexdigest()[:16]
    partial = target.sibling(f".{target.name}.{address}.partial")
    # What an earlier run left may itself be wrong, so then there is a second go, from nothing.
    for _ in range(2 if partial.exists() else 1):
        _Transfer(url, partial, progress, checked=True).run()
        if any(_has_checksum(partial, checksum) for checksum in checksums):
            partial.sync()
            partial.move(target)
            for unfinished in target.path.parent.glob(f".{target.name}.*.partial"):
                unfinished.unlink()
            return
        partial.remove()
    algorithm = next(iter(checksums)).partition(":")[0]
    raise TransferError(f"{url} sent other bytes than expected: its {algorithm} differs.")


def _has_checksum(file: Location, checksum: str) -> bool:
    algorithm, _, expected = checksum.partition(":")
    with file.path.open("rb") as opened:
        return hashlib.file_digest(opened, algorithm).hexdigest() == expected


class _Transfer:
    """One download. After a cut it resumes only if the parts are sure to be of one file.

    They are if the file will be `checked`, or if the server gave a `version` to hold it to.
    """

    def __init__(self, url: str, partial: Location, progress: Progress, checked: bool) -> None:
        self.url, self.partial, self.progress, self.checked = url, partial, progress, checked
        self.file = partial.open("ab" if checked else "wb")
        self.furthest = self.file.tell()
        self.version: str | None = None

    def run(self) -> None:
        import requests

        try:
            while not retry.patiently(self.url, self._advance):
                pass
        except requests.RequestException as error:
            # The error's own text repeats the query string, which may be a signature.
            fault = f"could not be fetched ({type(error).__name__})"
            if (answer := error.response) is not None:
                fault = f"answered {answer.status_code} {answer.reason}"
            kind = TransferError if retry.is_temporary(error) else InputError
            raise kind(f"{self.url} {fault}.") from None
        finally:
            self._abandon()
            if self.checked and not self.partial.size():
                self.partial.remove()

    def _advance(self) -> bool:
        """Request the rest, and say if the file is whole. A cut that made progress uses no try."""
        import requests

        try:
            self._request()
            self.file.close()
        except requests.RequestException as error:
            if not retry.is_temporary(error) or self.file.tell() <= self.furthest:
                raise
            self.furthest = self.file.tell()
            return False
        except Exception:
            self.version = None  # The target's storage failed, so what it holds is unknown.
            raise
        return True

    def _request(self) -> None:
        import requests

        # Without this, a server may gzip the body, and the bytes would not be the file's own.
        headers = {"Accept-Encoding": "identity"}
        start = self.file.tell() if self.checked or self.version else 0
        if start:
            headers["Range"] = f"bytes={start}-"
            headers |= {"If-Range": self.version} if self.version else {}
        with requests.get(self.url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as got:
            retry.note_answer(self.url)
            if start and got.status_code == 416:  # There is nothing after what is here.
                return
            got.raise_for_status()
            if got.status_code != 206:
                self._abandon()
                self.file, self.version, start = self.partial.open("wb"), _version_of(got), 0
            elif not got.headers.get("Content-Range", "").startswith(f"bytes {start}-"):
                raise TransferError(f"{self.url} sent another part than was asked for.")
            length = got.headers.get("Content-Length")
            total = start + int(length) if length else 0
            label = f"Downloading {redact(self.url).rpartition('/')[2]}"
            for data in got.iter_content(_BLOCK_BYTES):
                self.file.write(data)
                self.progress(label, self.file.tell(), total)
            if self.file.tell() < total:  # urllib3 before 2.0 does not notice.
                raise requests.ConnectionError

    def _abandon(self) -> None:
        with suppress(Exception):  # Closing writes, and the storage may be what failed.
            self.file.close()


def _version_of(response: "requests.Response") -> str | None:
    """What `If-Range` takes. A body that was compressed on the way has other offsets."""
    headers = response.headers
    if headers.get("Content-Encoding", "identity") != "identity":
        return None
    tag = headers.get("ETag")
    return tag if tag and not tag.startswith("W/") else headers.get("Last-Modified")
