"""Match lexicons by their terms' tokens, as most terms of a real lexicon have no row."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from dextro.kernels.graphs import degrees
from dextro.lexicon.coverage import coverage_of
from dextro.lexicon.lexicon import Lexicon
from dextro.lexicon.links import Links, match
from dextro.lexicon.matching import find_terms
from dextro.lexicon.terms import Phrases, Terms
from dextro.store.contents import Contents
from dextro.text.pooling import pooling_matrix

# A little over a half, as just half of WordNet's links have a phrase. It is best taught as words.
_MOSTLY = 0.55
_LINKS_SAMPLED = 2048
_RELATIVES = "links between terms that are related but no synonyms"


def phrase_share(contents: Contents, lexicons: Sequence[Lexicon]) -> float:
    """Of the links, those that are usable only as phrases. Large lexicons are sampled."""
    samples = [one.edges.some_links(_LINKS_SAMPLED) for one in lexicons]
    weights = np.concatenate([[], *(weights for _, weights in samples)])
    if not len(weights):
        return 0
    ends = pl.concat([ends for ends, _ in samples])
    as_words = (find_terms(contents.words, ends) >= 0).reshape(-1, 2).all(axis=1)
    as_phrases = np.isin(np.arange(len(ends)), contents.tokenizer.rows(ends)[0])
    return float(np.average(as_phrases.reshape(-1, 2).all(axis=1) & ~as_words, weights=weights))


def mostly_phrases(contents: Contents, lexicons: Sequence[Lexicon]) -> str:
    """Why the lexicons are better taught as phrases than as words; empty if they are not."""
    share = phrase_share(contents, lexicons)
    return f"{share:.0%} of the links can be used only as phrases" * (share > _MOSTLY)


def match_phrases(
    contents: Contents,
    lexicons: Sequence[Lexicon],
    antonyms: Sequence[Lexicon] = (),
    typed: bool = False,
    admit: Callable[[int], object] = lambda size: None,
) -> Links:
    """As `match`, but the links have `phrases`, and the core holds the rows of their tokens."""
    given = [*lexicons, *antonyms]
    admit(sum(one.edges.footprint.phrasing for one in given))
    # Linking must tell a concept from its parent, so a link between the two would do harm.
    taught = [replace(one, edges=one.edges.without_relatives()) for one in lexicons]
    terms, places = Terms.of(taught, antonyms)
    pooling = pooling_matrix(contents.tokenizer, terms.names)
    known = np.where(degrees(pooling) > 0, np.arange(len(terms.names)), -1)
    coverage = []
    for whole, part, place in zip(given, [*taught, *antonyms], places, strict=True):
        found = coverage_of(
            contents.words, part, known[place], part.edges.usable(known[place]), True
        )
        relatives = {_RELATIVES: len(whole) - len(part)} if len(part) < len(whole) else {}
        coverage.append(replace(found, skipped=found.skipped | relatives))
    phrases = Phrases.of(terms, pooling)
    del terms, pooling
    links = match(contents.words, lexicons, antonyms, typed, admit, phrases)
    return replace(links, coverage=tuple(coverage))
