"""Trial fits. The core is real, but a sample stands for the other rows, which saves the passes."""

from collections.abc import Sequence

import numpy as np

from dextro.engine.fit.loop import Fitter, State
from dextro.engine.fit.sample import Sample
from dextro.kernels.maps import Map
from dextro.steps.base import Step


class Rehearsal:
    """Tries steps from one start, and returns what they make of the `watched` rows.

    The fitter must have a `stand_in`.
    """

    def __init__(self, fitter: Fitter, start: State, watched: Sample) -> None:
        self.fitter, self.start, self.watched = fitter, start, watched
        self._prefix: tuple[Sequence[Step], State] = ((), start)

    def result(self, steps: Sequence[Step]) -> np.ndarray:
        """Unit rows, but for how far a step has changed their lengths."""
        state = self.state_after(steps)
        rows = self.fitter.view(state).of_sample(self.watched)
        if state.stretch is not None:
            core_rows, watched = self.fitter.links.rows, self.watched.rows
            inside = np.isin(watched, core_rows)
            rows[inside] *= state.stretch[np.searchsorted(core_rows, watched[inside]), None]
        return rows

    def state_after(self, steps: Sequence[Step]) -> State:
        """Trials that differ only in their last step share the work before it."""
        if self._prefix[0] != steps[:-1]:
            self._prefix = ((), self.start)  # Frees the old state before the new is made.
            self._prefix = (steps[:-1], self.fitter.after(self.start, steps[:-1]))
        return self.fitter.after(self._prefix[1], steps)

    def map_of(self, step: Step) -> Map:
        """The map that a step finds, without the work of applying it."""
        found = self.fitter.propose(self.start, step).map
        assert found is not None
        return found
