"""Measure a fit's evidence: a trial before the real fit, and a look at the result after it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dextro.engine.evidence.held_out import MOST_ROWS, QUERIES_PER_TASK, HeldOutTest, standard_error
from dextro.engine.evidence.names import MOST_NAMES, NameTest
from dextro.engine.evidence.record import Drift, Evidence, HeldOut, HeldOutNames
from dextro.engine.execute.base import Executor
from dextro.engine.fit.loop import Fitter, State
from dextro.engine.fit.rehearsal import Rehearsal
from dextro.engine.fit.sample import Sample
from dextro.engine.fit.view import CoreTable, View
from dextro.errors import InputError
from dextro.kernels.maps import apply_maps
from dextro.kernels.retrieval import neighbors_kept
from dextro.kernels.rows import normalize, ranges
from dextro.lexicon.footprint import PER_LINK_ON_TRIAL
from dextro.steps.base import Sizes, Step
from dextro.steps.whiten import Whiten

_DRIFT_WORDS = 256
_NEIGHBORS = 10


def working_bytes(sizes: Sizes) -> int:
    """The pool before, during and after a step, and the links without the held-out words."""
    rows = min(sizes.rows, MOST_ROWS) + min(sizes.terms, MOST_NAMES)
    return 3 * 4 * rows * sizes.dims + PER_LINK_ON_TRIAL * (sizes.links + sizes.terms)


def prepare(fitter: Fitter, start: State) -> tuple[HeldOutTest, Rehearsal]:
    """The test, and a rehearsal that does not see its words' links."""
    test = HeldOutTest.of(fitter.links, CoreTable(start.core.tiles), fitter.sample)
    blind = replace(fitter, links=fitter.links.without(test.held), stand_in=fitter.sample)
    return test, Rehearsal(blind, start, test.pool)


@dataclass(frozen=True)
class Trial:
    """Each held-out word's reciprocal rank in the input, whitened, and after a blind fit."""

    test: HeldOutTest
    before: np.ndarray | None = None
    whitened: np.ndarray | None = None
    after: np.ndarray | None = None

    @classmethod
    def run(cls, test: HeldOutTest, rehearsal: Rehearsal, steps: Sequence[Step]) -> "Trial":
        if not len(test.held):
            return cls(test)
        ranks = partial(test.ranks, executor=rehearsal.fitter.executor)
        try:
            whitened = ranks(apply_maps(test.pool.values, [rehearsal.map_of(Whiten())]))
        except InputError:  # All the rows point one way, which need not stop a local fit.
            whitened = None
        return cls(test, ranks(test.pool.values), whitened, ranks(rehearsal.result(steps)))

    def evidence(self, result: View, executor: Executor) -> Evidence:
        rows = normalize(result.of_sample(self.test.pool))
        drift = _drift(self.test.pool, rows, result.core_rows, executor)
        return Evidence(self._held_out(rows, executor), drift)

    def _held_out(self, rows: np.ndarray, executor: Executor) -> HeldOut | None:
        if self.before is None or self.after is None:
            return None
        return HeldOut(
            words=len(self.before),
            among=len(rows),
            before=float(self.before.mean()),
            whitened=None if self.whitened is None else float(self.whitened.mean()),
            after=float(self.after.mean()),
            error=standard_error(self.after - self.before),
            listed=float(self.test.ranks(rows, executor).mean()),
        )


@dataclass(frozen=True)
class NameTrial:
    """For steps that teach phrases: how held-out names are linked, in the input and after."""

    sample: Sample
    names: HeldOutNames | None

    @classmethod
    def run(cls, fitter: Fitter, start: State, steps: Sequence[Step]) -> "NameTrial":
        assert fitter.links.phrases is not None
        test = NameTest.of(fitter.links.phrases.terms)
        if not test.measurable:
            return cls(fitter.sample, None)
        blind = replace(fitter, links=test.hiding(fitter.links), stand_in=fitter.sample)
        before, after = test.hits(blind, start), test.hits(blind, blind.after(start, steps))
        return cls(fitter.sample, test.scored(before, after))

    def evidence(self, result: View, executor: Executor) -> Evidence:
        rows = normalize(result.of_sample(self.sample))
        return Evidence(None, _drift(self.sample, rows, result.core_rows, executor), self.names)


def _drift(
    sample: Sample, after: np.ndarray, core_rows: np.ndarray, executor: Executor
) -> Drift | None:
    before, outside = sample.values, np.flatnonzero(~np.isin(sample.rows, core_rows))
    if not len(outside):
        return None
    words = np.random.default_rng(0).permutation(outside)[:_DRIFT_WORDS]
    task = partial(neighbors_kept, before, after, min(_NEIGHBORS, max(len(before) - 1, 1)))
    items = [(words[start:stop],) for start, stop in ranges(len(words), QUERIES_PER_TASK)]
    kept = np.concatenate(executor.local().map("", task, items)).mean()
    same_width = before.shape == after.shape
    cosine = float(np.vecdot(before[words], after[words]).mean()) if same_width else None
    return Drift(len(words), cosine, float(kept))
