"""Retrofitting in memory, with the interface of the Stanford CS224u notebook."""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from dextro.errors import InputError
from dextro.kernels.averaging import retrofit_system, sweeps
from dextro.kernels.graphs import Graph, degrees

Weight = Callable[[int], float]


class Retrofitter:
    """Row i moves to `(alpha(i) * x_i + beta(i) * sum of its neighbours) / (their weights)`.

    Parameters
    ----------
    max_iter
        The most iterations.
    alpha
        From a row's number to the weight of its own input. By default, 1.
    beta
        From a row's number to the weight of each of its neighbours. By default, 1 / their number.
    tol
        Stop once the whole matrix moves by less than this, in the Frobenius norm.
    verbose
        Print each iteration's change.
    introspecting
        Keep each iteration's matrix in `all_Y`.

    Attributes
    ----------
    Y, n_iter_
        After `fit`, its result and the number of iterations that it took.
    """

    def __init__(
        self,
        max_iter: int = 100,
        alpha: Weight | None = None,
        beta: Weight | None = None,
        tol: float = 1e-2,
        verbose: bool = False,
        introspecting: bool = False,
    ) -> None:
        self.max_iter, self.alpha, self.beta, self.tol = max_iter, alpha, beta, tol
        self.verbose, self.introspecting = verbose, introspecting

    def fit(self, X: Any, edges: Mapping[int, Iterable[int]]) -> Any:
        """Retrofit a copy of a matrix.

        Parameters
        ----------
        X
            An array or a DataFrame, (rows, dims).
        edges
            For a row's number, the numbers of the rows that pull it.

        Returns
        -------
        ndarray or DataFrame
            The moved rows, of X's kind and shape. They are not normalised.
        """
        rows = np.array(X, np.float64)
        if rows.ndim != 2 or not np.isfinite(rows).all():
            raise InputError("X must be a matrix of finite numbers.")
        graph = _graph(edges, len(rows))
        degree = degrees(graph)
        alpha = _weights(self.alpha or (lambda row: 1), degree, "alpha")
        beta = _weights(self.beta or (lambda row: 1 / degree[row]), degree, "beta")
        self.all_Y: list[Any] = []
        self.n_iter_ = 0
        for moved in islice(sweeps(rows, *retrofit_system(graph, alpha, beta)), self.max_iter):
            change, rows = np.linalg.norm(moved - rows), moved
            self.n_iter_ += 1
            if self.introspecting:
                self.all_Y.append(_like(X, rows))
            if self.verbose:
                print(f"Iteration {self.n_iter_}: change {change:.6f}")
            if change < self.tol:
                break
        self.Y = _like(X, rows)
        return self.Y


def _graph(edges: Mapping[int, Iterable[int]], size: int) -> Graph:
    pairs = {(head, tail) for head, tails in edges.items() for tail in tails}
    for row in {row for pair in pairs for row in pair}:
        if not isinstance(row, Integral) or not 0 <= row < size:
            raise InputError(f"edges names {row!r}, but X has the row numbers 0 to {size - 1}.")
    heads, tails = np.array(sorted(pairs), int).reshape(-1, 2).T
    return Graph((np.ones(len(heads)), (heads, tails)), shape=(size, size))


def _weights(function: Weight, degree: np.ndarray, name: str) -> np.ndarray:
    """A row with no neighbour never moves, so the function is not asked about it."""
    weights = np.array([function(row) if count else 1 for row, count in enumerate(degree)], float)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"{name} must give every row a finite weight of 0 or more.")
    return weights


def _like(model: Any, rows: np.ndarray) -> Any:
    if hasattr(model, "iloc"):
        return type(model)(rows, index=model.index, columns=model.columns)
    return rows.copy()
