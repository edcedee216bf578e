"""Sparse matrices over the core. Row i of a graph holds the weights of word i's neighbours."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

Graph: TypeAlias = sparse.csr_array
WEIGHT_RANGE = 2.0**40


def graph_of(heads: np.ndarray, tails: np.ndarray, weights: np.ndarray | None, size: int) -> Graph:
    """A link that is listed again keeps its largest weight. Self-links are dropped."""
    proper = heads != tails
    pairs = (heads[proper].astype(np.int32, copy=False), tails[proper].astype(np.int32, copy=False))
    if weights is None:
        return Graph((np.ones(len(pairs[0]), bool), pairs), shape=(size, size)).astype(np.float32)
    keys = pairs[0].astype(np.int64) * size + pairs[1]
    heaviest_first = np.argsort(-weights[proper], kind="stable")
    chosen = heaviest_first[np.unique(keys[heaviest_first], return_index=True)[1]]
    data = weights[proper][chosen].astype(np.float32)
    return Graph((data, (pairs[0][chosen], pairs[1][chosen])), shape=(size, size))


def safe_weights(weights: np.ndarray, largest: float) -> np.ndarray:
    """Scaled so that sums and reciprocals stay finite. `largest` is of all lexicons' weights."""
    if not 1 / WEIGHT_RANGE <= largest <= WEIGHT_RANGE:
        weights = (weights / np.float64(largest)).astype(np.float32)
    least = np.float32(WEIGHT_RANGE**-2)
    return np.maximum(weights, least) if weights.min() < least else weights


def empty_graph(size: int) -> Graph:
    return Graph((size, size), dtype=np.float32)


def symmetric(graph: Graph) -> Graph:
    return graph.maximum(graph.T)


def degrees(graph: Graph) -> np.ndarray:
    return np.diff(graph.indptr)


def strengths(graph: Graph) -> np.ndarray:
    """The sum of each word's weights."""
    return graph @ np.ones(graph.shape[1], graph.dtype)


def reciprocal(values: np.ndarray) -> np.ndarray:
    """One over each value, and zero for zero."""
    return np.divide(1, values, out=np.zeros(len(values), values.dtype), where=values != 0)


def scaled(graph: Graph, rows: np.ndarray, columns: np.ndarray | None = None) -> Graph:
    """Each row, and each column if given, times its factor. The indices are shared."""
    data = np.repeat(rows.astype(graph.dtype), degrees(graph))
    data *= graph.data
    if columns is not None:
        data *= columns.astype(graph.dtype)[graph.indices]
    return Graph((data, graph.indices, graph.indptr), shape=graph.shape)


def averaging(graph: Graph) -> Graph:
    """`averaging(graph) @ rows` is the weighted mean of each word's neighbours."""
    return scaled(graph, reciprocal(strengths(graph)))


def tempered(graph: Graph, power: float) -> Graph:
    """Each link over its ends' degrees to the given power, so that hubs count for less."""
    factor = np.maximum(degrees(graph), 1) ** -power
    return scaled(graph, factor, factor)


def compacted(matrix: Graph) -> tuple[Graph, np.ndarray]:
    """Without its empty columns; and the columns that are left."""
    used, columns = np.unique(matrix.indices, return_inverse=True)
    parts = matrix.data, columns.astype(matrix.indptr.dtype), matrix.indptr
    return Graph(parts, shape=(matrix.shape[0], len(used))), used


def among(graph: Graph, alive: np.ndarray) -> Graph:
    """With no link to or from the words outside a mask."""
    kept = scaled(graph, alive, alive).copy()
    kept.eliminate_zeros()
    return kept


def without(graph: Graph, other: Graph) -> Graph:
    """The links of `graph` that `other` lacks."""
    return Graph(graph - graph.multiply(other.astype(bool))) if other.nnz else graph


def pairs_of(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Every link as a row of (head, tail), and its weight."""
    heads = np.repeat(np.arange(graph.shape[0], dtype=np.int32), degrees(graph))
    return np.column_stack([heads, graph.indices]), graph.data


def classes(graph: Graph, spelling_rank: np.ndarray) -> Graph:
    """Class-by-word membership. A word joins the last head, by spelling, whose line holds it."""
    label = np.where(degrees(graph) > 0, spelling_rank, -1).astype(np.int32)
    np.maximum.at(label, graph.indices, np.repeat(label, degrees(graph)))
    members = np.flatnonzero(label >= 0)
    heads, dense = np.unique(label[members], return_inverse=True)
    ones = np.ones(len(members), np.float32)
    return Graph((ones, (dense, members)), shape=(len(heads), graph.shape[0]))


def class_residuals(columns: np.ndarray, membership: Graph) -> np.ndarray:
    """Each word less the mean of its class; zero for a word in no class."""
    by_word = Graph(membership.T)
    residuals = by_word @ (averaging(membership) @ columns)
    np.subtract(columns, residuals, out=residuals)
    residuals[degrees(by_word) == 0] = 0
    return residuals


def laplacian_product(columns: np.ndarray, graph: Graph) -> np.ndarray:
    """`L @ X` for a symmetric graph. `X.T @ L @ X` is the scatter along its edges."""
    product = graph @ columns
    np.subtract(strengths(graph)[:, None] * columns, product, out=product)
    return product
