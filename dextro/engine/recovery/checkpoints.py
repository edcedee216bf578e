"""A job's scratch folder, and the checkpoints in it from which a rerun goes on."""

import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dextro import vocabulary
from dextro.engine.execute.base import Executor
from dextro.engine.fit.core import TiledCore, Tiling
from dextro.engine.fit.loop import State
from dextro.engine.fit.tiles import FileTiles
from dextro.files.checked import is_intact, pack_arrays, unpack_arrays
from dextro.files.location import Location
from dextro.kernels.maps import maps_from_arrays, maps_to_arrays
from dextro.kernels.moments import Moments
from dextro.store.contents import Contents
from dextro.store.tables import Segment, SegmentTable, Selection


@dataclass(frozen=True)
class Checkpoints:
    """Scratch files are not flushed. They carry checksums, and damage only costs the time."""

    folder: Location
    executor: Executor

    @classmethod
    def claim(cls, parent: Location, job: str, executor: Executor) -> "Checkpoints":
        """Keep what this same job left, and clear out what any other did."""
        for name in set(parent.children()) - {job, "download", "check"}:
            (parent / name).remove()
        return cls(parent / job, executor)

    @property
    def imported(self) -> Location:
        return self.folder / "import"

    @property
    def staging(self) -> Location:
        return self.folder / "staging"

    def save_import(self, contents: Contents) -> None:
        table, skipped = contents.table, np.empty(0, np.int64)
        if isinstance(table, Selection):
            skipped, table = table.skipped, table.table
        assert isinstance(table, SegmentTable)
        words = np.frombuffer(vocabulary.to_parquet(contents.words), np.uint8)
        record = {"rows": _describe(table), "escaped": contents.escaped}
        self._save("import.npz", record, {"words": words, "skipped": skipped})

    def load_import(self) -> Contents | None:
        record, arrays = self._load("import.npz")
        table = record and self._table(self.imported, record["rows"])
        if not table:
            return None
        words, skipped = vocabulary.from_parquet(arrays["words"].tobytes()), arrays["skipped"]
        rows = Selection(table, len(words), skipped) if len(skipped) else table
        return Contents(words, rows, repeats=len(skipped), escaped=record["escaped"])

    def save_state(self, state: State) -> None:
        tiling, dims = state.core.tiling, state.core.shape[1]
        name = f"{state.done}-{len(state.maps)}-{state.outer is not None:d}"
        tiles = FileTiles(self.folder / "core" / name, tiling.bounds, dims, dims, by_slab=False)
        tiling.copy(state.core.tiles, tiles)
        record: dict[str, Any] = {"done": state.done, "core": name, "dims": dims}
        if state.weights:
            record["weights"] = _describe(state.weights)
            record["pass"] = self._folder_of(state.weights)
        outer = state.outer.to_arrays() if state.outer else {}
        stretch = {} if state.stretch is None else {"stretch": state.stretch}
        self._save("state.npz", record, maps_to_arrays(state.maps) | outer | stretch)
        for kind, keep in (("core", name), ("weights", record.get("pass"))):
            for old in set((self.folder / kind).children()) - {keep}:
                (self.folder / kind / old).remove()

    def load_state(self, tiling: Tiling) -> State | None:
        record, arrays = self._load("state.npz")
        if not record:
            return None
        dims, weights = record["dims"], None
        saved = FileTiles(self.folder / "core" / record["core"], tiling.bounds, dims, dims, False)
        if "weights" in record:
            weights = self._table(self.folder / "weights" / record["pass"], record["weights"])
        if not self._intact(saved.files()) or ("weights" in record and not weights):
            return None
        tiles = tiling.allocate(dims)
        tiling.copy(saved, tiles)
        state = State(TiledCore(tiles, tiling), record["done"], maps_from_arrays(arrays))
        outer = Moments.from_arrays(arrays) if "gram" in arrays else None
        return replace(state, outer=outer, weights=weights, stretch=arrays.get("stretch"))

    def _folder_of(self, weights: SegmentTable) -> str:
        first, parent = weights.segments[0].location, self.folder / "weights"
        return next(name for name in parent.children() if parent / name / first.name == first)

    def _save(self, name: str, record: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        (self.folder / name).replace(pack_arrays(arrays | {"record": np.array(json.dumps(record))}))

    def _load(self, name: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        try:
            arrays = unpack_arrays((self.folder / name).read())
        except (FileNotFoundError, zipfile.BadZipFile, ValueError, EOFError):
            return {}, {}
        return json.loads(str(arrays["record"])), arrays

    def _table(self, folder: Location, record: dict[str, Any]) -> SegmentTable | None:
        segments = [Segment(folder / name, 0, height) for name, height in record["files"]]
        intact = self._intact([segment.location for segment in segments])
        return SegmentTable(segments, record["dims"]) if intact else None

    def _intact(self, files: Sequence[Location]) -> bool:
        return all(self.executor.map("", is_intact, [(file,) for file in files]))


def _describe(table: SegmentTable) -> dict[str, Any]:
    return {"dims": table.dims, "files": [[s.location.name, s.height] for s in table.segments]}
