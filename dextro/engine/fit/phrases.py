"""Match lexicons by their terms' tokens, as most terms of a real lexicon have no row."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from dextro.kernels.graphs import degrees
from dextro.lexicon.coverage import Coverage, coverage_of
from dextro.lexicon.lexicon import Lexicon
from dextro.lexicon.links import Links, match
from dextro.lexicon.matching import find_terms
from dextro.lexicon.terms import Phrases, Terms
from dextro.store.contents import Contents
from dextro.text.pooling import pooling_matrix

# Half of WordNet's links have a phrase, and it is best taught as words, so this is a little more.
_MOSTLY = 0.55
_LINKS_SAMPLED = 2048
_RELATIVES = "links between terms that are related but no synonyms"


def mostly_phrases(contents: Contents, lexicons: Sequence[Lexicon]) -> str:
    """Why the lexicons are better taught as phrases than as words; empty if they are not."""
    samples = [one.edges.some_links(_LINKS_SAMPLED) for one in lexicons]
    weights = np.concatenate([[], *(weights for _, weights in samples)])
    if not len(weights):
        return ""
    ends = pl.concat([ends for ends, _ in samples])
    has_row = find_terms(contents.words, ends) >= 0

    def share_needing_tokens(readable: np.ndarray) -> float:
        usable, as_words = (mask.reshape(-1, 2).all(axis=1) for mask in (readable, has_row))
        return float(np.average(usable & ~as_words, weights=weights))

    # Indexing millions of words for tokenizing is slow, so first try an upper bound: among whole
    # words, a plain word with no row has no tokens.
    may_be_readable = has_row | ~ends.str.contains("^[a-z]+$").to_numpy()
    if contents.tokenizer_json is None and share_needing_tokens(may_be_readable) <= _MOSTLY:
        return ""
    share = share_needing_tokens(np.isin(np.arange(len(ends)), contents.tokenizer.rows(ends)[0]))
    return f"{share:.0%} of the links can be used only as phrases" * (share > _MOSTLY)


def terms_to_teach(
    lexicons: Sequence[Lexicon], antonyms: Sequence[Lexicon]
) -> tuple[Terms, Callable[[np.ndarray, pl.Series], list[Coverage]]]:
    """The terms, and a function for the coverage.

    That takes a mask of the terms that have a known token, and the vectors' words.
    """
    # Linking must tell a concept from its parent, so a link between the two would do harm.
    taught = [replace(one, edges=one.edges.without_relatives()) for one in lexicons]
    terms, places = Terms.of(taught, antonyms)

    def cover(readable: np.ndarray, words: pl.Series) -> list[Coverage]:
        known, found = np.where(readable, np.arange(len(readable)), -1), []
        for whole, part, at in zip(
            [*lexicons, *antonyms], [*taught, *antonyms], places, strict=True
        ):
            one = coverage_of(words, part, known[at], part.edges.usable(known[at]), by_tokens=True)
            relatives = {_RELATIVES: len(whole) - len(part)} if len(part) < len(whole) else {}
            found.append(replace(one, skipped=one.skipped | relatives))
        return found

    return terms, cover


def match_phrases(
    contents: Contents,
    lexicons: Sequence[Lexicon],
    antonyms: Sequence[Lexicon] = (),
    typed: bool = False,
    admit: Callable[[int], object] = lambda size: None,
) -> Links:
    """As `match`, but the links have `phrases`, and the core holds the rows of their tokens."""
    admit(sum(one.edges.footprint.phrasing for one in (*lexicons, *antonyms)))
    terms, cover = terms_to_teach(lexicons, antonyms)
    pooling = pooling_matrix(contents.tokenizer, terms.names)
    coverage = cover(degrees(pooling) > 0, contents.words)
    phrases = Phrases.of(terms, pooling)
    del terms, pooling, cover
    links = match(contents.words, lexicons, antonyms, typed, admit, phrases)
    return replace(links, coverage=tuple(coverage))
