"""The losses of the steps that descend on word links, with their gradients."""

import numpy as np

from dextro.kernels.graphs import Graph, pairs_of
from dextro.kernels.nearest import pair_products
from dextro.kernels.rows import ranges

_ROWS_AT_ONCE = 1024


def link_cosines(graph: Graph, heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """The dot product along each link, in the order of `graph.data`."""
    pairs, _ = pairs_of(graph)
    return pair_products(heads, pairs[:, 0], tails, pairs[:, 1])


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
    for start, stop in ranges(len(moving), _ROWS_AT_ONCE):  # Only the part along the sphere.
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


def learn_loss(
    inputs: np.ndarray,
    outputs: np.ndarray,
    linked: int,
    *,
    keep: float,
    sharpness: float,
    repel: float,
    margin: float,
) -> tuple[float, np.ndarray]:
    """The loss of `learn` on a batch, and its gradient with respect to the outputs.

    The unit rows come in pairs: first `linked` pairs of neighbours, then pairs of antonyms.
    """
    loss, gradient = _distance_loss(inputs, outputs, keep)
    left, right, left_slope, right_slope = (
        outputs[::2],
        outputs[1::2],
        gradient[::2],
        gradient[1::2],
    )
    if linked:  # The cross-entropy of each head's picking its own tail out of the batch.
        heads, tails, own = left[:linked], right[:linked], np.diag_indices(linked)
        logits = sharpness * (heads @ tails.T)
        logits -= logits.max(axis=1, keepdims=True)
        slopes = np.exp(logits)
        totals = slopes.sum(axis=1)
        loss += float(np.mean(np.log(totals) - logits[own]))
        slopes *= (sharpness / linked / totals)[:, None]
        slopes[own] -= sharpness / linked
        left_slope[:linked] += slopes @ tails
        right_slope[:linked] += slopes.T @ heads
    if linked < len(left):
        hinges = np.maximum(np.vecdot(left[linked:], right[linked:]) + margin, 0)
        loss += repel * float(hinges.mean())
        slopes = (repel / len(hinges) * np.sign(hinges))[:, None]
        left_slope[linked:] += slopes * right[linked:]
        right_slope[linked:] += slopes * left[linked:]
    return loss, gradient


def explicit_loss(
    inputs: np.ndarray, outputs: np.ndarray, targets: np.ndarray, keep: float
) -> tuple[float, np.ndarray]:
    """The loss of `explicit` on a batch, and its gradient with respect to the outputs.

    The unit rows are (links, 2, 1 + neighbours, d): each end of a link, then its neighbours.
    `targets` has the distance that each link should have.
    """
    loss, gradient = _distance_loss(inputs, outputs, keep)
    ends, neighbours = outputs[:, :, :1], outputs[:, :, 1:]
    misses = 1 - np.vecdot(ends[:, 0], ends[:, 1]) - targets[:, None]
    drifts = np.vecdot(inputs[:, :, :1], inputs[:, :, 1:]) - np.vecdot(ends, neighbours)
    errors = misses[:, None] - drifts
    slopes = 2 / errors.size * errors[..., None]
    gradient[:, :, 1:] += slopes * ends
    gradient[:, :, :1] += slopes.swapaxes(2, 3) @ neighbours
    gradient[:, :, :1] -= slopes.sum(axis=(1, 2), keepdims=True) * ends[:, ::-1]
    return loss + float(np.mean(errors**2)), gradient


def _distance_loss(
    inputs: np.ndarray, outputs: np.ndarray, weight: float
) -> tuple[float, np.ndarray]:
    """The weight times the mean cosine distance from an input to its output."""
    distances = 1 - np.vecdot(inputs, outputs)
    return weight * float(distances.mean()), inputs * (-weight / distances.size)
