from dataclasses import dataclass

import numpy as np

from dextro.kernels.discriminants import at_strength, edge_projection
from dextro.kernels.graphs import Graph, degrees, laplacian_product
from dextro.kernels.moments import cross
from dextro.steps.base import Context, Core, Step, Update


@dataclass(frozen=True)
class Edge(Step):
    """Extrofitting without classes: one linear map, from the differences along links.

    Parameters
    ----------
    times
        How often it is applied.
    power
        How far the scatter of those differences is whitened: not at all at 0, fully at 1.
    stretch
        The directions in which antonyms differ are stretched by their eigenvalue to this power.
    strength
        Under 1, it goes only that part of the way from the identity to the map.
    """

    name = "edge"
    needs_moments = True
    grid = {"power": (0.5, 0.75, 1.0), "stretch": (0.0, 0.15, 0.25, 0.4)}

    times: int = 1
    power: float = 1.0
    stretch: float = 0.25
    strength: float = 1.0

    def apply(self, context: Context) -> Update:
        links = _scatter(context.core, context.links.undirected)
        antonyms = _scatter(context.core, context.links.antonyms)
        full = edge_projection(context.moments(), links, antonyms, self.power, self.stretch)
        return Update(at_strength(full, self.strength))


def _scatter(core: Core, graph: Graph) -> tuple[np.ndarray, int]:
    """The mean scatter along a graph's edges, and about how many of them are independent."""
    if not graph.nnz:
        return np.zeros((core.shape[1],) * 2), 0
    total = core.sum_rows(cross, core.map_columns(laplacian_product, graph))
    freedom = min(graph.nnz // 2, int(np.count_nonzero(degrees(graph))) - 1)
    return 2 * total / graph.data.sum(dtype=np.float64), freedom
