"""The default: choose between `local` and `balanced` from the sizes and from held-out words."""

from dataclasses import dataclass
from typing import NamedTuple

from dextro.engine.evidence.held_out import HeldOutTest, first_near_the_best
from dextro.engine.execute.base import Executor
from dextro.engine.fit.rehearsal import Rehearsal
from dextro.kernels.discriminants import at_strength
from dextro.kernels.maps import Affine, Map, apply_maps
from dextro.steps.base import Context, Step, Update
from dextro.steps.recipes import PRESETS, STRENGTHS, balanced_at

# Under these, too few words can be held out to tell a map's gain from chance.
_LEAST_ROWS_PER_DIMENSION = 10
_LEAST_LINKED_WORDS = 1000


class Choice(NamedTuple):
    steps: tuple[Step, ...]
    reason: str
    rehearsed: tuple[Step, ...]
    """The same for a trial fit, which need not find a map again that choosing has found."""


@dataclass(frozen=True)
class _KnownMap(Step):
    name = "map"

    map: Map | None = None

    def apply(self, context: Context) -> Update:
        return Update(self.map)


def choose(test: HeldOutTest, rehearsal: Rehearsal) -> Choice:
    (count, dims), linked_words = rehearsal.fitter.base.shape, test.linked_words
    if linked_words < _LEAST_LINKED_WORDS or not len(test.held):
        return _local(f"the lexicon links {linked_words:,} words, too few to learn a map for all")
    if count < _LEAST_ROWS_PER_DIMENSION * dims:
        return _local(f"{count:,} words are too few to learn a map of {dims} dimensions")
    full = rehearsal.map_of(PRESETS["balanced"][0])
    assert isinstance(full, Affine)
    strength = _supported_strength(test, full, rehearsal.fitter.executor)
    if not strength:
        return _local("a map for all words did not help held-out words find their links")
    why = f"held-out words support a map for all words, at a strength of {strength:g}"
    steps = balanced_at(strength)
    return Choice(steps, why, (_KnownMap(at_strength(full, strength)), *steps[1:]))


def _local(why: str) -> Choice:
    return Choice(PRESETS["local"], f"{why}, so only the lexicon's words move", PRESETS["local"])


def _supported_strength(test: HeldOutTest, full: Affine, executor: Executor) -> float:
    """The gentlest that scores within a standard error of the best."""
    ranks = {}
    for strength in STRENGTHS:
        rows = apply_maps(test.pool.values, [at_strength(full, strength)] if strength else [])
        ranks[strength] = test.ranks(rows, executor)
    return first_near_the_best(ranks)
