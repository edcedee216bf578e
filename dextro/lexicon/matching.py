"""Find the rows of a lexicon's terms, also where one side is written as ConceptNet writes it."""

import numpy as np
import polars as pl

from dextro.kernels.rows import ranges
from dextro.vocabulary import find_rows, folded

_URI = r"^/c/([a-z]{2,3}(?:-[a-z]+)?)/([^/]+)"
_SLICE = 1 << 19


def find_terms(vocabulary: pl.Series, terms: pl.Series) -> np.ndarray:
    """Each term's row, or -1. `/c/en/hot` matches `hot`, and the reverse.

    Only the language with most matches may match plain words, since `/c/de/gift` means poison.
    """
    rows = find_rows(vocabulary, terms)
    is_uri = terms.str.starts_with("/c/").to_numpy()
    if len(missing := np.flatnonzero((rows < 0) & is_uri)):
        parts = _parts(terms.gather(missing)).with_columns(position=missing).drop_nulls()
        hits = parts.with_columns(row=find_rows(vocabulary, parts["word"])).filter(
            pl.col("row") >= 0
        )
        _take_one_language(rows, hits)
    if len(missing := np.flatnonzero((rows < 0) & ~is_uri)):
        uris = vocabulary.str.starts_with("/c/").arg_true()
        if len(uris):
            asked = pl.DataFrame({"word": folded(terms.gather(missing)), "position": missing})
            slices = (uris[start:stop] for start, stop in ranges(len(uris), _SLICE))
            _take_one_language(rows, pl.concat(_hits(vocabulary, one, asked) for one in slices))
    return rows


def _parts(uris: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"language": uris.str.extract(_URI, 1), "word": uris.str.extract(_URI, 2)})


def _hits(vocabulary: pl.Series, rows: pl.Series, asked: pl.DataFrame) -> pl.DataFrame:
    parts = _parts(vocabulary.gather(rows)).with_columns(row=rows).drop_nulls()
    return parts.with_columns(word=folded(parts["word"])).join(asked, on="word")


def _take_one_language(rows: np.ndarray, hits: pl.DataFrame) -> None:
    if len(hits):
        counts = hits.group_by("language").len().with_columns(english=pl.col("language") == "en")
        language = counts.sort("len", "english", "language")["language"][-1]
        best = hits.filter(pl.col("language") == language).group_by("position").agg(pl.min("row"))
        rows[best["position"].to_numpy()] = best["row"].to_numpy()
