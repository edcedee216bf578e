"""A sentence model as a job's input."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import numpy as np
import polars as pl

from dextro.budget import Budget
from dextro.engine import digests
from dextro.engine.execute.base import Executor
from dextro.engine.plan.memory import Demand
from dextro.engine.read.inputs import ChangedInputError, Input
from dextro.files.checked import is_intact, read_checked, write_checked
from dextro.files.location import Location
from dextro.kernels.rows import ranges
from dextro.sentence.encoder import LIBRARY_BYTES, Encoder, held_bytes
from dextro.sentence.folder import no_words
from dextro.steps.training import torch_threads

_BATCH_TEXTS = 2048


@dataclass(frozen=True)
class ModelInput(Input):
    encoder: Encoder

    @property
    def name(self) -> str:
        return self.encoder.folder.name

    def locations(self) -> list[Location]:
        return [self.encoder.folder.location]

    def read_by_tasks(self) -> list[Location]:
        return [self.encoder.folder.location / name for name in self.encoder.folder.files]

    @property
    def held_bytes(self) -> int:
        return LIBRARY_BYTES + held_bytes(self.encoder.folder)

    def admit(self, memory: int, beside: int = 0) -> None:
        """Refuse a model that is too large to load, which `demand` would do."""
        Budget(memory).require(f"loading {self.name}", self.held_bytes + beside)

    @property
    def demand(self) -> Demand:
        dims, task = self.encoder.dims, self.encoder.working_bytes
        task += 4 * dims * _BATCH_TEXTS
        return Demand(0, dims, held_bytes=self.held_bytes, converts=False, piece_bytes=task)

    @property
    def copies_rows(self) -> bool:
        return False

    @property
    def provenance(self) -> dict[str, Any]:
        return {}

    def fingerprint(self, executor: Executor) -> str:
        marks = [digests.of_file(file, executor.local()) for file in self.read_by_tasks()]
        return digests.of_value([self.encoder.folder.files, marks])

    def load(self, executor: Executor, folder: Location) -> NoReturn:
        raise no_words(self.name)

    def confirm_used(self, fingerprint: str, executor: Executor) -> None:
        if self.fingerprint(executor) != fingerprint:
            raise ChangedInputError(self.name)

    def embed(
        self, label: str, texts: pl.Series, folder: Location, executor: Executor
    ) -> tuple[np.ndarray, int]:
        """Rows, in batches that stay in `folder`; and how many batches an earlier run had left."""
        order = texts.str.len_bytes().arg_sort().to_numpy()  # Texts of a length embed fastest.
        batches = {folder / str(a): order[a:b] for a, b in ranges(len(texts), _BATCH_TEXTS)}
        pending = [file for file in batches if not is_intact(file)]
        given = executor.pack([texts.gather(batches[file]) for file in pending], folder / "texts")
        task = partial(_keep, executor.broadcast(self.encoder, folder / "model"))
        with torch_threads(1):  # Tasks overlap, so none of them can restore the caller's setting.
            executor.map(label, task, list(zip(given, pending, strict=True)))
        rows = np.empty((len(texts), dims := self.encoder.dims), np.float32)
        for file, at in batches.items():
            rows[at] = read_checked(file, 4 * dims * len(at)).view(np.float32).reshape(-1, dims)
        return rows, len(batches) - len(pending)


def encode(encoder: Callable[[], Encoder], texts: pl.Series) -> np.ndarray:
    """On one thread: the tasks are the parallelism, and no bit depends on how many there are."""
    with torch_threads(1):
        return encoder()(texts)


def _keep(encoder: Callable[[], Encoder], texts: Callable[[], pl.Series], file: Location) -> None:
    write_checked(file, encode(encoder, texts()))
