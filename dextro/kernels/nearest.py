"""Exact top-k by dot product, a block of candidates at a time, and bounds that spare products."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dextro.kernels.rows import nonzero_rows, ranges

_TILE_SCORES = 1 << 21
_SCORES_PER_NEIGHBOUR = 32  # A neighbour that is sorted and merged takes the room of this many.
_GROUPS_PER_NEIGHBOUR = 8
_SKETCH_SAMPLE = 1 << 13
_ROUNDING = 1e-3  # Raises each ceiling by at least this, which is far more than float32 loses.
# Screening by sketches repays its set-up only for many queries that want close rows alone.
_SCREEN_QUERIES, _SCREEN_FLOOR, _SCREEN_DIMS = 512, 0.7, 64
_SCREEN_SCORES = 1 << 20
_DIMS_PER_AXIS = 3
_PAIR_COST = 50  # A product of two gathered rows takes as long as this many in a matrix product.
_PAIRS_AT_ONCE = 256


@dataclass(frozen=True)
class Nearest:
    """For each query, the k best rows, best first. Ties go to the earlier row."""

    scores: np.ndarray  # (queries, k); -inf where fewer were found
    rows: np.ndarray  # (queries, k); -1 where fewer were found

    @classmethod
    def none(cls, queries: int, k: int) -> "Nearest":
        return cls(np.full((queries, k), -np.inf, np.float32), np.full((queries, k), -1))

    def __add__(self, other: "Nearest") -> "Nearest":
        """`other` has the later rows, so a stable sort settles ties, and only merges two runs."""
        scores, rows = np.hstack([self.scores, other.scores]), np.hstack([self.rows, other.rows])
        order = np.argsort(-scores, kind="stable")[:, : self.rows.shape[1]]
        return Nearest(np.take_along_axis(scores, order, 1), np.take_along_axis(rows, order, 1))


@dataclass(frozen=True)
class Queries:
    vectors: np.ndarray  # (queries, d), of unit length
    own_rows: np.ndarray  # (queries,): the row that each must not find, or -1
    k: int
    floor: float = -2.0
    """The least product that counts."""

    @cached_property
    def sketch(self) -> "Sketch | None":
        """Of the queries, if it is likely to rule out most candidates."""
        count, dims = self.vectors.shape
        if count < _SCREEN_QUERIES or self.floor < _SCREEN_FLOOR or dims < _SCREEN_DIMS:
            return None
        return Sketch.of(self.vectors, dims // _DIMS_PER_AXIS)


def improve(best: Nearest, queries: Queries, candidates: np.ndarray, first_row: int) -> None:
    """Update `best` in place with unit rows that come after all those it has seen."""
    done = _improve_by_screening(best, queries, candidates, first_row)
    if done == len(queries.vectors):
        return
    dead, alive = np.flatnonzero(~nonzero_rows(candidates)), nonzero_rows(queries.vectors)
    tile = max(1, _TILE_SCORES // max(len(candidates), _SCORES_PER_NEIGHBOUR * queries.k))
    for start in range(done, len(queries.vectors), tile):
        stop = start + tile
        scores = queries.vectors[start:stop] @ candidates.T
        scores[:, dead] = -np.inf
        own = queries.own_rows[start:stop] - first_row
        here = np.flatnonzero((own >= 0) & (own < len(candidates)))
        scores[here, own[here]] = -np.inf
        bar = np.maximum(best.scores[start:stop, -1], queries.floor)
        hopeful = np.flatnonzero((scores.max(axis=1) >= bar) & alive[start:stop])
        if len(hopeful):
            found = _best_of(scores[hopeful], bar[hopeful], queries.k, first_row)
            _merge(best, hopeful + start, found)


def _improve_by_screening(
    best: Nearest, queries: Queries, candidates: np.ndarray, first_row: int
) -> int:
    """Score only the pairs whose sketches reach the floor. Returns how many queries are done.

    It gives up at the first tile where too many pairs are left for that to be faster.
    """
    if (sketch := queries.sketch) is None:
        return 0
    short, width = _shortened(candidates, sketch.axes).T.copy(), len(candidates)
    tile = max(1, _SCREEN_SCORES // max(width, _SCORES_PER_NEIGHBOUR * queries.k))
    for start, stop in ranges(len(queries.vectors), tile):
        hopeful = np.flatnonzero(sketch.rows[start:stop] @ short >= queries.floor)
        if len(hopeful) * _PAIR_COST > (stop - start) * width:
            return start
        query, column = np.divmod(hopeful + start * width, width)
        scores = pair_products(queries.vectors, query, candidates, column)
        kept = (scores >= queries.floor) & (column + first_row != queries.own_rows[query])
        if kept.any():
            changed, query = np.unique(query[kept], return_inverse=True)
            found = _ranked(query, column[kept] + first_row, scores[kept], len(changed), queries.k)
            _merge(best, changed, found)
    return len(queries.vectors)


def pair_products(
    left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray
) -> np.ndarray:
    """The dot product of each chosen row on the left with its counterpart on the right."""
    out = np.empty(len(left_rows), left.dtype)
    for start, stop in ranges(len(out), _PAIRS_AT_ONCE):
        out[start:stop] = np.vecdot(left[left_rows[start:stop]], right[right_rows[start:stop]])
    return out


def _merge(best: Nearest, changed: np.ndarray, found: Nearest) -> None:
    merged = Nearest(best.scores[changed], best.rows[changed]) + found
    best.scores[changed], best.rows[changed] = merged.scores, merged.rows


def _best_of(scores: np.ndarray, bar: np.ndarray, k: int, first_row: int) -> Nearest:
    height, width = scores.shape
    groups = _GROUPS_PER_NEIGHBOUR * k
    if width >= groups:
        # The k-th largest of the groups' maxima is reached by k scores, so nothing under it
        # matters. That leaves a few to sort, at a tenth of the cost of a partition.
        peaks = scores[:, : width - width % groups].reshape(height, -1, groups).max(axis=1)
        bar = np.maximum(bar, np.partition(peaks, groups - k, axis=1)[:, groups - k])
    query, column = np.divmod(np.flatnonzero(scores >= bar[:, None]), width)
    return _ranked(query, column + first_row, scores[query, column], height, k)


def _ranked(query: np.ndarray, row: np.ndarray, scores: np.ndarray, count: int, k: int) -> Nearest:
    """The k best for each of `count` queries, from pairs in order of query and then of row."""
    order = np.lexsort((-scores, query))
    place = np.arange(len(query)) - np.searchsorted(query, query)
    kept, found = place < k, Nearest.none(count, k)
    found.scores[query[kept], place[kept]] = scores[order][kept]
    found.rows[query[kept], place[kept]] = row[order][kept]
    return found


@dataclass(frozen=True)
class Sketch:
    """Short forms of unit rows, whose dot products are never under those of the rows.

    A short form has the row's place along some main axes, then the length of the rest of it.
    """

    axes: np.ndarray  # (d, width), orthonormal
    rows: np.ndarray  # (rows, width + 1)

    @classmethod
    def of(cls, rows: np.ndarray, width: int) -> "Sketch":
        sample = rows[:: 1 + len(rows) // _SKETCH_SAMPLE]
        vectors = np.linalg.eigh((sample.T @ sample).astype(np.float64))[1]
        axes = vectors[:, -width:].astype(np.float32)
        return cls(axes, _shortened(rows, axes))

    def ceilings(self, query: np.ndarray) -> np.ndarray:
        """For each row, a number that its product with a unit query does not pass."""
        return self.rows @ _shortened(query[None], self.axes)[0]


def _shortened(rows: np.ndarray, axes: np.ndarray) -> np.ndarray:
    short = np.empty((len(rows), axes.shape[1] + 1), np.float32)
    along = np.matmul(rows, axes, out=short[:, :-1])
    short[:, -1] = np.sqrt(1 + _ROUNDING - np.vecdot(along, along))
    return short
