"""Open a store. Every read is checked, so damage is an error and never data."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from dextro import vocabulary
from dextro.errors import DamagedStoreError
from dextro.files.checked import read_checked, unpack_arrays
from dextro.files.location import Location
from dextro.kernels.moments import Moments
from dextro.kernels.rows import ranges
from dextro.store import layout
from dextro.store.columns import Columns
from dextro.store.contents import Contents, Fitted
from dextro.store.layout import Manifest
from dextro.store.tables import Segment, SegmentTable, Table

_CURE = "The store is damaged, or was replaced while open. Open it again, or make it again."


@contextmanager
def _suggesting_a_cure() -> Iterator[None]:
    try:
        yield
    except DamagedStoreError as error:
        raise DamagedStoreError(f"{error}. {_CURE}") from None


class _Repeats(SegmentTable):
    def read(self, start: int, stop: int) -> np.ndarray:
        try:
            return super().read(start, stop)
        except (FileNotFoundError, DamagedStoreError):
            raise DamagedStoreError(f"{self.locations()[0]} is missing, cut or corrupt") from None


@dataclass(frozen=True)
class Store(Table):
    shared: ClassVar[bool] = True

    root: Location
    manifest: Manifest

    @classmethod
    def open(cls, root: Location) -> "Store":
        return cls(root, Manifest.read(root))

    @property
    def shape(self) -> tuple[int, int]:
        return self.manifest.shape

    def locations(self) -> list[Location]:
        return [self.root]

    def read(self, start: int, stop: int) -> np.ndarray:
        height = self.manifest.height
        with _suggesting_a_cure():
            parts = [
                self._chunk(index)[max(start - index * height, 0) : stop - index * height]
                for index in range(start // height, -(-stop // height))
            ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def contents(self) -> Contents:
        with _suggesting_a_cure():
            words = vocabulary.from_parquet(self._vocabulary())
            arrays = unpack_arrays(self._arrays())
        if len(words) != self.shape[0]:
            raise DamagedStoreError(f"{self.root}: its rows and its words differ in number.")
        moments = Moments.from_arrays(arrays) if "gram" in arrays else None
        fitted = Fitted.from_arrays(arrays) if "core_rows" in arrays else None
        tokenizer = arrays["tokenizer"].tobytes().decode() if "tokenizer" in arrays else None
        columns = self._columns(arrays["repeated_rows"]) if self.manifest.table else None
        return Contents(
            *(words, self, moments, fitted, self.manifest.provenance),
            repeats=len(columns.repeated) if columns else 0,
            tokenizer_json=tokenizer,
            columns=columns,
            numbered="numbered" in arrays,
        )

    def _columns(self, repeated: np.ndarray) -> Columns:
        table, dims = self.manifest.table, self.shape[1]
        others, rows = (self.root / name for name in layout.table_names(table))
        chunks = zip(ranges(len(repeated), self.manifest.height), table["repeats"], strict=True)
        segments = [Segment(rows, 4 * dims * a, b - a, crc) for (a, b), crc in chunks]
        repeats = _Repeats(segments, dims)
        return Columns(others, table["columns"], table["rows"], repeated, repeats)

    def _check_table(self) -> None:
        if self.manifest.table:
            columns = self._columns(unpack_arrays(self._arrays())["repeated_rows"])
            columns.check()
            for span in ranges(len(columns.repeated), self.manifest.height):
                columns.repeats.read(*span)

    def chunk_faults(self, start: int, stop: int) -> list[str]:
        """What is wrong with the chunks of a range of rows."""
        height, faults = self.manifest.height, []
        for index in range(start // height, -(-stop // height)):
            try:
                self._chunk(index)
            except DamagedStoreError as error:
                faults.append(str(error))
        return faults

    def file_faults(self) -> list[str]:
        group = layout.read_node(self.root, layout.GROUP)
        faults = [] if group is not None else [f"{self.root / layout.GROUP} is missing or corrupt"]
        for read in (self._vocabulary, self._arrays, self._check_table):
            try:
                read()
            except DamagedStoreError as error:
                faults.append(str(error))
        return list(dict.fromkeys(faults))

    def _chunk(self, index: int) -> np.ndarray:
        height, dims = self.manifest.height, self.shape[1]
        location = self.root / layout.chunk_key(index, self.manifest.separator)
        data = read_checked(location, 4 * height * dims, self.manifest.checksums[index])
        return data.view("<f4").reshape(height, dims)

    def _vocabulary(self) -> bytes:
        wanted = self.manifest.vocabulary
        in_transit = layout.vocabulary_in_transit(wanted)
        # A job that is publishing may rename the file between two tries, so one name comes twice.
        return self._file(wanted, layout.VOCABULARY, in_transit, layout.VOCABULARY)

    def _arrays(self) -> bytes:
        return self._file(self.manifest.arrays, layout.arrays_name(self.manifest.arrays))

    def _file(self, wanted: str, *names: str) -> bytes:
        """The content of the first of these files that has the wanted digest."""
        fault = "is missing"
        for name in names:
            try:
                data = (self.root / name).read()
            except FileNotFoundError:
                continue
            if layout.digest(data) == wanted:
                return data
            fault = "is cut or corrupt"
        raise DamagedStoreError(f"{self.root / names[0]} {fault}")
