"""`evaluate`: embeddings side by side, on rated pairs, on linking and on search."""

from typing import Any

from dextro.budget import Budget, Memory
from dextro.errors import InputError
from dextro.evaluation.beir import SearchSet, as_search_sets
from dextro.evaluation.correlation import score_pairs
from dextro.evaluation.inputs import open_within
from dextro.evaluation.linking import check_mentions, score_mentions
from dextro.evaluation.mentions import MentionSet, as_mention_sets
from dextro.evaluation.pairs import PairSet, as_pair_sets, distinct_name
from dextro.evaluation.scores import BOOTSTRAP, Evaluation
from dextro.evaluation.search import score_search
from dextro.lexicon.given import as_lexicons
from dextro.progress import Progress, silent


def evaluate(
    vectors: Any,
    pairs: Any = None,
    *,
    mentions: Any = None,
    search: Any = None,
    bootstrap: int = BOOTSTRAP,
    lexicon: Any = None,
    split: bool = False,
    seed: int = 0,
    memory: Memory = None,
    progress: Progress = silent,
) -> Evaluation:
    """Score one embedding, or a list or a dict of them side by side.

    `pairs` are rated pairs of words or of sentences, and `search` is a folder in BEIR's layout.
    `mentions` are texts with their right concepts in `lexicon`: a table of `text` and `concept`,
    or pairs or a dict of those. Each may be a list. With none, WordSim-353 is scored.

    Intervals are 95% over `bootstrap` resamples of a set's items; changes are paired.
    Given a `lexicon`, or with `split` and a fitted store, scores on word pairs are also split
    by whether the words are in the lexicon.

    With `memory`, work that would take more is refused before it does.
    """
    if bootstrap < 0:
        raise InputError(f"--bootstrap must be 0 or more, not {bootstrap}.")
    budget = Budget.of(memory)
    sets, mention_sets, searches = read_sets(pairs, mentions, search, progress, budget)
    lexicons = as_lexicons(lexicon, progress, budget)
    check_mentions(mention_sets, lexicons, budget)
    of_words = not all(one.of_texts for one in sets)
    split = split or (bool(lexicons) and (of_words or not mention_sets))
    named = open_within(vectors, budget, progress)
    if not named or not (sets or mention_sets or searches):
        raise InputError(
            "Give at least one embedding, and one set of pairs or mentions or a search folder."
        )
    if split and not of_words:
        raise InputError("Only word pairs can be split by a lexicon. Leave out --split and -l.")
    embeddings = list(named.values())
    measured = score_pairs(sets, embeddings, bootstrap, seed, budget, split, lexicons)
    if mention_sets:
        embedders = [one.embed for one in embeddings]
        found = score_mentions(mention_sets, embedders, lexicons, bootstrap, seed, budget, progress)
        for mention_set, scores in zip(mention_sets, found, strict=True):
            measured[distinct_name(mention_set.name, list(measured))] = scores
    for task in searches:
        name = distinct_name(task.name, list(measured))
        measured[name] = score_search(task, embeddings, bootstrap, seed, progress, budget)
    return Evaluation.of(named, measured)


def read_sets(
    pairs: Any, mentions: Any, search: Any, progress: Progress, budget: Budget
) -> tuple[list[PairSet], list[MentionSet], list[SearchSet]]:
    """What `evaluate` will score. Reading it first shows a faulty file before a slow load."""
    searches = [] if search is None else as_search_sets(search, budget)
    mention_sets = as_mention_sets(mentions, progress, budget)
    if pairs is None:
        pairs = [] if searches or mentions is not None else "ws353"
    return as_pair_sets(pairs, progress, budget), mention_sets, searches
