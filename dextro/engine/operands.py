"""Large arguments reach a cluster's workers through storage, not through the scheduler."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from dextro.files.checked import read_checked, write_checked
from dextro.files.location import Location
from dextro.kernels.graphs import Graph


@dataclass(frozen=True)
class _StashedArray:
    location: Location
    dtype: np.dtype
    shape: tuple[int, ...]


@dataclass(frozen=True)
class _StashedGraph:
    arrays: tuple[_StashedArray, ...]
    shape: tuple[int, int]


def stash(operand: Any, place: Location) -> Any:
    if isinstance(operand, np.ndarray):
        write_checked(place, operand)
        return _StashedArray(place, operand.dtype, operand.shape)
    if issparse(operand):
        names = ("data", "indices", "indptr")
        arrays = tuple(stash(getattr(operand, name), place / name) for name in names)
        return _StashedGraph(arrays, operand.shape)
    return operand


def restore(operand: Any) -> Any:
    if isinstance(operand, _StashedArray):
        size = operand.dtype.itemsize * int(np.prod(operand.shape))
        return read_checked(operand.location, size).view(operand.dtype).reshape(operand.shape)
    if isinstance(operand, _StashedGraph):
        return Graph(tuple(map(restore, operand.arrays)), shape=operand.shape)
    return operand
