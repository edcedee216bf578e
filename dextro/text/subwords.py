"""A static model's own tokenizer, from its `tokenizer.json`."""

import json
import threading
from functools import cached_property, partial
from itertools import chain
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import polars as pl

from dextro.errors import InputError, require
from dextro.kernels.rows import ranges
from dextro.text.index import members, starts_of
from dextro.text.units import batches
from dextro.text.wordwise import Encode, wordwise

_BATCH_BYTES = 1 << 19  # The library keeps about 100 bytes for each token of a batch.
_BATCH_TEXTS = 1 << 13
_FEW_BYTES = 1 << 13  # Cutting less text into words takes longer than reading it whole.
_BLANK = r"^[\s\x1c-\x1f]+$"  # As `str.isspace`.
PIECE = "##"
"""Starts the name of a token that is no whole word."""


class SubwordTokenizer:
    """Token i has row i. As in model2vec, the unknown token counts for nothing."""

    def __init__(self, definition: str, size: int) -> None:
        self.definition, self._size = definition, size

    def __reduce__(self) -> tuple[type, tuple[str, int]]:
        return type(self), (self.definition, self._size)

    def __len__(self) -> int:
        return self._size

    @classmethod
    def read(cls, definition: str, origin: object) -> "SubwordTokenizer":
        """Parsed at once, so that a bad definition fails early. It gives its own size."""
        parsed = _parse(definition, origin)
        tokenizer = cls(definition, parsed.library.get_vocab_size())
        vars(tokenizer)["_parsed"] = parsed
        return tokenizer

    @cached_property
    def _parsed(self) -> "_Parsed":
        return _parse(self.definition, "The store's tokenizer")

    def rows(self, texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        counts, rows = self._parsed.tokens(texts)
        positions = np.repeat(np.arange(len(texts), dtype=np.int32), counts)
        known = rows != self._parsed.unknown
        return positions[known], rows[known]

    def words(self) -> pl.Series:
        """A distinct name for each token: the word that it alone spells, or else `##` and itself.

        Tokenizers mark the start of a word, or its inside, each in its own way. With these names,
        `cat` finds the word, and never the end of `bobcat`.
        """
        library, names = self._parsed.library, dict[str, None]()
        whole_words = type(library.model).__name__ == "WordLevel"
        for start, stop in ranges(self._size, _BATCH_TEXTS):
            tokens = [library.id_to_token(id) or "" for id in range(start, stop)]
            if not whole_words:
                texts = library.decode_batch([[id] for id in range(start, stop)], False)
                texts = [text.strip() for text in texts]
                counts, ids = self._parsed.tokens(pl.Series(texts))
                firsts = np.append(ids, -1)[starts_of(counts)[:-1]]
                spelled = (counts == 1) & (firsts == np.arange(start, stop))
                tokens = [
                    text if is_word else PIECE + token.removeprefix(PIECE)
                    for token, text, is_word in zip(tokens, texts, spelled.tolist(), strict=True)
                ]
            for name in tokens:
                while name in names:
                    name = PIECE + name
                names[name] = None
        return pl.Series("word", list(names), pl.String)


class NumberedTokenizer(SubwordTokenizer):
    """For a job that never looks a token up by name. Naming them all takes a fifth of a second."""

    def words(self) -> pl.Series:
        return pl.Series("word", np.arange(len(self))).cast(pl.String)


class _Parsed:
    """A definition, as the `tokenizers` library runs it."""

    def __init__(self, definition: str, origin: object) -> None:
        tokenizers = require("tokenizers", "models")
        try:
            self.library = library = tokenizers.Tokenizer.from_str(definition)
        except Exception as error:  # The library raises nothing narrower.
            raise InputError(f"{origin} is not a tokenizer that can be read: {error}") from None
        # The limit is on a text, and the library may be given its words or those of several.
        self._truncation = library.truncation
        library.no_truncation()
        library.no_padding()
        self._encode = partial(_encode, library)
        if hasattr(library.model, "unk_token"):
            unknown = library.token_to_id(library.model.unk_token or "")
        else:
            unknown = json.loads(definition)["model"].get("unk_id")
        self.unknown = -1 if unknown is None else unknown

    def tokens(self, texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """How many tokens each text has, and all their ids in order."""
        # Some tokenizers have tokens for blanks, which would give a blank text a meaning.
        if len(texts) == 1 or texts.str.len_bytes().to_numpy().sum() < _FEW_BYTES:
            plain = ["" if text.isspace() else text for text in texts.to_list()]
            return self._truncated(*self._encode(pl.Series(plain, dtype=pl.String)))
        parts = [
            self._truncated(*self._encode_many(texts[start:stop].str.replace(_BLANK, "")))
            for start, stop in batches(texts, _BATCH_BYTES, _BATCH_TEXTS)
        ]
        counts, ids = map(np.concatenate, zip(*parts, strict=True))
        return counts, ids

    @cached_property
    def _encode_many(self) -> Encode:
        return wordwise(self.library, self._encode)

    def _truncated(self, counts: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self._truncation or counts.max(initial=0) <= self._truncation["max_length"]:
            return counts, ids
        kept, starts = counts.clip(max=self._truncation["max_length"]), starts_of(counts)
        firsts = starts[:-1] if self._truncation["direction"] == "right" else starts[1:] - kept
        return kept, ids[members(firsts, kept)]


def _encode(library: Any, texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    encoded = library.encode_batch_fast(texts.to_list(), add_special_tokens=False)
    ids = [one.ids for one in encoded]
    counts = np.fromiter(map(len, ids), np.int64, len(ids))
    return counts, np.fromiter(chain.from_iterable(ids), np.int32, counts.sum())


_in_use = WeakValueDictionary[str, _Parsed]()
_parsing = threading.Lock()


def _parse(definition: str, origin: object) -> _Parsed:
    """A job's reader and its tasks share one copy, as parsing takes a tenth of a second."""
    with _parsing:
        parsed = _in_use[definition] = _in_use.get(definition) or _Parsed(definition, origin)
        return parsed
