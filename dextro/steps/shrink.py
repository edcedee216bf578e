from dataclasses import dataclass

import numpy as np

from dextro.errors import InputError
from dextro.kernels.discriminants import discriminant
from dextro.kernels.graphs import class_residuals
from dextro.kernels.moments import cross
from dextro.steps.base import Context, Step, Update


@dataclass(frozen=True)
class Shrink(Step):
    """Extrofitting without the expansion: LDA on the lexicon's classes, to one dimension fewer.

    Parameters
    ----------
    times
        How often it is applied.
    """

    name = "shrink"
    needs_moments = True

    times: int = 1

    def apply(self, context: Context) -> Update:
        classes, core = context.links.classes, context.core
        within = core.map_columns(class_residuals, classes).sum_rows(_scatter)
        freedom = classes.nnz - classes.shape[0]
        return Update(discriminant(context.moments(), within, freedom, core.shape[1] - 1))

    def output_dims(self, dims: int) -> int:
        if dims <= self.times:
            raise InputError("shrink would leave no dimension. Use fewer rounds of it.")
        return dims - self.times


def _scatter(residuals: np.ndarray) -> np.ndarray:
    return cross(residuals, residuals)
