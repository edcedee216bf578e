"""The losses of counter-fitting and ATTRACT-REPEL, with their gradients."""

import numpy as np

from dextro.kernels.graphs import Graph, pairs_of
from dextro.kernels.rows import ranges

_PAIRS_AT_ONCE = 1024


def link_cosines(graph: Graph, heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """The dot product along each link, in the order of `graph.data`."""
    pairs, _ = pairs_of(graph)
    out = np.empty(len(pairs), heads.dtype)
    for start, stop in ranges(len(pairs), _PAIRS_AT_ONCE):
        out[start:stop] = np.vecdot(heads[pairs[start:stop, 0]], tails[pairs[start:stop, 1]])
    return out


def _where(graph: Graph, active: np.ndarray) -> Graph:
    return Graph((active.astype(graph.dtype), graph.indices, graph.indptr), shape=graph.shape)


def counterfit_gradient(
    points: np.ndarray, synonyms: Graph, antonyms: Graph, kept: Graph
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient for the moving words, and how many active terms each has.

    With s for cosine, the loss is the sum of `1 - s` over synonyms, `max(0, s)` over antonyms
    and `max(0, s_before - s)` over kept pairs, whose `data` is s_before. `points` are unit rows.
    The graphs have a row for each moving word, which come first, and a column for each point.
    """
    moving = points[: synonyms.shape[0]]
    terms = (
        _where(synonyms, np.ones(synonyms.nnz)),
        -_where(antonyms, link_cosines(antonyms, moving, points) > 0),
        _where(kept, link_cosines(kept, moving, points) < kept.data),
    )
    counts = sum(abs(term) @ np.ones(len(points), points.dtype) for term in terms)
    gradient = -(terms[0] + terms[1] + terms[2]) @ points
    for start, stop in ranges(len(moving), _PAIRS_AT_ONCE):  # Only the part along the sphere.
        part, rows = gradient[start:stop], moving[start:stop]
        part -= np.vecdot(part, rows)[:, None] * rows
    return gradient, np.asarray(counts)


def margin_loss(
    rows: np.ndarray, negatives: np.ndarray, sign: float, margin: float
) -> tuple[float, np.ndarray]:
    """ATTRACT-REPEL on a batch: the sum of `max(0, margin + sign * (s(l, t) - s(l, r)))`.

    Rows 2i and 2i + 1 are a pair, and `negatives` gives each row's t. The sign is 1 to attract
    and -1 to repel. Returns the loss and its gradient with respect to the rows.
    """
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    unit, own = rows / lengths, np.arange(len(rows))
    partners = own ^ 1
    hinges = margin + sign * np.vecdot(unit, unit[negatives] - unit[partners])
    slopes = np.zeros((len(rows), len(rows)), rows.dtype)  # d loss / d cosine
    slopes[own, negatives] += sign * (hinges > 0)
    slopes[own, partners] -= sign * (hinges > 0)
    gradient = (slopes + slopes.T) @ unit
    gradient -= np.vecdot(gradient, unit)[:, None] * unit
    return float(np.maximum(hinges, 0).sum()), gradient / lengths
