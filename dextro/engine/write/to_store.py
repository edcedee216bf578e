"""A store as a job's output."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from dextro import vocabulary
from dextro.engine import passes
from dextro.engine.execute.aside import aside
from dextro.engine.execute.base import Executor
from dextro.engine.write.output import Output, Publish
from dextro.errors import DamagedStoreError, InputError
from dextro.files.location import Location
from dextro.store import layout, writing
from dextro.store.contents import Contents
from dextro.store.reading import Store

_MAX_DIMS_FOR_MOMENTS = 1024  # Beyond this they would cost a conversion more than all else.
_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


@dataclass(frozen=True)
class StoreOutput(Output):
    keep_moments: bool

    def takes_moments(self, dims: int) -> bool:
        return self.keep_moments and dims <= _MAX_DIMS_FOR_MOMENTS

    def exists(self) -> bool:
        if layout.is_store(self.target):
            return True
        inside = self.target.children()
        if writing.CLAIM not in inside and (inside or self.target.is_file()):
            raise InputError(
                f"{self.target} exists and is not a dextro store, so it will not be replaced, "
                "even with --overwrite. Remove it, or write to another path."
            )
        return False

    def provenance(self) -> dict[str, Any]:
        try:
            return Store.open(self.target).manifest.provenance
        except DamagedStoreError:
            return {}

    def is_whole(self, executor: Executor) -> bool:
        return not passes.faults(Store.open(self.target), executor)

    def recorded_checksum(self) -> str:
        return Store.open(self.target).manifest.fingerprint

    def write(self, contents: Contents, staging: Location, executor: Executor) -> Publish:
        label, table = f"Writing {self.target.name}", contents.table
        measure = self.takes_moments(table.shape[1]) and contents.moments is None
        if not self.target.is_local:  # A local disk writes in the background, so no task waits.
            executor = executor.overlapping()
        with (
            self._naming_a_read_only_store(),
            aside(lambda _: vocabulary.to_parquet(contents.words)) as encoded_words,
        ):
            writer = writing.StoreWriter.begin(self.target, staging / "store")
            tally = passes.scan(label, table, executor, writer, measure)
            columns = contents.columns
            rest = executor.map("", writer.write_table, [(columns,)])[0] if columns else {}
            words = encoded_words()
        written = replace(contents, moments=contents.moments or tally.moments)

        def publish(provenance: dict[str, Any]) -> None:
            with self._naming_a_read_only_store():
                writer.publish(written, words, list(tally.checksums), rest, provenance)

        return publish

    def tidy(self) -> None:
        if layout.is_store(self.target):
            # A read-only store can still be current. If it is not, writing it says why it fails.
            with suppress(_ReadOnlyError), self._naming_a_read_only_store():
                writing.settle(self.target)
        elif (self.target / writing.CLAIM).exists():
            self.target.remove()

    @contextmanager
    def _naming_a_read_only_store(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # The input is read meanwhile, and the same errors can come from there.
            elsewhere = os.path.isabs(name := str(error.filename)) and not (
                self.target.overlaps(Location(name))
            )
            if error.errno not in _READ_ONLY or elsewhere:
                raise
            raise _ReadOnlyError(
                f"{self.target} cannot be changed: {error.strerror}. "
                "Make it writable, or write to another path."
            ) from None


class _ReadOnlyError(InputError):
    pass
