from dataclasses import dataclass
from functools import partial

import numpy as np

from dextro.kernels.discriminants import as_column, discriminant
from dextro.kernels.graphs import class_residuals, strengths
from dextro.kernels.maps import Affine
from dextro.kernels.moments import cross
from dextro.steps.base import Context, Step, Update


@dataclass(frozen=True)
class Extrofit(Step):
    """Extrofitting (Jo, 2018): add a dimension that neighbours share, then LDA back.

    Parameters
    ----------
    times
        How often it is applied.
    """

    name = "extro"
    needs_moments = True

    times: int = 1

    def apply(self, context: Context) -> Update:
        core, graph, classes = context.core, context.links.graph, context.links.classes
        dims = core.shape[1]
        # 1. Expand by the neighbourhood's mean element, less the word's own. That spans the
        #    same space as the paper's column, and is zero outside the core.
        own = core.per_row(_mean_element)
        extra = (graph @ own + own) / (strengths(graph) + 1) - own
        moments = context.moments()
        extra = as_column(extra, moments.count, dims).astype(np.float32)
        # 2. The scatter of all rows, and the scatter within classes. Words alone in their
        #    class add nothing to the second, so it needs only the core.
        total = moments.with_column(extra, core.sum_rows(cross, extra))
        residuals = core.map_columns(class_residuals, classes)
        within = residuals.sum_rows(_scatter, class_residuals(extra, classes))
        del residuals
        # 3. LDA back to d dimensions.
        lda = discriminant(total, within, classes.nnz - classes.shape[0], dims)
        projected = core.map_rows(partial(_project, lda), dims, extra)
        return Update(Affine(lda.matrix[:dims], lda.bias), projected)


def _mean_element(rows: np.ndarray) -> np.ndarray:
    return rows.mean(axis=1, dtype=np.float64)


def _scatter(rows: np.ndarray, extra: np.ndarray) -> np.ndarray:
    expanded = np.column_stack([rows, extra])
    return cross(expanded, expanded)


def _project(lda: Affine, rows: np.ndarray, extra: np.ndarray) -> np.ndarray:
    return lda(np.column_stack([rows, extra]))
