"""Try steps on the core and a sample of the other rows, in a fraction of a full run's time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dextro.engine import importing, planning
from dextro.engine.budget import Demand, make_plan
from dextro.engine.core import Tiling, block_bounds
from dextro.engine.fitting import Fitter, State
from dextro.engine.runner import Runner
from dextro.files.location import Location
from dextro.lexicon.links import Links
from dextro.steps.base import Step
from dextro.store.contents import Contents
from dextro.store.tables import Table

_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class _Picked(Table):
    table: Table
    rows: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.table.shape[1]

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.table.take(self.rows[start:stop])


class Rehearsal:
    """`needed` are rows that must be there besides the core, such as those to be scored."""

    def __init__(
        self,
        contents: Contents,
        links: Links,
        needed: np.ndarray,
        scratch: Location,
        memory: int,
        runner: Runner,
        seed: int,
    ) -> None:
        (count, dims), core = contents.table.shape, len(links.rows)
        word_bytes, linked = planning.long_word_bytes(contents.words), links.graph.nnz
        kept_states = 8 * dims * min(core, 100_000)
        demand = Demand(
            count,
            dims,
            word_bytes,
            core,
            linked,
            linked,
            step_bytes=kept_states,
            solves=True,
            converts=False,
        )
        plan = make_plan(demand, memory, runner.workers)
        runner = Runner(plan.workers)

        sample = np.random.default_rng(seed).choice(count, min(count, _SAMPLE_ROWS), replace=False)
        rows = np.unique(np.concatenate([links.rows, needed, sample]))
        picked = Contents(contents.words.gather(rows), _Picked(contents.table, rows))
        self._contents = importing.share(picked, scratch / "sample")
        links = replace(links, rows=np.searchsorted(rows, links.rows))
        share = (count - core) / max(len(rows) - core, 1)
        fitter = Fitter(self._contents.table, links, runner, scratch, share)
        folder = None if plan.core_in_memory else scratch / "tiles"
        tiling = Tiling(block_bounds(links.rows, dims), plan.slab_width, runner, folder)
        self._start = fitter.start(tiling, None, needs_moments=True)
        self._fitter = fitter.ignoring_zero_rows(self._start)
        self._prefix: tuple[Sequence[Step], State] = ((), self._start)

    def result(self, steps: Sequence[Step]) -> Contents:
        """Trials that differ only in their last step share the work before it."""
        if not steps:
            return self._contents
        if self._prefix[0] != steps[:-1]:
            self._prefix = ((), self._start)  # Frees the old state before the new is made.
            self._prefix = (steps[:-1], self._after(self._start, steps[:-1]))
        state = self._after(self._prefix[1], steps[-1:])
        return Contents(self._contents.words, self._fitter.view(state))

    def _after(self, state: State, steps: Sequence[Step]) -> State:
        for step in steps:
            for stage in step.stages():
                state = self._fitter.advance(state, stage)
        return state
