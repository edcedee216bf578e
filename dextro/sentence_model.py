"""A sentence-transformers model, where vectors are expected."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import polars as pl

from dextro.kernels.rows import nonzero_rows, normalize
from dextro.sentence.encoder import Encoder, check_library
from dextro.sentence.folder import ModelFolder, no_words
from dextro.text.tokens import as_texts
from dextro.vectors import Vectors


class SentenceModel(Vectors):
    """It embeds and compares any text, and has no words. Get one from `dextro.open` or `fit`."""

    def __init__(self, folder: ModelFolder, holds: object = None) -> None:
        super().__init__(self._refuse, folder.name, holds=holds)
        check_library()
        self.folder, self.encoder = folder, Encoder(folder)

    def _refuse(self) -> NoReturn:
        raise no_words(self.name)

    @property
    def shape(self) -> tuple[int, int]:
        return 0, self.encoder.dims

    @cached_property
    def provenance(self) -> dict[str, Any]:
        from dextro.engine.write.to_folder import provenance_in

        return provenance_in(self.folder.location)

    def to_numpy(self) -> np.ndarray:
        self._refuse()

    def embed(self, texts: str | Iterable[str]) -> np.ndarray:
        """What the model's `encode` gives, but a zero row for a blank text."""
        rows = self.encoder(as_texts(texts))
        return rows[0] if isinstance(texts, str) else rows

    def embed_for_search(self, texts: Iterable[str], role: str) -> np.ndarray:
        return self.encoder(as_texts(texts), role)

    def embedder(self, cache_bytes: int) -> Callable[[pl.Series], np.ndarray]:
        return self.encoder

    def lookup(self, words: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        unit = normalize(self.embed(as_texts(words)))
        return unit, nonzero_rows(unit)

    def lookup_texts(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        return self.lookup(texts)

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return 0

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<SentenceModel {self.name}>"

    def _repr_html_(self) -> Any:
        return None
