"""Training on two CPUs, with a result that depends on neither the CPUs nor their load.

A maths library's own threads change the rounding with their number, and spin while they wait,
which stalls them on a busy machine. So the work is always cut in the same two halves, and each
half is computed by one thread.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")


def halves_of(count: int) -> tuple[slice, slice]:
    """If the count is odd, the first is the larger."""
    return slice(0, (count + 1) // 2), slice((count + 1) // 2, count)


@dataclass(frozen=True)
class TwoThreads:
    """The caller's thread, and one helper."""

    _helper: ThreadPoolExecutor

    @classmethod
    @contextmanager
    def started(cls) -> Iterator[Self]:
        # Some BLAS builds have a limit for each thread, so the helper sets its own.
        with (
            threadpool_limits(1, "blas"),
            ThreadPoolExecutor(1, initializer=threadpool_limits, initargs=(1, "blas")) as helper,
        ):
            yield cls(helper)

    def map(self, function: Callable[..., T], *pairs: Sequence[Any]) -> tuple[T, T]:
        """The function of each pair's first item, and of each pair's second."""
        firsts, seconds = zip(*pairs, strict=True)
        # The context holds NumPy's `errstate`.
        offered = self._helper.submit(copy_context().run, function, *seconds)
        first = function(*firsts)
        # A helper that has not been given a CPU by now is not worth waiting for.
        return first, function(*seconds) if offered.cancel() else offered.result()
