"""From a fit's state to its result: back on the input's axes, with the input's lengths."""

from dataclasses import replace
from functools import partial

import numpy as np

from dextro.engine.fit.loop import Fitter, State
from dextro.engine.fit.sample import Sample, readable_rows, spread_rows
from dextro.engine.fit.view import View
from dextro.kernels.graphs import degrees
from dextro.kernels.rotations import rotation_onto, then_rotated

_ANCHORS = 4096


def result_of(fitter: Fitter, state: State, unit: bool) -> View:
    """If a step changed the width, there is no going back, and the rows stay as they are."""
    same_width = state.core.shape[1] == fitter.base.shape[1]
    if same_width and state.maps:
        anchors = _anchors(fitter)
        rotation = rotation_onto(anchors.values, fitter.view(state).of_sample(anchors), state.maps)
        core = state.core.map_rows(partial(_rotated, rotation.astype(np.float32)), len(rotation))
        state = replace(state, core=core, maps=then_rotated(state.maps, rotation))
    if same_width and not unit and state.stretch is not None:
        core = state.core.map_rows(np.multiply, state.core.shape[1], state.stretch[:, None])
        state = replace(state, core=core)
    return replace(fitter.shared_view(state), keeps_lengths=same_width and not unit)


def _anchors(fitter: Fitter) -> Sample:
    """The rows to rotate by. Most rows are rare words, but texts are made of common ones.

    A vocabulary need not be in order of frequency, so the best-linked words stand for those.
    """
    links, shape = fitter.links, fitter.base.shape
    nearby = np.flatnonzero(np.isin(links.rows, readable_rows(shape)))
    best = nearby[np.argsort(-degrees(links.graph)[nearby], kind="stable")[:_ANCHORS]]
    rows = np.union1d(spread_rows(shape, _ANCHORS), links.rows[best])
    return Sample.of(fitter.base, rows, fitter.executor)


def _rotated(rotation: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return rows @ rotation
