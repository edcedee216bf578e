"""The paper's TextCNN, and its training."""

import copy
import ctypes
import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from dextro.evaluation.texts import BATCH, Texts
from dextro.kernels.rows import ranges
from dextro.steps.halves import TwoThreads, halves_of
from dextro.steps.training import torch_threads

_WIDTHS = (2, 3, 4, 5)
_PATIENCE = 2
_LENGTH_STEP = 10  # torch keeps tens of megabytes for each shape of batch that it has seen.
_BATCHES_BETWEEN_TRIMS = 3
_LEAST_UPDATES = 100  # Before this many, a flat validation loss is no reason to stop.


class TextCNN(nn.Module):
    def __init__(self, embeddings: np.ndarray, classes: int, trainable: bool) -> None:
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(
            torch.tensor(embeddings), freeze=not trainable, padding_idx=0
        )
        self.first = nn.ModuleList(
            nn.Conv1d(embeddings.shape[1], 32, w, padding=w // 2) for w in _WIDTHS
        )
        self.second = nn.ModuleList(
            nn.Conv1d(32 * len(_WIDTHS), 16, w, padding=w // 2) for w in _WIDTHS
        )
        self.output = nn.Linear(16 * len(_WIDTHS), classes)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        # Masks keep a text's result from depending on how far its batch is padded.
        present = (tokens > 0)[:, None].float()
        hidden = _convolve(self.first, self.embedding(tokens).transpose(1, 2), present)
        hidden = functional.max_pool1d(hidden, 2, ceil_mode=True)
        present = functional.max_pool1d(present, 2, ceil_mode=True)
        return self.output(_convolve(self.second, hidden, present).amax(dim=2))


def _convolve(layers: nn.ModuleList, values: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
    values = values.contiguous()
    channels = [layer(values)[:, :, : values.shape[2]] for layer in layers]
    return torch.cat(channels, 1).relu() * present


def _trim_heap() -> None:
    """Batches differ in length, so glibc cannot reuse the gaps they leave, and would keep them."""
    with suppress(AttributeError, OSError, TypeError):  # Other C libraries have no such call.
        ctypes.CDLL(None).malloc_trim(0)


def _batches(
    texts: Texts, rows: np.ndarray, random: np.random.Generator
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Texts of like length go together, which halves the work spent on padding."""
    rows = random.permutation(rows)
    lengths = np.count_nonzero(texts.tokens[rows], axis=1)
    rows = rows[np.lexsort((lengths, np.arange(len(rows)) // (4 * BATCH)))]
    for done, (start, stop) in enumerate(random.permutation(ranges(len(rows), BATCH))):
        if done % _BATCHES_BETWEEN_TRIMS == 0:
            _trim_heap()
        tokens, labels = texts.tokens[rows[start:stop]], texts.labels[rows[start:stop]]
        longest = max(np.count_nonzero(tokens, axis=1).max(), 1)
        longest += -longest % _LENGTH_STEP
        yield torch.from_numpy(tokens[:, :longest]), torch.from_numpy(labels)


def _halves(values: torch.Tensor) -> list[torch.Tensor]:
    return [values[half] for half in halves_of(len(values))]


def set_gradients(
    model: TextCNN, tokens: torch.Tensor, labels: torch.Tensor, threads: TwoThreads
) -> None:
    """Give each trained parameter its gradient of the batch's mean cross-entropy."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]

    def gradients(some_tokens: torch.Tensor, some_labels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        loss = functional.cross_entropy(model(some_tokens), some_labels, reduction="sum")
        return torch.autograd.grad(loss / len(labels), trained)

    model.zero_grad()
    halves = threads.map(gradients, _halves(tokens), _halves(labels))
    for parameter, first, second in zip(trained, *halves, strict=True):
        parameter.grad = first.add_(second)


def accuracy(
    texts: Texts, embeddings: np.ndarray, trainable: bool, seed: int, epochs: int
) -> float:
    """Train with early stopping, and score the test rows. The seed also picks the split."""
    random, (training, stopping, testing) = np.random.default_rng(seed), texts.split(seed)
    with torch_threads(1), TwoThreads.started() as threads:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            model = TextCNN(embeddings, len(texts.label_names), trainable)
        optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)

        def predict(rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
            logits, labels = list[torch.Tensor](), []
            for tokens, some_labels in _batches(texts, rows, random):
                logits += threads.map(torch.no_grad()(model.forward), _halves(tokens))
                labels.append(some_labels)
            return torch.cat(logits), torch.cat(labels)

        best, best_loss, worse, updates = model.state_dict(), math.inf, 0, 0
        for _ in range(epochs):
            for tokens, labels in _batches(texts, training, random):
                set_gradients(model, tokens, labels, threads)
                optimizer.step()
                updates += 1
            loss = float(functional.cross_entropy(*predict(stopping)))
            worse = 0 if loss < best_loss else worse + 1
            if not worse:
                best, best_loss = copy.deepcopy(model.state_dict()), loss
            if worse >= _PATIENCE and updates >= _LEAST_UPDATES:
                break
        model.load_state_dict(best)
        logits, labels = predict(testing)
        return float((logits.argmax(dim=1) == labels).float().mean())
