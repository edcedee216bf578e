"""The quality gate for a sentence model whose map is trained but not yet written."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from dextro.engine.sentences.job import Taught
from dextro.evaluation.gate import Gate
from dextro.kernels.maps import Map, apply_maps
from dextro.kernels.rows import normalize
from dextro.sentence_model import SentenceModel
from dextro.text.tokens import as_texts
from dextro.vocabulary import find_rows


class SentenceGate:
    """Scores the model with and without the map, and embeds each text only once for both."""

    def __init__(self, gate: Gate, source: SentenceModel) -> None:
        self._gate, self._source = gate, source
        self._known: list[tuple[pl.Series, np.ndarray]] = []

    def __call__(self, taught: Taught) -> dict[str, Any]:
        self._known = [(taught.names, taught.rows)]
        before, after = (_Mapped(self._source, self._rows, maps) for maps in ((), taught.maps))
        return self._gate(before, after, taught.evidence)

    def _rows(self, texts: pl.Series) -> np.ndarray:
        rows = np.empty((len(texts), self._source.shape[1]), np.float32)
        new = np.ones(len(texts), bool)
        for known, values in self._known:
            at = find_rows(known, texts, exact=True)
            rows[at >= 0], new[at >= 0] = values[at[at >= 0]], False
        if new.any():
            rows[new] = fresh = normalize(self._source.embed(texts.filter(new)))
            self._known.append((texts.filter(new), fresh))
        return rows


class _Mapped(SentenceModel):
    """The source, with `maps` applied to the unit rows that `rows` gives for some texts."""

    def __init__(
        self, source: SentenceModel, rows: Callable[[pl.Series], np.ndarray], maps: Sequence[Map]
    ) -> None:
        super().__init__(source.folder)
        self.encoder, self._unit_rows, self._maps = source.encoder, rows, maps

    def embed(self, texts: Iterable[str]) -> np.ndarray:
        return apply_maps(self._unit_rows(as_texts(texts)), self._maps)
