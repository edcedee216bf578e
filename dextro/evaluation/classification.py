"""Compare embeddings by a text classifier's accuracy."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from statistics import fmean, stdev
from typing import Any

import numpy as np

from dextro.budget import Budget, Memory
from dextro.errors import InputError, require
from dextro.evaluation.inputs import open_within
from dextro.evaluation.texts import BATCH, TextFile, Texts
from dextro.files.paths import PathLike
from dextro.kernels.rows import nonzero_rows, normalize
from dextro.progress import Progress, silent
from dextro.units import MIB
from dextro.vectors import Vectors

MODES = ("frozen", "trainable")
_VALUE_SCALE = 0.4  # Every embedding's values get this root mean square, about raw GloVe's.
_TORCH = 260 * MIB
_BATCH_COPIES = 4  # Of a batch's rows: in each layout, with gradients, and freed but not returned.
_TRAINED_COPIES = 7  # Of the table: weights, two gradients, Adam's two, and the best, old and new.
_USUAL_DIMS = 300


@dataclass(frozen=True)
class Accuracy:
    embedding: str
    mode: str
    runs: list[float]
    coverage: float
    """The share of the texts' tokens that have a row. The others get a zero one."""

    @property
    def mean(self) -> float:
        return fmean(self.runs)

    @property
    def spread(self) -> float | None:
        """The standard deviation over seeds."""
        return stdev(self.runs) if len(self.runs) > 1 else None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"mean": self.mean, "spread": self.spread}


def classify(
    vectors: Any,
    data: PathLike,
    *,
    modes: Sequence[str] = MODES,
    seeds: int = 3,
    baseline: bool = True,
    max_tokens: int = 100,
    epochs: int = 30,
    memory: Memory = None,
    progress: Progress = silent,
) -> list[Accuracy]:
    """Test accuracy of a TextCNN on a `label,text` table, for each embedding and mode.

    Each seed gives a split and a start, the same for all embeddings.

    Parameters
    ----------
    vectors
        One embedding, a list or a dict by name, as `evaluate` takes them.
    data
        The table's path.
    modes
        Whether the rows stay "frozen" in training, are "trainable", or both in turn.
    seeds
        The number of runs of each embedding in each mode.
    baseline
        Also train on random rows.
    max_tokens
        Where a text is cut.
    epochs
        The most passes over the training texts.
    memory, progress
        As in `fit`. By default, memory has no limit.

    Returns
    -------
    list of Accuracy
        One for each embedding and mode, with its `runs`, `mean` and `spread`.
    """
    if not modes or not set(modes) <= set(MODES) or min(seeds, max_tokens, epochs) < 1:
        raise InputError("Modes are frozen and trainable; seeds, tokens and epochs are 1 or more.")
    if not find_spec("torch"):  # Importing it must wait until it is known to fit.
        require("torch", "torch")
    budget, trainable = Budget.of(memory), "trainable" in modes
    file = TextFile.survey(data, max_tokens, budget)
    budget.expect(_training_bytes(file, [_USUAL_DIMS] * 2, trainable))
    embeddings = open_within(vectors, budget, progress)
    widths = [one.shape[1] for one in embeddings.values()]
    working = _training_bytes(file, widths + widths[:baseline], trainable)
    budget.require(f"training on {file.count:,} texts", working)
    from dextro.evaluation.textcnn import accuracy

    texts = file.read()
    tables, results = dict(_tables(embeddings, texts, baseline)), list[Accuracy]()
    used = texts.tokens[texts.tokens > 0]
    for name, table in tables.items():
        for mode in modes:
            runs: list[float] = []
            for seed in range(seeds):
                progress("Training", len(results) * seeds + seed, len(tables) * len(modes) * seeds)
                runs.append(accuracy(texts, table, mode == "trainable", seed, epochs))
            results.append(Accuracy(name, mode, runs, float(nonzero_rows(table)[used].mean())))
    progress("Training", len(results) * seeds, len(results) * seeds)
    return results


def _training_bytes(file: TextFile, widths: list[int], trainable: bool) -> int:
    """`widths` has the dimensions of each table."""
    tables = 4 * file.words * (sum(widths) + max(widths) * (_TRAINED_COPIES if trainable else 3))
    batch = 4 * min(file.count, BATCH) * file.longest * (max(widths) + 256)
    logits = 8 * file.count * len(file.label_names) // 5
    return _TORCH + file.held_bytes + tables + _BATCH_COPIES * batch + logits


def _tables(
    embeddings: dict[str, Vectors], texts: Texts, baseline: bool
) -> Iterator[tuple[str, np.ndarray]]:
    """A row for each word of the texts, and no others, after a zero row for padding."""

    def scaled(rows: np.ndarray) -> np.ndarray:
        length = np.float32(_VALUE_SCALE * rows.shape[1] ** 0.5)
        return np.pad(normalize(rows) * length, ((1, 0), (0, 0)))

    if baseline:
        shape = len(texts.words), next(iter(embeddings.values())).shape[1]
        yield "(random)", scaled(np.random.default_rng(0).standard_normal(shape, np.float32))
    for name, one in embeddings.items():
        rows, known = one.lookup(texts.words)
        if not known.any():
            raise InputError(f"{name} has no word in common with the texts.")
        yield name, scaled(rows)
