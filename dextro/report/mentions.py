"""The report's section on linking: the scores, and the mentions that were gained and lost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from dextro.budget import Budget
from dextro.evaluation.linking import Embed, Ranked, measure, rank_mentions
from dextro.evaluation.mentions import MentionSet
from dextro.evaluation.scores import BOOTSTRAP, Score
from dextro.lexicon.lexicon import Lexicon
from dextro.progress import Progress
from dextro.text.catalogue import named_concepts

_LISTED = 100


@dataclass(frozen=True)
class BestMatch:
    """A text's best concept, by the name that was nearest. Both are None if it has none."""

    concept: str | None
    term: str | None
    rank: int
    """Of the right concept, or 0."""


@dataclass(frozen=True)
class Change:
    text: str
    before: BestMatch
    after: BestMatch


@dataclass(frozen=True)
class Changes:
    count: int
    listed: list[Change]
    """All of them, or a selection that is spread evenly over the set."""


@dataclass(frozen=True)
class Linking:
    scores: dict[str, Score]
    """Each of the three is by embedding."""
    gained: dict[str, Changes]
    lost: dict[str, Changes]


def compare_linking(
    sets: Sequence[MentionSet],
    embedders: Mapping[str, Embed],
    lexicons: Sequence[Lexicon],
    progress: Progress,
    budget: Budget,
) -> dict[str, Linking]:
    """By set. Each embedding is compared with the first."""
    if not sets:
        return {}
    by_set = rank_mentions(
        sets, list(embedders.values()), lexicons, budget, progress, with_matches=True
    )
    ids, names, owners = named_concepts(lexicons)
    terms = pl.DataFrame([ids.gather(owners), names])
    return {
        one.name: _compare(one, dict(zip(embedders, ranked, strict=True)), terms)
        for one, ranked in zip(sets, by_set, strict=True)
    }


def _compare(mentions: MentionSet, found: dict[str, Ranked], terms: pl.DataFrame) -> Linking:
    (_, before), *results = found.items()

    def match(ranked: Ranked, index: int) -> BestMatch:
        name = int(ranked.matches[index])
        concept, term = terms.row(name) if name >= 0 else (None, None)
        return BestMatch(concept, term, int(ranked.ranks[index]))

    def changes(after: Ranked, right: Ranked, wrong: Ranked) -> Changes:
        changed = np.flatnonzero((right.ranks == 1) & (wrong.ranks != 1))
        spread = np.linspace(0, len(changed), min(len(changed), _LISTED), endpoint=False)
        listed = [
            Change(mentions.texts[index], match(before, index), match(after, index))
            for index in changed[spread.astype(int)].tolist()
        ]
        return Changes(len(changed), listed)

    measured = measure(list(found.values()), BOOTSTRAP, seed=0)
    return Linking(
        scores={name: measured.with_intervals(index) for index, name in enumerate(found)},
        gained={name: changes(after, after, before) for name, after in results},
        lost={name: changes(after, before, after) for name, after in results},
    )
