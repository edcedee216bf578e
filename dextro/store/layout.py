"""The store's names and its manifest. docs/store.md describes the format."""

import json
from dataclasses import dataclass
from typing import Any

import xxhash

from dextro.errors import DamagedStoreError, InputError
from dextro.files.location import Location

FORMAT = 1
GROUP = "zarr.json"
MANIFEST = "vectors/zarr.json"
VOCABULARY = "vocabulary.parquet"


def digest(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def chunk_key(index: int, separator: str) -> str:
    return f"vectors/c{separator}{index}{separator}0"


def vocabulary_in_transit(vocabulary_digest: str) -> str:
    return f"vocabulary-{vocabulary_digest}.parquet"


def arrays_name(arrays_digest: str) -> str:
    return f"arrays-{arrays_digest}.npz"


@dataclass(frozen=True)
class Manifest:
    """Kept in the array's own metadata, so that one atomic write publishes a whole result."""

    shape: tuple[int, int]
    height: int
    separator: str
    checksums: list[int]
    vocabulary: str
    arrays: str
    provenance: dict[str, Any]

    @property
    def fingerprint(self) -> str:
        return digest(json.dumps([self.shape, self.checksums, self.vocabulary]).encode())

    def documents(self) -> dict[str, bytes]:
        """The group's and the array's `zarr.json`. Importing zarr for them would add a fifth
        to a small job's time, and the format must not follow its defaults."""
        shared: dict[str, Any] = {"format": FORMAT, "provenance": self.provenance}
        own = {"checksums": self.checksums, "vocabulary": self.vocabulary, "arrays": self.arrays}
        group = {"attributes": {"dextro": shared}, "zarr_format": 3, "node_type": "group"}
        array = {
            "shape": self.shape,
            "data_type": "float32",
            "chunk_grid": _named("regular", chunk_shape=(self.height, self.shape[1])),
            "chunk_key_encoding": _named("default", separator=self.separator),
            "fill_value": "NaN",
            "codecs": [_named("bytes", endian="little"), {"name": "crc32c"}],
            "attributes": {"dextro": shared | own},
            "dimension_names": ["word", "dimension"],
            "zarr_format": 3,
            "node_type": "array",
            "storage_transformers": [],
        }
        documents = {GROUP: group, MANIFEST: array}
        return {key: json.dumps(one, indent=2).encode() for key, one in documents.items()}

    @classmethod
    def read(cls, root: Location) -> "Manifest":
        if not is_store(root):
            raise InputError(f"{root} is not a dextro store. Make one with dextro convert.")
        group_is_sound(root)  # Raises for a later format, whose manifest may be elsewhere.
        try:
            document = json.loads((root / MANIFEST).read())
            own = _check_format(root, document)
            manifest = cls(
                tuple(document["shape"]),
                document["chunk_grid"]["configuration"]["chunk_shape"][0],
                document["chunk_key_encoding"]["configuration"]["separator"],
                *(own[key] for key in ("checksums", "vocabulary", "arrays", "provenance")),
            )
            if len(manifest.checksums) != -(-manifest.shape[0] // manifest.height):
                raise DamagedStoreError(f"{root}: its shape and its chunks disagree.")
        except InputError:
            raise
        except (FileNotFoundError, ValueError, LookupError, TypeError, ZeroDivisionError):
            raise DamagedStoreError(f"{root}: {MANIFEST} is missing or damaged.") from None
        return manifest


def _named(name: str, **configuration: object) -> dict[str, object]:
    return {"name": name, "configuration": configuration}


def _check_format(root: Location, document: dict[str, Any]) -> dict[str, Any]:
    own = document["attributes"]["dextro"]
    if own["format"] != FORMAT:
        raise InputError(
            f"{root} has store format {own['format']}, and this dextro reads {FORMAT}. Upgrade it."
        )
    return own


def group_is_sound(root: Location) -> bool:
    """The group's metadata is only a copy, for other readers: dextro can do without it."""
    try:
        return bool(_check_format(root, json.loads((root / GROUP).read())))
    except (FileNotFoundError, json.JSONDecodeError, UnicodeDecodeError, LookupError, TypeError):
        return False


def is_store(root: Location) -> bool:
    documents = (root / MANIFEST, root / GROUP)
    return any(one.exists() and b'"dextro": {' in one.read() for one in documents)
