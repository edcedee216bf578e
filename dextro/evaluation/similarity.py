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
    """Score embeddings side by side. With no `pairs`, `mentions` or `search`, on WordSim-353.

    Parameters
    ----------
    vectors
        Anything that `dextro.open` takes, a list of those, or a dict that names them.
    pairs
        Rated pairs of words or sentences: a file, a set's name such as `"men"`, or a list of
        `(item, item, rating)`. For several sets, a list or a dict of those.
    mentions
        Texts with their right concepts in `lexicon`: a file or a frame with the columns `text`
        and `concept`, a list of `(text, concept)`, or a dict. For several sets, a list of those.
    search
        A folder of documents and queries in BEIR's layout, or a list of folders.
    bootstrap
        The resamples behind each 95% interval. With 0, there are no intervals.
    lexicon
        The concepts that mentions are linked to. Word pairs are also scored by whether both,
        one or neither of their words is in it.
    split
        Score word pairs in that way by the lexicon that a store was fitted with.
    seed
        For the resamples.
    memory
        A size such as `"1GiB"`. Work that would take more is refused before it starts.
    progress
        Called with a label, the work done and its total.

    Returns
    -------
    Evaluation
        It prints as a table. `result["men"]` is the last embedding's score on that set, and
        `result.scores[embedding][set]` is a `Score`, with its interval and its change from the
        first embedding.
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
