"""A pipeline written back: a copy of its files, with new rows under the same keys."""

import json
import shutil
from functools import cached_property

import msgpack
import numpy as np
import polars as pl

from dextro.errors import DextroError, InputError, quoted
from dextro.files.location import Location
from dextro.formats.folders import FolderWriter, WriteRows
from dextro.formats.spacy.ids import ids_of
from dextro.formats.spacy.pipeline import KEYS, META, STRINGS, VECTORS, Keys, Pipeline
from dextro.formats.spacy.sharing import SharedRows, deciding_words
from dextro.store.contents import Contents, Fitted


class PipelineWriter(FolderWriter):
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._stamps = _stamps(pipeline)

    @classmethod
    def of(cls, source: Location | None) -> "PipelineWriter":
        if source and (pipeline := Pipeline.at(source)):
            return cls(pipeline)
        raise InputError(
            "A spaCy pipeline can only be written from the folder of one. For a new pipeline, "
            "write vectors.vec, and run: python -m spacy init vectors LANGUAGE vectors.vec FOLDER"
        )

    @cached_property
    def _keys(self) -> Keys:
        return self._pipeline.keys()

    def check(self, contents: Contents) -> None:
        self._pipeline.meta()
        own = self._keys.words
        if not contents.words[: len(own)].equals(own):
            raise InputError(
                f"A spaCy pipeline keeps all its {len(own):,} keys as they are. Leave out --limit "
                "and --replace-spaces, or write another format."
            )
        added = contents.words[len(own) :]
        if len(taken := added.filter(np.isin(ids_of(added), self._keys.ids))):
            raise InputError(
                f"{quoted(taken[0])} cannot be added: the pipeline has its key, but {STRINGS} "
                "lacks it. Add it with nlp.vocab.strings.add(word), and save the pipeline again."
            )

    def write(self, folder: Location, contents: Contents, write_rows: WriteRows) -> None:
        if contents.fitted:
            self._refuse_to_break_components(contents.fitted, contents.table.shape[1])
        for name in self._stamps:
            if name != VECTORS or not contents.fitted:
                (folder / name).path.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile((self._pipeline.folder / name).path, (folder / name).path)
        if contents.fitted:
            self._write_fitted(folder, contents, contents.fitted, write_rows)
        if _stamps(self._pipeline) != self._stamps:
            raise DextroError(
                f"{self._pipeline.folder} changed during the job, so nothing was written. "
                "Run the job again."
            )

    def _refuse_to_break_components(self, fitted: Fitted, dims: int) -> None:
        trained = self._pipeline.trained_components()
        if not trained or fitted.keeps_lengths:
            return
        if dims != fitted.input_dims:
            change = f"has {dims} dimensions, not {fitted.input_dims}. Use other steps"
        else:
            change = "has lost their lengths. Leave out --unit"
        raise InputError(
            f"Components of {self._pipeline.folder} ({', '.join(trained)}) were trained on its "
            f"vectors, and the result {change}, or write another format."
        )

    def _write_fitted(
        self, folder: Location, contents: Contents, fitted: Fitted, write_rows: WriteRows
    ) -> None:
        added, old_shape = contents.words[len(self._keys.words) :], self._pipeline.matrix().shape
        new_rows = old_shape[0] + np.arange(len(added))
        rows = np.concatenate([self._keys.rows, new_rows])
        height, dims = old_shape[0] + len(added), contents.table.shape[1]
        shared = SharedRows(self._pipeline, height, rows, deciding_words(rows, fitted.core_rows))
        write_rows(contents, shared, folder / VECTORS)
        if len(added):
            self._add_keys(folder, added, new_rows)
        if (height, dims) != old_shape:
            meta = self._pipeline.meta()
            sizes = {"width": dims, "vectors": height, "keys": len(rows)}
            meta["vectors"] = (meta.get("vectors") or {}) | sizes
            (folder / META).write([json.dumps(meta, indent=2).encode()])

    def _add_keys(self, folder: Location, words: pl.Series, rows: np.ndarray) -> None:
        new = np.column_stack([ids_of(words), rows.astype(np.uint64)])
        pairs, packer = np.concatenate([self._pipeline.key_table(), new]), msgpack.Packer()
        with (folder / KEYS).open("wb") as file:
            file.write(packer.pack_map_header(len(pairs)))
            file.writelines(packer.pack(int(value)) for value in pairs.flat)
        with (folder / STRINGS).path.open("w", encoding="utf-8") as text:
            json.dump(sorted({*self._pipeline.strings(), *words}), text, indent=2)


def _stamps(pipeline: Pipeline) -> dict[str, tuple[int, int]]:
    """Each file's size and time, to notice a change between the job's start and the copy."""
    found = {name: (pipeline.folder / name).path.stat() for name in pipeline.files()}
    return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in found.items()}
