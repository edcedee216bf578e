"""Spearman's correlation, for one sample or for many bootstrap resamples at once."""

import numpy as np


def resamples(size: int, count: int, random: np.random.Generator) -> np.ndarray:
    """How often each of `size` items is drawn, in each of `count` resamples."""
    draws = random.integers(size, size=(count, size))
    draws += size * np.arange(count)[:, None]
    return np.bincount(draws.ravel(), minlength=count * size).reshape(count, size).astype("f4")


def centred_ranks(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each item's rank in each resample, less the mean rank. Ties share their mean."""
    order = np.argsort(values, kind="stable")
    ordered = values[order]
    below = np.zeros((len(counts), len(values) + 1), counts.dtype)
    np.cumsum(counts.take(order, axis=1), axis=1, out=below[:, 1:])
    ranks = below.take(np.searchsorted(ordered, values, "left"), axis=1)
    ranks += below.take(np.searchsorted(ordered, values, "right"), axis=1)
    return (ranks - len(values)) / 2


def correlation(left: np.ndarray, right: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Pearson's r of centred ranks in each resample: zero where one side is constant."""
    weighted = counts * left
    spread = np.sqrt(np.vecdot(weighted, left)) * np.sqrt(np.vecdot(counts * right, right))
    return np.vecdot(weighted, right) / np.where(spread > 0, spread, np.inf)


def spearman(left: np.ndarray, right: np.ndarray) -> float:
    once = np.ones((1, len(left)))
    return float(correlation(centred_ranks(left, once), centred_ranks(right, once), once)[0])
