"""Functional retrofitting: a link (i, j) of type r costs |q_j M_r + c_r - q_i|^2."""

from dataclasses import dataclass

import numpy as np

from dextro.kernels.graphs import Graph, degrees, strengths
from dextro.kernels.moments import cross


@dataclass(frozen=True)
class Relation:
    """One type's links, over only the words that have one."""

    heads: np.ndarray
    tails: np.ndarray
    links: Graph  # heads x tails

    @classmethod
    def of(cls, graph: Graph) -> "Relation":
        heads, tails = np.flatnonzero(degrees(graph)), np.unique(graph.indices)
        return cls(heads, tails, graph[heads][:, tails])


def fit_relation(
    relation: Relation, rows: np.ndarray, prior: float
) -> tuple[np.ndarray, np.ndarray]:
    """The orthogonal M and the offset c of least cost: a weighted Procrustes problem.

    `prior` pseudo-links a dimension hold M near the identity and c near zero, without which a
    rare relation could explain any links at all, and would move no word.
    """
    links, dims = relation.links, rows.shape[1]
    heads, pulled = rows[relation.heads], links @ rows[relation.tails]
    weight = links.data.sum(dtype=np.float64)
    count = weight + prior * dims * weight / links.nnz
    head_sum, tail_sum = strengths(links) @ heads, pulled.sum(axis=0, dtype=np.float64)
    covariance = cross(pulled, heads) - np.outer(tail_sum, head_sum) / count
    left, _, right = np.linalg.svd(covariance + (count - weight) / dims * np.eye(dims))
    matrix = left @ right
    return matrix.astype(rows.dtype), ((head_sum - tail_sum @ matrix) / count).astype(rows.dtype)


def add_pull(
    total: np.ndarray, relation: Relation, rows: np.ndarray, matrix: np.ndarray, offset: np.ndarray
) -> None:
    """Add to each word where the relation's links say that it should be, from both ends."""
    total[relation.heads] += relation.links @ (rows[relation.tails] @ matrix + offset)
    total[relation.tails] += relation.links.T @ ((rows[relation.heads] - offset) @ matrix.T)
