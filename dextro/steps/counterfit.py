from dataclasses import dataclass

import numpy as np

from dextro.kernels.graphs import Graph, without
from dextro.kernels.losses import counterfit_gradient
from dextro.kernels.nearest import Queries
from dextro.kernels.rows import normalize, ranges
from dextro.steps.base import Context, Sizes, Step, Update


@dataclass(frozen=True)
class CounterFit(Step):
    """Counter-fitting (Mrksic et al., 2016): synonyms together, antonyms apart, the rest kept.

    Each word of the core keeps its distance to at most `neighbors` words that were within
    `radius` of it. Those outside the lexicon hold it in place, and do not move themselves.

    Parameters
    ----------
    steps
        The number of updates, each of all the pairs.
    rate
        The size of an update.
    """

    name = "counterfit"
    slow = True

    steps: int = 20
    rate: float = 0.1
    radius: float = 0.2
    neighbors: int = 8

    def apply(self, context: Context) -> Update:
        rows, links = context.core.to_array(), context.links
        # 1. The neighbours to keep. Those outside the core become fixed points after its rows.
        found = context.nearest(Queries(rows, links.rows, self.neighbors, 1 - self.radius))
        heads, slots = np.nonzero(found.rows >= 0)
        near = found.rows[heads, slots]
        anchors = np.setdiff1d(near, links.rows)
        points = np.empty((len(rows) + len(anchors), rows.shape[1]), np.float32)
        points[: len(rows)] = rows
        for start, stop in ranges(len(anchors), 16_384):
            points[len(rows) + start : len(rows) + stop] = context.take(anchors[start:stop])

        # 2. The three kinds of term, as graphs from the core to all the points.
        point_rows = np.concatenate([links.rows, anchors])
        order = np.argsort(point_rows)
        tails = order[np.searchsorted(point_rows, near, sorter=order)]
        shape = (len(rows), len(points))
        kept = Graph((found.scores[heads, slots], (heads, tails)), shape=shape)
        antonyms = _widened(links.antonyms, shape)
        synonyms = without(_widened(links.undirected, shape), antonyms)
        kept = without(kept, antonyms)
        # 3. Gradient descent on the sphere.
        for done in range(1, self.steps + 1):
            gradient, counts = counterfit_gradient(points, synonyms, antonyms, kept)
            gradient *= (self.rate / np.maximum(counts, 1))[:, None]
            points[: len(rows)] -= gradient
            normalize(points[: len(rows)])
            context.progress("Counter-fitting", done, self.steps)
        return Update(core=context.core.replaced(points[: len(rows)].copy()))

    def check(self) -> None:
        self._require(self.neighbors >= 1, "neighbors must be 1 or more")

    def working_bytes(self, sizes: Sizes) -> int:
        anchors = min(sizes.rows - sizes.core, self.neighbors * sizes.core)
        return 4 * sizes.dims * (2 * sizes.core + anchors) + 40 * sizes.links


def _widened(graph: Graph, shape: tuple[int, int]) -> Graph:
    return Graph((graph.data, graph.indices, graph.indptr), shape=shape)
