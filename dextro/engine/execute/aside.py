"""Run one long piece of work on a second thread, while the caller does another."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from dextro.engine.execute.blas import one_blas_thread
from dextro.errors import DextroError
from dextro.progress import Progress

T = TypeVar("T")


@contextmanager
def aside(work: Callable[[Progress], T]) -> Iterator[Callable[[], T]]:
    """Gives a function that waits for the result. Leaving stops the work at its next progress."""
    left = threading.Event()

    def stop_if_left(*_: object) -> None:
        if left.is_set():
            raise DextroError("The job was stopped.")

    def run() -> T:
        with one_blas_thread():
            return work(stop_if_left)

    with ThreadPoolExecutor(1, "dextro-aside") as pool:
        try:
            yield pool.submit(run).result
        finally:
            left.set()
