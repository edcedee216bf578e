"""Progress is a callback, so the library itself prints nothing."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a label, the work done, and the work in all (0 if that is unknown)."""


def silent(label: str, done: int, total: int) -> None:
    """Report nothing."""
