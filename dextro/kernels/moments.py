"""Counts, sums and Gram matrices: all that a projection needs to know of the rows."""

from dataclasses import dataclass

import numpy as np

from dextro.kernels.rows import nonzero_rows


@dataclass(frozen=True)
class Moments:
    """Zero rows are left out. Sums are float64."""

    count: int
    total: np.ndarray  # (d,)
    gram: np.ndarray  # (d, d)

    @classmethod
    def of(cls, rows: np.ndarray, consume: bool = False) -> "Moments":
        """With `consume`, the rows are overwritten rather than copied."""
        alive = nonzero_rows(rows)
        count, ones = int(alive.sum()), np.ones(len(rows), rows.dtype)
        # The products are taken about the block's own mean. Otherwise float32 rounding would
        # give a constant column a variance, and drown the real ones under a large mean.
        centre = ones @ rows / max(count, 1)
        centred = np.subtract(rows, centre, out=rows if consume else None)
        centred[~alive] = 0
        drift, centre = (ones @ centred).astype(np.float64), centre.astype(np.float64)
        total = drift + count * centre
        shift = np.column_stack([centre, drift]) @ np.vstack([total, centre])
        return cls(count, total, cross(centred, centred) + shift)

    @classmethod
    def empty(cls, dims: int) -> "Moments":
        return cls(0, np.zeros(dims), np.zeros((dims, dims)))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.count + other.count, self.total + other.total, self.gram + other.gram)

    def __sub__(self, other: "Moments") -> "Moments":
        return self + other.times(-1)

    def times(self, factor: float) -> "Moments":
        """As if each row were there `factor` times."""
        return Moments(round(self.count * factor), self.total * factor, self.gram * factor)

    def through(self, matrix: np.ndarray) -> "Moments":
        """Those of `rows @ matrix`."""
        return Moments(self.count, self.total @ matrix, matrix.T @ self.gram @ matrix)

    def with_column(self, column: np.ndarray, products: np.ndarray) -> "Moments":
        """With one more column, given its values (zeros may be left out) and `rows.T @ column`."""
        column = column.astype(np.float64)
        gram = np.block([[self.gram, products[:, None]], [products, column @ column]])
        return Moments(self.count, np.append(self.total, column.sum()), gram)

    @property
    def mean(self) -> np.ndarray:
        return self.total / self.count

    @property
    def covariance(self) -> np.ndarray:
        return self.gram / self.count - np.outer(self.mean, self.mean)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"count": np.array(self.count), "total": self.total, "gram": self.gram}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Moments":
        return cls(int(arrays["count"]), arrays["total"], arrays["gram"])


def cross(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left.T @ right`, widened to float64 so that many blocks can be summed."""
    return (left.T @ right).astype(np.float64)
