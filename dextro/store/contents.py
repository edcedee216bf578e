"""Everything that a set of vectors consists of, whether it came from a store, a file or memory."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dextro.errors import InputError
from dextro.kernels.maps import Map, maps_from_arrays, maps_to_arrays
from dextro.kernels.moments import Moments
from dextro.store.columns import Columns
from dextro.store.tables import Selection, Table
from dextro.text.subwords import SubwordTokenizer
from dextro.text.tokens import Tokenizer, WordTokenizer


@dataclass(frozen=True)
class Fitted:
    """What a fit leaves behind besides the rows."""

    input_dims: int
    maps: tuple[Map, ...]
    core_rows: np.ndarray
    keeps_lengths: bool = False
    """Whether rows get their input's length back after the maps, or stay at unit length."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        own = {"input_dims": np.array(self.input_dims), "core_rows": self.core_rows}
        own["keeps_lengths"] = np.array(self.keeps_lengths)
        return own | maps_to_arrays(self.maps)

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Fitted":
        dims, keeps_lengths = int(arrays["input_dims"]), bool(arrays.get("keeps_lengths", False))
        return cls(dims, maps_from_arrays(arrays), arrays["core_rows"], keeps_lengths)


class Advice(NamedTuple):
    """The preset that the default takes for some input, whatever the lexicon."""

    preset: str
    reason: str


@dataclass(frozen=True)
class Contents:
    words: pl.Series
    table: Table
    moments: Moments | None = None
    """Of the rows at unit length. Having them saves a fit its first pass."""
    fitted: Fitted | None = None
    provenance: dict[str, Any] = field(default_factory=dict)
    repeats: int = 0
    """Rows that were left out because their word had come before."""
    escaped: int = 0
    """Words whose bytes were not UTF-8."""
    advice: Advice | None = None
    tokenizer_json: str | None = None
    """A static model's own tokenizer, whose token i has row i."""
    columns: Columns | None = None
    """The rest of the table that the vectors came from."""
    numbered: bool = False
    """Whether the rows came with no words, so that their numbers stand in."""

    @cached_property
    def tokenizer(self) -> Tokenizer:
        if self.tokenizer_json is not None:
            return SubwordTokenizer(self.tokenizer_json, len(self.words))
        return WordTokenizer(self.words)

    def first(self, count: int | None) -> "Contents":
        """The first words, or all of them for None."""
        if count is None or count >= len(self.words):
            return self
        if self.tokenizer_json is not None:
            raise InputError(
                "This is a static model, and --limit would leave its tokenizer without rows. "
                "Leave --limit out."
            )
        fitted = self.fitted
        if fitted:
            fitted = replace(fitted, core_rows=fitted.core_rows[fitted.core_rows < count])
        words, table = self.words[:count], Selection(self.table, count)
        cut = replace(self, words=words, table=table, moments=None, fitted=fitted)
        if columns := self.columns and self.columns.first(count):
            return replace(cut, columns=columns, repeats=len(columns.repeated))
        return cut
