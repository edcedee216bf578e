"""Files that end in their own CRC-32C, as chunks under zarr's `crc32c` codec do."""

import io
from collections.abc import Mapping

import google_crc32c
import numpy as np

from dextro.errors import DamagedStoreError
from dextro.files.location import Location

TRAILER_BYTES = 4


def checksum(data: np.ndarray, so_far: int = 0) -> int:
    return google_crc32c.extend(so_far, data)


def write_checked(location: Location, array: np.ndarray) -> int:
    """Write an array's bytes and their checksum, and return the checksum."""
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    crc = checksum(data)
    location.write([data, crc.to_bytes(TRAILER_BYTES, "little")])
    return crc


def write_checked_bytes(location: Location, data: bytes | memoryview) -> None:
    write_checked(location, np.frombuffer(data, np.uint8))


def read_checked(location: Location, size: int, expected: int | None = None) -> np.ndarray:
    """The `size` bytes before the checksum, as a writable array."""
    # The spare byte is filled only if the file is too long.
    buffer = np.empty(size + TRAILER_BYTES + 1, np.uint8)
    try:
        found = location.read_into(buffer.data)
    except FileNotFoundError:
        raise DamagedStoreError(f"{location} is missing") from None
    if found < size + TRAILER_BYTES:
        raise DamagedStoreError(f"{location} is cut short")
    crc = int.from_bytes(buffer[size:found].tobytes(), "little")
    if found == len(buffer) or checksum(buffer[:size]) != crc:
        raise DamagedStoreError(f"{location} is corrupt")
    if expected not in (None, crc):
        raise DamagedStoreError(f"{location} belongs to another place or another result")
    return buffer[:size]


def read_all_checked(location: Location) -> memoryview:
    return read_checked(location, max(location.size() - TRAILER_BYTES, 0)).data


def is_intact(location: Location) -> bool:
    try:
        read_all_checked(location)
    except (DamagedStoreError, FileNotFoundError):
        return False
    return True


def pack_arrays(arrays: Mapping[str, np.ndarray]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack_arrays(data: bytes) -> dict[str, np.ndarray]:
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return dict(arrays)
