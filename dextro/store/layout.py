"""The store's names and its manifest. docs/store.md describes the format.

zarr composes and parses the metadata, in memory. `Location` moves its bytes, because publishing
needs a write that is atomic and flushed. zarr is slow to import, so it is loaded on first use.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import xxhash

from dextro.errors import DamagedStoreError, InputError
from dextro.files.location import Location

if TYPE_CHECKING:
    import zarr

Node: TypeAlias = "zarr.Group | zarr.Array[Any]"
Separator: TypeAlias = Literal["/", "."]

FORMAT = 1
GROUP = "zarr.json"
MANIFEST = "vectors/zarr.json"
VOCABULARY = "vocabulary.parquet"
# zarr has no one error for metadata that it cannot make sense of.
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, AssertionError, ZeroDivisionError)


def digest(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def chunk_key(index: int, separator: str) -> str:
    return f"vectors/c{separator}{index}{separator}0"


def vocabulary_in_transit(vocabulary_digest: str) -> str:
    """The name that a vocabulary has while a result is being published."""
    return f"vocabulary-{vocabulary_digest}.parquet"


def arrays_name(arrays_digest: str) -> str:
    return f"arrays-{arrays_digest}.npz"


def table_names(table: dict[str, Any]) -> tuple[str, str]:
    """The files of a table's other columns, and of its repeated words' rows."""
    repeats = digest(json.dumps(table["repeats"]).encode())
    return f"columns-{table['columns']}.parquet", f"repeats-{repeats}.f32"


@dataclass(frozen=True)
class Manifest:
    """Kept in the array's own metadata, so that one atomic write publishes a whole result."""

    shape: tuple[int, int]
    height: int
    separator: Separator
    checksums: list[int]
    vocabulary: str
    arrays: str
    provenance: dict[str, Any]
    table: dict[str, Any] = field(default_factory=dict)
    """If the vectors came from one: its `rows`, a digest of `columns`, checksums of `repeats`."""

    @property
    def fingerprint(self) -> str:
        marks = [self.shape, self.checksums, self.vocabulary, *sorted(self.table.items())]
        return digest(json.dumps(marks).encode())

    @property
    def side_files(self) -> list[str]:
        return [arrays_name(self.arrays), *(table_names(self.table) if self.table else ())]

    def documents(self, root: Location | None = None) -> dict[str, bytes]:
        """The group's and the array's `zarr.json`, by their paths in the store.

        They keep whatever attributes others have put in those that are now at `root`.
        """
        import zarr
        from zarr.codecs import BytesCodec, Crc32cCodec

        common: dict[str, Any] = {"format": FORMAT, "provenance": self.provenance}
        own: dict[str, Any] = {
            "checksums": self.checksums,
            "vocabulary": self.vocabulary,
            "arrays": self.arrays,
        }
        own |= {"table": self.table} if self.table else {}
        files: dict[str, Any] = {}
        kept = {path: _attributes(root / path) if root else {} for path in (GROUP, MANIFEST)}
        group = zarr.create_group(files, zarr_format=3, attributes=kept[GROUP] | {"dextro": common})
        # Every setting is given, so that the format does not follow zarr's defaults.
        group.create_array(
            "vectors",
            shape=self.shape,
            dtype="float32",
            chunks=(self.height, self.shape[1]),
            chunk_key_encoding={"name": "default", "separator": self.separator},
            fill_value=float("nan"),
            filters=None,
            serializer=BytesCodec(endian="little"),
            compressors=Crc32cCodec(),
            dimension_names=("word", "dimension"),
            attributes=kept[MANIFEST] | {"dextro": common | own},
        )
        return {path: content.to_bytes() for path, content in files.items()}

    def matches_group(self, root: Location) -> bool:
        """Whether the group's metadata says what this manifest does, however it is laid out."""
        found: Any = read_node(root, GROUP)
        with suppress(*_MALFORMED):
            consolidated = found.metadata.consolidated_metadata is not None
            current = not consolidated or self._from_array(found["vectors"]) == self
            return current and _own(found) == {"format": FORMAT, "provenance": self.provenance}
        return False

    @classmethod
    def read(cls, root: Location) -> "Manifest":
        nodes = {path: read_node(root, path) for path in (GROUP, MANIFEST)}
        formats = [_own(node)["format"] for node in nodes.values() if node is not None]
        if not formats:
            raise InputError(f"{root} is not a dextro store. Check the path.")
        for found in formats:  # The group's too: a later format may keep its manifest elsewhere.
            if found != FORMAT:
                raise InputError(
                    f"{root} has store format {found}, and this dextro reads {FORMAT}. Upgrade it."
                )
        try:
            manifest = cls._from_array(nodes[MANIFEST])
            chunks = -(-manifest.shape[0] // manifest.height)
            agree = len(manifest.checksums) == chunks
        except _MALFORMED:
            raise DamagedStoreError(f"{root}: {MANIFEST} is missing or damaged.") from None
        if not agree:
            raise DamagedStoreError(f"{root}: its shape and its chunks disagree.")
        return manifest

    @classmethod
    def _from_array(cls, array: Any) -> "Manifest":
        own = _own(array)
        return cls(
            shape=array.shape,
            height=array.chunks[0],
            separator=array.metadata.chunk_key_encoding.separator,
            checksums=own["checksums"],
            vocabulary=own["vocabulary"],
            arrays=own["arrays"],
            provenance=own["provenance"],
            table=own.get("table", {}),
        )


def is_store(root: Location) -> bool:
    """Either document is enough, so that a store with one damaged can still be replaced."""
    return any(read_node(root, path) is not None for path in (MANIFEST, GROUP))


def read_node(root: Location, path: str) -> "Node | None":
    """The group or array in a `zarr.json`. None if that is missing, damaged or not dextro's."""
    node = _read_any_node(root / path)
    with suppress(*_MALFORMED):
        if node is not None and "format" in _own(node):
            return node
    return None


def _attributes(file: Location) -> dict[str, Any]:
    node = _read_any_node(file)
    return {} if node is None else dict(node.attrs)


def _read_any_node(file: Location) -> "Node | None":
    try:
        document = file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    try:
        return _parse(document)
    except (*_MALFORMED, FileNotFoundError):  # zarr reports some bad documents as absent.
        return None


def _parse(document: bytes) -> "Node":
    import zarr
    from zarr.core.buffer import default_buffer_prototype

    files = {"zarr.json": default_buffer_prototype().buffer.from_bytes(document)}
    return zarr.open(files, mode="r", zarr_format=3)


def _own(node: "Node") -> Any:
    """dextro's own attributes."""
    return node.attrs["dextro"]
