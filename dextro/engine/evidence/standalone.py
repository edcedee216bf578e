"""Trial fits outside any job, in which `tune` tries steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dextro.budget import BudgetError
from dextro.engine.evidence import trial
from dextro.engine.evidence.choice import choose
from dextro.engine.execute.settings import RunSettings
from dextro.engine.execute.threads import Threads, available_cpus
from dextro.engine.fit.core import Tiling
from dextro.engine.fit.loop import Fitter
from dextro.engine.fit.phrases import match_phrases, mostly_phrases
from dextro.engine.fit.rehearsal import Rehearsal
from dextro.engine.fit.sample import Sample, spread_rows
from dextro.engine.fit.spellings import share_links
from dextro.engine.plan.memory import Capacity, make_plan
from dextro.engine.read.inputs import TableInput
from dextro.errors import InputError
from dextro.files.location import Location
from dextro.lexicon.lexicon import Lexicon
from dextro.lexicon.links import Links, match
from dextro.steps.base import Sizes, Step
from dextro.steps.compose import Compose
from dextro.steps.recipes import PRESETS
from dextro.store.contents import Contents

_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Matched:
    """A fit matches its lexicons by tokens if any of its steps needs that, and else by words."""

    by_words: Links | None
    """None if no link joins two words that have rows."""
    by_tokens: Links | None
    mostly_phrases: bool

    @classmethod
    def of(
        cls,
        contents: Contents,
        lexicons: Sequence[Lexicon],
        antonyms: Sequence[Lexicon],
        wants_phrases: bool,
        admit: Callable[[int], object],
    ) -> "Matched":
        mostly, by_words, by_tokens = bool(mostly_phrases(contents, lexicons)), None, None
        if mostly or wants_phrases:
            by_tokens = match_phrases(contents, lexicons, antonyms, admit=admit)
        try:
            by_words = match(contents.words, lexicons, antonyms, admit=admit)
        except InputError as error:
            if not mostly or isinstance(error, BudgetError):
                raise
        return cls(by_words, by_tokens, mostly)


class Rehearsals:
    """Tries each recipe on the links that a fit with it would use."""

    def __init__(
        self,
        contents: Contents,
        matched: Matched,
        watched: np.ndarray,
        scratch: Location,
        settings: RunSettings,
    ) -> None:
        def of(links: Links | None, other: Links | None, name: str) -> Rehearsal | None:
            if links is None:
                return None
            beside = len(other.rows) if other else 0
            return rehearse(contents, links, watched, scratch / name, settings, beside)

        self._mostly_phrases = matched.mostly_phrases
        self._of_words = of(matched.by_words, matched.by_tokens, "words")
        self._of_phrases = of(matched.by_tokens, matched.by_words, "phrases")

    def can_fit(self, steps: Sequence[Step]) -> bool:
        """Whether `fit` would accept these steps with these lexicons."""
        if any(step.needs_terms for step in steps):
            for_words = any(step.needs_lexicon and not step.needs_terms for step in steps)
            return bool(self._of_phrases and (self._of_words or not for_words))
        return bool(self._of_words)

    def result(self, steps: Sequence[Step]) -> np.ndarray:
        """See `Rehearsal.result`."""
        by_tokens = any(step.needs_terms for step in steps) or not self._of_words
        rehearsal = self._of_phrases if by_tokens else self._of_words
        assert rehearsal is not None
        return rehearsal.result(steps)

    def default_steps(self) -> tuple[Step, ...]:
        """What `fit` would choose."""
        if self._mostly_phrases or not self._of_words:
            return PRESETS["terms"]
        return choose(*trial.prepare(self._of_words.fitter, self._of_words.start)).steps


def rehearse(
    contents: Contents,
    links: Links,
    watched: np.ndarray,
    scratch: Location,
    settings: RunSettings,
    other_core: int = 0,
) -> Rehearsal:
    """`other_core` counts the rows of another rehearsal, whose states are held beside these."""
    table, (count, dims) = contents.table, contents.table.shape

    def tiling_for(links: Links) -> Tiling:
        core, linked = len(links.rows), links.graph.nnz
        kept = 8 * dims * (min(core, 100_000) + min(count, _SAMPLE_ROWS) + other_core)
        if links.phrases:
            terms = len(links.phrases.terms.names)
            kept += Compose().working_bytes(Sizes(count, dims, core, linked, terms))
        demand = replace(TableInput(contents).demand, core=core, step_bytes=kept, solves=True)
        demand = replace(demand, links=linked, listed_links=linked)
        capacity = Capacity(settings.workers or available_cpus())
        plan = make_plan(demand, settings.memory_bytes, capacity)
        return Tiling.of(links.rows, dims, plan, Threads(plan.workers), scratch)

    links = share_links(links, contents, tiling_for)
    tiling = tiling_for(links)
    fitter = Fitter.of(table, links, tiling.executor, scratch)
    start = fitter.start(tiling, contents.moments, needs_moments=True)
    stand_in = Sample.of(table, spread_rows(table.shape, _SAMPLE_ROWS), tiling.executor)
    fitter = replace(fitter.ignoring_zero_rows(start), stand_in=stand_in)
    return Rehearsal(fitter, start, Sample.of(table, watched, tiling.executor))
