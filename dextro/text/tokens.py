"""Cut texts into tokens, and find each token's row."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from dextro.vocabulary import as_strings, find_rows, folded

# Combining marks belong to the letter before them, and Persian and Indic scripts spell words
# with the zero-width joiners. Without these, a Hindi word would fall apart at every vowel.
_PART = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*"
_TYPESET = {"\u2019": "'", "\u2010": "-", "\u2011": "-"}
_TOKEN = rf"{_PART}(?:[-'_{''.join(_TYPESET)}]{_PART})*"
_SOFT_HYPHEN = "\u00ad"  # Invisible: it only says where a line may break.


class Tokenizer(Protocol):
    def __len__(self) -> int:
        """The rows of its table."""

    def rows(self, texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """For each known token, in order: its text's position, and its row."""


@dataclass(frozen=True)
class WordTokenizer:
    """For word vectors, which come with no tokenizer of their own."""

    vocabulary: pl.Series

    def __len__(self) -> int:
        return len(self.vocabulary)

    def rows(self, texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        return token_rows(self.vocabulary, texts)

    def unknown(self, texts: pl.Series) -> pl.DataFrame:
        """Each `token` that `rows` leaves out, with its text's `position`, spelled as a new row."""
        parts = _matches(texts, _PART)
        parts = parts.filter(find_rows(self.vocabulary, parts["token"]) < 0)
        return parts.with_columns(folded(parts["token"]).alias("token"))


def as_texts(texts: Iterable[str]) -> pl.Series:
    return as_strings(texts, "The list of texts", "text")


def tokenize(texts: pl.Series) -> pl.DataFrame:
    """Each `token` in order, with its text's `position`. `well-known` and `don't` stay whole."""
    plain = texts.str.replace_all(_SOFT_HYPHEN, "", literal=True)
    return _matches(plain, _TOKEN)


def candidate_words(texts: pl.Series) -> list[str]:
    """Every word that `token_rows` may look up for these texts, whatever the vocabulary."""
    tokens = tokenize(texts)["token"]
    forms = [tokens, _as_typed(tokens), _matches(tokens, _PART)["token"]]
    return pl.concat(forms).unique(maintain_order=True).to_list()


def token_rows(vocabulary: pl.Series, texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """For each known token, in order: its text's position, and its row."""
    tokens = tokenize(texts)
    spellings = _rows_by_spelling(vocabulary, tokens["token"].unique())
    known = tokens.join(spellings, on="token", maintain_order="left_right")
    return known["position"].to_numpy(), known["row"].to_numpy()


def _rows_by_spelling(vocabulary: pl.Series, tokens: pl.Series) -> pl.DataFrame:
    """Each distinct `token` with its own `row`, or else with those of its parts."""
    as_typed, parts = _as_typed(tokens), _matches(tokens, _PART)
    # One search for all three forms, since each search goes through the whole vocabulary.
    found = find_rows(vocabulary, pl.concat([tokens, as_typed, parts["token"]]))
    written, typed, part_rows = np.split(found, [len(tokens), 2 * len(tokens)])
    whole_rows = np.where(written >= 0, written, typed)
    owners = parts["position"].to_numpy()
    # `high-speed` should match `high speed`, so its own row serves only if a part has none.
    # That is not so of `won't`, whose parts mean something else.
    parts_known = np.bincount(owners[part_rows < 0], minlength=len(tokens)) == 0
    whole_rows[parts_known & as_typed.str.contains("-", literal=True).to_numpy()] = -1
    wholes = pl.DataFrame({"token": tokens, "row": whole_rows})
    pieces = pl.DataFrame({"token": tokens.gather(owners), "row": part_rows})
    return pl.concat([wholes, pieces.filter(whole_rows[owners] < 0)]).filter(pl.col("row") >= 0)


def _as_typed(tokens: pl.Series) -> pl.Series:
    """With the keyboard's apostrophe and hyphen, which most vocabularies use."""
    return tokens.str.replace_many(_TYPESET)


def _matches(strings: pl.Series, pattern: str) -> pl.DataFrame:
    query = strings.to_frame("token").lazy().with_row_index("position")
    found = query.with_columns(pl.col("token").str.extract_all(pattern))
    return found.explode("token").drop_nulls().collect()
