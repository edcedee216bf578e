"""Which words a fit moved most. A map rotates the space, so rows cannot be compared directly."""

from dataclasses import dataclass

import numpy as np

from dextro.vectors import Vectors

_FIRST_WORDS = 10_000
_CORE_WORDS = 30_000


@dataclass(frozen=True)
class Move:
    word: str
    agreement: float
    """The correlation, before and after, of its cosines with the other candidates."""
    before: list[str]
    after: list[str]


def largest_moves(before: Vectors, after: Vectors, count: int = 12) -> list[Move]:
    """Among the first words of the vocabulary and of the core: in most files, the commonest."""
    rows = np.arange(min(len(after), _FIRST_WORDS))
    if fitted := after.contents.fitted:
        rows = np.union1d(rows, fitted.core_rows[:_CORE_WORDS])
    words = after.vocabulary.gather(rows).to_list()
    (old, _), (new, _) = before.lookup(words), after.lookup(words)
    shared = np.flatnonzero(old.any(axis=1) & new.any(axis=1))
    if len(shared) < 3:
        return []
    old, new = old[shared], new[shared]
    centred_old, centred_new = old - old.mean(axis=0), new - new.mean(axis=0)
    # The covariances of each word's cosines, without the n x n matrices of them.
    old_variance = np.vecdot(old @ (centred_old.T @ centred_old), old)
    new_variance = np.vecdot(new @ (centred_new.T @ centred_new), new)
    covariance = np.vecdot(old @ (centred_old.T @ centred_new), new)
    agreement = covariance / np.sqrt(np.maximum(old_variance * new_variance, 1e-20))

    def nearest(rows: np.ndarray, index: int) -> list[str]:
        order = np.argsort(-(rows @ rows[index]))[:5]
        return [words[shared[other]] for other in order if other != index][:4]

    return [
        Move(words[shared[i]], float(agreement[i]), nearest(old, i), nearest(new, i))
        for i in np.argsort(agreement)[:count]
    ]
