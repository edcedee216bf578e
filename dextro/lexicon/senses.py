"""A lexicon's links as graphs: those that pull, and those that push."""

from dataclasses import replace

import numpy as np

from dextro.kernels import graphs
from dextro.kernels.graphs import Graph
from dextro.lexicon.edges import Edges
from dextro.lexicon.relations import ANTONYM


def largest_weight(edges: Edges) -> float:
    plain = edges.weights is None or edges.concepts.links > 0
    return float(plain) if edges.weights is None else float(edges.weights.max(initial=plain))


def graphs_of(
    edges: Edges,
    place: np.ndarray,
    size: int,
    given_as_antonyms: bool,
    largest: float,
    typed: bool = False,
) -> tuple[Graph, Graph, dict[str, Graph]]:
    """The links that pull, as listed; those that push, both ways; and, if `typed`, each relation.

    `place` is each word's position in the graphs. `largest` is of all the lexicons' weights.
    """

    def graph(part: Edges) -> Graph:
        return graphs.graph_of(place[part.heads], place[part.tails], part.weights, size)

    pulling, pushing = _by_sense(_with_safe_weights(edges, largest), given_as_antonyms)
    del edges
    names = filter(None, pulling.relation_names if typed else ())
    relations = {name: graph(pulling.select(pulling.of_relation(name))) for name in names}
    return graph(pulling), graphs.symmetric(graph(pushing)), relations


def _with_safe_weights(edges: Edges, largest: float) -> Edges:
    if not len(edges) or (edges.weights is None and largest <= graphs.WEIGHT_RANGE):
        return edges
    weights = np.ones(len(edges), np.float32) if edges.weights is None else edges.weights
    return replace(edges, weights=graphs.safe_weights(weights, float(largest)))


def _by_sense(edges: Edges, given_as_antonyms: bool) -> tuple[Edges, Edges]:
    """The links that pull, and those that push. A link's own type outranks the file's role."""
    nothing = edges.select(np.empty(0, np.int64))
    if ANTONYM in edges.relation_names:
        opposed = edges.of_relation(ANTONYM)
        return nothing if given_as_antonyms else edges.select(~opposed), edges.select(opposed)
    return (nothing, edges) if given_as_antonyms else (edges, nothing)
