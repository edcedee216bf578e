"""The loop over steps: give each what it needs, and apply what it returns."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np

from dextro.engine import passes
from dextro.engine.execute.base import Executor
from dextro.engine.fit.core import TiledCore, Tiling
from dextro.engine.fit.measure import outer_moments
from dextro.engine.fit.sample import Sample, lengths_of, spread_rows
from dextro.engine.fit.view import CoreTable, View
from dextro.errors import DextroError, InputError
from dextro.files.location import Location
from dextro.kernels.graphs import reciprocal
from dextro.kernels.maps import Map, apply_maps
from dextro.kernels.moments import Moments
from dextro.kernels.nearest import Nearest, Queries
from dextro.kernels.rows import nonzero_rows
from dextro.lexicon.links import Links
from dextro.steps.base import Context, Step, Update, single_steps
from dextro.store.tables import ArrayTable, SegmentTable, Table


@dataclass(frozen=True)
class State:
    """All that a fit has worked out so far. Saving it is a checkpoint."""

    core: TiledCore
    done: int = 0
    """How many single steps have been applied."""
    maps: tuple[Map, ...] = ()
    outer: Moments | None = None
    """Of the rows outside the core, under the current maps, once a pass has taken them."""
    weights: SegmentTable | None = None
    """See `View.weights`."""
    stretch: np.ndarray | None = None
    """For each row of the core, its length over its input's, once a step has changed that."""
    input_moments: Moments | None = None
    """Of all the input's rows, which spares the first step the work of summing the core."""

    def moments(self) -> Moments:
        """Of all the rows."""
        if self.input_moments and not self.done:
            return self.input_moments
        assert self.outer is not None, "a step that uses moments must set needs_moments"
        return self.outer + self.core.sum_rows(Moments.of) if self.core.shape[0] else self.outer


def _ignore(*_: object) -> None:
    return


@dataclass(frozen=True)
class Fitter:
    base: Table
    links: Links
    executor: Executor
    scratch: Location
    stand_in: Sample | None = None
    """In a rehearsal, the sample whose moments stand for those of a pass."""
    lengths: np.ndarray | None = None
    """The input's lengths of the core's rows, if the links have phrases."""

    @classmethod
    def of(cls, base: Table, links: Links, executor: Executor, scratch: Location) -> "Fitter":
        lengths = lengths_of(base, links.rows, executor) if links.phrases else None
        return cls(base, links, executor, scratch, lengths=lengths)

    def start(self, tiling: Tiling, moments: Moments | None, needs_moments: bool) -> State:
        """`moments` are those of all the input's rows, if they are known."""
        core = tiling.gather(self.base, self.links.rows)
        if not needs_moments:
            return State(core)
        count, dims = self.base.shape
        if core.shape[0] == count:
            return State(core, outer=Moments.empty(dims))
        moments = moments or passes.scan("Pass 1", self.base, self.executor, None, True).moments
        assert moments is not None
        if not moments.count:
            raise InputError("Every vector is zero, so there is nothing to fit.")
        outer = moments - core.sum_rows(Moments.of) if core.shape[0] else moments
        return State(core, outer=outer, input_moments=moments)

    def ignoring_zero_rows(self, state: State) -> "Fitter":
        """A zero row has no direction: it neither moves nor pulls."""
        if not state.core.shape[0]:
            return self
        return replace(self, links=self.links.only(state.core.per_row(nonzero_rows)))

    def run(
        self,
        state: State,
        steps: Sequence[Step],
        checkpoint: Callable[[State], None] = _ignore,
    ) -> Iterator[tuple[Step, State]]:
        """Apply those of the steps that the state has not had yet, and yield the state after each.

        A generator, so that the caller need not keep the first core alive until the last step.
        """
        for step in single_steps(steps)[state.done :]:
            if step.needs_moments and state.outer is None:
                state = self._measured(state)
                checkpoint(state)
            state = self._updated(state, self.propose(state, step))
            if step.slow:
                checkpoint(state)
            yield step, state

    def after(self, state: State, steps: Sequence[Step]) -> State:
        return reduce(lambda _, latest: latest[1], self.run(state, steps), state)

    def propose(self, state: State, step: Step) -> Update:
        context = Context(
            state.core,
            self.links,
            state.moments,
            partial(self._nearest, state),
            partial(self._nearest_in_core, state),
            self.view(state).take,
            self.executor.progress,
            self.lengths_in(state),
        )
        try:
            return step.checked_update(context)
        except np.linalg.LinAlgError:
            raise DextroError(
                f"{step} met rows that are NaN or infinite. Check the earlier steps' constants."
            ) from None

    def lengths_in(self, state: State) -> np.ndarray | None:
        return self.lengths if state.stretch is None else self.lengths * state.stretch

    def view(self, state: State) -> View:
        core = CoreTable(state.core.tiles)
        return View(self.base, state.maps, self.links.rows, core, state.weights)

    def shared_view(self, state: State) -> View:
        """A view that the executor's tasks can read."""
        view = self.view(state)
        return replace(view, core=self.executor.reachable(view.core, self.scratch / "shared"))

    @cached_property
    def sample(self) -> Sample:
        return Sample.of(self.base, spread_rows(self.base.shape), self.executor)

    def _measured(self, state: State) -> State:
        """With the moments under the latest map, which take a pass."""
        outer_rows, dims = self.base.shape[0] - state.core.shape[0], state.core.shape[1]
        if not outer_rows:
            return replace(state, outer=Moments.empty(dims))
        if self.stand_in:
            outside = self.stand_in.where(~np.isin(self.stand_in.rows, self.links.rows))
            outer = Moments.of(apply_maps(outside.values, state.maps))
            return replace(state, outer=outer.times(outer_rows / max(len(outside.rows), 1)))
        view = replace(self.view(state), core=ArrayTable(np.empty((0, dims))))  # It needs no core.
        folder, label = self.scratch / "weights" / uuid.uuid4().hex, f"Pass {len(state.maps) + 1}"
        outer, weights = outer_moments(label, view, folder, self.executor)
        return replace(state, outer=outer, weights=weights)

    def _nearest(self, state: State, queries: Queries) -> Nearest:
        return passes.nearest("Finding neighbours", self.shared_view(state), queries, self.executor)

    def _nearest_in_core(self, state: State, queries: Queries) -> Nearest:
        table, executor = CoreTable(state.core.tiles), state.core.tiling.tile_executor
        return passes.nearest("Finding neighbours", table, queries, executor)

    def _updated(self, state: State, update: Update) -> State:
        core = update.core
        if update.map:
            core = state.core.map_rows(update.map, update.map.dims) if core is None else core
            state = replace(state, maps=(*state.maps, update.map), outer=None)
        if core is not None:
            assert isinstance(core, TiledCore)
            state = replace(state, core=core.normalized() if update.normalize else core)
        if update.lengths is not None:
            assert self.lengths is not None
            state = replace(state, stretch=(update.lengths * reciprocal(self.lengths)).astype("f4"))
        return replace(state, done=state.done + 1)
