"""Divide pairs and mentions into those to tune on and those to report on."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dextro.budget import Budget
from dextro.errors import InputError
from dextro.evaluation.mentions import MentionSet, as_mention_sets, holds_mentions
from dextro.evaluation.pairs import Named, PairSet, as_pair_sets, is_rows, named_apart
from dextro.progress import Progress
from dextro.vocabulary import folded

_LEAST_ITEMS = 20
_PER_ITEM = 600  # Its key while the sets are split, and its scoring in each trial.


@dataclass(frozen=True)
class Sets:
    pairs: list[PairSet]
    mentions: list[MentionSet]

    @classmethod
    def read(cls, pairs: Any, mentions: Any, progress: Progress, budget: Budget) -> "Sets":
        rated = as_pair_sets(pairs or [], progress, budget)
        linked = as_mention_sets(mentions, progress, budget)
        budget.hold(_PER_ITEM * (sum(map(len, rated)) + sum(map(len, linked))))
        return cls(rated, named_apart(linked, (one.name for one in rated)))

    @classmethod
    def read_either(cls, given: Any, progress: Progress, budget: Budget) -> "Sets":
        """Each set shows by its own shape whether it holds pairs or mentions."""
        if given is None or isinstance(given, Mapping):  # A dict names sets of pairs.
            return cls.read(given, None, progress, budget)
        kinds: dict[bool, list[Any]] = {False: [], True: []}
        for one in given if isinstance(given, list | tuple) and not is_rows(given) else [given]:
            kinds[holds_mentions(one, progress)].append(one)
        return cls.read(kinds[False], kinds[True], progress, budget)

    def split(self, test: "Sets", seed: int) -> tuple["Sets", "Sets"]:
        """Where `test` has no set of a kind, a third of each of these is held out."""
        dev_pairs, held_pairs = _split(self.pairs, test.pairs, seed)
        dev_mentions, held_mentions = _split(self.mentions, test.mentions, seed)
        held_mentions = named_apart(held_mentions, (one.name for one in held_pairs))
        return Sets(dev_pairs, dev_mentions), Sets(held_pairs, held_mentions)


def _split(sets: list[Named], test: list[Named], seed: int) -> tuple[list[Named], list[Named]]:
    """What is tuned on is never reported on, in any case or, for a pair, in either order."""
    held = {key for one in test for key in _keys(one)}

    def select(one: Named, reserved: bool) -> Named:
        part = one.subset(np.flatnonzero([(key in held) == reserved for key in _keys(one)]))
        if len(part) < _LEAST_ITEMS:
            items = "pairs" if isinstance(one, PairSet) else "mentions"
            raise InputError(
                f"{one.name} leaves {len(part)} {items} to {'report' if reserved else 'tune'} on, "
                f"and under {_LEAST_ITEMS} would be noise. Give more, distinct from any --test."
            )
        return part

    for one in () if test else sets:
        listed, order = _keys(one), np.random.default_rng(seed).permutation(len(one))
        held |= {listed[index] for index in order[: len(one) // 3]}
    return [select(one, False) for one in sets], [select(one, True) for one in test or sets]


def _keys(one: PairSet | MentionSet) -> list[Hashable]:
    if isinstance(one, MentionSet):
        return folded(one.texts).to_list()
    return [frozenset((a.lower(), b.lower())) for a, b in zip(one.left, one.right, strict=True)]
