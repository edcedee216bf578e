"""A safetensors file of one matrix, with its words one a line in a `.words` file beside it.

The library reads and writes whole tensors, in local files. A table may pass the memory budget or
be behind a URL, so its rows are read by range, and written after the header as they come.
"""

import json
import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from dextro.errors import InputError, quoted
from dextro.files.location import Location
from dextro.formats.base import Block, Format, Probe, as_float32, check_dims
from dextro.formats.matrix import MatrixReader
from dextro.formats.npy import NpyEncoder
from dextro.formats.word_list import is_numbered, word_list

TABLE = "embeddings"
_MOST_HEADER_BYTES = 100_000_000  # The format's own limit.
_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "I8": "i1", "U8": "u1"}
_DTYPES |= {"I16": "<i2", "I32": "<i4", "I64": "<i8", "U16": "<u2", "U32": "<u4", "U64": "<u8"}


@dataclass(frozen=True)
class Tensor:
    file: Location
    start: int
    kind: str
    shape: tuple[int, ...]

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """A range of its first axis."""
        if self.kind not in _DTYPES:
            raise InputError(f"{self.file} holds {self.kind} values. Save them as float32.")
        height = (self.shape[0] if stop is None else stop) - start
        values = np.empty((height, *self.shape[1:]), _DTYPES[self.kind])
        offset = self.start + start * math.prod(self.shape[1:]) * values.itemsize
        if self.file.read_into(values.reshape(-1).view("u1").data, offset) < values.nbytes:
            raise InputError(f"{self.file} is cut short. Fetch it again.")
        # NumPy has no bfloat16, which is the upper half of a float32.
        return (values.astype("<u4") << 16).view("<f4") if self.kind == "BF16" else values


def tensors_in(file: Location) -> dict[str, Tensor]:
    size, found = int.from_bytes(file.read(0, 8), "little"), {}
    try:
        header = json.loads(file.read(8, 8 + min(size, _MOST_HEADER_BYTES, file.size())))
        for name in header.keys() - {"__metadata__"}:
            kind, shape = str(header[name]["dtype"]), tuple(map(int, header[name]["shape"]))
            start, stop = (8 + size + int(offset) for offset in header[name]["data_offsets"])
            expected = math.prod(shape) * np.dtype(_DTYPES.get(kind, "u1")).itemsize
            if min(shape, default=0) < 0 or (kind in _DTYPES and stop - start != expected):
                raise ValueError
            if stop > file.size():
                raise InputError(f"{file} is cut short. Fetch it again.")
            found[name] = Tensor(file, start, kind, shape)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{file} is cut or damaged: it has no safetensors header.") from None
    return dict(sorted(found.items()))


@dataclass(frozen=True)
class SafetensorsReader(MatrixReader):
    tensor: Tensor

    @classmethod
    def open(cls, probe: Probe) -> "SafetensorsReader | None":
        if probe.head[4:10] != b'\0\0\0\0{"':
            return None
        probe.require_unpacked()
        source, tensors = probe.source, tensors_in(probe.source.location)
        tensor = next(iter(tensors.values()), None)
        if len(tensors) != 1 or tensor is None or len(tensor.shape) != 2:
            raise InputError(
                f"{source} should hold one matrix, but has "
                f"{', '.join(map(quoted, list(tensors)[:8]))}. For a model, give its folder."
            )
        count, dims = tensor.shape
        check_dims(dims, source)
        return cls.counted(probe, count, dims, count, is_numbered(probe), tensor)

    def _block(self, words: pl.Series, first: int) -> Block:
        rows = self.tensor.read(first, first + len(words))
        return Block(words, as_float32(words, rows, self.source))


@dataclass(frozen=True)
class SafetensorsEncoder(NpyEncoder):
    def header(self, words: pl.Series, dims: int) -> bytes:
        size = 4 * len(words) * dims
        tensor = {"dtype": "F32", "shape": [len(words), dims], "data_offsets": [0, size]}
        text = json.dumps({TABLE: tensor}).encode()
        text += b" " * (-len(text) % 8)  # So that a reader can map the rows into memory.
        return len(text).to_bytes(8, "little") + text


SAFETENSORS = Format(
    "safetensors",
    ".safetensors",
    SafetensorsReader.open,
    lambda _: SafetensorsEncoder(),
    lambda file: [word_list(file)],
)
