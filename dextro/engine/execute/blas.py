"""Hold BLAS to one thread. Tasks already fill the CPUs, and its threads would change rounding."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

import threadpoolctl


@cache
def _blas() -> threadpoolctl.ThreadpoolController:
    return threadpoolctl.ThreadpoolController().select(user_api="blas")


class _ProcessLimit:
    """Holds the limit for as long as any thread needs it.

    threadpoolctl lets only the thread that set OpenBLAS's limit change it again. The first user
    may leave before the last, so a thread of this class's own sets it and restores it.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._release = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                keeper, limit = self._release.enter_context(ThreadPoolExecutor(1)), ExitStack()
                self._release.callback(lambda: keeper.submit(limit.close).result())
                keeper.submit(self._take, limit).result()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._release.close()

    @staticmethod
    def _take(limit: ExitStack) -> None:
        for library in _blas().lib_controllers:
            # While another thread of the caller's has a limit set, ours would be ignored.
            if hasattr(library, "clear_controlling_thread"):
                library.clear_controlling_thread(force=True)
        limit.enter_context(_blas().limit(limits=1))


_process_limit = _ProcessLimit()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """OpenBLAS has one limit for the process. MKL and OpenMP builds have one for each thread."""
    with _process_limit, _blas().limit(limits=1):
        yield
