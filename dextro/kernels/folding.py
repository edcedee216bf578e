"""Any number of affine maps, each followed by normalising, for the cost of one product."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dextro.kernels.maps import Affine
from dextro.kernels.rows import inverse_lengths, ranges, unit_scales

_BATCH = 1024  # This many rows stay in the cache from one operation to the next.
_BAND = 64  # Columns of a triangular matrix in one product. Narrower ones run less efficiently.


@dataclass(frozen=True)
class Folded:
    """k affine maps as one (d + k) x d' matrix.

    Normalising only rescales, so a row's result is a weighted sum of the row times all k matrices,
    and of each bias times the matrices after it. The k weights differ from row to row.
    """

    matrix: np.ndarray
    axes: np.ndarray | None = None
    """If given, `matrix` is lower triangular, and the true result is the result times `axes`."""

    @classmethod
    def of(cls, maps: Sequence[Affine], any_axes: bool = False) -> "Folded":
        """With `any_axes`, results come on the axes that save most work: about a quarter."""
        matrix = np.eye(len(maps[0].matrix))
        for one in maps:
            matrix = np.vstack([matrix @ one.matrix, one.bias])
        if not any_axes:
            return cls(matrix.astype(np.float32))
        axes, triangle = np.linalg.qr(matrix.T, "complete")
        return cls(triangle.T.astype(np.float32, order="C"), axes.T)

    def __call__(self, rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows (n x d) through the maps. They may be overwritten.

        `weights` (n x k) are those that the first k - 1 maps gave, or ones if k is 1. Returns
        unit rows, and the n x (k + 1) weights for the next map.
        """
        (height, dims), width = rows.shape, self.matrix.shape[1]
        out = rows if width == dims else np.empty((height, width), np.float32)
        share = unit_scales(rows)[:, None] * weights[:, :1]
        weights = np.hstack([weights, share > 0])  # A zero row takes no bias.
        buffer = np.empty((_BATCH, len(self.matrix)), np.float32)
        for start, stop in ranges(height, _BATCH):
            extended, batch = buffer[: stop - start], slice(start, stop)
            np.multiply(rows[batch], share[batch], out=extended[:, :dims])
            extended[:, dims:] = weights[batch, 1:]
            for left, right in ranges(width, width if self.axes is None else _BAND):
                band = self.matrix[left:, left:right]
                np.matmul(extended[:, left:], band, out=out[batch, left:right])
        scale = inverse_lengths(out)[:, None]
        out *= scale
        return out, weights * scale
