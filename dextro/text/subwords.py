"""A static model's own tokenizer, from its `tokenizer.json`."""

import json
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from dextro.errors import InputError, require
from dextro.kernels.rows import ranges
from dextro.text.units import batches

_BATCH_BYTES = 1 << 18  # The library keeps about 100 bytes for each token of a batch.
_BATCH_TEXTS = 1 << 13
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

    def rows(self, texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        counts, found = [np.empty(0, np.int64)], [np.empty(0, np.int32)]
        for start, stop in batches(texts, _BATCH_BYTES, _BATCH_TEXTS):
            ids = self._ids(texts[start:stop].to_list())
            counts.append(np.fromiter(map(len, ids), np.int64, len(ids)))
            found.append(np.fromiter(chain.from_iterable(ids), np.int32, counts[-1].sum()))
        positions = np.repeat(np.arange(len(texts), dtype=np.int32), np.concatenate(counts))
        rows = np.concatenate(found)
        return positions[rows != self._unknown], rows[rows != self._unknown]

    def _ids(self, texts: list[str]) -> list[list[int]]:
        # Some tokenizers have tokens for blanks, which would give a blank text a meaning.
        texts = ["" if text.isspace() else text for text in texts]
        return [one.ids for one in self._library.encode_batch_fast(texts, add_special_tokens=False)]

    @cached_property
    def _library(self) -> Any:
        return _parse(self.definition)

    @cached_property
    def _unknown(self) -> int:
        model = self._library.model
        if hasattr(model, "unk_token"):
            found = self._library.token_to_id(model.unk_token or "")
        else:
            found = json.loads(self.definition)["model"].get("unk_id")
        return -1 if found is None else found

    @classmethod
    def read(cls, definition: str, origin: object) -> "SubwordTokenizer":
        """Checked, and as large as it says."""
        library = _parse(definition, origin)
        tokenizer = cls(definition, library.get_vocab_size())
        vars(tokenizer)["_library"] = library
        return tokenizer

    def words(self) -> pl.Series:
        """A distinct name for each token: the word that it alone spells, or else `##` and itself.

        Tokenizers mark the start of a word, or its inside, each in its own way. With these names,
        `cat` finds the word, and never the end of `bobcat`.
        """
        library, names = self._library, dict[str, None]()
        whole_words = type(library.model).__name__ == "WordLevel"
        for start, stop in ranges(self._size, _BATCH_TEXTS):
            tokens = [library.id_to_token(id) or "" for id in range(start, stop)]
            if not whole_words:
                texts = library.decode_batch([[id] for id in range(start, stop)], False)
                texts = [text.strip() for text in texts]
                spelled = zip(range(start, stop), tokens, texts, self._ids(texts), strict=True)
                tokens = [
                    text if ids == [id] else PIECE + token.removeprefix(PIECE)
                    for id, token, text, ids in spelled
                ]
            for name in tokens:
                while name in names:
                    name = PIECE + name
                names[name] = None
        return pl.Series("word", list(names), pl.String)


def _parse(definition: str, origin: object = "The store's tokenizer") -> Any:
    tokenizers = require("tokenizers", "models")
    try:
        library = tokenizers.Tokenizer.from_str(definition)
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"{origin} is not a tokenizer that can be read: {error}") from None
    library.no_padding()
    return library
