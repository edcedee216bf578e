"""Neighbour averaging. Columns are independent, so any slab of them gives the same bits."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy import sparse

from dextro.kernels.graphs import Graph, reciprocal, scaled, strengths

BAND_ROWS = 1 << 15
_BAND_LINKS = 1 << 20  # Bounds the temporaries.


def retrofit_system(graph: Graph, alpha: np.ndarray, beta: np.ndarray) -> tuple[Graph, np.ndarray]:
    """The `mix` and `keep` of one sweep, `q = keep * x + mix @ q`.

    `alpha[i]` ties word i to its input, and `beta[i]` scales each of its links.
    """
    pull = beta * strengths(graph)
    share = reciprocal(alpha + pull)
    mix, keep = scaled(graph, beta * share), np.where(pull > 0, alpha * share, 1)
    loose = (alpha == 0) & (pull > 0)
    if loose.any():
        # Two unanchored words that point at each other would swap places for ever. Moving
        # half way has the same fixed points, and converges.
        rows = np.flatnonzero(loose)
        stay = Graph((np.full(len(rows), 0.5, graph.dtype), (rows, rows)), shape=graph.shape)
        mix = scaled(mix, np.where(loose, 0.5, 1)) + stay
    return mix, keep.astype(graph.dtype)


def in_bands(mix: Graph) -> tuple[np.ndarray, np.ndarray]:
    """The links' two ends, of shape (2, links), and their weights, in an order that is fast to use.

    A product that goes row by row waits on memory for each neighbour. Here rows are taken in bands,
    and each band's links by neighbour, so the product reads its input in order and adds to rows
    that stay in the cache. Each row still adds up its neighbours in ascending order.
    """
    ends, weights = np.empty((2, mix.nnz), mix.indices.dtype), np.empty(mix.nnz, mix.dtype)
    top = 0
    while (first := int(mix.indptr[top])) < mix.nnz:
        full = int(np.searchsorted(mix.indptr, min(first + _BAND_LINKS, mix.nnz)))
        bottom = min(top + BAND_ROWS, full)
        band, last = mix[top:bottom].tocsc().tocoo(copy=False), mix.indptr[bottom]
        ends[0, first:last], ends[1, first:last] = band.row + top, band.col
        weights[first:last], top = band.data, bottom
    return ends, weights


def sweeps(columns: np.ndarray, mix: sparse.sparray, keep: np.ndarray) -> Iterator[np.ndarray]:
    """The columns after each sweep, without end. All words move at once."""
    anchor = keep[:, None] * columns
    while True:
        columns = mix @ columns
        columns += anchor
        yield columns


def relax(
    columns: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    keep: np.ndarray,
    count: int,
    tolerance: float = 0.0,
) -> np.ndarray:
    """At most `count` sweeps, along links from `in_bands`.

    A column stops once none of its values moves by `tolerance`.
    """
    mix = sparse.coo_array((weights, tuple(ends)), shape=(len(columns),) * 2)
    settled = np.zeros(columns.shape[1], bool)
    for moved in islice(sweeps(columns, mix, keep), count):
        if tolerance:
            moved[:, settled] = columns[:, settled]
            change = moved - columns
            settled = np.abs(change, out=change).max(axis=0) < tolerance
        columns = moved
        if settled.all():
            break
    return columns


def relax_about(
    columns: np.ndarray,
    mean: Graph,
    ends: np.ndarray,
    weights: np.ndarray,
    keep: np.ndarray,
    count: int,
) -> np.ndarray:
    """`relax`, with the origin moved to `mean @ columns`. `mean` is one row of weights."""
    centre = mean @ columns
    moved = relax(columns - centre, ends, weights, keep, count)
    moved += centre
    return moved
