"""Match lexicons by their terms' tokens, as most terms of a real lexicon have no row."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from dextro.kernels.graphs import degrees
from dextro.lexicon.coverage import coverage_of
from dextro.lexicon.lexicon import Lexicon
from dextro.lexicon.links import Links, match
from dextro.lexicon.matching import find_terms
from dextro.lexicon.terms import Phrases, Terms
from dextro.store.contents import Contents
from dextro.text.pooling import pooling_matrix

# WordNet has 4 phrases in 10 terms, and word-level steps suit it. Catalogues have 9 in 10.
_MOSTLY = 2 / 3
_TERMS_SAMPLED = 4096


def phrase_share(contents: Contents, lexicons: Sequence[Lexicon]) -> float:
    """Of the linked terms, those with a known token but no row. Large lexicons are sampled."""
    found = total = 0.0
    for lexicon in lexicons:
        terms = lexicon.words
        if len(terms) > _TERMS_SAMPLED:
            terms = terms.gather(np.linspace(0, len(terms) - 1, _TERMS_SAMPLED).astype(int))
        rowless = terms.filter(find_terms(contents.words, terms) < 0)
        phrases = len(np.unique(contents.tokenizer.rows(rowless)[0]))
        found += len(lexicon.words) * phrases / max(len(terms), 1)
        total += len(lexicon.words)
    return found / max(total, 1)


def mostly_phrases(contents: Contents, lexicons: Sequence[Lexicon]) -> str:
    """Why the lexicons are better taught as phrases than as words; empty if they are not."""
    share = phrase_share(contents, lexicons)
    return f"{share:.0%} of the terms are phrases with no row of their own" * (share > _MOSTLY)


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
    terms, places = Terms.of(lexicons, antonyms)
    pooling = pooling_matrix(contents.tokenizer, terms.names)
    known = np.where(degrees(pooling) > 0, np.arange(len(terms.names)), -1)
    coverage = tuple(
        coverage_of(contents.words, one, known[place], one.edges.usable(known[place]), True)
        for one, place in zip(given, places, strict=True)
    )
    phrases = Phrases.of(terms, pooling)
    del terms, pooling
    links = match(contents.words, lexicons, antonyms, typed, admit, phrases)
    return replace(links, coverage=coverage)
