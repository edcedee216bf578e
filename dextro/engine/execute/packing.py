"""Put what only the driver holds into storage, where a cluster's workers can read it."""

import threading
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse

from dextro import vocabulary
from dextro.files.checked import read_checked, write_checked
from dextro.files.location import Location
from dextro.kernels.graphs import Graph
from dextro.kernels.rows import chunk_height, ranges
from dextro.store.tables import Segment, SegmentTable, Table


def pack(value: Any, place: Location) -> Callable[[], Any]:
    """Save an array, a graph or words, and return the function that loads them."""
    if isinstance(value, np.ndarray):
        write_checked(place, value)
        return partial(_load_array, place, value.dtype, value.shape)
    if issparse(value):
        parts = [pack(getattr(value, name), place / name) for name in ("data", "indices", "indptr")]
        return partial(_load_graph, parts, value.shape)
    if isinstance(value, pl.Series):
        place.write([vocabulary.to_parquet(value)])
        return partial(_load_words, place)
    return lambda: value


def pack_once(value: Any, place: Location) -> Callable[[], Any]:
    """As `pack`, for an object that all tasks use: each worker makes it once, and keeps it.

    It is made from its fields if it is a dataclass, or else as its own `__reduce__` says.
    """
    make: Callable[..., Any]
    if is_dataclass(value):
        make, parts = value.__class__, [getattr(value, field.name) for field in fields(value)]
    elif "__reduce__" in vars(type(value)):
        make, parts = value.__reduce__()
    else:
        return pack(value, place)
    loads = [pack(part, place / str(index)) for index, part in enumerate(parts)]
    return _Once(lambda: make(*(load() for load in loads)))


class _Once:
    def __init__(self, load: Callable[[], Any]) -> None:
        self._load, self._lock, self._value = load, threading.Lock(), None

    def __reduce__(self) -> tuple[type, tuple[Callable[[], Any]]]:
        return _Once, (self._load,)

    def __call__(self) -> Any:
        with self._lock:
            if self._value is None:
                self._value = self._load()
        return self._value


def _load_array(place: Location, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    return read_checked(place, dtype.itemsize * int(np.prod(shape))).view(dtype).reshape(shape)


def _load_graph(parts: list[Callable[[], np.ndarray]], shape: tuple[int, int]) -> Graph:
    return Graph(tuple(load() for load in parts), shape=shape)


def _load_words(place: Location) -> pl.Series:
    return vocabulary.from_parquet(place.read())


def copy_table(table: Table, folder: Location) -> SegmentTable:
    (count, dims), segments = table.shape, []
    for start, stop in ranges(count, chunk_height(dims)):
        write_checked(folder / str(start), table.read(start, stop))
        segments.append(Segment(folder / str(start), 0, stop - start))
    return SegmentTable(segments, dims)
