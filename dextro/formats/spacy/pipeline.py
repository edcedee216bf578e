"""What a pipeline's files say. They are read as data: nothing is unpickled, imported or run."""

import configparser
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgpack
import numpy as np
import polars as pl
from numpy.lib.format import open_memmap

from dextro.errors import InputError
from dextro.files.location import Location
from dextro.files.paths import locate
from dextro.formats.base import check_dims
from dextro.formats.spacy.ids import SYMBOLS, ids_of
from dextro.vocabulary import as_words

META, CONFIG = "meta.json", "config.cfg"
VECTORS, KEYS, STRINGS = "vocab/vectors", "vocab/key2row", "vocab/strings.json"
_SETTINGS = "vocab/vectors.cfg"
# A value that refers to another, as `${vars.static}` does, counts as true.
_READS_VECTORS = re.compile(
    r"""(static|pretrained)_vectors"?\s*[=:]\s*(?!\s|false|null)|StaticVectors|TextCatLowData""",
    re.IGNORECASE,
)


class Keys(NamedTuple):
    """Each key's word, id and row, in the file's order, which may put common words first."""

    words: pl.Series
    ids: np.ndarray
    rows: np.ndarray


@dataclass(frozen=True)
class Pipeline:
    folder: Location

    @classmethod
    def at(cls, folder: Location) -> "Pipeline | None":
        """The pipeline that a local folder is, or that it holds as a package does."""
        if not folder.is_local or not folder.is_folder():
            return None
        places = [folder]
        with suppress(OSError, ValueError, KeyError, TypeError):
            meta = json.loads((folder / META).read())
            package = f"{meta['lang']}_{meta['name']}"
            inner = f"{package}-{meta['version']}"
            if Path(inner).name == inner:
                places += [folder / inner, folder / package / inner]
        return next((cls(place) for place in places if _looks_like_one(place)), None)

    def files(self) -> list[str]:
        """Without hidden ones, such as a clone's `.git`, or the card of an earlier job."""
        found = []
        for parent, folders, names in os.walk(self.folder.path, followlinks=True):
            folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
            inside = Path(parent).relative_to(self.folder.path)
            found += [(inside / name).as_posix() for name in names if not name.startswith(".")]
        for name in found:
            if not (self.folder / name).is_file():
                raise InputError(f"{self.folder / name} is a broken link or a device. Remove it.")
        return sorted(set(found) - {"dextro.json"})

    def meta(self) -> dict[str, Any]:
        with self._reading(META) as path:
            return dict(json.loads(path.read_bytes()))

    def strings(self) -> list[str]:
        with self._reading(STRINGS) as path:
            return list(json.loads(path.read_bytes()))

    def trained_components(self) -> list[str]:
        """The components that were trained with the vectors as their input."""
        config = configparser.RawConfigParser()
        with self._reading(CONFIG) as path:
            config.read_string(path.read_text("utf-8-sig"))
        found = (
            section.split(".")[1]
            for section in config.sections()
            if section.startswith("components.")
            and any(_READS_VECTORS.search(f"{key}={value}") for key, value in config.items(section))
        )
        return list(dict.fromkeys(found))

    def matrix(self) -> "np.memmap[Any, Any]":
        with self._reading(VECTORS) as path:
            rows = open_memmap(path, mode="r")
            if rows.ndim != 2 or rows.dtype.kind not in "fiu":
                raise ValueError(f"it holds {rows.dtype} of shape {rows.shape}")
        return rows

    def take(self, rows: np.ndarray) -> np.ndarray:
        matrix = self.matrix()
        if not matrix.flags.c_contiguous:
            return matrix[rows]
        with self._reading(VECTORS) as path, path.open("rb", buffering=0) as file:
            return read_rows(file, matrix.offset, rows, matrix.shape[1], matrix.dtype)

    def sizes(self) -> tuple[int, int]:
        """The numbers of keys and of dimensions. Raises unless words have rows of their own."""
        if (self.folder / _SETTINGS).exists():
            with self._reading(_SETTINGS) as path:
                mode = dict(json.loads(path.read_bytes())).get("mode")
            if mode == "floret":
                raise InputError(
                    f"{self.folder} has floret vectors. Their rows belong to hashed pieces of "
                    "words, so no word has a row to read or teach. Use a pipeline with default "
                    "vectors."
                )
        count = 0
        if (self.folder / VECTORS).exists() or (self.folder / KEYS).exists():
            with self._reading(KEYS) as path, path.open("rb") as file:
                count = msgpack.Unpacker(file).read_map_header()
                size = path.stat().st_size
                if 2 * count > size or (not count and size > 1):
                    raise ValueError("its size does not match its count of keys")
        if not count:
            raise InputError(
                f"{self.folder} is a spaCy pipeline with no word vectors, as those named sm and "
                "trf are. Use one named md or lg."
            )
        dims = self.matrix().shape[1]
        check_dims(dims, self.folder)
        return count, dims

    def key_table(self) -> np.ndarray:
        """Pairs of an id and a row, in the file's order."""
        height = len(self.matrix())
        with self._reading(KEYS) as path, path.open("rb") as file:
            values = msgpack.Unpacker(file)
            pairs = np.fromiter(values, np.uint64, 2 * values.read_map_header()).reshape(-1, 2)
            if (last := pairs[:, 1].max()) >= height:
                raise ValueError(f"it refers to row {last:,}, but {VECTORS} has {height:,} rows")
        return pairs

    def keys(self) -> Keys:
        ids, rows = self.key_table().T
        return Keys(self._words_for(ids), ids, rows.astype(np.int64))

    def _words_for(self, ids: np.ndarray) -> pl.Series:
        """A key whose string was not saved is named by its id, so that maps reach its row too."""
        with self._reading(STRINGS):
            strings = pl.Series(self.strings() + SYMBOLS, dtype=pl.String).drop_nulls()
        known, first = np.unique(ids_of(strings), return_index=True)
        places = np.searchsorted(known, ids).clip(max=len(known) - 1)
        nameless = np.flatnonzero(known[places] != ids)
        if 2 * len(nameless) > len(ids):
            raise InputError(
                f"{self.folder / STRINGS} lacks the words of {len(nameless):,} of the {len(ids):,} "
                "keys. Add them with nlp.vocab.strings.add(word), and save the pipeline again."
            )
        words = strings.gather(first[places])
        if len(nameless):
            words = words.scatter(nameless, [f"#{key}" for key in ids[nameless]])
        return as_words(words, self.folder)

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        file = self.folder / name
        try:
            yield file.path
        except InputError:
            raise
        except (
            *(OSError, EOFError, ValueError, TypeError, OverflowError),
            *(configparser.Error, msgpack.UnpackException),
        ) as error:
            reason = str(error).partition("\n")[0] or "it is cut short"
            problem = f"cannot be read: {reason}" if file.exists() else "is missing"
            raise InputError(
                f"{file} {problem.rstrip('.')}. Install the pipeline again, or save it again "
                "with spaCy 3."
            ) from None


def read_rows(
    file: BinaryIO, offset: int, rows: np.ndarray, dims: int, dtype: np.dtype
) -> np.ndarray:
    """One at a time. Through a memory map, scattered rows would bring in most of the file."""
    size, parts = dims * dtype.itemsize, bytearray()
    for row in rows.tolist():
        file.seek(offset + row * size)
        parts += file.read(size)
    return np.frombuffer(parts, dtype).reshape(len(rows), dims)


def installed_pipeline(name: object) -> Location | None:
    """The folder of the package that `spacy.load` would import. A path of that name comes first."""
    if not isinstance(name, str) or not name.isidentifier() or os.path.lexists(name):
        return None
    with suppress(ValueError):  # A loaded module may have no spec, as `__main__` does not.
        spec = find_spec(name)
        for place in (spec and spec.submodule_search_locations) or ():
            if Pipeline.at(folder := locate(place)):
                return folder
    return None


def _looks_like_one(folder: Location) -> bool:
    """Two of the three will do, so that a pipeline that lacks one gets an error that names it."""
    return sum((folder / name).exists() for name in (META, CONFIG, "vocab")) >= 2
