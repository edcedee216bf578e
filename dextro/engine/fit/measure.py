"""The pass between two maps: the moments of the rows outside the core."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dextro.engine.execute.base import Executor
from dextro.engine.fit.view import View
from dextro.engine.passes import chunks_of, task_spans
from dextro.files.checked import write_checked
from dextro.files.location import Location
from dextro.kernels.folding import Folded
from dextro.kernels.moments import Moments
from dextro.store.tables import Segment, SegmentTable


@dataclass(frozen=True)
class _Measured:
    moments: Moments
    weights: tuple[Segment, ...] = ()

    def __add__(self, other: "_Measured") -> "_Measured":
        return _Measured(self.moments + other.moments, self.weights + other.weights)


def outer_moments(
    label: str, view: View, folder: Location, executor: Executor
) -> tuple[Moments, SegmentTable | None]:
    """The moments of the rows outside the core, and the weights for the view's next map."""
    folded = view.fold(any_axes=True)
    found = executor.sum(label, partial(_outer_moments, view, folded, folder), task_spans(view))
    weights = SegmentTable(found.weights, len(view.maps) + 1) if found.weights else view.weights
    if folded is None or folded.axes is None:
        return found.moments, weights
    return found.moments.through(folded.axes), weights


def _outer_moments(
    view: View, folded: Folded | None, folder: Location, start: int, stop: int
) -> _Measured:
    moments, weights = Moments.empty(view.shape[1]), []
    for first, last in chunks_of(view, start, stop):
        rows, next_weights = view.mapped(view.base.read(first, last), first, folded)
        rows[view.core_rows[slice(*view.core_between(first, last))] - first] = 0
        moments += Moments.of(rows, consume=True)
        if next_weights is not None:
            weights.append(next_weights)
    if not weights:
        return _Measured(moments)
    write_checked(folder / str(start), np.concatenate(weights))
    return _Measured(moments, weights=(Segment(folder / str(start), 0, stop - start),))
