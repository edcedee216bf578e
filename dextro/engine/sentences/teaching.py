"""From lexicons to the terms to embed, and from their rows to a map."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dextro.engine.evidence.held_out import standard_error
from dextro.engine.evidence.names import MOST_NAMES, NameTest
from dextro.engine.evidence.record import HeldOutNames
from dextro.engine.fit.phrases import _RELATIVES
from dextro.kernels.graphs import Graph
from dextro.kernels.maps import Map, apply_maps
from dextro.kernels.rows import chunk_height, ranges
from dextro.lexicon.coverage import Coverage, coverage_of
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
    """Only those with a synonym or an antonym: no other is trained on, so none is embedded."""
    # Linking must tell a concept from its parent, so a link between the two would do harm.
    taught = [replace(one, edges=one.edges.without_relatives()) for one in lexicons]
    terms, places = Terms.of(taught, antonyms)
    known = np.where(has_text(terms.names), np.arange(len(terms.names)), -1)
    coverage = []
    for whole, part, at in zip([*lexicons, *antonyms], [*taught, *antonyms], places, strict=True):
        found = coverage_of(terms.names, part, known[at], part.edges.usable(known[at]), True)
        relatives = {_RELATIVES: len(whole) - len(part)} if len(part) < len(whole) else {}
        coverage.append(replace(found, skipped=found.skipped | relatives))
    terms = terms.only(known >= 0)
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


def teach(rows: np.ndarray, terms: Terms, forced: Lesson | None, progress: Progress) -> Result:
    """Unless one is forced: the simplest map, or none, within a standard error of the best."""
    lessons, test = [forced] if forced else LESSONS.values(), NameTest.of(terms)
    learners = [Learner(one, rows, len(terms.names)) for one in lessons]
    chosen, reason, names = learners[0] if forced else None, "", None
    shown = terms.only(~np.isin(np.arange(len(terms.names)), test.held))
    if test.measurable and shown.linked.any():
        hits: dict[Learner | None, np.ndarray] = {None: _hits(test, terms, rows, [])}
        for learner in learners:
            learner.learn(shown, _TRIAL_SHARE, progress)
            hits[learner] = _hits(test, terms, rows, [learner.map])
        if not forced:
            chosen, reason = _simplest(hits), _compared(hits)
        names = test.scored(hits[None], hits[chosen])
    elif not forced:
        reason = "the lexicon has too few synonyms to show that a map helps"
    if chosen is None:
        return Result((), [], reason, names)
    chosen.learn(terms, 1, progress)
    return Result((chosen.map,), [chosen.lesson.name], reason, names)


def _hits(test: NameTest, terms: Terms, rows: np.ndarray, maps: list[Map]) -> np.ndarray:
    def mapped(places: np.ndarray) -> np.ndarray:
        some = rows[places]
        for start, stop in ranges(len(some), chunk_height(some.shape[1])):
            some[start:stop] = apply_maps(some[start:stop], maps)
        return some

    return test.hits_by(terms.names, mapped)


def _simplest(hits: dict[Learner | None, np.ndarray]) -> Learner | None:
    best = max(hits.values(), key=lambda one: one.sum()).astype(float)
    return next(
        key for key, one in hits.items() if (best - one).mean() <= standard_error(best - one)
    )


def _compared(hits: dict[Learner | None, np.ndarray]) -> str:
    scores = [
        f"{one.mean():.3f} with {key.lesson.name if key else 'no map'}" for key, one in hits.items()
    ]
    return f"held-out names score {', '.join(scores)}; the simplest near the best wins"
