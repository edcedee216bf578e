"""A pipeline as vectors. Every key is a word, so keys that share a row each get a copy of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from dextro.files.location import Location
from dextro.formats.base import Block, Piece, Probe, Reader, as_float32
from dextro.formats.spacy.pipeline import VECTORS, Pipeline
from dextro.kernels.rows import chunk_height, ranges
from dextro.store.contents import Advice, Contents


@dataclass(frozen=True)
class PipelineReader(Reader):
    pipeline: Pipeline
    trained_components: list[str]

    @classmethod
    def open(cls, probe: Probe) -> "PipelineReader | None":
        if not (pipeline := Pipeline.at(probe.source.location)):
            return None
        count, dims = pipeline.sizes()
        return cls.counted(probe, count, dims, pipeline, pipeline.trained_components())

    def locations(self) -> list[Location]:
        return [self.pipeline.folder / name for name in self.pipeline.files()]

    def annotate(self, contents: Contents) -> Contents:
        if not self.trained_components:
            return contents
        names = ", ".join(self.trained_components)
        reason = f"trained components read these vectors ({names})"
        reason += ", so only the lexicon's words move"
        return replace(contents, advice=Advice("local", reason))

    def pieces(self) -> Iterator[Piece]:
        words, _, rows = self.pipeline.keys()
        for start, stop in ranges(self.estimate, chunk_height(self.dims)):
            yield partial(_block, self.pipeline, words[start:stop], rows[start:stop])


def _block(pipeline: Pipeline, words: pl.Series, rows: np.ndarray) -> Block:
    return Block(words, as_float32(words, pipeline.take(rows), pipeline.folder / VECTORS))
