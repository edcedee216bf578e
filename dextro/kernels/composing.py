"""Train the rows of tokens, so that terms which mean the same get the same mean row."""

import math
from dataclasses import dataclass

import numpy as np

from dextro.kernels.graphs import Graph, compacted

# A small lexicon gives a term few rivals, or none. The missing ones count at this cosine, so a
# pair is still pulled together, and less so as it gets there.
_ABSENT_RIVAL = 0.3
_FAR_ENOUGH = 0.3  # The cosine under which antonyms are pushed no further.
# AdaGrad's first update is of full size however small the gradient. This keeps a gradient that is
# only rounding error from moving a row.
_DAMPING = 1e-12


@dataclass(frozen=True)
class Batch:
    """Pairs of terms, by position."""

    synonyms: np.ndarray  # (2, pairs)
    not_rivals: tuple[np.ndarray, np.ndarray]
    """The (i, j) for which the second term of pair j is also a synonym of the first of pair i."""
    antonyms: np.ndarray  # (2, other pairs)

    @property
    def terms(self) -> np.ndarray:
        return np.concatenate([self.synonyms.ravel(), self.antonyms.ravel()])


@dataclass(frozen=True)
class Loss:
    """The cross-entropy of each term's picking its partner out of `rivals`, over `sharpness`.

    Each pair of antonyms adds `push` times as much of its cosine as is over 0.3.
    """

    sharpness: float
    rivals: int
    push: float

    def slope(self, means: np.ndarray, batch: Batch) -> np.ndarray:
        """The gradient with respect to the rows of `batch.terms`, which may have any length."""
        lengths = np.maximum(np.sqrt(np.vecdot(means, means)), np.float32(1e-12))[:, None]
        unit, pairs = means / lengths, batch.synonyms.shape[1]
        first, second = unit[:pairs], unit[pairs : 2 * pairs]
        one, other = np.split(unit[2 * pairs :], 2)

        odds = (np.float32(self.sharpness) * first) @ second.T
        np.exp(odds, out=odds)
        own = odds.diagonal().copy()
        odds[batch.not_rivals] = 0
        np.fill_diagonal(odds, own)
        absent = (self.rivals - pairs) * math.exp(self.sharpness * _ABSENT_RIVAL)
        odds /= (odds.sum(axis=1) + absent)[:, None]
        np.fill_diagonal(odds, odds.diagonal() - 1)

        near = np.float32(self.push) * (np.vecdot(one, other) > _FAR_ENOUGH)[:, None]
        slope = np.concatenate([odds @ second, odds.T @ first, near * other, near * one])
        # Only the direction of a mean counts, so the part of the slope along it goes.
        slope -= np.vecdot(slope, unit)[:, None] * unit
        slope /= lengths
        return slope


def descend(
    table: np.ndarray, squares: np.ndarray, pooling: Graph, batch: Batch, loss: Loss, rate: float
) -> None:
    """One update of AdaGrad, in place, on a table whose values have a mean square of about 1.

    `squares` sums each row's mean squared gradient.
    """
    shares, used = compacted(pooling[batch.terms])
    rows = table[used]
    slope = shares.T @ loss.slope(shares @ rows, batch)
    squares[used] += np.vecdot(slope, slope) / table.shape[1]
    slope *= (np.float32(rate) / np.sqrt(squares[used] + np.float32(_DAMPING)))[:, None]
    rows -= slope
    table[used] = rows
