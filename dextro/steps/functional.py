from dataclasses import dataclass

import numpy as np

from dextro.kernels.graphs import Graph, empty_graph, reciprocal, strengths, without
from dextro.kernels.relations import Relation, add_pull, fit_relation
from dextro.lexicon.links import Links
from dextro.steps.base import Context, Sizes, Step, Update


@dataclass(frozen=True)
class Functional(Step):
    """Functional retrofitting (Lengerich et al., 2018): each relation has a rotation and a shift.

    Links with no type, and all links if `identity` is set, pull as they do in `retro`.

    Parameters
    ----------
    sweeps
        How many times the relations are fitted and the words moved.
    alpha, beta
        The weights of a word's input and of its neighbours.
    prior
        Pseudo-links for each dimension, which hold a rare relation near the identity.
    """

    name = "functional"
    needs_relations = True
    slow = True

    sweeps: int = 10
    alpha: float = 1.0
    beta: float = 1.0
    prior: float = 1.0
    identity: bool = False

    def apply(self, context: Context) -> Update:
        start = rows = context.core.to_array()
        plain, relations = _shared_out(context.links)
        strength = strengths(context.links.undirected)
        share = reciprocal(self.alpha + self.beta * np.sign(strength))
        keep = np.where((strength > 0) & (share > 0), self.alpha * share, 1)[:, None]
        pull = (self.beta * share * reciprocal(strength))[:, None]
        unchanged = np.eye(rows.shape[1], dtype=np.float32), np.zeros(rows.shape[1], np.float32)
        for sweep in range(1, self.sweeps + 1):
            total = plain @ rows
            for relation in relations:
                fitted = unchanged if self.identity else fit_relation(relation, rows, self.prior)
                add_pull(total, relation, rows, *fitted)
            total *= pull
            total += keep * start
            rows = total
            context.progress("Functional retrofitting", sweep, self.sweeps)
        return Update(core=context.core.replaced(rows))

    def working_bytes(self, sizes: Sizes) -> int:
        return 16 * sizes.core * sizes.dims + 60 * sizes.links


def _shared_out(links: Links) -> tuple[Graph, list[Relation]]:
    """Divide each pair's weight among its typed links, so that it pulls as hard as in `retro`."""
    typed = [links.relations[name] for name in sorted(links.relations)]
    listed = sum((graph + graph.T for graph in typed), empty_graph(len(links.rows)))
    listed.data = 1 / listed.data
    scale = links.undirected.multiply(listed)
    relations = [Relation.of(Graph(graph.multiply(scale))) for graph in typed if graph.nnz]
    return without(links.undirected, listed), relations
