"""Sizes in bytes, as people write and read them."""

import math

from dextro.errors import InputError

MIB = 1 << 20
GIB = 1 << 30


def parse_size(size: int | str) -> int:
    from dask.utils import parse_bytes

    try:
        return parse_bytes(size)
    except (ValueError, OverflowError):
        raise InputError(f"{size!r} is not a size. Write it like 512MiB or 2GiB.") from None


def format_size(size: float) -> str:
    """Rounded up, so that a size reported as needed is enough."""
    if size >= GIB:
        return f"{math.ceil(size * 10 / GIB) / 10:g}GiB"
    if size >= MIB:
        return f"{math.ceil(size / MIB)}MiB"
    return f"{math.ceil(size / 1024)}KiB"
