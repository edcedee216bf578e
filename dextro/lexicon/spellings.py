"""Rows that spell a lexicon's word in another case, and so may share its links."""

import numpy as np
import polars as pl

from dextro.kernels.rows import ranges
from dextro.vocabulary import WordCodes, folded

_SLICE = 1 << 18
SAME_MEANING = 0.5
"""The least cosine between two spellings that share links."""
# An acronym never shares links. Cosines cannot tell it from a word: some models give `US` and
# `us` the very same row.
_ACRONYM = r"^\p{Lu}{1,4}$"


def other_spellings(vocabulary: pl.Series, listed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows outside `listed` that fold to one of its words, and the earliest such word's row."""
    words, known = vocabulary.gather(listed), WordCodes()
    ordinary = ~words.str.contains(_ACRONYM)
    codes = known.add(folded(words.filter(ordinary)))
    earliest = np.full(len(known.words), len(vocabulary))
    np.minimum.at(earliest, codes, listed[ordinary.to_numpy()])
    slices = ranges(len(vocabulary), _SLICE)
    found = np.concatenate([known.find(folded(vocabulary[start:stop])) for start, stop in slices])
    rows = np.flatnonzero(found >= 0)
    partners = earliest[found[rows]]
    keep = ~np.isin(rows, listed) & ~vocabulary.gather(rows).str.contains(_ACRONYM).to_numpy()
    return rows[keep], partners[keep]
