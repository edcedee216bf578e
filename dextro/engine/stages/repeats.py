"""What a fit makes of the later rows of a repeated word, which it did not learn from."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dextro.engine.execute.base import Executor
from dextro.engine.fit.view import View
from dextro.files.checked import write_checked
from dextro.files.location import Location
from dextro.kernels.maps import Map
from dextro.kernels.rows import chunk_height, lengths, normalize
from dextro.store.contents import Contents
from dextro.store.tables import ArrayTable, Segment, SegmentTable, Table
from dextro.vocabulary import find_rows

_GAP = 32  # Rows that cost less to read than another request does.


@dataclass(frozen=True)
class Following(Table):
    """A repeat goes through the maps, and then moves as the lexicon moved its word's first row."""

    base: Table
    maps: tuple[Map, ...]
    keeps_lengths: bool
    firsts: SegmentTable
    """The first row of each repeated word: the input, and beside it the result."""
    places: np.ndarray
    """Each repeat's row in `firsts`."""
    linked: np.ndarray
    """Whether each repeat's word is in the core."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.base.shape[0], self.firsts.dims - self.base.shape[1]

    def read(self, start: int, stop: int) -> np.ndarray:
        rows = self.base.read(start, stop)
        before, after = np.hsplit(self._firsts(self.places[start:stop]), [rows.shape[1]])
        out = self._mapped(rows)
        moves = self.linked[start:stop] & rows.any(1) & before.any(1) & after.any(1)
        if moves.any():
            own, unmoved, moved = out[moves], self._mapped(before[moves]), after[moves]
            length = lengths(own) * (lengths(moved) / lengths(unmoved))
            out[moves] = length * normalize(normalize(own) + normalize(moved) - normalize(unmoved))
        same = (rows == before).all(1)
        out[same] = after[same]  # To the bit.
        return out

    def _mapped(self, rows: np.ndarray) -> np.ndarray:
        return View.without_core(ArrayTable(rows), self.maps, self.keeps_lengths).read(0, len(rows))

    def _firsts(self, places: np.ndarray) -> np.ndarray:
        """They may be scattered, and whole chunks for each block would take quadratic time."""
        wanted, back = np.unique(places, return_inverse=True)
        runs = np.split(wanted, np.flatnonzero(np.diff(wanted) > _GAP) + 1)
        return np.concatenate([self.firsts.take(run) for run in runs])[back]


def with_repeats_fitted(result: Contents, folder: Location, executor: Executor) -> Contents:
    view, columns = result.table, result.columns
    assert isinstance(view, View)
    if not columns or not len(columns.repeated):
        return result
    owners = find_rows(result.words, columns.repeated_words(), exact=True)
    rows, places = np.unique(owners, return_inverse=True)
    height = chunk_height(view.shape[1])
    by_chunk = np.split(rows, np.flatnonzero(np.diff(rows // height)) + 1)
    segments = executor.map("", partial(_save_firsts, view, folder), [(one,) for one in by_chunk])
    firsts = SegmentTable(segments, view.base.shape[1] + view.shape[1])
    linked = np.isin(owners, view.core_rows)
    repeats = Following(columns.repeats, view.maps, view.keeps_lengths, firsts, places, linked)
    return replace(result, columns=replace(columns, repeats=repeats))


def _save_firsts(view: View, folder: Location, rows: np.ndarray) -> Segment:
    """The chunk is computed whole, as it is for the output, so that it is rounded alike."""
    height = chunk_height(view.shape[1])
    start = int(rows[0]) // height * height
    after = view.read(start, min(start + height, view.shape[0]))[rows - start]
    write_checked(folder / str(start), np.hstack([view.base.take(rows), after]))
    return Segment(folder / str(start), 0, len(rows))
