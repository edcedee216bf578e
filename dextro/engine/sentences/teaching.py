"""From lexicons to the terms to embed, and from their rows to a map."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dextro.engine.evidence.held_out import first_near_the_best
from dextro.engine.evidence.names import MOST_NAMES, NameTest
from dextro.engine.evidence.record import HeldOutNames
from dextro.engine.fit.phrases import terms_to_teach
from dextro.kernels.graphs import Graph
from dextro.kernels.maps import Map, apply_maps
from dextro.kernels.rows import chunk_height, ranges
from dextro.lexicon.coverage import Coverage
from dextro.lexicon.lexicon import Lexicon
from dextro.lexicon.terms import Terms
from dextro.progress import Progress
from dextro.sentence.encoder import has_text
from dextro.sentence.training import LESSONS, Learner, Lesson
from dextro.text import catalogue

# The trial is the first part of the real training, so evidence costs no second fit.
_TRIAL_SHARE = 0.8
_PER_TERM = 200  # In the lexicon's graphs, and in those of a `Pairing`.


@dataclass(frozen=True)
class Result:
    maps: tuple[Map, ...]
    steps: list[str]
    reason: str
    names: HeldOutNames | None


def linked_terms(
    lexicons: Sequence[Lexicon], antonyms: Sequence[Lexicon]
) -> tuple[Terms, list[Coverage]]:
    """The terms with a synonym or an antonym. No others are trained on, or need embedding."""
    terms, cover = terms_to_teach(lexicons, antonyms)
    readable = has_text(terms.names)
    coverage, terms = cover(readable, terms.names), terms.only(readable)
    kept, concepts = np.flatnonzero(terms.linked), terms.only(terms.linked).concepts
    concepts = replace(concepts, names=kept.searchsorted(concepts.names).astype(np.int32))
    links, opposed = (Graph(graph[kept][:, kept]) for graph in (terms.links, terms.antonyms))
    return Terms(terms.names.gather(kept), concepts, links, opposed), coverage


def teaching_bytes(terms: int, dims: int, lesson: Lesson | None) -> int:
    lessons = [lesson] if lesson else LESSONS.values()
    testing = catalogue.held_bytes(min(terms, MOST_NAMES), dims, 0)
    testing += catalogue.working_bytes(terms, dims)
    training = sum(one.working_bytes(dims) for one in lessons)
    return (4 * dims + _PER_TERM) * terms + testing + training // 2


class _Option(NamedTuple):
    learner: Learner | None = None
    strength: float = 1

    @property
    def maps(self) -> list[Map]:
        return [self.learner.map_at(self.strength)] if self.learner else []

    def __str__(self) -> str:
        name = self.learner.lesson.name if self.learner else "no map"
        return name if self.strength == 1 else f"{name} at {self.strength:g}"


def teach(rows: np.ndarray, terms: Terms, forced: Lesson | None, progress: Progress) -> Result:
    """The simplest and gentlest map, or none, that is within a standard error of the best.

    Real texts are less like the terms than held-out names are, and a gentler map harms them less.
    """
    lessons, test = [forced] if forced else LESSONS.values(), NameTest.of(terms)
    learners = [Learner(one, rows, len(terms.names)) for one in lessons]
    chosen, reason, names = _Option(learners[0] if forced else None), "", None
    shown = terms.only(~np.isin(np.arange(len(terms.names)), test.held))
    if test.measurable and shown.linked.any():
        before = _hits(test, terms, rows, [])
        hits = {} if forced else {_Option(): before}
        for learner in learners:
            learner.learn(shown, _TRIAL_SHARE, progress)
            for option in (_Option(learner, one) for one in learner.lesson.strengths):
                hits[option] = _hits(test, terms, rows, option.maps)
        chosen = first_near_the_best(hits)
        scores = ", ".join(f"{one.mean():.3f} with {option}" for option, one in hits.items())
        reason = f"held-out names score {scores}. {chosen} is the first that is near the best"
        names = test.scored(before, hits[chosen])
    elif not forced:
        reason = "the lexicon has too few synonyms to show that a map helps"
    if chosen.learner is None:
        return Result((), [], reason, names)
    chosen.learner.learn(terms, 1, progress)
    return Result(tuple(chosen.maps), [chosen.learner.lesson.name], reason, names)


def _hits(test: NameTest, terms: Terms, rows: np.ndarray, maps: list[Map]) -> np.ndarray:
    def mapped(places: np.ndarray) -> np.ndarray:
        some = rows[places]
        for start, stop in ranges(len(some), chunk_height(some.shape[1])):
            some[start:stop] = apply_maps(some[start:stop], maps)
        return some

    return test.hits_by(terms.names, mapped)
