"""Write a store so that it appears whole or not at all, and the old one stays until then.

No storage can swap two folders atomically everywhere, but all can replace one small file.
zarr names chunks either `c/0/0` or `c.0.0`, as the array's metadata says. So a new result's
chunks go beside the old one's, under the other naming, and the metadata switches between them.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dextro.errors import DamagedStoreError
from dextro.files.checked import checksum, pack_arrays, write_checked
from dextro.files.location import Location
from dextro.kernels.rows import chunk_height, ranges
from dextro.store import layout
from dextro.store.columns import Columns
from dextro.store.contents import Contents
from dextro.store.layout import Manifest
from dextro.store.tables import Table

CLAIM = ".dextro-unfinished"
"""Marks the chunks of an unpublished first result behind a URL as dextro's own."""
_SIDE_FILE = re.compile(
    r"(vocabulary|columns)-[0-9a-f]{32}\.parquet|arrays-[0-9a-f]{32}\.npz"
    r"|repeats-[0-9a-f]{32}\.f32|\..*\.partial"
)


@dataclass(frozen=True)
class StoreWriter:
    root: Location
    """Where the files are written: the target, or a folder that is renamed to it at the end."""
    target: Location
    separator: layout.Separator

    @classmethod
    def begin(cls, target: Location, staging: Location) -> "StoreWriter":
        if layout.is_store(target):
            old = settle(target)
            return cls(target, target, "." if old and old.separator == "/" else "/")
        if target.is_local:
            return cls(staging, target, "/")
        (target / CLAIM).write([])
        return cls(target, target, "/")

    def write_chunk(self, start: int, rows: np.ndarray) -> int:
        """Write a chunk and return its checksum. It survives a power cut after `sync_chunk`."""
        height = chunk_height(rows.shape[1])
        if len(rows) < height:  # zarr stores the last chunk at full size.
            rows = np.pad(rows, ((0, height - len(rows)), (0, 0)), constant_values=np.nan)
        chunk = self._chunk(start, rows.shape[1])
        crc = write_checked(chunk, rows.astype("<f4", copy=False))
        chunk.write_behind()
        return crc

    def sync_chunk(self, start: int, dims: int) -> None:
        chunk = self._chunk(start, dims)
        chunk.sync()
        # The next chunk reuses these pages. Claiming gigabytes of new ones takes twice as long.
        chunk.write_behind()

    def _chunk(self, start: int, dims: int) -> Location:
        return self.root / layout.chunk_key(start // chunk_height(dims), self.separator)

    def write_table(self, columns: Columns) -> dict[str, Any]:
        """Write the rest of a table, and return the manifest's entry for it."""
        others = replace(self.root / ".columns.partial", expected_bytes=columns.file_bytes)
        count, dims = columns.repeats.shape
        rows = replace(self.root / ".repeats.partial", expected_bytes=4 * count * dims)
        repeats = rows.patiently(lambda: _write_rows(rows, columns.repeats)) if count else []
        table = {"rows": columns.count, "columns": columns.write(others), "repeats": repeats}
        staged = [others, rows] if count else [others]
        for file, name in zip(staged, layout.table_names(table), strict=False):
            file.sync()
            file.move(self.root / name)
        return table

    def publish(
        self,
        contents: Contents,
        words: bytes,
        checksums: list[int],
        table: dict[str, Any],
        provenance: dict[str, Any],
    ) -> None:
        """`words` is the vocabulary's file."""
        extras = [part.to_arrays() for part in (contents.moments, contents.fitted) if part]
        if contents.tokenizer_json is not None:
            extras.append({"tokenizer": np.frombuffer(contents.tokenizer_json.encode(), np.uint8)})
        if contents.columns:
            extras.append({"repeated_rows": contents.columns.repeated})
        if contents.numbered:
            extras.append({"numbered": np.array(True)})
        arrays = pack_arrays({name: array for part in extras for name, array in part.items()})
        shape, height = contents.table.shape, chunk_height(contents.table.shape[1])
        digests = layout.digest(words), layout.digest(arrays)
        new = Manifest(shape, height, self.separator, checksums, *digests, provenance, table)
        (self.root / layout.vocabulary_in_transit(new.vocabulary)).replace(words)
        (self.root / layout.arrays_name(new.arrays)).replace(arrays)
        old = _manifest(self.root)
        if old and old.vocabulary != new.vocabulary and (self.root / layout.VOCABULARY).exists():
            # Move the old words aside, so that no other program pairs them with the new rows.
            aside = self.root / layout.vocabulary_in_transit(old.vocabulary)
            (self.root / layout.VOCABULARY).move(aside)
        (self.root / "vectors").sync()
        (self.root / layout.MANIFEST).replace(new.documents(self.root)[layout.MANIFEST])
        settle(self.root)
        if self.root != self.target:
            self.target.remove()  # If the target exists, it is an empty folder.
            self.root.move(self.target)


def _write_rows(file: Location, table: Table) -> list[int]:
    """Returns a checksum for each chunk."""
    checksums = []
    with file.open("wb") as opened:
        for span in ranges(table.shape[0], chunk_height(table.shape[1])):
            data = table.read(*span).astype("<f4", copy=False).reshape(-1).view(np.uint8)
            opened.write(data.data)
            checksums.append(checksum(data))
    return checksums


def settle(root: Location) -> Manifest | None:
    """Finish an interrupted publication, or undo it. Only the lock's holder may call this."""
    manifest = _manifest(root)
    if manifest is None:
        return None
    in_transit = root / layout.vocabulary_in_transit(manifest.vocabulary)
    if in_transit.exists():
        in_transit.move(root / layout.VOCABULARY)
    if not manifest.matches_group(root):
        (root / layout.GROUP).replace(manifest.documents(root)[layout.GROUP])
    for name in root.children():
        if name == CLAIM or (_SIDE_FILE.fullmatch(name) and name not in manifest.side_files):
            (root / name).remove()
    other_naming = r"c\.\d+\.0" if manifest.separator == "/" else "c"
    for name in (root / "vectors").children():
        if re.fullmatch(other_naming, name) or _SIDE_FILE.fullmatch(name):
            (root / "vectors" / name).remove()
    return manifest


def _manifest(root: Location) -> Manifest | None:
    try:
        return Manifest.read(root) if layout.is_store(root) else None
    except DamagedStoreError:
        return None
