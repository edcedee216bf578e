"""Any output, together with a file of its fit's maps."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from dextro.engine import digests
from dextro.engine.execute.base import Executor
from dextro.engine.write.output import Output, Publish
from dextro.errors import InputError
from dextro.files.location import Location
from dextro.files.paths import refuse_to_replace
from dextro.store.contents import Contents, Fitted


@dataclass(frozen=True)
class OutputWithAdapter(Output):
    """Two paths cannot change at once, so publishing the rows decides for both.

    The adapter is written aside, and the rows are published with its checksum in their
    provenance. Then it is renamed into place: by `tidy`, if a kill came between the two.
    """

    rows: Output
    adapter: Location
    encode: Callable[[Fitted], bytes]

    @property
    def _pending(self) -> Location:
        owner = digests.of_value(self.target.canonical())[:8]
        return self.adapter.sibling(f".{self.adapter.name}.dextro-{owner}")

    def locations(self) -> list[Location]:
        return [*self.rows.locations(), self.adapter]

    def exists(self) -> bool:
        refuse_to_replace(self.adapter, overwrite=True)
        return self.rows.exists() or self.adapter.exists()

    def provenance(self) -> dict[str, Any]:
        """Empty if the adapter's path holds a file that was not written with these rows."""
        record = self._record()
        return {} if _mark(self.adapter) not in (None, record.get("adapter")) else record

    def in_the_way(self) -> Location:
        return self.target if self.rows.exists() and not self._record() else self.adapter

    def lacks_extras(self) -> bool:
        record = self._record()
        return "adapter" not in record or record["adapter"] != _mark(self.adapter)

    def tidy(self) -> None:
        self.rows.tidy()
        if not self._pending.exists():
            return
        with suppress(FileNotFoundError):  # A file's card is published before the file.
            is_named = self._record().get("adapter") == _mark(self._pending)
            if is_named and self.rows.checksum() == self.rows.recorded_checksum():
                self._pending.move(self.adapter)
        self._pending.remove()

    def check(self, contents: Contents) -> None:
        self.rows.check(contents)
        try:
            self._pending.write([b""])
        except OSError as error:
            raise InputError(f"Cannot write {self.adapter}: {error.strerror or error}.") from None
        self._pending.remove()

    def judged_aside(self, staging: Location) -> Location | None:
        return self.rows.judged_aside(staging)

    def write(self, contents: Contents, staging: Location, executor: Executor) -> Publish:
        publish_rows, fitted = self.rows.write(contents, staging, executor), contents.fitted

        def publish(provenance: dict[str, Any]) -> None:
            if fitted and fitted.maps:
                self._pending.write([self.encode(fitted)])
                self._pending.sync()
                publish_rows(provenance | {"adapter": _mark(self._pending)})
                self._pending.move(self.adapter)
            else:
                publish_rows(provenance | {"adapter": None})
                self.adapter.remove()  # An earlier fit's maps would be wrong for these rows.

        return publish

    def warnings(self, result: Contents) -> list[str]:
        if result.fitted and result.fitted.maps:
            return self.rows.warnings(result)
        no_maps = (
            f"There is no adapter at {self.adapter}, because this fit has no maps: it moved only "
            "the lexicon's own words or tokens. Its rows were written. For maps, fit with "
            "--preset balanced."
        )
        return [*self.rows.warnings(result), no_maps]

    def _record(self) -> dict[str, Any]:
        return self.rows.provenance() if self.rows.exists() else {}

    # The rest concerns only the rows.

    @property
    def holds_tables(self) -> bool:
        return self.rows.holds_tables

    def is_whole(self, executor: Executor) -> bool:
        return self.rows.is_whole(executor)

    def recorded_checksum(self) -> str:
        return self.rows.recorded_checksum()

    def checksum(self) -> str:
        return self.rows.checksum()

    def words_to_write(self, words: pl.Series) -> pl.Series:
        return self.rows.words_to_write(words)

    def bytes_per_value(self) -> float:
        return self.rows.bytes_per_value()

    def printed_per_value(self) -> float:
        return self.rows.printed_per_value()

    def takes_moments(self, dims: int) -> bool:
        return self.rows.takes_moments(dims)


def _mark(file: Location) -> str | None:
    return str(digests.of_output(file)) if file.exists() else None
