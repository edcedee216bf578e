from dataclasses import dataclass

import numpy as np

from dextro.kernels.averaging import in_bands, relax, relax_about
from dextro.kernels.graphs import Graph, averaging, degrees, scaled, tempered
from dextro.steps.base import Context, Step, Update

_USUAL_DEGREE = 15  # The degree at which `support` changes nothing.


@dataclass(frozen=True)
class Contrast(Step):
    """Move each linked word towards its neighbours and away from its antonyms.

    Parameters
    ----------
    times
        How often it is applied.
    pull
        The multiple of its neighbours' mean that is added to a word.
    push
        The multiple of its antonyms' mean that is subtracted.
    sweeps
        Over 1, the means are taken again from the moved rows and added to the step's input, so that
        neighbours' neighbours count.
    temper
        A link is divided by its ends' numbers of links, to this power.
    support
        A word's pull grows with its number of neighbours, to this power.
    loose
        If the median word has more neighbours than this, the lexicon lists topics rather than
        synonyms, and the pull is cut in proportion. 0 turns that off.
    centre
        Whether neighbours are measured from the mean of all linked words. Otherwise each pull also
        adds what all words have in common, and linked words come closer to everything.
    """

    name = "contrast"
    grid = {
        "pull": (0.25, 0.5, 0.8, 1.2, 1.8),
        "push": (0.0, 0.15, 0.3, 0.5),
        "sweeps": (1, 2),
        "support": (0.0, 0.2, 0.4),
    }

    times: int = 1
    pull: float = 1.0
    push: float = 0.25
    sweeps: int = 1
    temper: float = 0.0
    support: float = 0.0
    loose: float = 0.0
    centre: bool = False

    def apply(self, context: Context) -> Update:
        keep = np.ones(context.core.shape[0], np.float32)
        system = *in_bands(self._mix(context)), keep, self.sweeps
        if not self.centre:
            return Update(core=context.core.map_columns(relax, *system))
        linked = degrees(context.links.undirected) + degrees(context.links.antonyms) > 0
        mean = averaging(Graph((linked & ~context.links.respelled)[None], dtype=np.float32))
        return Update(core=context.core.map_columns(relax_about, mean, *system))

    def _mix(self, context: Context) -> Graph:
        mix, antonyms = self._attraction(context.links.graph), context.links.antonyms
        return mix - np.float32(self.push) * averaging(antonyms) if antonyms.nnz else mix

    def _attraction(self, graph: Graph) -> Graph:
        degree, pull = degrees(graph), self.pull
        if self.loose and graph.nnz:
            pull *= min(1, self.loose / np.median(degree[degree > 0]))
        means = averaging(tempered(graph, self.temper) if self.temper else graph)
        return scaled(means, pull * (degree / _USUAL_DEGREE) ** self.support)
