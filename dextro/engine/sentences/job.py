"""What a fit of a sentence model is: everything that decides its result."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from dextro.engine import digests
from dextro.engine.evidence.record import Evidence
from dextro.engine.read.sentence_model import ModelInput
from dextro.engine.recovery.code import model_maths_version
from dextro.engine.write.to_folder import CardedFolder
from dextro.files.location import Location
from dextro.kernels.maps import Map
from dextro.lexicon.lexicon import Lexicon
from dextro.sentence.training import Lesson
from dextro.store.contents import Fitted


@dataclass(frozen=True)
class Taught:
    """A result before it is written, and the terms that it was trained on."""

    maps: Sequence[Map]
    evidence: Evidence
    names: pl.Series
    rows: np.ndarray
    """The input model's unit rows for `names`."""


@dataclass(frozen=True)
class ModelJob:
    model: ModelInput
    output: CardedFolder
    lexicons: tuple[Lexicon, ...]
    antonyms: tuple[Lexicon, ...]
    lesson: Lesson | None
    """None if the fit chooses."""
    encode_adapter: Callable[[Fitted], bytes]
    judge: Callable[[Taught], dict[str, Any]] | None = None
    unit: bool = False
    overwrite: bool = False
    force: bool = False
    temporary: bool = False
    also_reads: tuple[Location, ...] = ()
    check: bool = False
    """Never set, since this fit always measures its evidence. `is_current` reads it of any job."""

    def reads(self) -> list[Location | None]:
        lexicons = (one.origin for one in self.lexicons + self.antonyms)
        return [*self.model.locations(), *lexicons, *self.also_reads]

    def describe(self, model: str) -> dict[str, Any]:
        """Its provenance, from the model's fingerprint. Names and run settings play no part."""
        roles = {"lexicons": self.lexicons, "antonyms": self.antonyms}
        recipe = {"forced": self.lesson and asdict(self.lesson), "unit": self.unit}
        marks = [[one.fingerprint for one in group] for group in roles.values()]
        return {
            "job": digests.of_value([model, marks, recipe]),
            "maths": model_maths_version(),
            "input": {"name": self.model.name, "fingerprint": model},
            **{
                role: [{"name": one.name, "fingerprint": one.fingerprint} for one in group]
                for role, group in roles.items()
            },
            **recipe,
        }
