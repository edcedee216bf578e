"""Small operations on blocks of rows."""

import numpy as np

# Outside this range, a float32 sum of squares has lost precision or overflowed.
_SAFE_SQUARES = (1e-30, 1e36)


def inverse_lengths(rows: np.ndarray) -> np.ndarray:
    """One over each row's length, and zero for a zero row."""
    with np.errstate(over="ignore", under="ignore"):
        squares = np.vecdot(rows, rows)
    return np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)


def normalize(rows: np.ndarray) -> np.ndarray:
    """Scale each row to unit length, in place. A zero row stays zero."""
    scale = inverse_lengths(rows)
    extreme = np.flatnonzero(
        (scale > _SAFE_SQUARES[0] ** -0.5) | (scale < _SAFE_SQUARES[1] ** -0.5)
    )
    if len(extreme):
        wide = rows[extreme].astype(np.float64)
        rows[extreme] = wide * inverse_lengths(wide)[:, None]
        scale[extreme] = 1
    rows *= scale[:, None]
    return rows


def nonzero_rows(rows: np.ndarray) -> np.ndarray:
    """A mask over rows of moderate length, such as unit rows."""
    return np.vecdot(rows, rows) > 0


def first_non_finite(rows: np.ndarray) -> int | None:
    finite = np.isfinite(rows)
    return None if finite.all() else int(finite.all(axis=1).argmin())


def ranges(total: int, size: int) -> list[tuple[int, int]]:
    """Consecutive (start, stop) pairs of the given size that cover `range(total)`."""
    return [(start, min(start + size, total)) for start in range(0, total, size)]


def chunk_height(dims: int) -> int:
    """Rows in a chunk: a power of two, for 3 to 6 MB. It depends on the width alone."""
    return min(16_384, 1 << max((3 << 19) // dims, 1).bit_length() - 1)
