from dataclasses import dataclass

import numpy as np

from dextro.kernels.averaging import in_bands, relax, retrofit_system
from dextro.kernels.graphs import reciprocal, strengths
from dextro.steps.base import Context, Step, Update


@dataclass(frozen=True)
class Retrofit(Step):
    """Retrofitting (Faruqui et al., 2015): pull each word towards the mean of its neighbours.

    A sweep sets `q = (alpha * x + beta * mean of neighbours) / (alpha + beta)`, where `x` is the
    step's input. Only the words that have a link move.

    Parameters
    ----------
    sweeps
        How many to make.
    alpha
        The weight of a word's input row.
    beta
        The weight of its neighbours' mean.
    tolerance
        A column stops early once no value in it moves by this much.
    normalize
        Whether the moved rows are then scaled to unit length.
    """

    name = "retro"
    grid = {"sweeps": (1, 2, 10), "beta": (0.25, 0.5, 1.0, 2.0)}

    sweeps: int = 10
    alpha: float = 1.0
    beta: float = 1.0
    tolerance: float = 0.0
    normalize: bool = True

    def apply(self, context: Context) -> Update:
        graph = context.links.graph
        alpha = np.full(graph.shape[0], self.alpha, np.float32)
        mix, keep = retrofit_system(graph, alpha, self.beta * reciprocal(strengths(graph)))
        ends, weights = in_bands(mix)
        del mix
        moved = context.core.map_columns(relax, ends, weights, keep, self.sweeps, self.tolerance)
        return Update(core=moved, normalize=self.normalize)
