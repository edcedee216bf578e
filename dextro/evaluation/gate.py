"""The quality gate: score a result before it is published, and refuse one under a floor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dextro.budget import Budget, Memory
from dextro.engine.evidence.record import FIGURES, Evidence
from dextro.errors import GateError, InputError
from dextro.evaluation.linking import check_mentions
from dextro.evaluation.mentions import MentionSet, as_mention_sets
from dextro.evaluation.pairs import PairSet, as_pair_sets, named_apart
from dextro.evaluation.scores import MEANS
from dextro.evaluation.similarity import evaluate
from dextro.files import catalog
from dextro.files.location import Location
from dextro.lexicon.lexicon import Lexicon
from dextro.progress import Progress
from dextro.store.contents import Contents
from dextro.vectors import Vectors

Scored = Contents | Vectors


@dataclass(frozen=True)
class Gate:
    """Call it to get the scores. It raises GateError if one is under its floor."""

    sets: list[PairSet]
    floors: dict[str, float]
    mentions: list[MentionSet]
    lexicons: list[Lexicon]
    memory: Memory

    @classmethod
    def build(
        cls,
        pairs: Any,
        floors: Mapping[str, float] | None,
        progress: Progress,
        mentions: Any = None,
        lexicons: Sequence[Lexicon] = (),
        memory: Memory = None,
    ) -> "Gate":
        """A floor on a named set brings that set in by itself."""
        sets = as_pair_sets(pairs or [], progress)
        linked = as_mention_sets(mentions, progress, memory)
        linked = named_apart(linked, (one.name for one in sets))
        check_mentions(linked, lexicons, Budget.of(memory))
        resolved = {}
        for name, floor in (floors or {}).items():
            if not isinstance(floor, int | float) or not -1 <= floor <= 1:
                raise InputError(f"The floor for {name} must be between -1 and 1, not {floor!r}.")
            given = [one.name for one in sets] + [one.name for one in linked]
            name = name if name in given else name.lower()
            for needed in () if name in FIGURES else MEANS.get(name, (name,)):
                if needed not in given and not catalog.is_known(needed):
                    raise InputError(
                        f"There is a floor for {name!r}, but the sets are: "
                        f"{', '.join(given) or 'none'}. Add it with --pairs or --mentions, or "
                        f"name one of {', '.join(FIGURES)}."
                    )
                sets += [] if needed in given else [PairSet.read(needed, progress)]
            resolved[name] = floor
        return cls(
            sets, resolved, linked, list(lexicons) if linked else [], memory if linked else None
        )

    @property
    def reads(self) -> tuple[Location, ...]:
        origins = [one.origin for one in self.sets] + [one.origin for one in self.mentions]
        return tuple(filter(None, origins))

    @property
    def needs_evidence(self) -> bool:
        return any(name in FIGURES for name in self.floors)

    def __call__(
        self, before: Scored | None, after: Scored, evidence: Evidence | None
    ) -> dict[str, Any]:
        """`before` is None for an output that was up to date, whose input was never read."""
        scores = self._scores(before, after) if self.sets or self.mentions else {}
        failed = []
        for name, floor in self.floors.items():
            value = evidence.figure(name) if evidence and name in FIGURES else scores[name]["after"]
            if not value >= floor:
                failed.append(f"{name} scores {value:.4f}, under its floor of {floor:g}")
        if failed:
            outcome = "Nothing was published" if before else "The existing output was left as it is"
            raise GateError(f"{'; '.join(failed)}. {outcome}.", scores)
        return scores

    def _scores(self, before: Scored | None, after: Scored) -> dict[str, Any]:
        given = {"before": before, "after": after}
        embeddings = {
            name: one if isinstance(one, Vectors) else Vectors.of(one)
            for name, one in given.items()
            if one
        }
        result = evaluate(
            embeddings,
            self.sets,
            mentions=self.mentions,
            lexicon=self.lexicons,
            bootstrap=0,
            memory=self.memory,
        )
        return {
            name: {key: row[name].value for key, row in result.scores.items()}
            | {"pairs": last.pairs, "total": last.total}
            | ({"counts": "mentions"} if last.at_5 else {})
            for name, last in result.scores["after"].items()
        }
