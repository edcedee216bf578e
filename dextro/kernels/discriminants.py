"""The d x d problems: whitening, LDA and the edge projection."""

import numpy as np

from dextro.errors import InputError
from dextro.kernels.maps import Affine
from dextro.kernels.moments import Moments

# Gram matrices are summed in float32 within a chunk. Under this share of the total variance,
# divided by sqrt(d), a direction's variance is rounding error.
_NOISE = 4e-6
_LEAST_VARIANCE = 1e-12
_TIED = 1e-5


def whitener(moments: Moments) -> tuple[np.ndarray, np.ndarray]:
    """A d x r matrix that whitens the r directions with real variance, and those variances."""
    variances, axes = np.linalg.eigh(moments.covariance)
    keep = variances > max(_NOISE * variances.sum() / np.sqrt(len(variances)), _LEAST_VARIANCE)
    if not keep.any():
        raise InputError("All the vectors point the same way, so there is nothing to project.")
    return axes[:, keep] / np.sqrt(variances[keep]), variances[keep]


def whitening(moments: Moments) -> Affine:
    white, _ = whitener(moments)
    return _finish(moments, white, len(white))


def as_column(extra: np.ndarray, count: int, dims: int) -> np.ndarray:
    """Scaled to the strength of a column of `count` unit rows.

    LDA ignores a column's scale, but a faint one would be taken for rounding error.
    """
    length = np.linalg.norm(extra)
    return extra * (np.sqrt(count / dims) / length if length > 1e-7 else 0)


def discriminant(total: Moments, within: np.ndarray, freedom: int, dims: int) -> Affine:
    """LDA to `dims` dimensions, from all rows' moments and the summed within-class scatter."""
    # 1. Where the total scatter is white, the best axes are those of least scatter within classes.
    white, variances = whitener(total)
    spread, axes = _axes(white.T @ within @ white / max(freedom, 1), variances)
    # 2. Shrink, so that a few small classes still give sound scales.
    spread = _shrunk(spread, freedom, dims)
    return _finish(total, white @ axes / np.sqrt(spread), dims)


def edge_projection(
    total: Moments,
    links: tuple[np.ndarray, int],
    antonyms: tuple[np.ndarray, int],
    power: float,
    stretch: float,
) -> Affine:
    """Damp the directions in which linked words differ, and stretch those in which antonyms do.

    `links` and `antonyms` each hold the mean scatter of differences along edges, and the number
    of independent edges. Both shrink towards isotropy, as LDA's scatter does.
    """
    matrix, variances = whitener(total)
    dims = len(matrix)
    for (scatter, freedom), exponent in ((links, -power / 2), (antonyms, stretch)):
        if freedom:
            spread, axes = _axes(matrix.T @ scatter @ matrix, variances)
            matrix = matrix @ axes * _shrunk(spread, freedom, dims) ** exponent
    return _finish(total, matrix, dims)


def _axes(scatter: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues in rising order, and their axes."""
    spread, axes = np.linalg.eigh((scatter + scatter.T) / 2)
    # A small lexicon leaves most directions at zero. Rounding would pick their axes, and the
    # next expansion depends on the axes, so take the data's own principal ones.
    tied = spread < _TIED * spread[-1]
    if tied.sum() > 1:
        flat = axes[:, tied]
        axes[:, tied] = flat @ np.linalg.eigh(flat.T * variances @ flat)[1]
    return np.where(tied, 0, spread), axes


def _shrunk(spread: np.ndarray, freedom: int, pseudo_counts: float) -> np.ndarray:
    if spread.mean() <= 0:  # Linked words that are already equal say nothing about directions.
        return np.ones_like(spread)
    shrunk = (freedom * spread + pseudo_counts * spread.mean()) / (freedom + pseudo_counts)
    return np.maximum(shrunk, _TIED * spread.mean())


def _finish(moments: Moments, matrix: np.ndarray, dims: int) -> Affine:
    """Keep `dims` columns, fix their signs, and pad with zeros where the data had fewer."""
    matrix = matrix[:, :dims]
    peaks = matrix[np.abs(matrix[:dims]).argmax(axis=0), np.arange(matrix.shape[1])]
    matrix = np.pad(matrix * np.where(peaks < 0, -1, 1), ((0, 0), (0, dims - matrix.shape[1])))
    return Affine.centring(moments.mean, matrix, moments.covariance)
