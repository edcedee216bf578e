"""What `embed` and `link` each add to a batch, once its texts are rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from dextro.engine.execute.base import Executor
from dextro.engine.texts.summary import TextSummary
from dextro.errors import InputError
from dextro.files.location import Location
from dextro.formats.texts.base import to_arrow
from dextro.kernels.rows import lengths, normalize
from dextro.lexicon.edges import bytes_of
from dextro.lexicon.lexicon import Lexicon
from dextro.text import catalogue, pooling, search
from dextro.text.catalogue import Catalogue, named_concepts

_PER_MATCH = 200  # Its concept, term and score: as columns, and printed.
_PER_NAME_LISTED = 150  # While concepts are merged, and while equal rows are looked for.


class Added(NamedTuple):
    """The new columns of a batch."""

    columns: list[pa.Array]
    unknown: np.ndarray
    """A mask over the texts."""
    weak: int = 0
    """How many texts had a best match under the least score."""
    sources: np.ndarray | None = None
    """For each row of the columns, its text's position. None if each text has one row."""


Embed = Callable[[pl.Series], np.ndarray]
Adder = Callable[[pl.Series, np.ndarray], Added]
"""Takes texts and their rows. It can be pickled."""


class Work(ABC):
    """The part of a job on texts that differs between the commands."""

    verb: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]
    lexicons: tuple[Lexicon, ...] = ()

    @property
    def copies(self) -> int:
        """The most rows of the output that one text becomes."""
        return 1

    @property
    @abstractmethod
    def columns(self) -> list[str]: ...

    @property
    @abstractmethod
    def settings(self) -> dict[str, object]:
        """The options that change the result."""

    def held_bytes(self, dims: int) -> int:
        """What it keeps in memory for the whole job."""
        return 0

    def starting_bytes(self, shape: tuple[int, int]) -> int:
        """What `start` needs beside that."""
        return 0

    def working_bytes(self, texts: int, dims: int) -> int:
        """What its `Adder` needs for a batch."""
        return 0

    @abstractmethod
    def added_bytes(self, dims: int, bytes_per_value: float) -> float:
        """About what it adds to the output, for one text."""

    def describe(self, summary: TextSummary) -> None:
        return

    @abstractmethod
    def start(self, embed: Embed, folder: Location, executor: Executor) -> Adder: ...


@dataclass(frozen=True)
class Embedding(Work):
    verb = "Embedding"
    suffixes = (".parquet", ".npy", ".jsonl", ".csv", ".tsv")

    unit: bool

    @property
    def columns(self) -> list[str]:
        return ["vector"]

    @property
    def settings(self) -> dict[str, object]:
        return {"command": "embed", "unit": self.unit}

    def added_bytes(self, dims: int, bytes_per_value: float) -> float:
        return dims * bytes_per_value

    def start(self, embed: Embed, folder: Location, executor: Executor) -> Adder:
        return partial(_add_vectors, self.unit)


def _add_vectors(unit: bool, texts: pl.Series, rows: np.ndarray) -> Added:
    unknown = lengths(rows)[:, 0] == 0
    values = to_arrow(pl.Series((normalize(rows) if unit else rows).reshape(-1)), pa.float32())
    return Added([pa.FixedSizeListArray.from_arrays(values, rows.shape[1])], unknown)


@dataclass(frozen=True)
class Linking(Work):
    verb = "Linking"
    suffixes = (".csv", ".tsv", ".parquet", ".jsonl")

    lexicons: tuple[Lexicon, ...] = ()
    k: int = 1
    min_score: float | None = None

    @cached_property
    def _concepts(self) -> tuple[pl.Series, pl.Series, np.ndarray]:
        return named_concepts(self.lexicons)

    @property
    def copies(self) -> int:
        return max(1, min(self.k, len(self._concepts[0])))

    @property
    def columns(self) -> list[str]:
        return ["match_concept", "match_term", "match_score", *["match_rank"] * (self.k > 1)]

    @property
    def settings(self) -> dict[str, object]:
        return {"command": "link", "k": self.k, "min_score": self.min_score}

    def held_bytes(self, dims: int) -> int:
        ids, names, _ = self._concepts
        lexicons = sum(one.edges.footprint.held for one in self.lexicons)
        return lexicons + catalogue.held_bytes(len(names), dims, bytes_of(names) + bytes_of(ids))

    def starting_bytes(self, shape: tuple[int, int]) -> int:
        names = self._concepts[1]
        rows = 4 * shape[1] * len(names)  # They become the catalogue's, which are held.
        embedding = pooling.working_bytes(len(names), bytes_of(names), shape) - rows
        return max(embedding, _PER_NAME_LISTED * len(names))

    def working_bytes(self, texts: int, dims: int) -> int:
        return search.working_bytes(texts, dims, self.copies)

    def added_bytes(self, dims: int, bytes_per_value: float) -> float:
        return _PER_MATCH * self.copies

    def describe(self, summary: TextSummary) -> None:
        summary.concepts, summary.names = map(len, self._concepts[:2])

    def start(self, embed: Embed, folder: Location, executor: Executor) -> Adder:
        ids, names, owners = self._concepts
        rows = embed(names)
        found = Catalogue.of_rows(ids, names, owners, rows)
        if not found.known:
            raise InputError(
                f"The vectors know no token of the lexicon's {len(names):,} names. "
                "Check that the two are in one language."
            )
        least = -np.inf if self.min_score is None else self.min_score
        shared = executor.broadcast(found, folder / "catalogue")
        return partial(_add_matches, shared, self.copies, least, self.k > 1)


def _add_matches(
    shared: Callable[[], Catalogue],
    k: int,
    least: float,
    ranked: bool,
    texts: pl.Series,
    rows: np.ndarray,
) -> Added:
    concepts = shared()
    found = concepts.search(texts, rows, k)
    matched = (found.names >= 0) & (found.scores >= np.float64(least))
    # A text with no match keeps its first row, empty.
    sources, places = np.nonzero(matched | (np.arange(k) == 0))
    empty, names = ~matched[sources, places], found.names[sources, places].clip(0)

    def masked(values: np.ndarray) -> pl.Series:
        return pl.Series(values).set(pl.Series(empty), None)

    columns = [
        to_arrow(concepts.ids.gather(masked(concepts.owners[names])), pa.string()),
        to_arrow(concepts.names.gather(masked(names)), pa.string()),
        to_arrow(masked(found.scores[sources, places]), pa.float32()),
        *[to_arrow(masked(places + 1), pa.int32())] * ranked,
    ]
    unknown = found.names[:, 0] < 0
    return Added(columns, unknown, int((~matched[:, 0] & ~unknown).sum()), sources)
