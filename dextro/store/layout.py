"""The store's names and its manifest. docs/store.md describes the format."""

import json
from dataclasses import asdict, dataclass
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
        """The group's and the array's `zarr.json`, as zarr itself writes them."""
        import zarr
        from zarr.codecs import BytesCodec, Crc32cCodec

        written: dict[str, Any] = {}
        shared: dict[str, Any] = {"format": FORMAT, "provenance": self.provenance}
        own = {key: asdict(self)[key] for key in ("checksums", "vocabulary", "arrays")}
        zarr.create_group(written, zarr_format=3, attributes={"dextro": shared}).create_array(
            "vectors",
            shape=self.shape,
            chunks=(self.height, self.shape[1]),
            dtype="float32",
            fill_value=float("nan"),
            serializer=BytesCodec(endian="little"),
            compressors=[Crc32cCodec()],
            chunk_key_encoding={"name": "default", "separator": self.separator},
            dimension_names=("word", "dimension"),
            attributes={"dextro": shared | own},
        )
        return {key: written[key].to_bytes() for key in (GROUP, MANIFEST)}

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
